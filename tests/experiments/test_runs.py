import json
import re

import numpy as np
import pandas as pd
import pytest
import torch

import harness
from harness import InputError, Strategy
from harness.analysis.crossing import Goal
from harness.experiments.planning.job import expand
from harness.experiments.planning.suite import built_in_suites, load_suite
from harness.plugins import Plugins
from harness.profiling.study import workloads
from tests.streams import SMALL, plugins
from tests.sweeps import outcomes, sweep


def test_the_same_seed_gives_the_same_curve_in_a_used_process_and_in_a_new_one(workdir, request):
    """So the other tests, whose runs stay in their own process, see what a user's runs give."""
    flags = {"models": [f"tgn:{SMALL},layers=2,time=learned"], "seeds": 2}
    flags["strategies"] = ["fixed:size=100", "cascade:size=30", "fixed:size=100+orca:budget=5"]
    here = sweep(workdir, **flags)
    request.getfixturevalue("processes")
    apart = sweep(workdir, rerun=True, **flags)
    assert outcomes(here) == pytest.approx(outcomes(apart), abs=1e-5)
    assert outcomes(here[:1]) != pytest.approx(outcomes(here[3:4]), abs=1e-3)
    again = sweep(workdir, rerun=True, **flags | {"seeds": 1})
    assert outcomes(again) == outcomes(apart[:3])


def test_strategies_alternate_within_a_seed(workdir):
    records = sweep(workdir, strategies=["fixed", "cascade"], seeds=2, epochs=0)
    assert [(r.seed, r.strategy) for r in records] == [
        (0, "fixed"),
        (0, "cascade"),
        (1, "fixed"),
        (1, "cascade"),
    ]


@pytest.mark.usefixtures("processes")
def test_a_record_holds_the_run(workdir):
    [record] = sweep(workdir, evals_per_epoch=2)
    stored = json.loads((workdir / "results/adhoc/runs" / f"{record.id}.json").read_text())
    n = stored["data"]["train_end"]
    assert 400 < n <= 500 and stored["format"] == 1 and stored["status"] == "ok"
    assert [(p["events"], p["steps"]) for p in stored["curve"]] == [
        (300, 3),
        (n, 5),
        (n + 300, 8),
        (2 * n, 10),
    ]
    assert sum(stored["phases"].values()) == pytest.approx(stored["curve"][-1]["train_seconds"])
    assert stored["options"]["strategy"][0]["size"] == stored["batch_sizes"]["max"] == 100
    times = harness.load("events.txt").time
    assert stored["tied_cuts"] == 2 * sum(times[cut - 1] == times[cut] for cut in range(100, n, 100))


def test_by_default_a_run_is_evaluated_at_the_ends_of_its_epochs(workdir):
    [record] = sweep(workdir, strategies=["fixed:size=10"], epochs=10, evals_per_epoch=None)
    assert [point.epoch for point in record.curve] == [*range(1, 11)]


def test_the_first_crossing_brings_its_negatives_unless_they_are_set():
    def measure(suite=None, **flags):
        first = load_suite(suite, flags).comparisons[0]
        return first.crossing, first.evals_per_epoch, first.train_negatives

    assert measure(models=["tgn"]) == ("held", 1, "auto")
    assert measure(models=["tgn"], crossing="first", evals_per_epoch=3) == ("first", 3, "training")
    assert measure("cascade-paper") == measure("orca-paper") == ("first", 1, "training")


def test_with_pilots_a_run_stops_at_the_target_and_measures_the_same(workdir):
    flags = {"strategies": ["fixed:size=20"], "epochs": 12, "lr": 0.01, "evals_per_epoch": 2, "target": 0.505}
    [whole], (pilot, short) = sweep(workdir, **flags), sweep(workdir, pilots=1, **flags)
    assert (pilot.role, pilot.seed, pilot.curve[-1].epoch) == ("pilot", 1001, 12)
    assert short.stopped_at_target and not whole.stopped_at_target and len(short.curve) < len(whole.curve)
    needed = Goal(0.505).cost(whole, "steps")
    assert not needed.missed and Goal(0.505).cost(short, "steps") == needed


def test_the_floor_is_the_recency_models_result(workdir):
    first, second, recency = sweep(workdir, models=[f"tgn:{SMALL}", "recency"], seeds=2, epochs=1)
    assert first.floor == recency.curve[0].val["ap"] != first.curve[0].val["ap"] and second.floor is None


def test_test_accuracy_is_taken_at_the_best_point_and_patience_stops(workdir):
    [long] = sweep(workdir, epochs=40, lr=0.05, patience=3)
    aps = [point.val["ap"] for point in long.curve]
    assert long.best == aps.index(max(aps)) == len(aps) - 4
    assert sweep(workdir, epochs=long.best + 1, lr=0.05)[0].test == long.test


def test_equal_time_lets_a_strategy_use_the_baselines_seconds_whatever_its_patience(workdir):
    flags = {"equal_time": True, "patience": 1, "lr": 0}
    [baseline] = sweep(workdir, **flags)
    baseline.curve[-1].train_seconds = 0.3
    baseline.save(workdir / "results/adhoc/runs" / f"{baseline.id}.json")
    curve = sweep(workdir, strategies=["fixed:size=100", "fixed"], **flags)[1].curve
    assert curve[-1].train_seconds >= 0.3 and (len(curve) == 2 or curve[-2].train_seconds < 0.3)


