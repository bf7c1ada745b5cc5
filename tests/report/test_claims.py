"""Claims against fabricated records. Options are resolved by the real plugins, as a run's are."""

import math

import pytest

from harness.analysis.claims.table import judged_claims
from harness.analysis.comparison import Comparison
from harness.analysis.plugin_reports import with_built_in
from harness.plugins import Plugins
from harness.report.claims import claims_section
from harness.store.profile import Breakdown, Lap, Profile, Row, Side
from harness.store.record import Control, Entry, Point, Record
from harness.store.settings import Settings
from harness.strategy.combined import parts_of

PLUGINS = Plugins()
A100 = {"cpu": "Xeon", "gpu": "NVIDIA A100-SXM4-40GB"}
CPU = {"cpu": "Xeon", "gpu": None}
CASCADE_SETTINGS = {"protocol": "tgl", "lr": 3e-4, "epochs": 100}
TWO_LAYERS = "tgn:layers=2,dropout=0.4"


def run(
    strategy,
    seconds=1.0,
    loss=0.5,
    aps=(0.8, 0.9),
    dataset="wikipedia",
    model="tgn:time=learned",
    hardware=A100,
    settings=CASCADE_SETTINGS,
    seed=0,
    steps=1,
    **more,
):
    built, resolved = PLUGINS.model(model), Settings(**settings)
    fields = {
        "id": f"{strategy}/{seed}",
        "protocol": resolved.protocol,
        "engine": resolved.engine,
        "device": "cuda" if hardware["gpu"] else "cpu",
        "threads": 2,
        "curve": [
            Point(
                epoch=e,
                events=e,
                steps=e * steps,
                train_seconds=e * seconds,
                train_loss=1,
                val={"ap": ap, "loss": loss},
            )
            for e, ap in enumerate(aps, 1)
        ],
        "test": {"ap": max(aps)},
        "only_cuts": "orca" not in strategy and "refresh" not in strategy,
        "options": {
            "settings": resolved.model_dump(mode="json"),
            "model": {"name": built.name, **built.model_dump(mode="json")},
            "strategy": [
                {"name": part.name, **part.model_dump(mode="json")}
                for part in parts_of(PLUGINS.strategy(strategy))
            ],
        },
    }
    return Record(
        dataset=dataset, model=model, strategy=strategy, seed=seed, hardware=hardware, **fields | more
    )


def together(*runs):
    [found] = Comparison.all_of((Entry(id=each.id), each) for each in runs)
    return found


def comparison(speedup, strategy="cascade", loss=0.5, seeds=1, **common):
    return together(
        *(run("fixed", speedup, seed=seed, **common) for seed in range(seeds)),
        *(run(strategy, 1, loss, seed=seed, **common) for seed in range(seeds)),
    )


def report(*comparisons, profiles=(), plugins=()):
    papers = [plugin.paper for plugin in with_built_in(plugins) if plugin.paper]
    return claims_section(judged_claims(papers, list(comparisons), list(profiles)))


def rows(name, *comparisons, profiles=()):
    data = report(*comparisons, profiles=profiles).data
    return data[data.id == name]


def claim(name, *comparisons, profiles=()):
    [row] = rows(name, *comparisons, profiles=profiles).itertuples()
    return row


