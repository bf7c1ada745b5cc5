import json
import textwrap
from pathlib import Path

import pandas as pd
import pytest

from harness.experiments import checking
from harness.training.contract_check import ContractCheck
from harness.version import VERSION
from tests.streams import EXAMPLES, SMALL, examples, plugins

DOCS = Path(__file__).parents[2] / "docs"
RUN = f"run --dataset events.txt --model tgn:{SMALL} --epochs 1 --threads 1"
HEADER = """\
import random
import numpy as np
import torch
from harness import *

class Mine(Strategy):
    name = "mine"
"""
ONE_LAYER = f"--model tgn:{checking.SMALL}"
CUTS = "def next_end(self, start): return start + 900\n"
CACHE = """
def embedding_cache(self):
    class Cache(EmbeddingCache):
        def rows(_, request):
            own, nodes = request.compute(request.targets), request.neighbours.nodes
            return Reused(own, Rows(own.detach()[:1] * 0 + torch.arange(16) * self.value(request), nodes * 0))
    return Cache()
"""
FAULTS = {
    "every event once, in order: next_end(900) returned 900": "def next_end(self, start): return 900",
    "epochs reset: the second": """
def prepare(self, context): self._end = 0
def next_end(self, start):
    self._end += 900
    return self._end""",
    "epochs reset: with the same": f"""{CACHE}
def prepare(self, context): self._calls = 0
def value(self, request):
    self._calls += 1
    return self._calls / 20""",
    "repeats under a seed": "def next_end(self, start): return start + random.randint(300, 900)",
    "state restores": """
def prepare(self, context): self._size = 300
def observe(self, batch): self._size += 20
def next_end(self, start): return start + self._size
def save_state(self): return {}""",
    "state restores: a restored run differs from an unbroken one in its evaluated weights": """
def prepare(self, context): self._views = {name: weight.detach() for name, weight in context.weights.items()}
def evaluated_weights(self): return self._views""",
    "evaluation repeats: training goes on with other batches": """
def prepare(self, context): self._calls = 0
def next_end(self, start): return start + 300 + self._calls
def memory_versions(self, batch):
    self._calls += 1
    return batch.before""",
    "saved model restores: a restored model scores otherwise": """
def prepare(self, context): self._share = 0.5
def observe(self, batch): self._share = 1 / (3 + batch.start)
def memory_versions(self, batch): return batch.update(batch.before, batch.before) * self._share""",
    "every event once, in order: observe wrote to batch.writes": """
def wants_memory(self): return True
def observe(self, batch): batch.writes[0].after.mul_(0.5)""",
    "causal: changing": f"""{CACHE}
def prepare(self, context): self._events = context.events
def value(self, request): return float(self._events.edge_features[request.end - 1, 0])""",
    "causal: changing event": f"""{CACHE}
def value(self, request): return request.targets.nodes.float().mean() / 100""",
    "every event once, in order: SystemExit: 0": "def next_end(self, start): raise SystemExit(0)",
    "every event once, in order: KeyError": f"{CUTS}def metrics(self): return {{}}['mine']",
    "every event once, in order: Options are frozen": f"{CUTS}def prepare(self, context): self.count = 0",
    "every event once, in order: ZeroDivisionError: division by zero (mine.py, line 8)": "def next_end(s, _): 1 / 0",
}


def write_plugin(path, body=CUTS):
    Path(path).parent.mkdir(exist_ok=True)
    Path(path).write_text(HEADER + textwrap.indent(body, "    "))


def model_for(spec):
    """The check's own TGN has two layers, which take most of its time and concern only what a network calls."""
    in_network = any(map(examples().strategy(spec).defines, ("embedding_cache", "memory_versions")))
    return "" if in_network else ONE_LAYER


@pytest.mark.parametrize(
    "spec",
    [
        *plugins().strategies,
        "cascade:variant=released+orca:budget=40",
        "cascade:endurance=per-node,refresh=300,lr_scale=sqrt",
        "etc+orca:budget=40,policy=2q",
        "chunks+orca:memory=4KB",
        "cascade+prism",
        "fixed:lag=2",
        "sprint+clip",
        "cascade+mspipe:mitigate=true+taser",
    ],
)
def test_every_built_in_passes_the_check(cli, spec):
    status, out, _ = cli(f"check {spec} {model_for(spec)}")
    assert status == 0 and out.count("  ok ") == 9, out


