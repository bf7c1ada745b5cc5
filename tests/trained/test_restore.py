import io
import json
import pickle
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch

import harness
from harness import InputError
from harness.evaluation.evaluator import Evaluator
from harness.evaluation.protocols import PROTOCOLS
from harness.experiments import provenance
from harness.experiments.run.setup import training_graph
from harness.plugins import Plugins
from harness.trained.labels import source_embeddings
from harness.trained.later import load_later
from harness.trained.saved import Saved
from tests.streams import MODELS, NEWER, TALLY, plugins

ROOT = Path(__file__).parents[2]
TRAINED = 500


def sales(events=560):
    """Names on both sides, dates, a number and a category. The last events bring new ids."""
    rng = np.random.default_rng(0)
    buyers, shops = rng.integers(np.where(np.arange(events) <= TRAINED, 20, 24), size=(2, events))
    minutes = np.arange(events) * 7
    return pd.DataFrame(
        {
            "buyer": [f"näme {each}" for each in buyers],
            "shop": [f"näme {each % 12 if each < 20 else each}" for each in shops],
            "paid": (pd.Timestamp("2024-03-25") + pd.to_timedelta(minutes, "min")).strftime("%d/%m/%Y %H:%M"),
            "price": rng.normal(50, 9, events).round(2),
            "kind": rng.choice(["card", "cash", "gift"], events),
        }
    )


KEYS = "src=buyer,dst=shop,time=paid,bipartite=true,features=price/kind"
LOG = sales()


def trained(model=MODELS["tgn"], strategy="fixed:size=50", **settings):
    LOG[:TRAINED].to_csv("sales.csv", index=False)
    harness.run(
        datasets=f"sales.csv:{KEYS}", models=model, strategies=strategy, name="mine", quiet=True,
        **{"epochs": 1, "evals_per_epoch": 1, "eval_batch": 25, "threads": 1} | settings,
    )  # fmt: skip
    return harness.restore("results/mine")


def evaluators_logits(model, known):
    """For the event after the first `known`, of the log read as one file: its source with every destination."""
    saved = Saved(Path(f"results/mine/runs/{model.record.id}.json"), plugins(), Path("datasets"))
    LOG[: known + 1].to_csv("joined.csv", index=False)
    joined = harness.load(f"joined.csv:{KEYS}")
    split = harness.data.Split(saved.record.data["train_end"], known)
    graph = training_graph(saved.stream, saved.settings, joined)
    evaluator = Evaluator(graph, saved.model, split, PROTOCOLS["default"], 25, boundaries=saved.boundaries)
    evaluator.rule, shops = saved.rule, np.unique(joined.dst[:known])
    evaluator.pairs[1] = torch.from_numpy(shops)[:, None].expand(-1, known + 1 - split.train_end)
    return pd.Series(evaluator.logits(saved.snapshot, "test")[:, 0], joined.ids.take(shops).to_pylist())


@pytest.mark.parametrize(
    ("spec", "strategy"),
    [
        *(
            (spec, "fixed:size=50")
            for spec in (
                *MODELS.values(),
                *NEWER.values(),
                TALLY[0],
                "tally:horizon=2h",
                TALLY[2],
                "recency",
                "edgebank:span=0.5",
            )
        ),
        (MODELS["jodie"], "prism:size=50"),
    ],
)
def test_answers_are_the_evaluators_and_an_update_goes_on_as_in_the_joined_log(workdir, spec, strategy):
    model = trained(spec, strategy)
    LOG[TRAINED:503].to_csv("monday.csv", index=False)
    steps = {
        TRAINED: [],
        559: ["monday.csv", LOG[503:504], LOG[504:559].assign(paid=pd.to_datetime(LOG.paid, dayfirst=True))],
    }
    for known, updates in steps.items():
        for events in updates:
            model.update(events)
        expected, (buyer, _, at, *_) = evaluators_logits(model, known), LOG.iloc[known]
        scored = model.score([(buyer, shop) for shop in expected.index], at)
        assert scored.destination.tolist() == expected.index.tolist()
        np.testing.assert_allclose(scored.score, expected, atol=2e-5)
        top = model.top_k(buyer, k=5, at=at)
        np.testing.assert_allclose(top.score, expected.nlargest(5), atol=2e-5)
        np.testing.assert_allclose(top.score, expected[top.destination], atol=2e-5)
    assert len(expected) > LOG.shop[:TRAINED].nunique()


