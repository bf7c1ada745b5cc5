import pandas as pd
import pytest

from harness.analysis.comparison import read_comparisons, spanning
from harness.analysis.ranking import winner_of
from harness.analysis.summary import result
from harness.experiments.machine import this_machine
from harness.report.notes import UNTUNED
from harness.trained.choice import record_of
from tests.records import saved, timed, trial, tuned
from tests.reports import cells_under, comparisons_of, contents_of, data_of, table_of
from tests.streams import MODELS
from tests.sweeps import sweep_of

RACE = {
    ("old", "fixed"): [8, 10, 12.5],
    ("old", "b"): [None] * 3,
    ("new", "fixed"): [6, 7, 8],
    ("new", "b"): [2, 2, 2.1],
}


def runs():
    return [run for (model, name), seconds in RACE.items() for run in timed(name, seconds, model=model)]


def test_models_with_one_target_are_ranked_together_and_the_winner_is_restored(tmp_path):
    folders = saved(tmp_path, tuned(runs()), target=0.895)
    [comparison] = spanning(read_comparisons(folders))
    ranking = data_of("models", contents_of(tuned(runs()), target=0.895))
    assert ranking.series.tolist() == ["new · b", "new · fixed", "old · fixed", "old · b"]
    assert ranking.verdict.tolist() == ["faster", "faster", "baseline", "slower"]
    assert ranking.seconds_to_target[:3].tolist() == pytest.approx([8.4 ** (1 / 3), 336 ** (1 / 3), 10])
    assert winner_of(comparison) == "new · b"
    for run in (run for each in comparison.runs.values() for run in each):
        folders.weights(run.id).parent.mkdir(exist_ok=True)
        folders.weights(run.id).touch()
    assert record_of(folders.results).stem in {run.id for run in comparison.runs["new · b"]}


def test_untuned_models_have_an_order_but_no_winner():
    table = table_of("models", contents_of(runs(), target=0.895, labels=["new=New", "b=B"]))
    assert table.rows[0][0] == "New · B" and cells_under("verdict", table)[0] == "faster"
    assert UNTUNED in table.notes and winner_of(*spanning(comparisons_of(runs(), 0.895))) is None


def test_each_model_is_judged_by_its_own_tuning_trials():
    trials = [
        trial("fixed", lr, aps, model="new") for lr, aps in ((0.001, [0.89, 0.9, 0.9]), (0.01, [0.5] * 3))
    ]
    [comparison] = spanning(comparisons_of(runs() + trials, 0.895))
    edges = [result(comparison, f"{model} · fixed")["grid_edge"] for model in ("old", "new")]
    assert edges == ["", "learning rate"]


def test_models_that_set_their_own_targets_are_not(tmp_path):
    assert spanning(read_comparisons(saved(tmp_path, runs()))) == []


def test_racing_models_take_turns_within_a_seed(workdir):
    models = [MODELS["tgn"], MODELS["jodie"]]
    for target, seeds in ((0.6, [0, 0, 1, 1]), (None, [0, 1, 0, 1])):
        steps = sweep_of(workdir, models=models, seeds=2, target=target).plan(this_machine())
        assert [step.job.seed for step in steps] == seeds


def test_the_command_shows_and_writes_the_table(workdir, cli):
    line = (
        f"run --dataset events.txt --model {MODELS['tgn']} --model {MODELS['jodie']} --target 0.55 --epochs 1"
    )
    status, output, _ = cli(line)
    title = (workdir / "results/adhoc/models.md").read_text().splitlines()[0].strip("*")
    assert status == 0 and title in output and title in (workdir / "results/adhoc/report.html").read_text()
    ranking = pd.read_csv("results/adhoc/models.csv")
    assert {*ranking.model} == {MODELS["tgn"], MODELS["jodie"]}
    assert [*ranking.series[ranking.verdict == "baseline"]] == [ranking.baseline[0]]
