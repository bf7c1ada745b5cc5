import math

import numpy as np
import pytest

from harness.analysis.comparison import read_comparisons
from harness.analysis.estimator import Estimate
from harness.analysis.summary import summarise
from harness.errors import InputError
from harness.report.build import build_report
from harness.report.cells import interval, with_interval
from harness.store.record import Manifest, read
from tests.records import control, record, saved, timed, trial
from tests.reports import contents_of, table_of

BASELINE = timed("base", [30, 30, 30])
RELEASED_COLUMNS = (
    "dataset,model,protocol,engine,strategy,series,role,lr,baseline,epoch_seconds,epoch_speedup,epoch_speedup_low,"
    "epoch_speedup_high,metric,target,seconds_to_target,speedup,speedup_low,speedup_high,epochs_to_target,"
    "epoch_speedup_to_target,epochs_ratio,reached,runs,val_ap,test_ap,relative_val_loss,mean_batch,strategy_share,"
    "best_is_last,grid_edge,failed,reason,seconds_at_margin_0.002,speedup_at_margin_0.002,seconds_at_margin_0.02,"
    "speedup_at_margin_0.02,"
)


def rows(tmp_path, records, **more):
    return summarise(read_comparisons(saved(tmp_path, records, **more))).set_index("series")


def test_known_answers(tmp_path):
    fast = [
        record("fast", seed, [0.8, 0.894, 0.896, 0.896, 0.897], 4, loss=0.6, size=2000) for seed in range(3)
    ]
    row = rows(tmp_path, BASELINE + fast).loc["fast"]
    expected = {
        "target": 0.895,
        "epoch_seconds": 4,
        "epoch_speedup": 5,
        "seconds_to_target": 10,
        "steps_to_target": 25,
        "events_to_target": 22500,
        "speedup": 3,
        "epoch_speedup_to_target": 5,
        "epochs_ratio": 0.6,
        "verdict": "faster",
        "reached": 3,
        "equal_time_seconds": 30,
        "accuracy_at_equal_time": 0.896,
        "test_ap": 0.887,
        "relative_val_loss": 1.2,
        "mean_batch": 2000,
        "best_is_last": 3,
        "seconds_at_margin_0.002": math.inf,
    }
    assert row[list(expected)].to_dict() == pytest.approx(expected)


def test_new_columns_follow_the_old(tmp_path):
    assert ",".join(summarise(read_comparisons(saved(tmp_path, BASELINE)))).startswith(RELEASED_COLUMNS)


def test_the_first_crossing_is_the_first_mark_at_the_best_result_less_the_margin(tmp_path):
    records = [
        record("base", seed, [0.8, 0.85, best, 0.88], 10) for seed, best in enumerate([0.899, 0.9, 0.91])
    ]
    records += [record("fast", seed, [0.8, 0.896, 0.7, 0.897], 5) for seed in range(3)]
    row = rows(tmp_path, records, design={"crossing": "first"}).loc["fast"]
    assert (row.target, row.seconds_to_target, row.speedup) == pytest.approx((0.895, 10, 3))
    assert rows(tmp_path, records).loc["fast"].reached == 0


def test_a_series_that_mostly_misses_has_a_bound_and_no_value():
    found = contents_of(BASELINE + timed("other", [None] * 3, budget=100))
    row = summarise(found.comparisons).iloc[1]
    assert (row.seconds_to_target, row.reached, row.speedup_low, row.verdict) == (math.inf, 0, 0, "slower")
    assert math.isnan(row.speedup) and row.speedup_high == pytest.approx(0.3)
    assert table_of("speedups", found).rows[1][4:8] == [
        "over 100.0",
        "under 0.30×",
        "0/3",
        "0.5000 ± 0.0000",
    ]


@pytest.mark.parametrize("seed", range(20))
def test_no_row_has_a_dash_or_points_both_ways(seed):
    rng = np.random.default_rng(seed)
    times = [
        [time if time < 50 else None for time in rng.lognormal(3.3, 0.6, rng.integers(3, 7))] for _ in "abc"
    ]
    records = [run for name, own in zip("abc", times, strict=True) for run in timed(name, own)]
    found = contents_of(records, target=0.895)
    assert "–" not in [cell for row in table_of("speedups", found).rows for cell in row]
    table = summarise(found.comparisons)
    for seconds, ratio in (("seconds_to_target", "speedup"), ("epoch_seconds", "epoch_speedup")):
        known = table[table[ratio].notna()]
        assert (known[seconds] * known[ratio]).tolist() == pytest.approx([table[seconds][0]] * len(known))


def test_a_failure_is_a_miss(tmp_path):
    other = [*timed("other", [1]), *(record("other", s, [], 1, status="failed", reason="x") for s in (1, 2))]
    row = rows(tmp_path, BASELINE + other).loc["other"]
    assert (row.seconds_to_target, row.reached, row.runs, row.failed) == (math.inf, 1, 3, 2)