def test_embeddings_are_what_the_scorer_is_given(workdir):
    model = trained()
    table = model.embeddings()
    assert table.shape == (32, 8) and table.index.is_unique
    source, destination = (
        torch.tensor(table.loc[side, "näme 3"].to_numpy()) for side in ("source", "destination")
    )
    found = model.score(pd.DataFrame({"a": ["näme 3"], "b": [" na\u0308me 3"]}))
    assert found.score[0] == pytest.approx(model._network.scorer(source, destination).item(), abs=1e-5)
    own = {*LOG[:TRAINED].query("buyer == 'näme 3'").shop}
    assert {*model.top_k("näme 3", 99, new_only=True).destination} == {*LOG.shop[:TRAINED]} - own
    assert model.score([]).empty


def test_bad_questions_and_bad_updates_are_refused_and_change_nothing(workdir):
    model = trained(NEWER["tpnet"])
    before = model.top_k("näme 1")
    for ask, cause in {
        lambda: model.score([("zoe", "näme 1")]): "no source 'zoe'",
        lambda: model.score([("näme 1", "näme 15")]): "no destination 'näme 15'",
        lambda: model.score(["näme 1", "näme 2"]): "Give pairs of ids",
        lambda: model.top_k("näme 1", k=0): "at least one",
        lambda: model.top_k("näme 1", at="2024-03-26"): "has seen events up to 2024-03-27 10:13",
        model.embeddings: "scores pairs",
        lambda: model.update(LOG): "starts at 2024-03-25 00:00.*before the log ends",
        lambda: model.update(LOG[TRAINED:], features=["kind"]): "lacks the edge feature 'price'",
        lambda: model.update(LOG[TRAINED:].assign(paid=10**9), time_format=None): "are dates, unlike",
    }.items():
        with pytest.raises(InputError, match=cause):
            ask()
    assert model.top_k("näme 1").equals(before)


def test_pairs_go_by_their_column_names_and_sources_may_be_many_or_tensors(workdir):
    harness.run(datasets="events.txt", models="recency", quiet=True)
    model = harness.restore("results/adhoc")
    expected = model.score([(3, 4), (5, 6)])
    for names in (["destination", "source"], ["dst", "src"], ["To", "From"], ["target", "x"]):
        assert model.score(pd.DataFrame([(4, 3), (6, 5)], columns=names)).equals(expected)
    assert model.score(expected[["score", "destination", "source"]]).equals(expected)
    assert model.score(torch.tensor([(3, 4), (5, 6)])).equals(expected)
    both = pd.concat([model.top_k(torch.tensor(3), k=2), model.top_k(4, k=2)], ignore_index=True)
    assert both.source.tolist() == [3, 3, 4, 4]
    assert all(model.top_k(sources, k=2).equals(both) for sources in ([3, 4], torch.tensor([3, 4])))


def test_a_category_keeps_its_column_in_a_later_log():
    first = harness.load(
        LOG[:TRAINED], columns={"src": "buyer", "dst": "shop", "time": "paid"}, features=["kind"]
    )
    later = LOG[TRAINED : TRAINED + 3].assign(kind=["gift", "barter", "cash"])
    assert load_later(first, later, Path()).edge_features[-3:].tolist() == [[0, 0, 1], [0, 0, 0], [0, 1, 0]]


def test_a_folder_needs_neither_the_file_nor_its_place_and_runs_no_code(workdir, cli):
    expected = trained(share_data=True).top_k("näme 1")
    LOG.to_csv("sales.csv", index=False)
    shutil.rmtree("datasets")
    shutil.move("results/mine", "moved")
    assert harness.restore("moved").top_k("näme 1").equals(expected)
    status, output, _ = cli(["predict", "moved", "--source", "näme 1", "--top", "3"])
    printed = pd.read_csv(io.StringIO(output))
    assert status == 0 and printed.destination.tolist() == expected.destination[:3].tolist()

    class Trap:
        def __reduce__(self):
            return Path.touch, (workdir / "ran",)

    for folder in ("events", "weights"):
        [path] = Path("moved", folder).iterdir()
        shutil.rmtree(path, ignore_errors=True)
        torch.save({"weights": Trap()}, path.with_suffix(".pt"), pickle_module=pickle)
        with pytest.raises(InputError, match="does not hold a run's"):
            harness.restore("moved")
    assert not (workdir / "ran").exists()


