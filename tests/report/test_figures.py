import io
import itertools
import math
import re
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.text import Text
from PIL import Image

from harness.analysis.profiles import read_profiles
from harness.report import build, figures
from harness.report.figures.canvas import Canvas
from harness.report.figures.text import fitted, give_fonts, width_of
from harness.report.labels import Labels
from harness.store.folders import Folders
from harness.store.written import Written
from tests.records import control, record, timed
from tests.reports import DEFAULT_RUN, comparisons_of, contents_of

ALWAYS = {"accuracy_vs_time", "accuracy_vs_epoch"}
SETTINGS = {
    "settings": {"lr": 0.001},
    "model": {"name": "m"},
    "strategy": [{"name": "other", "refresh": None}],
}
ODD = "_$\\x$ 中文\n" + "W" * 150


class Unsaved(Canvas):
    """Keeps the figures and their data, and spares the time to render them."""

    def save(self, saved, figure, data):
        self.saved.append(saved)
        self.drawn[saved.name] = figure, data


def canvas_of(contents):
    canvas = Unsaved(None, contents)
    canvas.drawn = {}
    return canvas


def drawn(runs, *only, **choices):
    contents = contents_of(runs, **choices)
    canvas = canvas_of(contents)
    with canvas.styled():
        for figure in only or figures.FIGURES:
            figure(contents, canvas)
    return canvas.drawn


def texts(figure):
    return " ".join(" ".join(text.get_text() for text in figure.findobj(Text)).split())


def cached(policy, budget, ratio, seed=0, **options):
    part = {"name": "orca", "refresh": None, "budget": budget, "policy": policy, **options}
    return record(
        f"orca:budget={budget},policy={policy},{options}",
        seed,
        [0.8, 0.9],
        1,
        options={**SETTINGS, "strategy": [part]},
        strategy_metrics={"hit_ratio": ratio, "rows_by_layer": [budget] if budget else [20, 40]},
    )


def deep(strategy, layers, seconds, width=100, **more):
    options = {**SETTINGS, "model": {"name": "tgn", "layers": layers, "width": width}}
    return record(
        strategy, 0, [0.8, 0.9], seconds, model=f"tgn:layers={layers},width={width}", options=options, **more
    )


def adaptive(shares, strategy="cascade", **more):
    metrics = {"by_epoch": [{"stable_share": share} for share in shares]}
    return record(strategy, 0, [0.8, 0.9], 1, strategy_metrics=metrics, **more)


def test_a_line_is_the_median_sustained_accuracy_while_half_the_seeds_run():
    curves = [0.5, 0.6, 0.6], [0.6, 0.99, 0.7, 0.8, 0.8], [0.7, 0.8, 0.9, 0.95, 0.95, 0.1]
    found = drawn([record("fixed", seed, aps, 2) for seed, aps in enumerate(curves)])
    data = found["accuracy_vs_time"][1]
    assert data.seconds.tolist() == [2, 4, 6, 8, 10] and data.running.tolist() == [3, 3, 3, 2, 2]
    assert data.accuracy.tolist() == [0.6, 0.7, 0.7, 0.8, 0.8] and data.high.max() == 0.95
    assert data.target.tolist() == pytest.approx([0.795] * 5)
    assert found["accuracy_vs_epoch"][1].high.max() == 0.99


def test_the_axis_shows_the_target_and_the_heuristic_and_marks_every_line_that_leaves_it():
    runs = [record("fixed", 0, [0.5, 0.94, 0.5, 0.95, 0.95], 1, floor=0.98), record("poor", 0, [0.5, 0.6], 1)]
    figure, _ = drawn(runs, figures.accuracy_against_epoch)["accuracy_vs_epoch"]
    [ax] = figure.axes
    low, high = ax.get_ylim()
    assert (
        0.9 < low < 0.94 and 0.98 < high < 0.99 and [0.98, 0.98] in [[*line.get_ydata()] for line in ax.lines]
    )
    assert [len(line.get_xdata()) for line in ax.lines if line.get_marker() == "v"] == [3, 1]
    assert "poor, at best 0.600" in texts(figure)


MIXED = timed("fixed", [6] * 3) + timed("quick", [1.5] * 3) + timed("poor", [None] * 2, budget=12)
MIXED += [record("broken", seed, [0.9] * seed, 1, status="failed", reason="NaN") for seed in (0, 1)]