@pytest.mark.parametrize(
    ("speedup", "mark"),
    [
        (2.92 * 0.8, "reproduced"),
        (2.92 * 1.2, "reproduced"),
        (2.3, "not reproduced"),
        (3.6, "not reproduced"),
    ],
)
def test_a_figure_under_the_papers_conditions_is_judged_by_the_tolerance(speedup, mark):
    found = claim("cascade-tgn-speedup", comparison(speedup))
    assert (found.mark, found.ours, found.differences) == (mark, pytest.approx(speedup), "")


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"hardware": CPU}, "not on an A100"),
        ({"dataset": "wikipedia-edges"}, "other features (wikipedia-edges)"),
        ({"dataset": "collegemsg"}, "other data (collegemsg)"),
        ({"data": {"synthetic": True}}, "wikipedia is synthetic"),
        ({"model": "jodie:time=learned"}, "another model (jodie)"),
        ({"model": "tgn"}, "time=frozen for learned"),
        ({"settings": CASCADE_SETTINGS | {"epochs": 10}}, "epochs=10 for 100"),
        ({"strategy": "cascade:log=binary"}, "log=binary for natural"),
    ],
)
def test_the_published_figure_under_other_conditions_is_shown_and_not_judged(change, reason):
    found = claim("cascade-tgn-speedup", comparison(2.92, **change))
    assert (found.mark, found.ours, found.differences) == ("not comparable", pytest.approx(2.92), reason)


def test_a_loss_is_judged_on_a_cpu():
    found = claim("cascade-tgn-loss", comparison(1, loss=0.46, hardware=CPU))
    assert (found.mark, found.ours) == ("reproduced", pytest.approx(0.92))


def test_each_paper_has_a_line_of_the_summary_and_a_table_of_its_measured_claims():
    runs = [run("fixed", 2.92, steps=4, seed=seed) for seed in (0, 1)]
    runs += [run("cascade", 1, 0.6, seed=seed) for seed in (0, 1)]
    [summary, cascade] = report(together(*runs)).tables
    assert summary.title == "The papers' claims: 1 agree, 1 disagree, 44 open"
    assert summary.rows == [
        ["Cascade", "31", "1", "1", "29", "1", "1", "4", "25"],
        ["Orca", "9", "0", "0", "9", "0", "0", "0", "9"],
        ["Kernel study", "6", "0", "0", "6", "0", "0", "0", "6"],
    ]
    cells = {row[0]: " | ".join(row[1:]) for row in cascade.rows}
    assert cells["TGN on WIKI, epoch speedup"] == (
        "2.92× | 2.92× | ±20% | agrees | reproduced | holds | at most 4.00× |  | "
        "tgn:time=learned on wikipedia; 2 seeds [1]"
    )
    assert cells["TGN on WIKI, relative loss"].startswith(
        "92.2% | 120.0% | ±5 points | disagrees | not reproduced | fails"
    )
    assert "not comparable |  | at most 4.00× | 1 of 25 cells" in cells["mean epoch speedup"]
    assert f"Machines: [1] {A100['gpu']}." in cascade.notes
    assert len(cascade.rows) == 6 and any(
        note.startswith("To settle mean epoch speedup") for note in cascade.notes
    )
    assert any(note.startswith("Not tested") and "ETC's epoch speedup" in note for note in cascade.notes)
    [_, bounded] = report(together(orca("fixed:size=200", 7), orca("fixed:size=200+orca"))).tables
    assert bounded.rows[0][:4] == ["two orders of magnitude faster", "at least 100×", "7×", "20% below"]
    assert "on any device" not in bounded.headings


def direction(name, *comparisons):
    return rows(name, *comparisons).direction.fillna("").iloc[0]


@pytest.mark.parametrize(
    ("speedup", "change", "expected"),
    [
        (1.1, {"hardware": CPU, "dataset": "wikipedia-edges"}, "holds"),
        (0.9, {"hardware": CPU, "dataset": "wikipedia-edges"}, "fails"),
        (1, {"hardware": CPU}, "fails"),
        (2, {"settings": CASCADE_SETTINGS | {"random_edge_features": 172}}, "holds"),
        (2, {"settings": CASCADE_SETTINGS | {"epochs": 20}}, ""),
        (2, {"dataset": "collegemsg"}, ""),
        (2, {"dataset": "wikipedia-edges", "data": {"synthetic": True}}, ""),
        (2, {"model": "jodie:time=learned"}, ""),
    ],
)
def test_a_direction_is_judged_only_across_features_and_hardware(speedup, change, expected):
    found = comparison(speedup, **change)
    assert claim("cascade-tgn-speedup", found).mark == "not comparable"
    assert direction("cascade-tgn-speedup", found) == expected


