"""Tuning and controls. Most tests settle a plan against made-up outcomes, and train nothing."""

import math
import re
from collections import Counter
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

from harness import InputError, Strategy
from harness.analysis import tuning
from harness.analysis.crossing import Goal, Stop
from harness.experiments.machine import this_machine
from harness.experiments.planning.suite import load_suite
from harness.experiments.run.execute import Run
from harness.plugins import Plugins
from harness.store.record import Point
from tests.records import record
from tests.streams import SMALL, examples
from tests.sweeps import sweep, sweep_of


def played(
    workdir,
    ap=lambda job: 0.5,
    seconds=lambda job: 1.0,
    fails=lambda job: False,
    size=lambda job: 250 if "cascade" in job.strategy_spec else 100,
    curve=None,
    rounds=None,
    **flags,
):
    """The jobs in order. Each has one point, or the `curve` of results by epoch that ends after its `seconds`.

    `rounds` collects the jobs that were ready at the same time.
    """
    planned = sweep_of(workdir, **flags)
    planned.plan(this_machine())
    while ready := [run for run in planned.runs if run.is_ready]:
        if rounds is not None:
            rounds.append([run.job for run in ready])
        for run in ready:
            job = run.job
            results = curve(job) if curve else [ap(job)]
            points = [
                Point(
                    epoch=epoch,
                    events=epoch * 6000,
                    steps=epoch * 6000 // size(job),
                    train_seconds=seconds(job) * epoch / len(results),
                    train_loss=1,
                    val={"ap": result},
                )
                for epoch, result in enumerate(results, 1)
            ]
            outcome = {"status": "failed"} if fails(job) else {"curve": points}
            run.finish(run.blank.model_copy(update=outcome | {"batch_sizes": {"max": size(job)}}))
        planned.replan(ready)
    assert all(run.is_done for run in planned.runs)
    return [run.job for run in planned.runs]


def passing(epochs):
    """A curve that ends at 0.9, and is at 0.895 after so many epochs."""
    return [min(0.9, 0.895 + 0.002 * (epoch - epochs)) for epoch in range(1, 21)]


def final(jobs):
    return [(job.seed, job.strategy_spec, job.settings.lr) for job in jobs if job.role != "tuning"]


def first_round(jobs):
    return [job for job in jobs if job.seed == tuning.TUNING_SEED]


def test_every_strategy_gets_the_same_grid_seeds_and_time(workdir):
    best = {"fixed:size=100": 0.003, "cascade": 0.01}
    jobs = played(
        workdir,
        ap=lambda job: 0.9 if job.settings.lr == best[job.strategy_spec] else 0.5,
        seconds=lambda job: 100 * job.settings.lr + 2,
        strategies=list(best),
        tune=True,
        tune_trials=4,
        controls=False,
        equal_time=True,
        seeds=2,
    )
    trials = [(job.strategy_spec, job.settings.lr, job.seconds) for job in first_round(jobs)]
    assert trials == [
        (spec, lr, limit)
        for spec, limit in (("fixed:size=100", 0), ("cascade", 3.0))
        for lr in (0.0003, 0.001, 0.003, 0.01)
    ]
    repeated = [(job.strategy_spec, job.seed, job.settings.lr) for job in jobs if job.seed > 2000]
    assert repeated == [
        (spec, seed, lr) for spec in best for seed in (2001, 2002) for lr in (best[spec], 0.0003)
    ]
    assert final(jobs) == [(seed, *choice) for seed in (0, 1) for choice in best.items()]


@pytest.mark.parametrize(("equal_replay", "warned"), [(True, [True, False]), (False, [False, False])])
def test_beside_an_in_batch_rule_no_strategy_uses_the_fused_network(workdir, equal_replay, warned):
    records = sweep(workdir, strategies=["fixed", "prism"], epochs=1, equal_replay=equal_replay)
    assert [any("fused network" in text for text in record.warnings) for record in records] == warned


def test_a_rate_that_was_lucky_on_the_first_seed_loses_on_the_others(workdir):
    def curve(job):
        lucky = job.seed == tuning.TUNING_SEED
        return passing({0.001: 4, 0.003: 3 if lucky else 6}.get(job.settings.lr, 9))

    flags = {"tune": True, "controls": False, "curve": curve}
    assert [played(workdir, tune_seeds=n, **flags)[-1].settings.lr for n in (1, 3)] == [0.003, 0.001]