def test_a_figure_names_the_strategy_whose_runs_failed():
    figure, data = drawn(MIXED, figures.accuracy_against_time)["accuracy_vs_time"]
    assert "broken" in texts(figure) and "broken" not in {*data.series}


def test_a_bar_is_a_speedup_that_was_measured_and_differs_from_the_others_in_grey():
    figure, _ = drawn(MIXED, figures.grids)["grid"]
    [ax] = figure.axes
    assert [bar.get_height() for bar in ax.patches] == pytest.approx([1, 4]) and ax.get_ylim()[0] == 0
    assert [line.get_ydata()[0] for line in ax.lines if line.get_marker() == "v"] == pytest.approx([0.5])
    assert [text.get_text() for text in ax.texts] == ["", "", "", "?"]
    assert len({patch.get_hatch() for patch in figure.legends[0].get_patches()}) == 4


def test_the_chart_leaves_out_a_mean_that_lacks_rows():
    runs = [
        run for model in "mno" for name in "abc"[: 2 + (model < "o")] for run in timed(name, [2], model=model)
    ]
    data = drawn(runs, figures.grids)["grid"][1]
    assert data[data.row == 0].method.tolist() == ["a", "b"]


def test_the_benchmarks_chart_leaves_out_an_entry_with_another_model(pytestconfig):
    contents = build.contents_of(Folders.of_suite(pytestconfig.rootpath, "benchmark", publish=True))
    canvas = canvas_of(contents)
    canvas.publish = lambda name, _, panels, most: canvas.drawn.update(
        {name: pd.concat(p.data for p in panels)}
    )
    figures.grids(contents, canvas)
    closed = {row["entry"] for row in contents.ranking if row["board"] == "closed"}
    assert {*canvas.drawn["grid"].method} == closed and len(closed) < len(contents.ranking)


def test_a_workloads_curves_are_spread_over_panels_that_each_hold_the_reference(pytestconfig):
    contents = build.contents_of(Folders.of_suite(pytestconfig.rootpath, "sprint-ablation", publish=True))
    canvas = canvas_of(contents)
    canvas.publish = lambda name, _, panels, most: canvas.drawn.update({name: [*panels]})
    figures.leaderboard(contents, canvas)
    shown = [[*panel.data.entry.unique()] for panel in canvas.drawn["workload_curves"]]
    reference = "fixed (reference)"
    ranked = [row["entry"] for row in contents.ranking if row["source"] == "this run"]
    ranked.remove(reference)
    assert shown == [[reference, *ranked[:3]], [reference, *ranked[3:]]] * 8


def test_the_frontier_joins_the_fixed_sizes_and_places_the_rest_beside_them():
    runs = timed("fixed", [6, 6]) + timed("cascade", [3, 12], size=1500)
    runs += timed("fixed:size=200", [9, 9], partial(control, "frontier", None))
    runs += timed("fixed:size=7200", [None, None], partial(control, "frontier", None))
    runs += timed("fixed:size=1500", [5, 5], partial(control, "matched", "cascade"), size=1500)
    figure, data = drawn(runs, figures.frontier)["frontier"]
    assert data["size"].tolist() == [200, 900, 1500, 1500, 7200]
    assert data.seconds.tolist() == pytest.approx([9, 6, 6, 5, 50]) and data.bound.iloc[-1] == "over"
    assert [*figure.axes[0].lines[1].get_xdata()] == data["size"][data.on_line].tolist() == [200, 900, 7200]


def test_batch_size_is_of_each_epoch_and_passes_over_evaluations_inside_it():
    run = adaptive([0.25, 0.5, 0.1])
    run.curve[1].steps = 15
    run.curve.insert(0, run.curve[0].model_copy(update={"epoch": 0.5, "events": 4000, "steps": 1}))
    found = drawn([run], figures.batch_size, figures.metrics_over_training)
    assert found["batch_size"][1][["epoch", "batch_size"]].to_numpy().tolist() == [[1, 900], [2, 1800]]
    assert found["stable_share"][1].stable_share.tolist() == [0.25, 0.5]