@pytest.mark.parametrize(
    ("name", "strategy", "loss", "expected"),
    [
        ("cascade-tgn-loss", "cascade", 0.495, "holds"),
        ("cascade-tgn-loss", "cascade", 0.505, "fails"),
        ("cascade-6000-loss", "fixed:size=6000", 0.505, "holds"),
        ("cascade-6000-loss", "fixed:size=6000", 0.495, "fails"),
    ],
)
def test_a_loss_must_move_as_the_papers_did(name, strategy, loss, expected):
    assert direction(name, comparison(1, strategy, loss, dataset="wikipedia-edges")) == expected


@pytest.mark.parametrize(("gap", "expected"), [(0.02, "holds"), (-0.004, "holds"), (-0.006, "fails")])
def test_a_claim_of_no_harm_keeps_its_direction_within_the_tolerance(gap, expected):
    runs = [
        orca(strategy, 1, 0.5, (best, 0.8), dataset="wikipedia-edges")
        for strategy, best in (("fixed:size=200", 0.9), ("fixed:size=200+orca:causal=false", 0.9 + gap))
    ]
    assert direction("orca-wiki-accuracy", together(*runs)) == expected
    assert direction("orca-accuracy", together(*runs)) == ""


def ablation(seconds):
    """The six cells of the filter's claim. `seconds` has an epoch's, by strategy."""
    return [
        together(
            *(run(name, each, dataset=dataset, model=model, hardware=CPU) for name, each in seconds.items())
        )
        for dataset in ("wikipedia", "reddit")
        for model in ("apan:time=learned", "jodie:time=learned", "tgn:time=learned")
    ]


@pytest.mark.parametrize(("without", "expected"), [(5, "holds"), (3, "fails"), (7, "fails")])
def test_several_figures_must_also_be_in_the_papers_order(without, expected):
    comparisons = ablation({"fixed": 6, "cascade": 4, "cascade:filter=false": without})
    assert direction("cascade-filter", *comparisons) == expected


def test_the_figures_of_a_claim_are_means_over_the_same_cells():
    both = ablation({"fixed": 6, "cascade": 2, "cascade:filter=false": 3})[:1]
    found = rows("cascade-filter", *both, *ablation({"fixed": 60, "cascade": 2})[1:])
    assert found.ours.tolist() == pytest.approx([2, 3])
    assert set(found.differences) == {"not on an A100; 1 of 6 cells"}


@pytest.mark.parametrize(
    ("name", "strategy", "steps", "ceiling"),
    [
        ("cascade-tgn-speedup", "cascade", 24, 5),
        ("cascade-6000-time", "fixed:size=6000", 24, 0.8),
        ("cascade-neutronstream", "independent", 9000, 1),
    ],
)
def test_steps_per_epoch_bound_a_gain_in_time_on_any_device(name, strategy, steps, ceiling):
    runs = run("fixed", steps=120), run(strategy, steps=steps, aps=[0.9] * 3, only_cuts=True)
    assert claim(name, together(*runs)).any_device_at_most == pytest.approx(ceiling)


def test_steps_bound_neither_a_loss_nor_a_strategy_that_changes_their_work():
    runs = orca("fixed:size=200", 5), orca("fixed:size=200+orca:causal=false")
    assert math.isnan(claim("orca-speedup", together(*runs)).any_device_at_most)
    assert math.isnan(claim("cascade-tgn-loss", comparison(2)).any_device_at_most)


def test_records_that_measure_no_claim_give_no_table():
    assert report().tables == report(together(run("fixed"), run("chunks"))).tables == []


def test_a_strategy_is_known_by_its_options_and_not_its_spelling():
    assert (
        claim("cascade-tgn-speedup", comparison(2.92, "cascade:threshold=0.90,size=900")).mark == "reproduced"
    )
    assert claim("cascade-tgn-speedup", comparison(2.92, "cascade:filter=false")).mark == "not tested"


