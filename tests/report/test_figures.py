import io
import itertools
from functools import partial

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.text import Text
from PIL import Image

from harness.analysis.comparison import Comparison
from harness.report import figures, maths, profile_figures
from harness.report.figures.layout import PAGE_HEIGHT
from harness.report.figures.looks import looks_of
from harness.report.figures.text import dress, fit, width_of
from harness.report.profiles import read_profiles
from harness.report.style import DPI, RC, Canvas
from harness.store.folders import Folders
from harness.store.record import Control
from harness.store.written import Written
from tests.records import control, record, timed

ALWAYS = {"accuracy_vs_time", "accuracy_vs_epoch", "speedups"}
SETTINGS = {"settings": {"lr": 0.001}, "model": {"name": "m"}, "strategy": [{"name": "other"}]}
ODD = "_$\\x$ 中文\n" + "W" * 150


class Unsaved(Canvas):
    """Keeps the figures and their data, and spares the time to render them."""

    def save(self, name, figure, data, caption=""):
        self.drawn[name] = figure, data


def drawn(comparisons, folder, *only, width=7.0):
    canvas = Unsaved(Written(folder), [], width)
    canvas.drawn = {}
    for figure in only or [figures.draw]:
        figure(comparisons, canvas)
    return canvas.drawn


def grouped(records, target=None):
    comparisons = {}
    for run in records:
        key = run.dataset, run.model, run.protocol, run.engine
        comparisons.setdefault(key, Comparison(*key, target)).runs.setdefault(run.series, []).append(run)
    return list(comparisons.values())


def texts(figure):
    return [text.get_text() for text in figure.texts]


def cached(policy, budget, ratio, seed=0, **options):
    return record(
        f"orca:budget={budget},policy={policy},{options}",
        seed,
        [0.8, 0.9],
        1,
        options={**SETTINGS, "strategy": [{"name": "orca", "budget": budget, "policy": policy, **options}]},
        strategy_metrics={"hit_ratio": ratio, "rows_by_layer": [20, 40]},
    )


def deep(strategy, layers, seconds, width=100, **more):
    options = {**SETTINGS, "model": {"name": "tgn", "layers": layers, "width": width}}
    model = f"tgn:layers={layers},width={width}"
    return record(strategy, 0, [0.8, 0.9], seconds, model=model, options=options, **more)


def adaptive(shares, strategy="cascade", **more):
    metrics = {"by_epoch": [{"stable_share": share} for share in shares]}
    return record(strategy, 0, [0.8, 0.9], 1, strategy_metrics=metrics, **more)


def test_a_line_is_the_median_level_held_while_half_the_seeds_run(tmp_path):
    curves = [0.5, 0.6, 0.6], [0.6, 0.99, 0.7, 0.8, 0.8], [0.7, 0.8, 0.9, 0.95, 0.95, 0.1]
    comparisons = grouped([record("fixed", seed, aps, 2) for seed, aps in enumerate(curves)])
    found = drawn(comparisons, tmp_path)
    data = found["accuracy_vs_time"][1]
    assert data.seconds.tolist() == [2, 4, 6, 8, 10] and data.running.tolist() == [3, 3, 3, 2, 2]
    assert data.accuracy.tolist() == [0.6, 0.7, 0.7, 0.8, 0.8] and data.high.max() == 0.95
    assert data.target.tolist() == pytest.approx([0.795] * 5)
    assert found["accuracy_vs_epoch"][1].high.max() == 0.99


def test_the_axis_shows_the_target_and_the_floor_and_marks_every_line_that_leaves_it(tmp_path):
    runs = [record("fixed", 0, [0.5, 0.94, 0.5, 0.95, 0.95], 1, floor=0.98), record("poor", 0, [0.5, 0.6], 1)]
    figure, _ = drawn(grouped(runs), tmp_path, figures.accuracy_against_epoch)["accuracy_vs_epoch"]
    [ax] = figure.axes
    low, high = ax.get_ylim()
    assert (
        0.9 < low < 0.94 and 0.98 < high < 0.99 and [0.98, 0.98] in [[*line.get_ydata()] for line in ax.lines]
    )
    assert [len(line.get_xdata()) for line in ax.lines if line.get_marker() == "v"] == [3, 1]
    assert "Below the axis: poor, at best 0.600." in texts(figure)