def test_any_metric_by_epoch_or_by_step_has_a_figure():
    def run(seed):
        metrics = {
            "by_step": [{"norm": seed + step} for step in range(20)],
            "../Gain_by_epoch": [1, 2 + seed],
        }
        metrics |= {
            "plain": [5, 6],
            "each": [0.5] * 20,
            "width_by_layer": [3, 4],
            "odd": [1, 2, 3],
            "text": ["a", "b"],
        }
        return record("mine", seed, [0.8, 0.9], 1, strategy_metrics=metrics)

    found = {
        name: data for name, (_, data) in drawn([*map(run, range(3))], figures.metrics_over_training).items()
    }
    assert set(found) == {"metric_norm", "metric_gain", "metric_plain", "metric_each"}
    assert found["metric_norm"].iloc[-1][["step", "value", "low", "high"]].tolist() == [20, 20, 19, 21]
    assert found["metric_gain"][["epoch", "value"]].to_numpy().tolist() == [[1, 1], [2, 3]]


def test_a_plugin_describes_its_figures_and_cannot_replace_another():
    runs = [record(f"mine:depth={n}", 0, [0.8, 0.9], 1, strategy_metrics={"gain": n / 10}) for n in (4, 1)]
    plugin = {"figures": {"accuracy_vs_time": {"metric": "gain", "options": ["depth"], "label": "my gain"}}}
    figure, data = drawn(runs, figures.accuracy_against_time, figures.metrics_by_option, plugins=[plugin])[
        "accuracy_vs_time_"
    ]
    assert data[["depth", "gain"]].to_numpy().tolist() == [[1, 0.1], [4, 0.4]] and "my gain" in texts(figure)


def test_the_report_names_no_strategy():
    source = "".join(
        path.read_text(encoding="utf-8") for path in Path(figures.__file__).parents[1].rglob("*.py")
    )
    assert re.findall(r"(?i)cascade(?![-_]bench)|orca|sprint|stable_share|hit_ratio", source) == []


def test_hit_ratio_has_a_line_for_each_policy_and_each_other_option():
    runs = [cached("lru", 100, 0.3), cached("mrd", 100, 0.6), cached("mrd", 100, 0.8, seed=1)]
    runs += [cached("mrd", 10, 0.2), cached("mrd", None, 1.0), cached("mrd", None, 0.4, memory=4000)]
    data = drawn(runs, figures.metrics_by_option)["hit_ratio"][1]
    assert data[["series", "budget", "hit_ratio"]].to_numpy().tolist() == [
        ["policy=mrd", 10, 0.2],
        ["policy=mrd", 30, 0.4],
        ["policy=lru", 100, 0.3],
        ["policy=mrd", 100, 0.7],
    ]
    runs = [cached("mrd", 10, 0.2, causal=True), cached("mrd", 20, 0.3, causal=False)]
    assert set(drawn(runs, figures.metrics_by_option)["hit_ratio"][1].series) == {
        "causal=true",
        "causal=false",
    }


def test_depth_joins_models_that_differ_in_layers_alone():
    runs = [deep("fixed", 2, 10), deep("fixed", 1, 1), deep("cascade", 1, 1), deep("orca", 2, 3)]
    runs += [deep("fixed", 3, 1, status="failed"), deep("fixed", 3, 50, width=8)]
    figure, data = drawn(runs, figures.time_against_depth)["time_vs_depth"]
    rows = data[["series", "layers", "epoch_seconds"]].to_numpy().tolist()
    assert rows == [["fixed", 1, 1], ["fixed", 2, pytest.approx(10)], ["orca", 2, pytest.approx(3)]]
    assert "tgn:width=100 on d" in texts(figure) and "3 layers" in texts(figure)


def test_phases_are_per_epoch_and_add_up():
    runs = [
        record("fixed", 0, [0.8, 0.9], 4, phases={"mine": 2, "embed": 6}),
        record("fixed", 1, [0.9], 5, phases={"embed": 5}),
    ]
    figure, data = drawn(runs, figures.time_by_phase)["time_by_phase"]
    epoch = math.sqrt(4 * 5)
    seconds = dict(zip(data.phase, data.phase_seconds, strict=True))
    assert seconds == pytest.approx({"embed": 7 / 8 * epoch, "mine": epoch / 8})
    first, second = figure.axes[0].patches
    assert (first.get_x(), second.get_x(), second.get_width()) == pytest.approx(
        (0, *sorted(seconds.values())[::-1])
    )