def test_a_finished_run_is_kept_until_its_options_or_data_change(workdir):
    [first] = sweep(workdir)
    assert sweep(workdir) == [first]
    assert sweep(workdir, lr=0.5)[0].id != first.id
    with (workdir / "events.txt").open("a") as events:
        events.write("1 2 999999\n")
    assert sweep(workdir)[0].id != first.id


@pytest.mark.usefixtures("processes")
def test_failures_and_skips_are_recorded_and_the_sweep_goes_on(workdir):
    class Broken(Strategy):
        name = "broken"

        def next_end(self, start):
            return 1 // 0

    known = Plugins()
    known.add(Broken)
    records = sweep(workdir, known=known, strategies=["broken", "orca", "fixed"])
    assert [record.status for record in records] == ["failed", "skipped", "ok"]
    assert "ZeroDivisionError" in records[0].reason and re.search(
        r"\((next_end|test_runs.py), line", records[0].reason
    )


@pytest.mark.usefixtures("processes")
def test_from_python_with_a_class_and_a_data_frame(workdir):
    class Halves(Strategy):
        name = "halves"
        size: int = 50

        def next_end(self, start):
            return start + self.size

    events = pd.read_csv("events.txt", sep=" ", names=["src", "dst", "time"])
    strategies = ["fixed:size=50", Halves, Halves(size=70)]
    table = harness.run(
        datasets=events, models=f"tgn:{SMALL}", strategies=strategies, epochs=1, threads=1, quiet=True
    )
    assert table.strategy.tolist() == ["fixed:size=50", "halves", "halves:size=70"]
    assert table.test_ap[0] == table.test_ap[1] != table.test_ap[2]


@pytest.mark.parametrize("name", built_in_suites())
def test_built_in_suites_expand(name):
    suite = load_suite(name, {})
    groups = expand(suite, plugins())
    cells = [
        workloads.build(spec).datasets(study.datasets) for study in suite.studies for spec in study.workloads
    ]
    assert (groups or cells) and not any(group[0].reason_to_skip for group in groups)


def test_quick_profiles_unless_told_not_to_and_smoke_does_not():
    def profiles(suite, **flags):
        return {comparison.profile for comparison in load_suite(suite, flags).comparisons}

    assert True in profiles("quick") and profiles("smoke", profile=True) == {True}
    assert profiles("quick", profile=False) == profiles("smoke") == profiles(None, models=["tgn"]) == {False}


@pytest.mark.parametrize(
    ("text", "targets"), [("0.9", (0.9,)), ("[0.9, 0.8, 0.9]", (0.8, 0.9)), ("null", ())]
)
def test_a_suites_target_is_a_number_or_a_list(tmp_path, text, targets):
    (tmp_path / "mine.yaml").write_text(f"target: {text}")
    [[job]] = expand(load_suite(tmp_path / "mine.yaml", {}), plugins())
    assert job.targets == targets


def test_a_suite_with_the_former_key_compare_opens(tmp_path):
    (tmp_path / "old.yaml").write_text("entries: [cascade]\ncompare: true")
    (tmp_path / "new.yaml").write_text("entries: [cascade]")
    assert load_suite(tmp_path / "old.yaml", {}).benchmark == load_suite(tmp_path / "new.yaml", {}).benchmark


def test_flags_override_a_suite():
    [jodie] = load_suite("quick", {"models": ["jodie"], "epochs": 1}).comparisons
    assert jodie.strategies == ("fixed", "cascade:lr_scale=sqrt", "orca", "sprint")
    assert load_suite(None, {"epochs": 1}).name == "quick"
    [only] = load_suite("smoke", {"models": ["tgn"], "strategies": ["cascade"], "seeds": 4}).comparisons
    assert (only.models, only.strategies, only.seeds, only.epochs) == (("tgn",), ("cascade",), 4, 1)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("epoch: 3", "Did you mean 'epochs'"),
        ("target: []", "target"),
        ("epochs: -1", "epochs=-1"),
        ("[1, 2]", "must be a mapping"),
        ("a: [", "not valid YAML"),
        ("comparisons: 3", "list of mappings"),
        ("comparisons: [{lr: 0.1}, {lr: 0.2}]", "listed twice, with different lr"),
    ],
)
def test_a_bad_suite_names_the_cause(tmp_path, text, message):
    (tmp_path / "mine.yaml").write_text(text)
    with pytest.raises(InputError, match=message):
        expand(load_suite(tmp_path / "mine.yaml", {}), plugins())


def test_a_strategys_metrics_may_be_numpy_or_torch_values(workdir):
    class Measuring(plugins().strategies["fixed"]):
        name = "measuring"

        def metrics(self):
            return {"count": np.int64(3), "sizes": torch.ones(2), "none": float("nan")}

    harness.run(
        datasets="events.txt", models=f"tgn:{SMALL}", strategies=Measuring, epochs=1, threads=1, quiet=True
    )
    stored = json.loads(next(workdir.glob("results/adhoc/runs/*")).read_text())
    assert stored["strategy_metrics"] == {"count": 3, "sizes": [1, 1], "none": None}