def test_speedups_say_what_missed_and_what_failed(tmp_path):
    runs = timed("fixed", [6] * 3) + timed("quick", [1.5] * 3) + timed("poor", [None] * 2, budget=12)
    runs += [record("broken", seed, [0.9] * seed, 1, status="failed", reason="NaN") for seed in (0, 1)]
    found = drawn(grouped(runs), tmp_path)
    figure, data = found["speedups"]
    quick = data.set_index("series").loc["quick"]
    assert [quick.epoch_speedup, quick.speedup, quick.speedup_low] == pytest.approx([4, 4, 4])
    said = {
        "4.00×\n4.00×, faster\nat lr 0.001",
        "1.00×\nunder 0.50×, slower\nat lr 0.001",
        "2/2 failed\nunknown, failed",
    }
    assert said <= set(texts(figure))
    figure, data = found["speed_vs_accuracy"]
    assert data.series.tolist() == ["fixed", "quick", "poor"] and data.epoch_speedup.tolist() == [1, 4, 1]
    assert "Failed runs, not drawn: broken, 2 of 2." in texts(figure)


def test_the_frontier_joins_the_fixed_sizes_and_places_the_rest_beside_them(tmp_path):
    runs = timed("fixed", [6, 6]) + timed("cascade", [3, 12], size=1500)
    runs += timed("fixed:size=200", [9, 9], partial(control, "frontier", None))
    runs += timed("fixed:size=7200", [None, None], partial(control, "frontier", None))
    runs += timed("fixed:size=1500", [5, 5], partial(control, "matched", "cascade"), size=1500)
    figure, data = drawn(grouped(runs), tmp_path, figures.frontier)["frontier"]
    assert data["size"].tolist() == [200, 900, 1500, 1500, 7200]
    assert data.seconds.tolist() == pytest.approx([9, 6, 6, 5, 50]) and data.bound.iloc[-1] == "over"
    assert [*figure.axes[0].lines[-7].get_xdata()] == data["size"][data.on_line].tolist() == [200, 900, 7200]


def test_batch_size_is_of_each_interval_and_stable_share_of_whole_epochs(tmp_path):
    run = adaptive([0.25, 0.5, 0.1])
    run.curve[1].steps = 15
    found = drawn(grouped([run]), tmp_path, figures.batch_size, figures.stable_share)
    assert found["batch_size"][1].batch_size.tolist() == [900, 1800]
    assert found["stable_share"][1].stable_share.tolist() == [0.25, 0.5]


def test_batch_size_passes_over_evaluations_inside_an_epoch(tmp_path):
    run = adaptive([0.25, 0.5, 0.1])
    run.curve.insert(0, run.curve[0].model_copy(update={"epoch": 0.5, "events": 4000, "steps": 1}))
    sizes = drawn(grouped([run]), tmp_path, figures.batch_size)["batch_size"][1]
    assert (sizes.epoch.tolist(), sizes.batch_size.tolist()) == ([1, 2], [900, 900])


def test_hit_ratio_has_a_line_for_each_policy(tmp_path):
    runs = [cached("lru", 100, 0.3), cached("mrd", 100, 0.6), cached("mrd", 100, 0.8, seed=1)]
    runs += [cached("mrd", 10, 0.2), cached("mrd", None, 1.0), cached("mrd", None, 0.4, memory=4000)]
    data = drawn(grouped(runs), tmp_path, figures.hit_ratio)["hit_ratio"][1]
    assert data[["series", "budget", "hit_ratio"]].to_numpy().tolist() == [
        ["MRD", 10, 0.2],
        ["MRD", 30, 0.4],
        ["MRD", 100, 0.7],
        ["LRU", 100, 0.3],
    ]


def test_caches_that_differ_in_another_option_are_not_joined(tmp_path):
    runs = [cached("mrd", 10, 0.2, causal=True), cached("mrd", 20, 0.3, causal=False)]
    data = drawn(grouped(runs), tmp_path, figures.hit_ratio)["hit_ratio"][1]
    assert set(data.series) == {"MRD, causal=true", "MRD, causal=false"}