def test_a_users_target_and_a_skipped_first_strategy(tmp_path):
    row = rows(
        tmp_path, [record("orca", 0, [], 1, status="skipped", reason="x"), *BASELINE], target=0.899
    ).loc["base"]
    assert (row.baseline, row.target, row.seconds_to_target) == ("base", 0.899, pytest.approx(38))


def test_a_skipped_strategy_is_only_called_skipped(tmp_path):
    skipped = [
        record("orca", seed, [], 1, status="skipped", reason="No layer to reuse.") for seed in range(3)
    ]
    folders = saved(tmp_path, [*BASELINE, *skipped])
    assert summarise(read_comparisons(folders)).verdict.tolist() == ["baseline", "skipped"]
    build_report(folders, None)
    pages = [path for path in folders.results.iterdir() if path.suffix in (".md", ".csv", ".tex")]
    said = " ".join(path.read_text(encoding="utf-8") for path in pages).lower()
    assert "orca was skipped: no layer to reuse" in said
    assert "runs failed" not in said and "undecided" not in said


def test_pilots_or_else_the_first_seeds_set_the_target(tmp_path):
    pilot = record("base", 1001, [0.7, 0.7], 1, role="pilot")
    assert rows(tmp_path, [pilot, *BASELINE])[["target", "runs"]].to_numpy().tolist() == [[0.695, 3]]
    folders = saved(tmp_path, [*BASELINE, *(record("base", seed, [0.99, 0.99], 1) for seed in range(3, 9))])
    manifest = read(Manifest, folders.manifest)
    for entry in manifest.runs[3:]:
        entry.added = True
    manifest.save(folders.manifest)
    assert summarise(read_comparisons(folders))[["target", "runs"]].to_numpy().tolist() == [[0.895, 9]]


def test_a_control_whose_size_follows_the_seeds_is_one_series(tmp_path):
    sized = [
        control("matched", "base", f"fixed:size={n}", seed, [0.9], 1) for seed, n in enumerate([100, 300])
    ]
    row = rows(tmp_path, BASELINE + sized).loc["fixed:size=200 (matched to base)"]
    assert (row.strategy, row.runs) == ("fixed:size=200", 2)


def test_records_outside_the_manifest_are_not_pooled(tmp_path):
    saved(tmp_path, BASELINE)
    assert rows(tmp_path, BASELINE[:1]).loc["base"].runs == 1


def test_rounding_never_changes_what_an_interval_says():
    assert interval(Estimate(1.1, 1.0004, 1.2)) == "1.0004–1.2000"
    assert interval(Estimate(1.1, 0.9996, 1.2)) == "1.00–1.20"
    assert with_interval(Estimate(0.2, 0, 0.301, bound="under")) == "under 0.31×"
    assert with_interval(Estimate(3, 1.999, math.inf, bound="over")) == "over 1.99×"


def test_the_factor_per_epoch_counts_preparation_before_the_target(tmp_path):
    [other] = timed("other", [1.5])
    for point in other.curve:
        point.train_seconds += 6
    row = rows(tmp_path, [*BASELINE, other]).loc["other"]
    assert (row.speedup, row.epoch_speedup_to_target, row.epochs_ratio) == pytest.approx((4, 4, 1))
    assert row.epoch_speedup == pytest.approx(20 / 3)


def test_trials_and_controls_are_not_pooled_with_results(tmp_path):
    records = [trial("base", 0.01, [0.99]), control("best", None, "base", 0, [0.95], 1, lr=0.01), *BASELINE]
    found = rows(tmp_path, records)
    assert found[["strategy", "role", "lr", "runs"]].to_dict("split") == {
        "index": ["base", "base (best fixed)"],
        "columns": ["strategy", "role", "lr", "runs"],
        "data": [["base", "result", 0.001, 3], ["base", "control", 0.01, 1]],
    }
    assert found.target.tolist() == pytest.approx([0.895, 0.895])


def test_a_sweep_in_progress(tmp_path):
    folders = saved(tmp_path, [trial("base", 0.01, [0.9]), *BASELINE[:2]])
    folders.record("run2").unlink()
    assert summarise(read_comparisons(folders)).runs.tolist() == [1] and folders.awaited() == 1
    folders.record("run1").unlink()
    with pytest.raises(InputError, match="apart from tuning trials"):
        read_comparisons(folders)


def test_a_failed_run_counts_as_a_miss_even_if_its_partial_curve_crossed(tmp_path):
    row = rows(tmp_path, [*BASELINE, record("other", 0, [0.99], 1, status="failed", reason="x")]).loc["other"]
    assert (row.reached, row.seconds_to_target) == (0, math.inf) and math.isnan(row.test_ap)