@pytest.mark.parametrize("spec", ["orca:causal=false", "orca:causal=false,budget=40"])
def test_published_orca_fails_only_causality(cli, spec):
    status, out, _ = cli(f"check {spec}")
    assert status == 1 and "FAILED causal" in out and (out.count("FAILED"), out.count("  ok ")) == (1, 8)


@pytest.mark.parametrize("fault", FAULTS)
def test_the_check_names_a_planted_fault(workdir, cli, monkeypatch, fault):
    def up_to_the_fault(check, results=ContractCheck.results):
        for name, problem in results(check):
            yield name, problem
            if name == fault.partition(":")[0]:
                return

    monkeypatch.setattr(ContractCheck, "results", up_to_the_fault)
    write_plugin("mine.py", FAULTS[fault])
    status, out, _ = cli("check mine.py")
    assert status == 1 and f"FAILED {fault}" in out, out


@pytest.mark.parametrize("path", [p for p in EXAMPLES if p.stem != "busiest"], ids=lambda path: path.stem)
def test_the_docs_examples_are_shown_whole_or_linked_and_work(workdir, cli, path):
    """The tutorial's own test covers busiest.py."""
    name, source = path.stem.replace("_", "-"), path.read_text(encoding="utf-8")
    kind, page = ("model", "adding-models") if name in examples().models else ("strategy", "plugins")
    text = (DOCS / f"{page}.md").read_text(encoding="utf-8")
    assert source in text or f"(examples/{path.name})" in text
    status, out, _ = cli(["check", str(path), *(model_for(name).split() if kind == "strategy" else ())])
    assert status == 0 and "Warning" not in out
    assert cli([*RUN.split(), "--plugin", str(path), f"--{kind}", name])[0] == 0
    assert pd.read_csv("results/adhoc/runs.csv").set_index(kind).status[name] == "ok"


def test_all_the_examples_join(cli):
    files = [word for path in EXAMPLES for word in ("--plugin", str(path))]
    spec = "cascade+cosine+half+rmsprop+averaged+prism+orca:budget=40"
    status, out, _ = cli(["check", spec, *files])
    assert status == 0 and out.count("  ok ") == 9, out


def test_the_check_warns_of_a_method_that_is_nearly_a_hook(workdir, cli):
    write_plugin("mine.py", f"{CUTS}def extra_losses(self, events, logits): return 0")
    status, out, _ = cli(f"check mine.py {ONE_LAYER}")
    assert status == 0 and "Mine.extra_losses" in out
    write_plugin("mine.py", "def on_epoch_begin(self, epoch): pass")
    status, _, error = cli("check mine.py")
    assert status == 2 and "begin_epoch" in error


def test_the_check_passes_models_that_do_not_train(cli):
    status, out, _ = cli("check fixed --model edgebank:window=[1,0.15]")
    assert status == 0 and out.count("  ok ") == 6
    assert cli("check fixed --model recency")[0] == 0


UNTRAINED = """
import torch
from harness import *

class Mine(Model):
    name = "mine"
    def facts(self): return ModelFacts("mine", 1, trains=False)
    def build(self, graph): return Scores(graph)

class Scores(PairNetwork):
    calls = 0
    def score(self, pairs, step):
        self.calls += 1
        graph, nodes = self.graph, pairs.destinations.nodes
        return ({}).float()
"""


@pytest.mark.parametrize(
    ("score", "fault"),
    [
        ("graph.dst.bincount(minlength=graph.num_nodes)[nodes]", "evaluation is causal"),
        ("graph.edge_features.gather(pairs.events)[:, 0]", "evaluation is causal"),
        ("torch.isin(nodes, graph.dst[step.events])", "evaluation is causal"),
        ("pairs.sources.times / graph.time.max()", "evaluation is causal"),
        ("nodes * self.calls", "evaluation repeats"),
        ("graph.edge_features.gather(pairs.events - 1)[:, 0]", "equal times are hidden"),
    ],
)
def test_the_check_names_a_fault_in_evaluation(workdir, cli, score, fault):
    Path("mine.py").write_text(UNTRAINED.format(score))
    status, out, _ = cli("check mine.py")
    assert status == 1 and f"FAILED {fault}" in out, out


def test_a_plugin_that_exits_before_any_trial_fails_the_check(workdir, cli):
    write_plugin("mine.py", f"{CUTS}def why_not(self, facts): raise SystemExit(0)")
    assert cli("check mine.py")[0] == 1