@pytest.mark.parametrize("spoilt", [{"status": "failed"}, {"role": "tuning"}, {"hardware": CPU}])
def test_failures_trials_and_other_machines_are_never_paired(spoilt):
    runs = [run("fixed", 3), run("cascade"), run("fixed", 300, seed=1), run("cascade", seed=1, **spoilt)]
    found = claim("cascade-tgn-speedup", together(*runs))
    assert (found.ours, found.seeds) == (pytest.approx(3), 1)


def test_runs_of_different_suites_are_never_paired():
    apart = together(run("fixed", 3)), together(run("cascade", batch_sizes={"mean": 5000}))
    assert claim("cascade-tgn-speedup", *apart).mark == "not tested"
    assert claim("cascade-tgn-batch", *apart).mark == "reproduced"


@pytest.mark.parametrize("speedups", [(2.92, 1.1, 9), (1.1, 2.92, 2.92)])
def test_the_choice_among_suites_goes_by_conditions_and_seeds_and_not_by_outcome(speedups):
    comparisons = [
        comparison(speedups[0], seeds=2),
        comparison(speedups[1], seeds=1),
        comparison(speedups[2], seeds=5, hardware=CPU),
    ]
    for ordered in (comparisons, comparisons[::-1]):
        assert claim("cascade-tgn-speedup", *ordered).ours == pytest.approx(speedups[0])


def test_the_matched_control_is_that_of_the_papers_variant():
    def control(of, loss):
        return run("fixed:size=5000", loss=loss, role="control", control=Control(kind="matched", of=of))

    released = "cascade:variant=released"
    runs = [run("fixed"), run("cascade"), run(released), control(released, 0.9), control("cascade", 0.635)]
    found = claim("cascade-matched-loss", together(*runs))
    assert (found.mark, found.ours) == ("reproduced", pytest.approx(1.27))


def whole_grid():
    extra = {"wikipedia": {}, "reddit": {}, "mooc": {"random_edge_features": 128}}
    extra |= {name: {"random_edge_features": 32, "epochs": 50} for name in ("wiki-talk", "stackoverflow")}
    models = ["dysat", *(f"{name}:time=learned" for name in ("apan", "jodie", "tgat", "tgn"))]
    return [
        comparison(speedup, dataset=dataset, model=model, settings=CASCADE_SETTINGS | settings)
        for dataset, settings in extra.items()
        for speedup, model in zip((1, 1.5, 2, 2.5, 3), models, strict=True)
    ]


def test_a_mean_is_judged_only_over_all_its_cells():
    comparisons = whole_grid()
    found = claim("cascade-speedup", *comparisons)
    assert (found.mark, found.ours) == ("reproduced", pytest.approx(2))
    found = claim("cascade-speedup", *comparisons[1:])
    assert (found.mark, found.differences) == ("not comparable", "24 of 25 cells")


def test_a_plugin_brings_the_claims_of_its_own_paper():
    own = {"id": "bound", "text": "its bound", "published": [100], "quantity": "size", "measure": "metric"}
    own |= {"metric": "bound", "strategies": [{"name": "etc", "parts": {"etc": {}}}]}
    plugin = {"paper": {"name": "Mine", "source": "Somewhere.", "claims": [own]}}
    data = report(together(run("etc", strategy_metrics={"bound": 130})), plugins=[plugin]).data
    assert data[data.source == "Mine"][["ours", "mark"]].to_numpy().tolist() == [[130, "not reproduced"]]


