PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test bench gpu-check

run: .venv/.runs
	$(BIN)/python run_all.py

test: .venv/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/pytest

bench: .venv/.installed
	$(BIN)/pytest tests/benchmarks --benchmark-only

# GPU_PYTHON=python3 uses an environment that already has a CUDA build of torch.
GPU_PYTHON ?= $(BIN)/python
GPU_DATASET ?= wikipedia
GPU_EDGE_FEATURES ?=
GPU_DEVICE ?= cuda
GPU_OUT := results/gpu-check

# Every part runs even if an earlier one fails, and their time limits add up to under eight minutes.
gpu-check: $(if $(filter $(BIN)/python,$(GPU_PYTHON)),.venv/.installed)
	$(GPU_PYTHON) -c "import sys, torch; sys.exit(0 if '$(GPU_DEVICE)' == 'cpu' or torch.cuda.is_available() else 'torch finds no CUDA device.')"
	$(GPU_PYTHON) -c "import sys, harness; harness.load(sys.argv[1])" "$(GPU_DATASET)"
	rm -rf $(GPU_OUT) && mkdir -p $(GPU_OUT)
	status=0; \
	timeout 180 $(GPU_PYTHON) -m pytest tests/gpu -q --junitxml $(GPU_OUT)/agreement.xml || status=1; \
	CASCADE_BENCH_DATASET="$(GPU_DATASET)" CASCADE_BENCH_EDGE_FEATURES=$(or $(GPU_EDGE_FEATURES),0) \
	timeout 130 $(GPU_PYTHON) -m pytest tests/benchmarks/test_epoch.py -q -k against --benchmark-only \
		--benchmark-json $(GPU_OUT)/speed.json || status=1; \
	timeout 150 $(GPU_PYTHON) run_all.py gpu --device $(GPU_DEVICE) --dataset "$(GPU_DATASET)" --out $(GPU_OUT) \
		$(if $(GPU_EDGE_FEATURES),--random-edge-features $(GPU_EDGE_FEATURES)) || status=1; \
	tar -czf $(GPU_OUT).tar.gz --exclude weights -C results gpu-check && echo "Archive: $(GPU_OUT).tar.gz"; \
	exit $$status

.venv/.runs: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	touch $@

.venv/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@ .venv/.runs
