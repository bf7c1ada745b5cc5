"""Everyone's lists, their files, and how they are measured."""

import io
import json
import math
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import harness
from harness import InputError
from harness.trained.list_quality import list_scores


def purchases(events=1500):
    """Each buyer favours three of 30 shops. Buyers from 40 on come only at the end."""
    rng = np.random.default_rng(0)
    buyers = rng.integers(np.where(np.arange(events) < 1400, 40, 45))
    shops = np.where(
        rng.random(events) < 0.7,
        (buyers * 7 + rng.integers(3, size=events)) % 30,
        rng.integers(30, size=events),
    )
    time = pd.date_range("2025-01-01", periods=events, freq="h")
    return pd.DataFrame(
        {"customer": [f"c{n}" for n in buyers], "product": [f"p{n}" for n in shops], "time": time}
    )


LOG = purchases()


def trained(model="tally:width=8,horizon=7d", log=LOG, epochs=2):
    log.to_csv("sales.csv", index=False)
    flags = {"epochs": epochs, "evals_per_epoch": 1, "threads": 1, "name": "mine", "quiet": True}
    harness.run(datasets="sales.csv", models=model, strategies="fixed:size=50+soap", **flags)
    return harness.restore("results/mine")


def table(text):
    return pd.read_csv(io.StringIO(text), dtype={"source": str}).fillna({"fallback": ""})


@pytest.mark.parametrize("spec", ["tally:width=8", "jodie:width=8"])
@pytest.mark.parametrize("new_only", [False, True])
def test_everyones_list_is_the_best_of_their_scores_in_every_format(
    workdir, cli, monkeypatch, spec, new_only
):
    model, had = trained(spec, epochs=1), {*zip(LOG.customer, LOG["product"], strict=True)}
    pairs = [
        (c, p)
        for c in LOG.customer.unique()
        for p in LOG["product"].unique()
        if not (new_only and (c, p) in had)
    ]
    scored = model.score(pairs)
    expected = scored.groupby("source", sort=False).score.nlargest(4).droplevel(1)
    monkeypatch.setattr("harness.trained.restored.ROWS_AT_ONCE", 30)
    line = "predict results/mine --all --top 4" + " --new-only" * new_only
    assert [cli(f"{line} --out lists.{kind}")[:2] for kind in ("csv", "parquet")] == [(0, "")] * 2
    direct = model.top_k(model.sources, 4, new_only=new_only)
    for found in (table(cli(line)[1]), pd.read_csv("lists.csv"), pd.read_parquet("lists.parquet"), direct):
        assert [*found.columns] == ["source", "destination", "score"] and [*found.source] == [*expected.index]
        np.testing.assert_allclose(found.score, expected, atol=1e-4)
        joined = found.merge(scored, on=["source", "destination"], how="left")
        np.testing.assert_allclose(joined.score_x, joined.score_y, atol=1e-4)


def test_a_source_with_no_past_gets_the_popular_destinations_marked_as_such(workdir, cli):
    found = trained().top_k(["zoe", "c1"], 3)
    counts = LOG["product"].value_counts()
    assert [*found.source] == ["zoe"] * 3 + ["c1"] * 3 and [*counts[found.destination[:3]]] == [*counts[:3]]
    assert [*found.fallback] == ["most popular"] * 3 + [""] * 3 and [*found.score.isna()] == [True] * 3 + [
        False
    ] * 3
    _, output, error = cli("predict results/mine --source zoe --source c1 --top 3")
    assert [*table(output).fallback] == [*found.fallback] and "no past" in error and "'zoe'" in error


def test_new_ids_keep_the_logs_type_and_damaged_ids_are_refused(workdir):
    numbers = LOG.assign(
        customer=LOG.customer.str[1:].astype(int), product=LOG["product"].str[1:].astype(int)
    )
    model = trained("recency", numbers)
    assert [*model.top_k([3, 999], 1).source] == [3, 999] and [*model.top_k([3, "x"], 1).source] == ["3", "x"]
    model = trained("recency", LOG.assign(customer=LOG.customer.str[1:].str.zfill(4)))
    with pytest.raises(InputError, match="leading zeros"):
        model.top_k(7)


FILES = {
    "plain": b"c2\nzoe\nc1\n",
    "from Windows": b"\xef\xbb\xbfc2\r\n\r\n zoe \r\nc1",
    "quoted": b'"c2"\n"zoe"\n"c1"\n"c2"\n',
    "comments": b"# Exported: today\ncustomer,x\nc2,1\nzoe,1\nc1,1\n",
    "a header": b"Customer\nc2\nzoe\nc1\n",
    "a table": b'name,customer_id\nAnn,c2\n"Z, O",zoe\nBo,c1\n,\n',
    "semicolons": b"source;x\nc2;1,5\nzoe;2\nc1;3\n",
    "tabs": b"x\tcustomer\n1\tc2\n2\tzoe\n3\tc1\n",
    "a trailing separator": b"customer,\nc2,\nzoe,\nc1,\n",
}


def test_files_of_sources(workdir, cli):
    trained("recency")
    pd.DataFrame({"x": 1, "customer": ["c2", "zoe", "c1"]}).to_parquet("ids.parquet")
    for name, content in FILES.items():
        Path(name).write_bytes(content)
    for name in (*FILES, "ids.parquet"):
        output = cli(["predict", "results/mine", "--all", "--sources", name, "--top", "1"])[1]
        assert [*table(output).source] == ["c2", "zoe", "c1"], name
    refused = {
        b"": "names no source",
        b"Title\na,b\nc1,c2\n": "several columns",
        "c1".encode("utf-16"): "not UTF-8",
    }
    for content, cause in refused.items():
        Path("ids.csv").write_bytes(content)
        status, output, error = cli("predict results/mine --sources ids.csv")
        assert (status, output) == (2, "") and cause in error