def test_the_stable_share_is_that_of_epoch_20_counted_from_0_under_fixed_batches():
    def stable(epochs):
        metrics = {
            "by_epoch": [{"stable_share_of_rewrites": 0.9 if epoch == 20 else 0.1} for epoch in range(epochs)]
        }
        return [
            together(
                run(
                    "cascade:scheduler=false",
                    aps=[0.9] * epochs,
                    dataset=dataset,
                    model=model,
                    strategy_metrics=metrics,
                )
            )
            for dataset in ("wikipedia", "reddit")
            for model in ("jodie:time=learned", "tgn:time=learned")
        ]

    found = claim("cascade-stable", *stable(30))
    assert (found.mark, found.ours) == ("reproduced", pytest.approx(0.9))
    assert claim("cascade-stable", *stable(20)).differences == "fewer than 21 epochs"


def orca(strategy, *curve, **more):
    common = {"dataset": "askubuntu", "model": TWO_LAYERS, "hardware": CPU, "settings": {"patience": 1}}
    return run(strategy, *curve, **common | more)


def hits(policy, ratios, **more):
    return [
        orca(
            f"fixed:size=200+orca:budget={budget},policy={policy},causal=false",
            strategy_metrics={"hit_ratio": ratio},
            **more,
        )
        for budget, ratio in zip((1000, 5000, 10000), ratios, strict=False)
    ]


@pytest.mark.parametrize(
    ("ratios", "mark"),
    [((0.82, 0.95, 0.99), "reproduced"), ((0.6, 0.97, 0.99), "not reproduced"), ((0.85,), "not comparable")],
)
def test_a_claim_of_several_figures_needs_them_all(ratios, mark):
    found = rows("orca-mrd-hits", together(*hits("mrd", ratios)))
    assert set(found.mark) == {mark}
    assert tuple(found.ours.dropna()) == ratios


@pytest.mark.parametrize(
    ("mrd", "synthetic", "mark"),
    [(0.6, False, "reproduced"), (0.4, False, "not reproduced"), (0.6, True, "not comparable")],
)
def test_a_claim_about_any_stream_is_judged_on_any_real_one(mrd, synthetic, mark):
    where = {"dataset": "mine.csv", "data": {"synthetic": synthetic}}
    found = claim("orca-mrd-optimal", together(*hits("mrd", [mrd], **where), *hits("lru", [0.5], **where)))
    assert (found.mark, found.ours) == (mark, pytest.approx(mrd - 0.5))


def test_convergence_compares_the_epochs_that_both_trained():
    comparisons = [
        together(
            orca("fixed:size=200", 6, 0.5, (0.8, 0.9, 0.89), dataset=dataset),
            orca("fixed:size=200+orca:causal=false", 1, 0.5, (0.7, 0.85, 0.89, 0.91, 0.9), dataset=dataset),
        )
        for dataset in ("wikipedia", "reddit", "askubuntu")
    ]
    curve, final = claim("orca-convergence", *comparisons), claim("orca-accuracy", *comparisons)
    assert (curve.mark, curve.ours) == ("not reproduced", pytest.approx(-0.05))
    assert (final.mark, final.ours) == ("reproduced", pytest.approx(0.01))
    assert claim("orca-early-stop", *comparisons).ours == pytest.approx(18 / 5)


def test_the_hundredfold_speedup_takes_the_deepest_model_against_batches_of_its_own_size():
    deep = {"model": "tgn:layers=3"}
    two = together(orca("fixed:size=200", 50), orca("fixed:size=200+orca:causal=false"))
    three = together(
        orca("fixed", 2, **deep), orca("fixed:size=200", 7, **deep), orca("fixed:size=200+orca", **deep)
    )
    found = claim("orca-hundredfold", two, three)
    assert (found.mark, found.ours) == ("not comparable", pytest.approx(7))
    assert "its baseline is another program" in found.differences
    assert math.isnan(claim("orca-early-stop", two, three).ours)


def profile(model, dataset, functions, tuned_seconds=None):
    def side(engine, seconds):
        ranked = [Row(name=name, calls=1, seconds=share) for name, share in functions.items()]
        laps = {"profiled": Lap(seconds=1, steps=1), "timed": [Lap(seconds=seconds, steps=1)]}
        return Side(engine=engine, breakdown=Breakdown(**laps, phases={}, operators=ranked, functions=ranked))

    sides = [side("reference", 1), *([side("tuned", tuned_seconds)] if tuned_seconds else [])]
    facts = {"device": "cpu", "threads": 2, "options": {}, "hardware": CPU, "versions": {}}
    return Profile(
        id=model + dataset, dataset=dataset, model=model, family="knowledge graph", sides=sides, **facts
    )