def test_an_error_in_metrics_does_not_cost_the_run(workdir, cli):
    write_plugin("mine.py", f"{CUTS}def metrics(self): return 1 / 0")
    status, out, _ = cli(f"{RUN} --plugin mine.py --strategy mine")
    assert status == 0 and "metrics are missing: ZeroDivisionError" in out


@pytest.mark.usefixtures("processes")
def test_new_writes_a_working_model(workdir, cli):
    assert cli("new my-net --model")[0] == cli("check my-net.py")[0] == 0
    assert cli(f"{RUN} --plugin my-net.py --model my-net:width=8")[0] == 0
    assert cli("new tgn --model")[0] == 2


def test_version(cli):
    assert cli("--version")[:2] == (0, f"cascade-bench {VERSION}\n")


@pytest.mark.parametrize("folder", ["baselines", "."])
def test_new_writes_a_working_plugin_once(workdir, cli, folder):
    Path(folder).mkdir(exist_ok=True)
    assert cli("new my-rule")[0] == 0 and cli(f"check {folder}/my-rule.py {ONE_LAYER}")[0] == 0
    assert ("my-rule: Start with" in cli("list")[1]) == (folder == "baselines")
    assert [cli(f"new {name}")[0] for name in ("my-rule", "fixed", "../up")] == [2, 2, 2]


def test_list_shows_options(cli):
    out = cli("list")[1]
    assert all(
        text in out for text in ("size=900", "policy=mrd", "refresh=null", "edgebank", "Events per step")
    )


def test_a_broken_file_stops_only_itself(workdir, cli):
    write_plugin("baselines/good.py")
    Path("baselines/bad.py").write_text("x = 1\nimport missing_module\n")
    status, _, error = cli(f"{RUN} --strategy mine")
    assert status == 0 and all(word in error for word in ("bad.py", "line 2", "ModuleNotFoundError"))
    assert cli(f"{RUN} --plugin baselines/bad.py")[0] == 2


def test_two_plugins_with_one_name_are_an_error(workdir, cli):
    write_plugin("a.py")
    write_plugin("b.py", CUTS.replace("900", "800"))
    status, _, error = cli("list --plugin a.py --plugin b.py")
    assert status == 2 and "a.py" in error and "b.py" in error


def test_an_entry_point_is_found(workdir, cli, monkeypatch):
    write_plugin("site/their_package.py")
    info = Path("site/theirs-1.0.dist-info")
    info.mkdir()
    (info / "METADATA").write_text("Name: theirs\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[cascade_bench.plugins]\nmine = their_package:Mine\n")
    monkeypatch.syspath_prepend(workdir / "site")
    assert cli("plan --dataset events.txt --strategy mine --json")[1] == '{"ends": [600]}\n'


@pytest.mark.usefixtures("processes")
def test_editing_a_plugin_makes_a_new_run(workdir, cli):
    for size in ("900", "800", "800"):
        write_plugin("mine.py", CUTS.replace("900", size))
        assert cli(f"{RUN} --plugin mine.py --strategy mine")[0] == 0
    assert len(list(Path("results/adhoc/runs").iterdir())) == 2


def test_a_run_names_a_near_miss_and_counts_its_scored_events(workdir, cli):
    write_plugin(
        "mine.py", "def scored_events(self, step): return [step.start]\ndef make_optimizer(self, w, lr): pass"
    )
    assert cli(f"{RUN} --plugin mine.py --strategy fixed:size=10+mine")[0] == 0
    notes = Path("results/adhoc/speedups.md").read_text(encoding="utf-8")
    [record] = (json.loads(path.read_bytes()) for path in Path("results/adhoc/runs").iterdir())
    assert "make_optimiser" in notes and record["scored_events"] == record["curve"][-1]["steps"]


@pytest.mark.parametrize(
    ("old", "new", "hint"),
    [
        ("trains=False", "trains=True", "sets trains=False"),
        (
            "    calls = 0",
            "    calls = 0\n    def __init__(s, g): super().__init__(g); s.all = [State(g)]",
            "never be updated",
        ),
    ],
)
def test_a_models_common_slips_are_named_once(workdir, cli, old, new, hint):
    Path("mine.py").write_text(UNTRAINED.format("nodes").replace(old, new))
    status, out, _ = cli("check mine.py")
    assert status == 1 and out.count(hint) == 1
