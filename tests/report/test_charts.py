"""A paper's charts beside made-up records with known answers."""

import math

import pandas as pd
import pytest
import yaml

from harness.analysis.charts import Projection
from harness.analysis.plugin_reports import papers_of, read_report, with_built_in
from harness.errors import InputError
from harness.experiments.planning.suite import load_suite
from harness.report.build import contents_of
from tests.records import record, saved
from tests.reports import cells_under, table_of

[CASCADE] = (paper for paper in papers_of(with_built_in([])) if paper.name == "Cascade")
TGN = {"dataset": "tgl-wikipedia", "model": "tgn:time=learned"}
EVENTS = 9000
"""In an epoch of a made-up record."""


def run(strategy, aps, epoch_seconds, size, **more):
    made = record(strategy, 0, aps, epoch_seconds, size=size, **TGN | more)
    curve = [point.model_copy(update={"steps": int(point.epoch) * EVENTS // size}) for point in made.curve]
    return made.model_copy(update={"curve": curve, "phases": {"schedule": 1, "embed": 9}})


def reported(out, records, source="cascade-models"):
    return saved(out, records, target=0.9, design={"crossing": "first", "controls": []}, source=source)


def pair(aps=(0.5, 0.6, 0.7, 0.9), **more):
    """Fixed batches reach the target in two epochs. Cascade has a fifth of their steps, and by default needs four."""
    return [
        run("fixed", [0.5, 0.9, 0.9, 0.9], 2, 900, **more),
        run("cascade", [*aps], 1, 4500, loss=0.6, **more),
    ]


def test_our_figures_stand_beside_the_papers_for_the_same_model_and_dataset(tmp_path):
    table = table_of("paper", contents_of(reported(tmp_path, pair())))
    assert table.rows == [
        ["TGN", "Cascade as printed", "4", "2.00×", "2.92×", "1.20", "0.92", "4,500", "5,200"]
    ]
    assert "lack the paper's 172 edge features" in table.notes[-1]

    table = table_of(
        "paper", contents_of(reported(tmp_path / "other", pair(dataset="reddit", model="dysat")))
    )
    assert table.rows == [["DySAT", "Cascade as printed", "4", "2.00×", "2.06×", "1.20", "–", "4,500", "–"]]


@pytest.mark.parametrize(("source", "cell"), [("mine.yaml", {}), ("cascade-models", {"dataset": "mine.csv"})])
def test_other_suites_and_other_data_get_no_chart(tmp_path, source, cell):
    assert contents_of(reported(tmp_path, pair(**cell), source)).charts == []


def test_the_projection_prices_steps_and_events_and_names_its_error(tmp_path):
    contents = contents_of(reported(tmp_path, pair()))
    row = contents.sections["paper"].data.set_index("series").loc["cascade"]
    assert row.projected_epoch_speedup == pytest.approx(1 / (0.835 / 5 + 0.165))
    assert row.projected_speedup == pytest.approx(1 / (0.835 / 2.5 + 0.165 / 0.5))
    assert (row.epoch_speedup, row.speedup) == pytest.approx((2, 1))
    notes = " ".join(table_of("projection", contents).notes)
    assert "not a measurement" in notes and "+11% with TGN" in notes


def test_the_projection_for_a_run_that_falls_short_is_an_upper_limit(tmp_path):
    table = table_of("projection", contents_of(reported(tmp_path, pair([0.5, 0.6, 0.7, 0.8]))))
    assert cells_under("projected to target", table) == ["≤ 1.51×"]


def test_a_busy_machine_spoils_the_measurement_and_not_the_projection(tmp_path):
    table = table_of("projection", contents_of(reported(tmp_path, pair(disturbed_share=0.5))))
    assert table.rows[0][2:4] == ["–", "3.01×"]


def test_a_strategy_that_changes_more_than_the_batches_gets_no_projection(tmp_path):
    fixed, cascade = pair()
    contents = contents_of(reported(tmp_path, [fixed, cascade.model_copy(update={"only_cuts": False})]))
    assert contents.sections["paper"].tables and not contents.sections["projection"].tables


def test_the_fixed_share_gives_the_papers_own_saving_at_6000_events():
    projection: Projection = CASCADE.charts.projection
    assert 1 - projection.cost(1, 6000) / projection.cost(6000 / 900, 6000) == pytest.approx(0.71, abs=0.001)


def test_the_charts_and_the_claims_give_the_same_figures():
    charts, compared = CASCADE.charts, 0
    for claim in CASCADE.claims:
        bars = charts.published.get(claim.column, {}).get(charts.series.get(claim.series), {})
        figures = [
            bars[charts.datasets[dataset]][[*charts.models].index(model)]
            for dataset in claim.datasets
            for model in claim.models
            if charts.datasets[dataset] in bars
        ]
        is_of_the_main_experiment = len(figures) == len(claim.datasets) * len(claim.models) in (1, 25)
        if is_of_the_main_experiment:
            assert math.fsum(figures) / len(figures) == pytest.approx(claim.published, rel=0.005), claim.id
            compared += 1
    assert compared == 17


def test_the_charts_have_a_place_for_every_run_of_the_papers_row():
    charts = CASCADE.charts
    for each in load_suite("cascade-models", {}).comparisons:
        assert {*each.datasets} <= {*charts.datasets} and {*each.models} <= {*charts.models}
        assert {*each.strategies} <= {*charts.series}


def test_a_report_draws_the_charts_and_ends_with_their_tables(tmp_path, cli, drawn):
    folders = reported(tmp_path, pair())
    status, output, _ = cli(["report", str(folders.results)])
    assert status == 0 and "projected" in output and "2.92×" in output
    bars = pd.read_csv(folders.figures / "paper.csv").query("series == 'cascade'").set_index("quantity")
    assert dict(bars.published) == {"epoch_speedup": 2.92, "relative_loss": 0.922, "mean_batch": 5200}
    assert [*bars.ours] == pytest.approx([2, 1.2, 4500])
    assert {*pd.read_csv(folders.figures / "paper_phases.csv").percent} == {10, 90}
    assert 'id="paper"' in folders.page.read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("bars", "words"),
    [
        ({"Cascade as prnted": {"WIKI": [1] * 5}}, "Did you mean 'Cascade as printed'"),
        ({"Cascade as printed": {"WIKY": [1] * 5}}, "Unknown dataset 'WIKY'"),
        ({"Cascade as printed": {"WIKI": [1] * 4}}, "one figure for each of the models"),
    ],
)
def test_bars_that_fit_no_place_are_refused(tmp_path, bars, words):
    paper = CASCADE.model_dump(mode="json") | {"claims": []}
    paper["charts"]["published"] = {"epoch_speedup": bars}
    (path := tmp_path / "mine.report.yaml").write_text(yaml.safe_dump({"paper": paper}))
    with pytest.raises(InputError, match=words):
        read_report(path)