def test_a_later_log_is_scored_as_the_test_part_of_the_joined_one(workdir, cli):
    model = trained()
    LOG[TRAINED:].to_csv("april.csv", index=False)
    found = json.loads(cli("evaluate results/mine --later april.csv")[1])["later"]
    saved = Saved(Path(f"results/mine/runs/{model.record.id}.json"), plugins(), Path("datasets"))
    LOG.to_csv("joined.csv", index=False)
    graph = training_graph(saved.stream, saved.settings, harness.load(f"joined.csv:{KEYS}"))
    split = harness.data.Split(saved.record.data["train_end"], TRAINED)
    evaluator = Evaluator(graph, saved.model, split, PROTOCOLS["default"], 25, boundaries=saved.boundaries)
    expected = evaluator.evaluate(saved.snapshot, "test")
    assert found == pytest.approx(expected, abs=1e-5) and found["unseen_share"] > 0


def test_a_folder_stands_for_its_best_run_and_is_refused_if_it_has_several_datasets(workdir):
    model = trained([MODELS["tgn"], MODELS["jodie"]], seeds=2)
    runs = [json.loads(path.read_text()) for path in Path("results/mine/runs").iterdir()]
    assert model.record.id == max(runs, key=lambda run: run["curve"][-1]["val"]["ap"])["id"]
    harness.run(datasets=["events.txt", "synthetic:events=300"], models="edgebank", name="two", quiet=True)
    for path, cause in (("results/two", "Give one run's record"), ("results/none", "There is no")):
        with pytest.raises(InputError, match=cause):
            harness.restore(path)


def test_weights_of_the_first_release_restore_given_their_data():
    released = ROOT / "tests/released/0.1.0"
    events = pd.read_csv(released / "events.csv")
    model = harness.restore(released / "results/adhoc/runs/cb1ed8204cd0a615.json", events)
    top = model.top_k(events.iloc[0, 0], k=3)
    assert len(top) == 3 and {*top.destination} <= {*events.iloc[:, 1]} and top.score.is_monotonic_decreasing


@pytest.mark.parametrize("model", [MODELS["tgn"], NEWER["dygformer"]])
def test_the_probe_finds_a_label_that_the_sources_past_gives_away(workdir, cli, model):
    """A tenth of the sources mark their events with a feature, and are the ones that are labelled."""
    rng = np.random.default_rng(0)
    users = rng.integers(60, size=3000)
    frame = pd.DataFrame(
        {"user": users, "item": rng.integers(20, size=3000), "time": np.arange(3000) + 10**9}
    )
    frame = frame.assign(weight=users < 6, label=np.where(users < 6, "fraud", "ok")).astype({"weight": float})
    frame.loc[::9, "label"] = None
    frame.sample(frac=1, random_state=0).to_csv("marked.csv", index=False)
    assert cli(f"run --dataset marked.csv --model {model} --epochs 0 --threads 1")[0] == 0
    found = json.loads(cli("evaluate results/adhoc --task label")[1])
    assert found["test"]["auc"] > 0.9
    [path] = Path("results/adhoc/runs").iterdir()
    assert source_embeddings(Saved(path, plugins(), Path("datasets"))).shape == (3000, 8)
    cli("run --dataset events.txt --model edgebank")
    assert "has no column called label" in cli("evaluate results/adhoc --task label")[2]


def test_a_later_date_has_the_order_of_day_and_month_that_the_first_log_had():
    first = harness.load(LOG[:TRAINED], columns={"src": "buyer", "dst": "shop", "time": "paid"})
    joined = load_later(first, LOG[:1].assign(paid="05/04/2024 00:00"), Path())
    assert joined.time[-1] == 11 * 86400


def test_the_id_of_a_plugin_that_imports_the_whole_harness_does_not_cover_the_report(tmp_path):
    (path := tmp_path / "mine.py").write_text(
        "import harness\nclass Mine(harness.Strategy):\n    name = 'mine'\n"
    )
    files = provenance.plugin_sources([Plugins([path]).strategies["mine"]])
    assert path in files and not {"report", "trained"} & {each.parent.name for each in files}


@pytest.mark.parametrize(("column", "time"), [("time", 7000), ("time_ms", 7000), ("time_s", 7)])
def test_a_later_time_has_the_first_logs_unit_unless_it_names_its_own(column, time):
    first = harness.load(pd.DataFrame({"src": 1, "dst": range(2, 32), "time_ms": range(1000, 4000, 100)}))
    assert load_later(first, pd.DataFrame({"src": [1], "dst": [2], column: [time]}), Path()).time[-1] == 6
