import time

import pytest


def table(*times, name="time"):
    return f"src,dst,{name}\n" + "".join(f'1,2,"{each}"\n' for each in times)


@pytest.mark.parametrize("start", [0, -5, 1_700_000_000, 1_700_000_000_000, 1_700_000_000_000_000_001])
def test_adjacent_times_stay_distinct_and_a_shift_changes_nothing(read, start):
    stream = read(table(start, start + 1, start + 7))
    assert stream.time.tolist() == [0, 1, 7]
    assert stream.digest == read(table(0, 1, 7)).digest


def test_a_unit_is_used_when_stated_and_never_guessed(read):
    millis = (1_700_000_000_000, 1_700_000_060_000, 1_700_000_060_001)
    unstated = read(table(*millis))
    assert (unstated.time.tolist(), unstated.origin.in_seconds) == ([0, 60_000, 60_001], False)
    by_name = [read(table(*millis, name=name)) for name in ("time (ms)", "timestamp_ms", "timeMs")]
    for stated in [read(table(*millis), time_unit="ms"), *by_name]:
        assert (stated.time.tolist(), stated.origin.in_seconds) == ([0, 60, 60.001], True)
    assert not read(table(0, 1, name="ts")).origin.in_seconds
    assert read(table(45_000, 45_001.5), time_unit="d").time.tolist() == [0, 129_600]


@pytest.mark.parametrize(
    "dates",
    [
        ("2024-01-02", "2024-01-13 14:30"),
        ("2024-01-02T00:00:00Z", "2024-01-13T16:30:00+02:00"),
        ("2024-01-02 00:00:00 UTC", "2024-01-13 14:30:00 UTC"),
        ("02/01/2024 00:00", "13/01/2024 14:30"),
        ("1/2/2024 12:00:00 AM", "1/13/2024 2:30:00 PM"),
        ("1/2/24 0:00", "1/13/24 14:30"),
        ("02.01.2024 00:00:00", "13.01.2024 14:30:00"),
        ("2024/01/02 00:00", "2024/01/13 14:30"),
        ("2 Jan 2024 00:00", "13 Jan 2024 14:30"),
        ("January 2, 2024 00:00", "January 13, 2024 14:30"),
    ],
    ids=lambda dates: dates[1],
)
def test_dates_become_seconds(read, dates):
    stream = read(table(*dates))
    assert stream.time.tolist() == [0, 11 * 86400 + 14.5 * 3600]
    assert stream.origin.in_seconds


def test_one_late_date_settles_day_and_month(read):
    early = [f"01/02/2024 {minute // 60}:{minute % 60:02}" for minute in range(1399)]
    assert read(table(*early, "13/02/2024 0:00")).time[-1] == 12 * 86400


@pytest.mark.skipif(not hasattr(time, "tzset"), reason="the time zone cannot be set here")
@pytest.mark.parametrize("zone", ["UTC0", "EST5EDT,M3.2.0,M11.1.0", "JST-9"])
def test_dates_read_alike_in_every_time_zone(read, monkeypatch, zone):
    try:
        with monkeypatch.context() as patch:
            patch.setenv("TZ", zone)
            time.tzset()
            # New York's clocks go forward between these two.
            assert read(table("2024-03-10 01:30", "2024-03-10 03:30")).time.tolist() == [0, 7200]
    finally:
        time.tzset()


def test_day_and_month_are_never_guessed(read, refusal):
    content = table("01/01/2024", "01/02/2024")
    said = refusal(content)
    assert all(part in said for part in ("line 3", "'01/02/2024'", "time_format: '%d/%m/%Y'"))
    assert read(content, time_format="%d/%m/%Y").time[1] == 31 * 86400
    assert read(content, time_format="%m/%d/%Y").time[1] == 86400


def test_dates_without_separators_are_not_taken_for_counts(read, refusal):
    content = table(20240131, 20240201)
    assert "could be a date or a count" in refusal(content)
    assert read(content, time_format="%Y%m%d").time[1] == 86400
    assert read(content, time_unit="s").time[1] == 70


@pytest.mark.parametrize(
    ("times", "line"),
    [
        (("soon", "2024-01-01"), 2),
        (("2024-01-01", "now"), 3),
        (("13/01/2024", "today"), 3),
        (("2024-01-01", "2024-02-30"), 3),
        (("2024-01-01", "2025"), 3),
        (("2024-01-01", ""), 3),
        (("13/01/2024", "01/14/2024"), 3),
        (("2024-01-01 10:00+02:00", "2024-01-01 10:00"), 3),
        ((5, "2024-01-01"), 3),
        ((-(2**62) - 5, 2**62 + 5), 3),
    ],
)
def test_a_bad_time_is_refused_with_its_line(refusal, times, line):
    assert f"events.csv, line {line}: column 'time'" in refusal(table(*times))


def test_a_unit_is_refused_for_dates(refusal):
    assert "not a number of ms" in refusal(table("2024-01-01"), time_unit="ms")


def test_a_bad_pattern_is_refused(refusal):
    assert "not a strptime pattern" in refusal(table("2024"), time_format="%Q")


def test_a_utc_suffix_with_and_without_fractions(read):
    assert read(table("2024-01-01 00:00:00 UTC", "2024-01-01 00:00:01.25 UTC")).time.tolist() == [0, 1.25]
    assert read(table("13/01/2024 00:00 GMT", "13/01/2024 00:01 GMT")).time.tolist() == [0, 60]


@pytest.mark.parametrize("keys", [{}, {"time_format": "%Y-%m-%d %H:%M:%S %Z"}])
def test_a_zones_abbreviation_is_refused_by_name(refusal, keys):
    assert "the zone PDT" in refusal(table("2024-11-03 01:30:00 PDT", "2024-11-03 01:10:00 PST"), **keys)


def test_seconds_that_differ_in_their_ninth_decimal_stay_distinct(read):
    assert read(table("1700000000.000000003", "1700000000.000000001")).time == pytest.approx(
        [0, 2e-9], rel=1e-6
    )