def test_predict_replaces_only_earlier_lists_and_only_by_whole_ones(workdir, cli):
    trained("recency")
    before = Path("sales.csv").read_bytes()
    for flags, cause in {
        "--all --out sales.csv": "does not hold earlier lists",
        "--all --out lists.xlsx": ".csv or .parquet",
        "": "whose lists",
        "--all --source c1": "whose lists",
        "--sources nowhere.txt": "no file nowhere.txt",
    }.items():
        status, _, error = cli(f"predict results/mine {flags}")
        assert status == 2 and cause in error
    assert [cli(f"predict results/mine --all --top {k} --out lists.csv")[0] for k in (1, 2)] == [0, 0]
    assert cli("predict results/mine --all --at 2020-01-01 --out lists.csv")[0] == 2
    assert (
        len(pd.read_csv("lists.csv")) == 2 * LOG.customer.nunique()
        and Path("sales.csv").read_bytes() == before
    )


def test_recall_and_ndcg_by_hand():
    found = list_scores(np.array([5, 1, 7]), np.array([1, 7, 8, 9]), 3)
    assert found == pytest.approx(
        {"recall": 0.5, "ndcg": (1 / math.log2(3) + 0.5) / (1.5 + 1 / math.log2(3))}
    )
    assert list_scores(np.array([4]), np.array([4]), 10) == {"recall": 1, "ndcg": 1}
    assert list_scores(np.array([], int), np.array([4]), 10) == {"recall": 0, "ndcg": 0}


@pytest.mark.parametrize("new_only", [False, True])
def test_lists_are_measured_as_pandas_measures_them(workdir, cli, new_only):
    past, later = LOG[:1300], LOG[1300:]
    model = trained(log=past)
    later.to_csv("later.csv", index=False)
    flags = "--later later.csv --top 3 --period 7d" + " --new-only" * new_only
    found = json.loads(cli(f"evaluate results/mine {flags}")[1])

    had = past.groupby("customer")["product"].agg(set)
    coming = later[:168].groupby("customer")["product"].agg(set)
    wanted = {c: own - had[c] if new_only else own for c, own in coming.items() if c in had}
    wanted = {c: own for c, own in wanted.items() if own}
    popularity = past["product"].value_counts()
    own = past.groupby(["customer", "product"]).time.agg(["size", "max"]).reset_index()
    made = {"model": model.top_k([*wanted], 3, new_only=new_only).groupby("source").destination.agg(list)}
    if not new_only:
        for rule, keys in {"most frequent": ["size", "max"], "most recent": ["max"]}.items():
            made[rule] = (
                own.sort_values(keys, ascending=False).groupby("customer")["product"].agg(list).str[:3]
            )
    first_seen = past["product"].drop_duplicates()
    popular = sorted(first_seen, key=lambda product: -popularity[product])
    made["most popular"] = {c: [p for p in popular if not (new_only and p in had[c])][:3] for c in wanted}
    recalls = {
        name: np.array([len({*lists[c]} & wanted[c]) / len(wanted[c]) for c in wanted])
        for name, lists in made.items()
    }
    for name, lists in made.items():
        shown = found["lists"][name]
        assert shown["recall"]["mean"] == pytest.approx(recalls[name].mean())
        assert shown["coverage"] == len({p for c in wanted for p in lists[c]}) / 30
    paired = stats.ttest_rel(recalls["model"], recalls["most popular"]).confidence_interval()
    lead = found["lists"]["most popular"]["model_ahead_by"]["recall"]
    assert (lead["low"], lead["high"]) == pytest.approx(tuple(paired))
    assert (
        found["sources"]["measured"] == len(wanted)
        and found["sources"]["new"] == len({*coming.index} - {*had.index}) > 0
    )
    assert new_only or recalls["model"].mean() > 3 * recalls["most popular"].mean()


def test_lists_for_the_test_events_know_nothing_of_them(workdir, cli):
    cut = trained().record.data["val_end"]
    found = json.loads(cli("evaluate results/mine --task lists")[1])
    trained(log=LOG.assign(product=[*LOG["product"][:cut], *LOG["product"][cut:][::-1]]))
    other = json.loads(cli("evaluate results/mine --task lists --period 30d")[1])
    assert found["period"] == other["period"] == [str(LOG.time[cut - 1]), str(LOG.time.max())]
    assert all(
        found["lists"][name]["coverage"] == other["lists"][name]["coverage"] for name in found["lists"]
    )
    assert found["lists"]["model"]["recall"]["low"] > other["lists"]["model"]["recall"]["high"]


def test_a_loss_to_a_rule_comes_first_and_bad_questions_are_refused(workdir, cli):
    trained("jodie:width=8", epochs=0)
    first, verdict = next(iter(json.loads(cli("evaluate results/mine --top 3")[1]).items()))
    assert first == "verdict" and all(
        part in verdict.partition(". ")[0] for part in ("behind", "most frequent", "recall@3")
    )
    for flags, cause in {
        "--task label --top 3": "go with --task lists",
        "--top 3 --protocol tgb": "no --protocol",
        "--period 1min": "Fewer than two",
        "--period 28": "needs a unit",
    }.items():
        status, _, error = cli(f"evaluate results/mine {flags}")
        assert status == 2 and cause in error