def test_the_clocks_noise_chooses_no_rate(workdir):
    jobs = played(
        workdir,
        curve=lambda job: passing({0.001: 4, 0.003: 5}.get(job.settings.lr, 9)),
        seconds=lambda job: 9 if job.settings.lr == 0.001 else 1,
        tune=True,
        controls=False,
    )
    assert jobs[-1].settings.lr == 0.001


def test_a_short_trial_has_the_schedule_of_the_run_that_it_tunes(workdir):
    flags = {"tune": True, "lr_grid": [0.01], "tune_epochs": 1, "epochs": 3, "controls": False}
    trial, result = sweep(workdir, known=examples(), strategies=["fixed:size=100+cosine"], **flags)
    planned = sweep_of(workdir, known=examples(), strategies=["fixed:size=100+cosine"], **flags)
    job = replace(planned.plan(this_machine())[0].job, trial_epochs=None)
    stream = planned.datasets.reader(job.dataset)()
    whole = Run(job, stream, job.blank_record(stream))
    whole.train(0, lambda share: None)
    assert (len(trial.curve), len(result.curve)) == (1, 3) and trial.curve[0].val == whole.record.curve[0].val


def test_a_run_that_fell_back_to_the_reference_engine_sets_no_target(workdir):
    planned = sweep_of(workdir, pilots=2)
    *pilots, _ = planned.plan(this_machine())
    for run, engine, ap in zip(pilots, ("reference", "tuned"), (0.9, 0.7), strict=True):
        run.finish(record("fixed", run.job.seed, [ap] * 3, 1, role="pilot", engine=engine))
    planned.replan()
    result = planned.runs[-1]
    assert result.job.stop_at.goal.target == pytest.approx(0.695)


def test_the_soonest_to_the_target_wins_and_not_the_most_accurate(workdir):
    curves = {0.001: [0.8, 0.85, 0.903, 0.903], 0.01: [0.8, 0.9, 0.9, 0.9], 0.1: [0.99, 0.5, 0.5, 0.5]}
    flags = {
        "tune": True,
        "controls": False,
        "lr_grid": list(curves),
        "curve": lambda job: curves[job.settings.lr],
    }
    assert played(workdir, **flags)[-1].settings.lr == 0.01
    assert played(workdir, crossing="first", **flags)[-1].settings.lr == 0.1


def test_a_grid_grows_while_its_winner_is_at_an_edge_and_the_budget_lasts(workdir):
    best = {"fixed:size=100": 0.03, "cascade": 1e-9, "chunks": 0.001}
    jobs = played(
        workdir,
        curve=lambda job: passing(2 + abs(math.log(job.settings.lr / best[job.strategy_spec])) / 2),
        strategies=list(best),
        tune=True,
        controls=False,
    )
    tried = {
        spec: [job.settings.lr for job in first_round(jobs) if job.strategy_spec == spec][4:] for spec in best
    }
    assert tried == {"fixed:size=100": [0.03, 0.1], "cascade": [1e-4, 3e-5, 1e-5], "chunks": []}
    assert [job.settings.lr for job in jobs[-3:]] == [0.03, 1e-5, 0.001]


def test_the_sizes_grow_too_and_the_frontier_runs_each_once(workdir):
    jobs = played(
        workdir,
        curve=lambda job: passing(2 + abs(math.log(job.strategy.size / 25))),
        tune=True,
        frontier=True,
        lr_grid=[0.01],
        size_grid=[50, 100, 200],
    )
    assert [job.strategy.size for job in jobs if job.role == "tuning"] == [100, 50, 200, 25, 12]
    kinds = [(job.strategy.size, job.control.kind, job.settings.lr) for job in jobs if job.control]
    assert kinds == [(25, "best", 0.01), (50, "frontier", 0.01), (200, "frontier", 0.01)]


