PYTHON ?= python3
BIN := .venv/bin

.PHONY: run papers publish-board test lint pytest bench gpu-bundle gpu-check gpu-publish

run: .venv/.runs
	$(BIN)/python run_all.py

papers: .venv/.installed
	for suite in cascade-models cascade-causes papers-cpu orca-cause orca-recount kernel-study; do \
		$(BIN)/python run_all.py $$suite || exit; done
	$(BIN)/cascade-bench report results

# The package ships a copy of the scored runs, so that `score` can rank an entry outside a clone.
# SEEDS=1, then SEEDS=2 and so on, adds one seed at a time. That needs the same hardware, libraries and code.
publish-board: .venv/.runs
	$(BIN)/python run_all.py benchmark --publish --device cpu $(if $(SEEDS),--seeds $(SEEDS))
	cp results/published/benchmark/scored_runs.csv harness/suites/benchmark/cpu.csv
	$(BIN)/cascade-bench report results/published
	$(BIN)/python -m tools.manual

test: .venv/.installed
	$(MAKE) --jobs 2 --no-print-directory lint pytest

lint: .venv/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

# Workers share the cores, so a thread that waits must sleep, and not spin.
# The libraries are installed without bytecode, so Python must keep that of the few modules that it imports.
# Files are handed to the workers in the order that tests/conftest.py gives them.
pytest: export OMP_WAIT_POLICY = passive
pytest: export PYTHONDONTWRITEBYTECODE =
pytest: .venv/.installed
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile --no-loadscope-reorder

bench: .venv/.installed
	$(BIN)/pytest tests/benchmarks --benchmark-only

# docs/gpu.md has these variables. A check with a bundle and no .venv is on a node, and installs nothing.
GPU_BUNDLE ?= gpu-bundle
GPU_ON_NODE = $(if $(wildcard .venv),,$(and $(wildcard $(GPU_BUNDLE)),$(filter gpu-check,$(MAKECMDGOALS))))
GPU_PYTHON ?= $(if $(GPU_ON_NODE),$(PYTHON),$(BIN)/python)
GPU_NODE_PYTHON ?= 3.12
GPU_NODE_PROCESSOR ?= x86_64
GPU_DEVICE ?= cuda
GPU_OUT := results/gpu-check
GPU_ARCHIVE ?= $(GPU_OUT).tar.gz
GPU_INSTALLED = $(if $(filter $(BIN)/python,$(GPU_PYTHON)),.venv/.installed)
GPU_DATA = --folder "$(GPU_BUNDLE)" $(if $(GPU_DATASET),--dataset "$(GPU_DATASET)") \
	$(if $(GPU_EDGE_FEATURES),--edge-features $(GPU_EDGE_FEATURES))

gpu-bundle: $(GPU_INSTALLED)
	$(GPU_PYTHON) -m tools.gpu_check bundle $(GPU_DATA) --python $(GPU_NODE_PYTHON) --processor $(GPU_NODE_PROCESSOR)

gpu-check: $(GPU_INSTALLED)
	$(GPU_PYTHON) -m tools.gpu_check run $(GPU_DATA) --device $(GPU_DEVICE) --out "$(GPU_OUT)" --archive "$(GPU_ARCHIVE)"

gpu-publish: $(GPU_INSTALLED)
	$(GPU_PYTHON) -m tools.gpu_check publish --archive "$(GPU_ARCHIVE)"

# constraints.txt pins libraries that have wheels for these versions only.
# The pip that comes with Python 3.11 takes over twice as long to read the index.
define MAKE_VENV
@$(PYTHON) -c 'import sys; sys.exit(not (3, 11) <= sys.version_info[:2] <= (3, 14) and \
	"This needs Python 3.11 to 3.14. Name one, as in: make run PYTHON=python3.13" or 0)'
$(PYTHON) -m venv .venv
$(BIN)/python -m pip install --quiet --no-compile --constraint constraints.txt pip
endef

# setuptools warns that a folder could hide an editable package, which is of no concern in a clone.
.venv/.runs .venv/.installed: export PYTHONWARNINGS = ignore:Editable installation

.venv/.runs: pyproject.toml constraints.txt
	$(MAKE_VENV)
	$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	touch $@

.venv/.installed: pyproject.toml constraints.txt
	$(MAKE_VENV)
	$(BIN)/pip install --quiet --no-compile --constraint constraints.txt --editable ".[dev]"
	touch $@ .venv/.runs