def test_the_kernel_study_is_read_from_the_librarys_profiles():
    functions = {
        "DivBackward0": 0.3,
        "MulBackward0": 0.2,
        "EmbeddingBackward0": 0.1,
        "LinalgVectorNormBackward0": 0.05,
    }
    profiles = [
        profile("transe", "wn18rr", functions, tuned_seconds=0.25),
        profile("transr", "fb13", functions),
        profile("transr", "wn18rr", {"BmmBackward0": 0.9}),
    ]
    found = {
        name: claim(f"kernels-{name}", profiles=profiles)
        for name in ("saving-graphs", "share-transr", "share-toruse")
    }
    assert (found["saving-graphs"].mark, found["saving-graphs"].ours) == ("not comparable", 0.75)
    assert (found["share-transr"].mark, found["share-transr"].ours) == ("reproduced", pytest.approx(0.6))
    assert found["share-toruse"].mark == "not tested"
    assert claim("kernels-top-three", profiles=profiles[:1]).ours == pytest.approx(2 / 3)


def test_a_python_function_is_not_asked_of_a_ranking_of_operators():
    functions = {"PowBackward0": 0.3, "MinimumBackward0": 0.2, "EmbeddingBackward0": 0.1}
    assert claim("kernels-top-three", profiles=[profile("toruse", "fb13", functions)]).ours == 1


def test_a_saving_beyond_the_studys_estimate_is_not_reproduced_and_has_its_direction():
    found = claim(
        "kernels-saving-graphs", profiles=[profile("transe", "fb13", {"mm": 1}, tuned_seconds=0.25)]
    )
    assert (found.mark, found.direction) == ("not reproduced", "holds")


@pytest.mark.parametrize(
    ("name", "given", "answer"),
    [
        ("cascade-tgn-loss", {"loss": 0.5 * 0.922}, "agrees"),
        ("cascade-tgn-loss", {"loss": 0.5 * 0.971, "dataset": "wikipedia-edges", "hardware": CPU}, "agrees"),
        (
            "cascade-tgn-loss",
            {"loss": 0.5 * 0.974, "dataset": "wikipedia-edges", "hardware": CPU},
            "disagrees",
        ),
        ("cascade-tgn-loss", {"loss": 0.5 * 0.922, "dataset": "collegemsg"}, "open"),
        ("cascade-tgn-loss", {"loss": 0.5 * 0.922, "settings": CASCADE_SETTINGS | {"epochs": 99}}, "open"),
        ("cascade-jodie-loss", {"loss": 0.5 * 0.853}, "open"),
        ("cascade-loss", {"loss": 0.5 * 0.994}, "open"),
        ("cascade-lists", {}, "open"),
    ],
)
def test_a_claim_is_answered_only_where_at_most_features_or_hardware_differ(name, given, answer):
    found = claim(name, comparison(2.92, **given))
    assert found.answer == answer and bool(found.settled_by) == (answer == "open")


@pytest.mark.parametrize(("steps", "answer"), [(23, "disagrees"), (24, "open"), (90, "open")])
def test_a_time_from_another_device_is_answered_only_by_the_bound_from_steps(steps, answer):
    runs = run("fixed", 2.92, steps=steps, hardware=CPU), run("cascade", 1, steps=10, hardware=CPU)
    assert claim("cascade-tgn-speedup", together(*runs)).answer == answer


def test_every_built_in_claim_says_what_would_settle_it():
    figures = report(comparison(2.92, dataset="collegemsg")).data
    assert set(figures.answer) == {"open"} and all(figures.settled_by)