@pytest.mark.parametrize(("spread", "more", "seeds"), [(0, {}, 5), (0.1, {}, 10), (0.1, {"max_seeds": 7}, 7)])
def test_precision_adds_seeds_once_by_the_width_alone(workdir, spread, more, seeds):
    """Log ratios of 0.1 × (−2 … 2) have a margin of 0.196, and 5 × (0.196 / ln 1.15)² is 9.9."""
    jobs = played(
        workdir,
        curve=lambda job: passing(3),
        seconds=lambda job: 2 * math.exp(spread * (job.seed - 2)) if job.strategy_spec == "cascade" else 1,
        strategies=["fixed:size=100", "cascade"],
        controls="matched",
        precision=0.15,
        **more,
    )
    assert [(job.seed, job.added) for job in jobs] == [(s, s >= 5) for s in range(seeds) for _ in range(3)]


@pytest.mark.parametrize(("patience", "times"), [(None, (0, 40)), (5, (40, 40))])
def test_pilots_fix_the_target_and_the_time_of_every_other_run(workdir, patience, times):
    jobs = played(
        workdir,
        curve=lambda job: passing(4),
        seconds=lambda job: {1001: 10, 1002: 40}.get(job.seed, 1),
        strategies=["fixed:size=100", "cascade"],
        pilots=2,
        equal_time=True,
        patience=patience,
    )
    assert [(job.role, job.stop_at, job.seconds) for job in jobs[:2]] == [("pilot", None, 0)] * 2
    assert [(job.stop_at.goal.target, job.stop_at.seconds, job.seconds) for job in jobs[2:]] == [
        pytest.approx((0.895, 0, time)) for time in times
    ]


def test_all_runs_that_wait_for_no_result_are_ready_at_once(workdir):
    rounds, strategies = [], ["fixed:size=100", "cascade", "chunks"]
    flags = {"tune": True, "lr_grid": [0.001, 0.01], "tune_trials": 2, "tune_seeds": 1, "controls": "matched"}
    played(workdir, rounds=rounds, strategies=strategies, models=["jodie", "apan"], seeds=3, **flags)
    counts = [Counter((job.role, job.strategy_spec) for job in jobs) for jobs in rounds]
    assert counts == [
        {("tuning", "fixed:size=100"): 4},
        {("tuning", "cascade"): 4, ("tuning", "chunks"): 4, ("result", "fixed:size=100"): 6},
        {("result", "cascade"): 6, ("result", "chunks"): 6},
        {("control", "fixed:size=250"): 6},
    ]


def test_with_several_targets_trials_and_runs_stop_at_the_highest(workdir):
    flags = {"strategies": ["fixed:size=100", "cascade"], "tune": True, "controls": False, "pilots": 1}
    jobs = played(workdir, curve=lambda job: passing(4), target=[0.89, 0.8], **flags)
    assert {job.targets for job in jobs} == {(0.8, 0.89)}
    stops = {(job.role, job.stop_at) for job in jobs if job.strategy_spec == "cascade"}
    assert stops == {("tuning", Stop(Goal(0.89))), ("result", Stop(Goal(0.89)))}


def test_a_control_has_the_mean_size_of_each_seed(workdir):
    flags = {"strategies": ["fixed:size=100", "cascade"], "controls": "matched", "seeds": 3}
    jobs = played(workdir, size=lambda job: 100 * (job.seed + 1), **flags)
    assert [(job.seed, job.strategy.size) for job in jobs if job.control] == [(0, 100), (1, 200), (2, 300)]


def test_a_control_keeps_what_else_the_cutting_part_does(workdir):
    class Decayed(Strategy):
        name = "decayed"
        weight: float = 0

        def next_end(self, start):
            return start + 10_000

        def extra_loss(self, events, logits):
            return self.weight * (logits - 3).square().mean()

    known = Plugins()
    known.add(Decayed)
    plain, own, control = sweep(
        workdir, known=known, strategies=["fixed", "decayed:weight=5"], controls="matched"
    )
    assert control.strategy.endswith("+decayed:weight=5,next_end=false")
    assert control.test == own.test != plain.test and (plain.only_cuts, control.only_cuts) == (True, False)
    assert known.strategy("fixed:size=7+decayed:next_end=false").next_end(0) == 7


def test_a_trial_that_fails_loses_and_with_none_left_the_given_rate_stands(workdir):
    flags = {
        "tune": True,
        "controls": False,
        "ap": lambda job: job.settings.lr,
        "lr": 0.002,
        "tune_trials": 4,
    }
    assert played(workdir, fails=lambda job: job.settings.lr > 0.01, **flags)[-1].settings.lr == 0.006
    assert played(workdir, fails=lambda job: True, **flags)[-1].settings.lr == 0.002