def test_depth_joins_models_that_differ_in_layers_alone(tmp_path):
    runs = [deep("fixed", 2, 10), deep("fixed", 1, 1), deep("cascade", 1, 1), deep("orca", 2, 3)]
    runs += [deep("fixed", 3, 1, status="failed"), deep("fixed", 3, 50, width=8)]
    figure, data = drawn(grouped(runs), tmp_path, figures.time_against_depth)["time_vs_depth"]
    rows = data[["series", "layers", "epoch_seconds"]].to_numpy().tolist()
    assert rows == [["fixed", 1, 1], ["fixed", 2, 10], ["orca", 2, 3]]
    assert {"tgn:width=100 on d", "Failed runs at depth 3, not drawn: fixed, 1 of 1."} <= set(texts(figure))


def test_phases_are_per_epoch_and_add_up(tmp_path):
    runs = [
        record("fixed", 0, [0.8, 0.9], 4, phases={"mine": 2, "embed": 6}),
        record("fixed", 1, [0.9], 5, phases={"embed": 5}),
    ]
    figure, data = drawn(grouped(runs), tmp_path, figures.time_by_phase)["time_by_phase"]
    assert dict(zip(data.phase, data.epoch_seconds, strict=True)) == {"embed": 4, "mine": 0.5}
    assert "4.50" in texts(figure)


@pytest.mark.parametrize(
    ("runs", "names"),
    [
        ([record("fixed", 0, [], 1, status="failed")], set()),
        ([record("fixed", 0, [], 1, status="skipped")], set()),
        ([record("fixed", 0, [0.9], 1)], {"accuracy_vs_time", "speedups"}),
        ([record("fixed", 0, [], 1, status="failed"), record("b", 0, [0.8, 0.9], 1)], ALWAYS),
        ([record(name, 0, [0.8, 0.9], 1) for name in "ab"], ALWAYS | {"speed_vs_accuracy"}),
        ([adaptive([0.2, 0.4])], ALWAYS | {"batch_size", "stable_share"}),
        ([record("a", 0, [0.8, 0.9], 1, strategy_metrics={"by_epoch": [1], "hit_ratio": "x"})], ALWAYS),
        ([cached("mrd", 10, 0.5)], ALWAYS),
        ([deep("fixed", 1, 1), deep("fixed", 2, 2)], ALWAYS | {"time_vs_depth"}),
        ([deep("fixed", 1, 1), deep("fixed", 2, 2, dataset="other")], ALWAYS),
    ],
)
def test_a_figure_appears_only_with_its_data(tmp_path, runs, names):
    assert set(drawn(grouped(runs), tmp_path)) == names


def test_looks_follow_strategy_and_purpose_across_suites():
    def sized(size, kind, dataset):
        return record(
            f"fixed:size={size}", 0, [], 1, control=Control(kind=kind, of="cascade"), dataset=dataset
        )

    def plain(*names):
        return [record(name, 0, [], 1) for name in names]

    controls = [sized(1529, "matched", "d"), sized(4000, "matched", "e"), sized(1529, "fresh", "d")]
    one = looks_of(grouped([*plain("mine", "orca:budget=5", "orca", "cascade", "fixed"), *controls]))
    other = looks_of(grouped(plain("fixed:size=200", "cascade", "fixed:size=200+orca")))
    assert [one[name][1:] for name in ("fixed", "cascade", "orca")] == [look[1:] for look in other.values()]
    assert one[controls[0].series] == one[controls[1].series]
    assert one[controls[0].series].label == "fixed (matched to cascade)"
    assert len({look.colour for look in one.values()}) == len(one) - 1
    many = looks_of(grouped(plain(*map(str, range(60)))))
    assert len({(look.colour, look.dash) for look in many.values()}) == 60


def test_a_control_keeps_the_label_that_a_user_gave_it():
    (comparison,) = grouped([record("fixed:size=9", 0, [], 1, control=Control(kind="best"))])
    comparison.runs = {"Tuned": comparison.runs["fixed:size=9 (best fixed)"]}
    assert looks_of([comparison])["Tuned"].label == "Tuned"


def test_many_comparisons_are_split_by_dataset_over_pages(tmp_path):
    runs = [record("fixed", 0, [0.9], 1, model=m, dataset=d) for m in "abc" for d in "xy"]
    found = drawn(grouped(runs), tmp_path, figures.accuracy_against_time, width=3.3)
    assert {name: set(data.dataset) for name, (_, data) in found.items()} == {
        "accuracy_vs_time": {"x"},
        "accuracy_vs_time_page2": {"y"},
    }
    assert all(figure.get_figheight() <= PAGE_HEIGHT for figure, _ in found.values())


