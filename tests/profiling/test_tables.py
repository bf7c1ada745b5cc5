"""The report's arithmetic, on constructed profiles."""

import pytest

from harness.report.labels import Labels
from harness.report.profiles import savings_section, tables_across
from harness.store.profile import Breakdown, Lap, OperationTime, Profile, Side


def side(engine, laps, **shares):
    rows = [OperationTime(name=name, calls=1, seconds=share) for name, share in shares.items()]
    timed = [Lap(seconds=seconds, steps=1, events=events) for seconds, events in laps]
    profiled = Lap(seconds=1, steps=1, events=1000)
    found = Breakdown(
        profiled=profiled, timed=timed, phases={"embed": {}}, operators=rows, functions=rows[1:]
    )
    return Side(engine=engine, breakdown=found)


def profile(model, *sides):
    facts = {"options": {}, "hardware": {}, "versions": {}, "device": "cpu", "threads": 1}
    return Profile(id="0", dataset="d", model=model, family="toy", sides=list(sides), **facts)


def test_the_saving_is_per_event_and_its_bound_comes_from_the_reference():
    reference = side("reference", [(4, 1000), (0, 0), (4, 1000)], a=0.4, b=0.2, c=0.1, d=0.05)
    tuned = side("tuned", [(1, 1000), (1, 1000), (4, 2000)], e=0.9)
    [row] = savings_section(
        [profile("m", reference, tuned), profile("alone", reference)], Labels([])
    ).data.to_dict("records")
    assert (row.pop("case"), row.pop("unit")) == ("m on d", "1,000 events")
    assert list(row.values()) == pytest.approx([4000, 1500, 0.4, 0.7, 0.75, 0.35, 0.625, 0.5, 0.75])


def test_recurrence_counts_the_top_three_of_library_models_alone():
    laps = [(1, 1000)]
    first = profile("x", side("reference", laps, a=0.4, b=0.3, c=0.2, d=0.1), side("tuned", laps, z=1))
    top, recurring, *_ = tables_across(
        [first, profile("y", side("reference", laps, d=0.5, b=0.1))], Labels([])
    )
    assert top.rows[0] == ["x on d", "a 40%, b 30%, c 20%", "90%", "1000"]
    assert recurring.rows[0] == ["b", "x, y", "2 of 2", "20%"]
    assert [row[:2] for row in recurring.rows[1:]] == [["a", "x"], ["c", "x"], ["d", "y"]]