def test_controls_copy_all_but_the_cuts_and_take_their_turn_in_each_seed(workdir):
    adaptive = "cascade:lr_scale=sqrt+orca:budget=5"
    jobs = played(
        workdir,
        ap=lambda job: (
            0.9 if (job.strategy_spec, job.settings.lr) in {(adaptive, 0.1), ("fixed:size=7", 0.2)} else 0
        ),
        seconds=lambda job: 5.0 + job.seed,
        models=[f"tgn:{SMALL},layers=2"],
        strategies=["fixed:size=100", adaptive, "chunks"],
        tune=True,
        lr_grid=[0.05, 0.1, 0.2],
        size_grid=[7, 100],
        tune_trials=3,
        equal_time=True,
        seeds=2,
    )
    each_seed = [
        ("fixed:size=100", 0.05),
        (adaptive, 0.1),
        ("chunks", 0.05),
        ("fixed:size=250,lr_scale=sqrt+orca:budget=5", 0.1),
        ("fixed:size=250,refresh=100,lr_scale=sqrt+orca:budget=5", 0.1),
        ("fixed:size=7", 0.2),
    ]
    assert final(jobs) == [(seed, *run) for seed in (0, 1) for run in each_seed]
    assert [(job.control.kind, job.control.of) for job in jobs[-3:]] == [
        ("matched", adaptive),
        ("fresh", adaptive),
        ("best", None),
    ]
    assert [job.seconds for job in jobs[-12:]] == [0] + [5] * 5 + [0] + [6] * 5
    assert sum(job.role == "tuning" for job in jobs) == 4 * (3 + 2 * 2)


@pytest.mark.parametrize(
    ("flags", "kinds"),
    [
        ({}, []),
        ({"controls": True}, ["matched", "fresh"]),
        ({"tune": True}, ["matched", "fresh"]),  # the baseline is the best fixed batch
        ({"controls": "matched"}, ["matched"]),
        ({"controls": True, "models": [f"tgat:{SMALL}"]}, ["matched"]),  # no memory to be stale
        ({"controls": True, "strategies": ["cascade", "fixed"]}, ["matched"]),
        ({"controls": True, "fails": lambda job: job.strategy_spec == "cascade"}, []),
        ({"tune": True, "models": ["edgebank"]}, []),
    ],
)
def test_which_controls_are_added(workdir, flags, kinds):
    jobs = played(workdir, **{"strategies": ["fixed:size=100", "cascade"], **flags})
    assert [job.control.kind for job in jobs if job.control] == kinds


def test_a_suite_has_controls_and_a_rate_flag_is_not_tuned_away(tmp_path):
    (tmp_path / "mine.yaml").write_text("tune: true")

    def tuned(**flags):
        [comparison] = load_suite(tmp_path / "mine.yaml", flags).comparisons
        assert comparison.controls == ("matched", "fresh", "best")
        return comparison.tune

    assert (tuned(), tuned(lr=0.1), tuned(lr=0.1, tune=True)) == (True, False, True)


def test_a_tuned_sweep_from_end_to_end(workdir):
    flags = {
        "strategies": ["fixed:size=20", "cascade:size=50"],
        "lr_grid": [0, 0.01],
        "size_grid": [20],
        "crossing": "first",
    }
    records = sweep(workdir, tune=True, **flags)
    assert [record.role for record in records] == ["tuning"] * 4 + ["result"] * 2 + ["control"] * 2
    adaptive, matched, fresh = records[5:]
    assert adaptive.lr == matched.lr == max(records[2:4], key=tuning.score).lr
    assert abs(matched.curve[-1].steps - adaptive.curve[-1].steps) <= 1 and matched.batch_sizes["max"] > 50
    assert matched.batch_sizes["min"] > 0.8 * matched.batch_sizes["max"]
    assert fresh.curve[-1].steps == matched.curve[-1].steps and fresh.test != matched.test
    assert sweep(workdir, tune=True, **flags) == records