def test_files_are_repeatable_compact_and_embed_their_fonts(tmp_path):
    comparisons = grouped([record(ODD, 0, [0.8, 0.9], 1)])
    files = []
    for folder in (tmp_path / "a", tmp_path / "b"):
        canvas = Canvas(Written(folder), [], 3.3)
        figures.accuracy_against_time(comparisons, canvas)
        files.append({path.suffix: path.read_bytes() for path in folder.iterdir()})
    assert files[0] == files[1]
    (saved,) = canvas.saved
    assert saved.name == "accuracy_vs_time" and saved.caption.endswith(".") and saved.png == files[0][".png"]
    assert b"/FontFile2" in files[0][".pdf"] and b"/Type3" not in files[0][".pdf"]
    assert set(pd.read_csv(io.BytesIO(files[0][".csv"])).series) == {ODD}
    image = Image.open(io.BytesIO(saved.png))
    assert image.mode == "P" and image.width == round(3.3 * DPI)
    assert {(255, 255, 255), (0x56, 0xB4, 0xE9)} <= {colour for _, colour in image.convert("RGB").getcolors()}


def test_a_long_name_keeps_both_ends_within_its_width():
    text = fit("start" + "W" * 300 + "end", 1.0, 7, lines=2)
    assert text.startswith("start") and text.endswith("end") and text.count("\n") == 1
    assert width_of(text, 7) <= 1.0


def test_a_character_is_drawn_in_any_font_that_has_it_and_else_named():
    """Matplotlib brings STIX, which has a script A where DejaVu Sans has none."""
    text = Text(text=fit("a$b 𝒜\U000e0000", 2.0, 7))
    dress(text)
    assert text.get_text() == r"a$b 𝒜\U000e0000" and len(text.get_fontfamily()) == 2


def test_a_formula_is_kept_whole_and_other_dollars_stay_text():
    with maths.setting(["$a + b$"]):
        text = Text(text=fit("5$ then $a + b$", 0.55, 7), parse_math=False)
        dress(text)
    assert text.get_text() == "5\\$ then\n$a + b$" and text.get_parse_math()


def assert_legible(name, figure):
    with matplotlib.rc_context(RC):
        figure.set_dpi(DPI)
        FigureCanvasAgg(figure).draw()
    shown = [*figure.texts, *(text for legend in figure.legends for text in legend.get_texts())]
    for ax in figure.axes:
        for axis in (ax.xaxis, ax.yaxis):
            low, high = sorted(axis.get_view_interval())
            ticks = zip(axis.get_majorticklocs(), axis.get_majorticklabels(), strict=True)
            shown += [label for place, label in ticks if low <= place <= high]
    boxes = [(text.get_text(), text.get_window_extent()) for text in shown]
    for text, box in boxes:
        assert np.all(box.min >= 0) and np.all(box.max <= figure.bbox.max), (name, text)
    for (one, first), (other, second) in itertools.combinations(boxes, 2):
        assert not first.padded(-1).overlaps(second.padded(-1)), (name, one, other)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("width", [3.3, 7.0])
def test_no_text_is_clipped_or_overlaps(tmp_path, width):
    more = {"dataset": ODD, "phases": {"embed": 1, ODD: 2}}
    runs = [deep(ODD, 1, 0.01, **more), deep(ODD, 2, 5000, **more), deep("orca", 2, 3, **more)]
    runs += [deep("broken " * 30, 2, 1, status="failed", **more), adaptive([0.1, 0.9])]
    runs += timed("fixed", [3, 4], model="f") + timed("fixed:size=20", [8, 90], model="f")
    runs += [cached("mrd", 10, 0.2), cached(ODD, 1_000_000, 0.9)]
    found = drawn(grouped(runs), tmp_path, width=width)
    assert len({name.partition("_page")[0] for name in found}) == len(figures.FIGURES)
    for name, (figure, _) in found.items():
        assert figure.get_figwidth() == width
        assert_legible(name, figure)


@pytest.mark.parametrize("width", [3.3, 7.0])
def test_profile_figures_are_legible(tmp_path, pytestconfig, width):
    profiles = read_profiles(Folders.of_suite(pytestconfig.rootpath, "profile", publish=True))
    found = drawn(profiles, tmp_path, profile_figures.phases, profile_figures.kernels, width=width)
    assert {"profile_phases", "profile_kernels"} <= set(found)
    for name, (figure, _) in found.items():
        assert_legible(name, figure)