@pytest.mark.parametrize(
    ("runs", "names"),
    [
        ([record("fixed", 0, [], 1, status="failed")], set()),
        ([record("fixed", 0, [], 1, status="skipped")], set()),
        ([record(name, 0, [], 1, status="failed") for name in "ab"], set()),
        ([record("fixed", 0, [0.9], 1)], {"accuracy_vs_time"}),
        (
            [record("fixed", 0, [], 1, status="failed"), record("b", 0, [0.8, 0.9], 1)],
            ALWAYS,
        ),
        (
            [record(name, 0, [0.8, 0.9], 1) for name in "ab"],
            ALWAYS,
        ),
        (timed("a", [4]) + timed("b", [2]), ALWAYS | {"grid"}),
        ([adaptive([0.2, 0.4])], ALWAYS | {"stable_share"}),
        ([record("a", 0, [0.8, 0.9], 1, strategy_metrics={"by_epoch": [1], "hit_ratio": "x"})], ALWAYS),
        ([cached("mrd", 10, 0.5)], ALWAYS),
        ([deep("fixed", 1, 1), deep("fixed", 2, 2)], ALWAYS | {"time_vs_depth", "accuracy_by_model"}),
        ([deep("fixed", 1, 1), deep("fixed", 2, 2, dataset="other")], ALWAYS),
    ],
)
def test_a_figure_appears_only_with_its_data(runs, names):
    assert set(drawn(runs)) == names


def test_looks_follow_strategy_and_purpose_across_suites():
    def looks(runs, **more):
        return canvas_of(contents_of(runs, **more)).looks

    def plain(*names):
        return [record(name, 0, [0.9], 1) for name in names]

    sizes = [(1529, "matched", "d"), (4000, "matched", "e"), (1529, "fresh", "d")]
    controls = [
        control(kind, "cascade", f"fixed:size={n}", 0, [0.9], 1, dataset=data) for n, kind, data in sizes
    ]
    one = looks([*plain("mine", "orca:budget=5", "orca", "cascade", "fixed"), *controls])
    other = looks(plain("fixed:size=200", "cascade", "fixed:size=200+orca"))
    assert [one[name][1:] for name in ("fixed", "cascade", "orca")] == [look[1:] for look in other.values()]
    matched = [one[f"fixed:size={size} (matched to cascade)"] for size in (1529, 4000)]
    assert matched[0] == matched[1] and matched[0].label == "matched to cascade"
    assert len({look.colour for look in one.values()}) == 7
    assert len({look[1:] for look in looks(plain(*map(str, range(60)))).values()}) == 60
    own = looks(plain("fixed", "mine:x=1"), plugins=[{"styles": {"mine": {"colour": "#123456"}}}])
    assert own["mine:x=1"].colour == "#123456"


def test_a_control_keeps_the_label_that_a_user_gave_it():
    runs = [record("a", 0, [0.9], 1), control("best", None, "fixed:size=9", 0, [0.9], 1)]
    found = contents_of(runs, labels=["fixed:size=9 (best fixed)=Tuned"])
    assert canvas_of(found).looks["fixed:size=9 (best fixed)"].label == "Tuned"


def test_many_comparisons_continue_on_further_pages():
    runs = [record("fixed", 0, [0.9], 1, model=m, dataset=d) for m in "abc" for d in "xy"]
    found = drawn(runs, figures.accuracy_against_time, width=3.3)
    assert {name: set(data.dataset) for name, (_, data) in found.items()} == {
        "accuracy_vs_time": {"x"},
        "accuracy_vs_time_page2": {"y"},
    }


def test_files_have_the_width_that_was_asked_for_and_embed_their_fonts(tmp_path):
    contents = contents_of([record(ODD, 0, [0.8, 0.9], 1)], width=3.3)
    canvas = Canvas(Written(tmp_path), contents)
    with canvas.styled():
        figures.accuracy_against_time(contents, canvas)
    files, (saved,) = {path.suffix: path.read_bytes() for path in tmp_path.iterdir()}, canvas.saved
    assert saved.name == "accuracy_vs_time" and saved.caption.endswith(".") and saved.png == files[".png"]
    assert (
        b"/FontFile2" in files[".pdf"] and b"/Type3" not in files[".pdf"] and b"[ 0 0 237.6 " in files[".pdf"]
    )
    assert set(pd.read_csv(io.BytesIO(files[".csv"])).series) == {ODD}
    assert Image.open(io.BytesIO(saved.png)).width == 660


