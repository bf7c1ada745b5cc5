"""The rows of speedups.csv, from a folder of records with known answers."""

import math

import pytest

from harness.analysis.comparison import read_comparisons
from harness.analysis.score import Estimate
from harness.analysis.summary import summarise
from harness.errors import InputError
from harness.report.build import build_report
from harness.report.cells import with_interval
from harness.store.record import Manifest, read
from tests.records import control, record, saved, timed, trial
from tests.reports import cells_under, contents_of, rows_by_series, table_of

BASELINE = timed("base", [30, 30, 30])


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
        "steps_ratio": 0.6,
        "events_ratio": 0.6,
        "epochs_ratio": 0.6,
        "verdict": "faster",
        "reached": 3,
        "test_ap": 0.887,
        "relative_loss": 1.2,
        "mean_batch": 2000,
    }
    assert row[list(expected)].to_dict() == pytest.approx(expected)


def test_test_accuracy_is_a_mean_with_its_standard_deviation_and_memory_is_the_peak(tmp_path):
    runs = [
        record("a", seed, [ap], 1, peak_memory={"host": size})
        for seed, (ap, size) in enumerate([(0.71, 5), (0.71, 9), (0.86, 7)])
    ]
    row = rows(tmp_path, runs).loc["a"]
    assert (row.test, row.test_std, row.peak_memory) == pytest.approx((0.75, 0.05 * math.sqrt(3), 9))


def test_the_relative_loss_is_at_the_best_evaluation_within_the_epochs_that_both_trained(tmp_path):
    base, other = record("base", 0, [0.8, 0.7], 1), record("other", 0, [0.7, 0.8, 0.9], 1)
    for point, loss in zip([*base.curve, *other.curve], [0.5, 0.1, 0.2, 0.6, 0.3], strict=True):
        point.val["loss"] = loss
    assert rows(tmp_path, [base, other]).relative_loss.tolist() == pytest.approx([1, 1.2])


def test_the_first_crossing_is_the_first_mark_at_the_best_result_less_the_margin(tmp_path):
    records = [
        record("base", seed, [0.8, 0.85, best, 0.88], 10) for seed, best in enumerate([0.899, 0.9, 0.91])
    ]
    records += [record("fast", seed, [0.8, 0.896, 0.7, 0.897], 5) for seed in range(3)]
    row = rows(tmp_path, records, design={"crossing": "first"}).loc["fast"]
    assert (row.target, row.seconds_to_target, row.speedup) == pytest.approx((0.895, 10, 3))
    assert rows(tmp_path, records).loc["fast"].reached == 0


def test_a_limit_is_never_written_as_a_value():
    found = contents_of(BASELINE + timed("other", [None] * 3, budget=60))
    row = rows_by_series(found).loc["other"]
    assert math.isnan(row.speedup) and math.isnan(row.seconds_to_target)
    assert (row.bound, row.speedup_limit, row.reached, row.verdict) == (
        "under",
        pytest.approx(0.5),
        0,
        "slower",
    )
    table = table_of("speedups", found)
    assert [cells_under(key, table)[1] for key in ("speedup", "s to target")] == [
        "≤ 0.50× (0.33–0.50)",
        "≥ 60.00",
    ]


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
    assert "no layer to reuse" in said and "undecided" not in said
    assert "failed" not in (folders.results / "speedups.md").read_text(encoding="utf-8")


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
    assert with_interval(Estimate(1.1, 1.0004, 1.2)) == "1.10× (1.0004–1.2000)"
    assert with_interval(Estimate(1.1, 0.9996, 1.2)) == "1.10× (1.00–1.20)"


def test_preparation_counts_toward_the_target_and_is_spread_over_the_epochs(tmp_path):
    [other] = timed("other", [1.5])
    for point in other.curve:
        point.train_seconds += 6
    row = rows(tmp_path, [*BASELINE, other]).loc["other"]
    assert (row.speedup, row.epochs_ratio) == pytest.approx((4, 1))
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
    folders.record(BASELINE[1].id).unlink()
    assert summarise(read_comparisons(folders)).runs.tolist() == [1] and folders.awaited() == 1
    folders.record(BASELINE[0].id).unlink()
    with pytest.raises(InputError, match="apart from tuning trials"):
        read_comparisons(folders)


def test_a_crash_counts_as_a_third_even_if_its_partial_curve_crossed(tmp_path):
    crash = record("other", 0, [0.99, 0.99], 1, status="failed", reason="x", crashed=True)
    row = rows(tmp_path, [*BASELINE, crash]).loc["other"]
    assert (row.reached, row.failed, row.speedup) == (0, 1, pytest.approx(1 / 3)) and math.isnan(row.test_ap)
