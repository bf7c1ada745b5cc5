"""Input that could be read in two ways is refused, and each refusal's remedy gives the right stream."""

import numpy as np
import pandas as pd
import pytest

from harness.data import load
from harness.errors import InputError


def table(header, rows, separator=","):
    return "".join(separator.join(map(str, row)) + "\n" for row in [header.split(), *rows])


def timed(times, separator=","):
    return table("src dst time", [(f"a{i}", "b", time) for i, time in enumerate(times)], separator)


@pytest.mark.parametrize("coarse", ["day", "year", "date"])
@pytest.mark.parametrize("fine", ["seen_time", "hour", "logstamp"])
def test_a_coarse_column_never_wins_over_a_finer_one(read, refusal, coarse, fine):
    content = table(f"src dst {coarse} {fine}", [(1, 2, 31, 100), (2, 3, 1, 700)])
    assert "more than one name could be" in refusal(content)
    assert read(content, columns={"time": fine}).time.tolist() == [0, 600]


def test_a_day_alone_is_the_time_and_with_its_month_only_a_part(read, refusal):
    assert read(table("src dst day", [(1, 2, 3), (2, 3, 9)])).time.tolist() == [0, 6]
    content = table("src dst year month day", [(1, 2, 2023, 1, 31), (2, 3, 2023, 2, 1)])
    assert "time=date+clock" in refusal(content)
    assert read(content, columns={"time": "year+month+day"}).time.tolist() == [0, 86400]


def test_numbers_on_both_sides_are_said_to_be_one_id_space(read):
    content = table("src dst time", [(1, 1, 0), (2, 1, 1), (1, 3, 2)])
    merged, apart = read(content), read(content, bipartite=True)
    assert (merged.num_nodes, apart.num_nodes) == (3, 4)
    assert "one id space" in merged.reading and "bipartite: true" in merged.reading
    assert "two id spaces" in apart.reading and not apart.origin.notes
    assert not read(content, bipartite=False).origin.notes
    assert not read(table("src dst time", [("ann", "bo", 0), ("bo", "ann", 1)])).origin.notes


def test_jodies_layout_has_two_id_spaces_whatever_its_items_are_called(read):
    header = "user_id shop timestamp state_label comma_separated_list_of_features"
    assert read(table(header, [(0, 0, 0, 0, 1), (1, 0, 1, 0, 1)]), columns={"dst": "shop"}).num_nodes == 3


@pytest.mark.parametrize("separator", [";", ","])
def test_a_point_that_may_separate_thousands(read, refusal, separator):
    content = timed(["800", "1.200", "12.000"], separator)
    assert "may separate thousands" in refusal(content)
    assert read(content, decimal=",").time.tolist() == [0, 400, 11200]
    assert read(content, decimal=".").time.tolist() == pytest.approx([0, 10.8, 798.8])


def test_three_decimals_between_commas_are_decimals(read):
    assert read(timed(["1.250", "2.500"])).time.tolist() == [0, 1.25]


@pytest.mark.parametrize("column", range(3))
def test_a_number_that_a_spreadsheet_rounded_is_refused(refusal, column):
    rows = [[1, 2, 5], [2, 3, 6]]
    rows[1][column] = "4.56789E+14"
    assert "line 3" in (said := refusal(table("src dst time", rows))) and "lost its last digits" in said


def test_an_exponent_with_all_its_digits_is_a_number(read):
    assert read(timed(["1.000000001e+09", "1.000000005e+09"])).time.tolist() == [0, 4]
    assert read(timed(["99999", "1e+05"])).time.tolist() == [0, 1]


def test_ids_too_large_for_their_floats_are_refused():
    with pytest.raises(InputError, match="too large for a float"):
        load(pd.DataFrame({"src": [2.0**60, 1], "dst": [1.0, 2], "time": [0, 1]}))