def test_a_long_name_keeps_both_ends_within_its_width():
    text = fitted("start" + "W" * 300 + "end", Labels([]), 1.0, lines=2)
    assert (
        text.startswith("start") and text.endswith("end") and text.count("\n") == 1 and width_of(text) <= 1.0
    )


def test_a_character_is_drawn_in_any_font_that_has_it_and_else_named():
    """Matplotlib brings STIX, which has a script A where DejaVu Sans has none."""
    text = Figure().text(0, 0, fitted("a$b 𝒜\U000e0000", Labels([]), 4.0))
    give_fonts(text.figure)
    assert text.get_text() == r"a\$b 𝒜\U000e0000" and len(text.get_fontfamily()) == 2


def test_a_formula_is_kept_whole_and_other_dollars_stay_text():
    labels = Labels(comparisons_of(timed("a", [1])), ["a=$a + b$"], math=True)
    assert fitted("5$ then $a + b$", labels, 0.7) == "5\\$ then\n$a + b$"


def assert_legible(name, figure):
    FigureCanvasAgg(figure).draw()
    hidden = set()
    for axis in (
        axis for ax in figure.axes for own in (ax, *ax.child_axes) for axis in (own.xaxis, own.yaxis)
    ):
        low, high = sorted(axis.get_view_interval())
        inside = [
            tick for tick in axis.get_major_ticks() if low <= tick.get_loc() <= high and axis.get_visible()
        ]
        hidden |= {label for tick in {*axis.majorTicks} - {*inside} for label in (tick.label1, tick.label2)}
    shown = [
        text for text in {*figure.findobj(Text)} - hidden if text.get_visible() and text.get_text().strip()
    ]
    boxes = [(text.get_text(), text.get_window_extent()) for text in shown]
    assert figure.get_figheight() <= 9 and min(text.get_fontsize() for text in shown) >= 7
    assert all(ax.get_position().width * figure.get_figwidth() > 0.9 for ax in figure.axes), name
    for text, box in boxes:
        assert np.all(box.min >= 0) and np.all(box.max <= figure.bbox.max), (name, text)
    for (one, first), (other, second) in itertools.combinations(boxes, 2):
        assert not first.padded(-1).overlaps(second.padded(-1)), (name, one, other)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("width", [3.3, 7.0])
def test_the_published_charts_of_the_cascade_paper_are_legible(pytestconfig, width):
    contents = build.contents_of(Folders.of_suite(pytestconfig.rootpath, "cascade-models", publish=True))
    contents.view = contents.view.model_copy(update={"width": width})
    canvas = canvas_of(contents)
    with canvas.styled():
        figures.paper_charts(contents, canvas)
        assert [*canvas.drawn] == ["paper", "paper_phases"]
        for name, (figure, _) in canvas.drawn.items():
            assert_legible(name, figure)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("width", [3.3, 7.0])
def test_no_text_is_clipped_or_overlaps(width):
    more = {"dataset": ODD, "phases": {"embed": 1, ODD: 2}}
    runs = [deep(ODD, 1, 0.01, **more), deep(ODD, 2, 5000, **more), deep("orca", 2, 3, **more)]
    runs += [deep("broken " * 30, 2, 1, status="failed", **more), adaptive([0.1, 0.9])]
    runs[-1].curve[1].steps = 15
    runs += timed("fixed", [3, 4], model="f") + timed("fixed:size=20", [8, 90], model="f")
    runs += [cached("mrd", 10, 0.2), cached(ODD, 1_000_000, 0.9)]
    profiles = read_profiles(Folders.around(DEFAULT_RUN))
    found = drawn(runs, width=width, profiles=profiles)
    # There are four grids, and no board, survey or paper's chart.
    assert len({name.partition("_page")[0] for name in found}) == len(figures.FIGURES)
    with canvas_of(contents_of(runs)).styled():
        for name, (figure, _) in found.items():
            assert figure.get_figwidth() == width
            assert_legible(name, figure)