def test_a_dry_run_lists_runs_and_downloads_and_does_neither(workdir, cli, monkeypatch):
    monkeypatch.setattr("harness.data.loading.download", None)
    sweep(workdir)
    before = sorted(workdir.glob("results/**/*"))
    cell = f"--model tgn:{SMALL} --strategy fixed:size=100 --strategy orca --strategy cascade"
    cell += " --epochs 2 --evals-per-epoch 1 --threads 1"
    status, out, _ = cli(f"run {cell} --dataset events.txt --dataset mooc --controls --dry-run")
    read, *lines, total = out.splitlines()
    assert read.startswith("events.txt")
    states = ["done", "skip", "run", "run", "run", "run", "skip", "run", "run", "run", "fetch"]
    assert (status, [line.split()[0] for line in lines]) == (0, states)
    assert "(matched to cascade)" in lines[3] and "mooc.csv" in lines[-1]
    assert re.findall(r"\d+", total) == ["10", "1", "2", "7", "1"]  # runs, done, skipped, to do, downloads
    assert sorted(workdir.glob("results/**/*")) == before


def test_lists_are_cells(workdir):
    jobs = played(
        workdir,
        datasets=["synthetic:events=[500,600],nodes=50"],
        models=["jodie:width=[4, 8]"],
        strategies=["fixed:size=[100,50]", "cascade:max_r=[10,30],size=20+prism:passes=[2]"],
    )
    assert len(jobs) == 16 and {job.model.width for job in jobs} == {4, 8} and jobs[0].is_first
    assert [job.strategy_spec for job in jobs[:4]] == [
        "fixed:size=100",
        "fixed:size=50",
        "cascade:max_r=10,size=20+prism:passes=2",
        "cascade:max_r=30,size=20+prism:passes=2",
    ]


@pytest.mark.parametrize(
    ("spec", "flags", "message"),
    [
        ("fixed:size=[1,,2]", {}, "empty value"),
        ("fixed:size=[10,x]", {"tune": True}, "size='x'"),
        ("fixed:size=[1,2,3,4,5,6,7,8]", {"tune": True}, "8 candidates, and every strategy gets 7 trials"),
        (
            "fixed:" + ",".join(f"{key}=[1,2,3]" for key in "abcdefghijklmnopqrstuvwxyz"),
            {},
            "the most is 100",
        ),
    ],
)
def test_a_bad_list_is_refused(workdir, spec, flags, message):
    with pytest.raises(InputError, match=message):
        played(workdir, strategies=[spec], **flags)


def test_under_tuning_a_list_is_searched_within_the_same_budget(workdir):
    def ap(job):
        return 0.5 + 0.1 * (job.chosen == "cascade:max_r=30,lr_scale=sqrt") + job.settings.lr

    listed = "cascade:max_r=[10,30],lr_scale=sqrt"
    jobs = played(workdir, ap=ap, strategies=["fixed:size=100", listed], tune=True, controls=["matched"])
    trials = [(job.chosen, job.settings.lr) for job in first_round(jobs)]
    assert [lr for chosen, lr in trials if not chosen] == [0.0003, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3]
    assert [(chosen[14:16], lr) for chosen, lr in trials if chosen] == [
        ("10", 0.001),
        *(("30", lr) for lr in (0.001, 0.003, 0.0003, 0.01, 0.03, 0.1)),
    ]
    _, result, control = (job for job in jobs if job.role != "tuning")
    assert (result.strategy_spec, result.strategy.max_r, result.settings.lr) == (listed, 30, 0.1)
    assert (control.strategy_spec, control.chosen) == ("fixed:size=250,lr_scale=sqrt", None)


def test_the_report_says_what_tuning_chose(workdir, cli):
    flags = "--tune --no-controls --epochs 1 --threads 1 --set tune_trials=4"
    assert (
        cli(f"run --dataset events.txt --model jodie:width=4 --strategy fixed:size=[50,200] {flags}")[0] == 0
    )
    trials = pd.read_csv("results/adhoc/tuning.csv")
    [chosen] = trials.candidate[trials.chosen]
    assert sorted(trials.seeds) == [1, 1, 3, 3] and chosen in Path("results/adhoc/speedups.md").read_text()


def test_a_control_keeps_the_parts_that_shape_a_step(workdir):
    jobs = played(workdir, known=examples(), strategies=["cascade+cosine+half+rmsprop"], controls=["matched"])
    assert jobs[1].strategy_spec == "fixed:size=250+cosine+half+rmsprop"