@pytest.mark.parametrize(
    ("times", "form"),
    [
        (["31032021", "1042021"], "%d%m%Y"),
        (["03312021", "04012021"], "%m%d%Y"),
        (["210331", "210401"], "%y%m%d"),
        (["202103311200", "202104011200"], "%Y%m%d%H%M"),
    ],
)
def test_a_date_without_marks_is_not_read_as_a_count(read, refusal, times, form):
    assert "could be a date or a count" in refusal(timed(times))
    assert read(timed(times), time_format=form).time.tolist() == [0, 86400]


def test_two_digit_years_may_not_straddle_pythons_pivot(read, refusal):
    assert "four digits" in refusal(timed(["12/31/67", "12/31/70"]), time_format="%m/%d/%y")
    assert read(timed(["12/31/99", "01/01/00"]), time_format="%m/%d/%y").time.tolist() == [0, 86400]


@pytest.mark.parametrize(("word", "at"), [("Grand Total", 12), ("Summe", 12), ("Subtotal", 5)])
def test_a_row_of_totals_is_no_event(refusal, word, at):
    rows = [(i, i + 1, i) for i in range(12)]
    rows.insert(at, (word, 78, 66))
    assert f"line {at + 2}" in (said := refusal(table("src dst time", rows))) and "totals" in said


def test_a_full_row_that_starts_like_a_comment(read, refusal):
    content = (
        table("src dst time", [("ann", "bo", 0), ("# 1 fan", "bo", 1), ("bo", "ann", 2)]) + "# the end\n"
    )
    assert "line 3: this could be a comment" in refusal(content)
    kept, skipped = read(content, comments=False), read(content, comments=True)
    assert (len(kept), len(skipped)) == (3, 2) and "Comment lines skipped: 2." in skipped.reading


def test_a_whole_number_is_one_id_with_or_without_a_point_among_names(read):
    assert read(table("src dst time", [("hub", "4.0", 0), ("4", "hub", 1), ("4.5", "hub", 2)])).num_nodes == 3


@pytest.mark.parametrize(
    ("matrix", "keys"), [([0, 10, 20, 30], {}), ([10, 20, 30], {}), ([10, 20, 30, 40], {"rows_from": 1})]
)
def test_each_event_gets_the_features_of_its_idx(read, tmp_path, matrix, keys):
    np.save(tmp_path / "ml_toy.npy", matrix)
    stream = read(table("u i ts idx", [(1, 2, 0, 1), (2, 3, 1, 2), (3, 1, 2, 3)]), "ml_toy.csv", **keys)
    assert stream.edge_features[:, 0].tolist() == [10, 20, 30]


def test_the_head_of_a_table_does_not_say_whether_its_matrix_is_padded(refusal, tmp_path):
    np.save(tmp_path / "ml_toy.npy", [10, 20, 30, 40])
    assert "rows_from" in refusal(table("u i ts idx", [(1, 2, 0, 1), (2, 3, 1, 2)]), "ml_toy.csv")


def test_feature_files_of_zeros_are_left_out_unless_named(read, tmp_path):
    content = table("u i ts idx", [(1, 2, 0, 1), (2, 3, 1, 2)])
    np.save(tmp_path / "ml_toy.npy", np.zeros((3, 5)))
    np.save(tmp_path / "ml_toy_node.npy", np.zeros((4, 7)))
    stream = read(content, "ml_toy.csv")
    assert (stream.edge_features.shape, stream.node_features.shape) == ((2, 0), (3, 0))
    assert "ml_toy.npy holds only zeros" in stream.reading
    files = {
        "edge_features": str(tmp_path / "ml_toy.npy"),
        "node_features": str(tmp_path / "ml_toy_node.npy"),
    }
    named = read(content, "ml_toy.csv", **files)
    assert named.edge_features.shape == (2, 5) and stream.with_placeholders().digest == named.digest


@pytest.mark.parametrize("yaml", ["time_unit: s\ntime_unit: ms", "columns: {src: src, src: dst}"])
def test_a_repeated_key_in_a_description_is_refused(write, refusal, yaml):
    write(timed([0, 1]))
    assert "a second time" in refusal(f"file: events.csv\n{yaml}", "about.yaml")
