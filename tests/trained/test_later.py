"""A later file is read as the first log was. What fits is joined to it, and what does not is refused by name."""

import pandas as pd
import pytest

from harness import InputError, load
from harness.trained.directory import time_in
from harness.trained.later import load_later


def log(header, form, rows=range(20)):
    """`form` gets a row's number as {0}, a small source as {1}, and a small destination as {2}."""
    return header + "".join(form.format(row, row % 3, row % 4) + "\n" for row in rows)


@pytest.fixture
def joined(tmp_path):
    def joined(first, later, keys="", **described):
        (tmp_path / "first.csv").write_text(first, encoding="utf-8")
        if isinstance(later, str):
            (tmp_path / "later.csv").write_text(later, encoding="utf-8")
            later = tmp_path / "later.csv"
        return load_later(load(f"{tmp_path}/first.csv{keys}", tmp_path), later, tmp_path, **described)

    return joined


PLAIN = "user,item,time\n"
PADDED = log(PLAIN, "00{1},00{2},{0}")
ZONED = log(PLAIN, "u{1},i{2},2024-07-01T08:{0:02}:00-07:00")
NAIVE = log(PLAIN, "u{1},i{2},2024-07-01 08:{0:02}")
UNIX = log(PLAIN, "u{1},i{2},17000000{0:02}")
DAILY = log(PLAIN, "u{1},i{2},2024-06-{0}", range(10, 30)) + log("", "u0,i{2},2024-07-09", range(3))


@pytest.mark.parametrize(
    ("first", "later", "cause"),
    [
        (PADDED, PLAIN + "1,002,30\n", "the id '1'.*leading zeros"),
        (PADDED, pd.DataFrame({"user": [77], "item": ["001"], "time": [30]}), "the id '77'.*leading zeros"),
        (ZONED, PLAIN + "u1,i1,2024-07-02 08:00\n", "have a time zone, unlike"),
        (NAIVE, PLAIN + "u1,i1,2024-07-02 08:00Z\n", "have no time zone, unlike"),
        (
            ZONED,
            pd.DataFrame({"user": ["u1"], "item": "i1", "time": pd.Timestamp("2025")}),
            "have a time zone",
        ),
        (UNIX, PLAIN + "u1,i1,1700000030000\n", "set `time_unit`"),
        (UNIX, PLAIN + "u1,i1,1700000030\nu1,i1,1700000031000\n", "set `time_unit`"),
        (UNIX, PLAIN + "u1,i1,1700001\n", "set `time_unit`"),
        (UNIX, PLAIN + "u1,i3,1700000019\nu1,i1,1700000030\n", "repeats the last 1 rows"),
        (DAILY, log(PLAIN, "u0,i{2},2024-07-09", [2, 0, 1, 3]), "repeats the last 3 rows"),
        (
            log("user,item,time,amount\n", "{1},{2},{0},5"),
            PLAIN + "1,1,30\n",
            "lacks the edge feature 'amount'",
        ),
        (
            log("user,item,time,amount\n", "{1},{2},{0},5"),
            "user,item,time,amount\n1,1,30,free\n",
            "not a number",
        ),
    ],
    ids=range(12),
)
def test_what_does_not_fit_is_refused(joined, first, later, cause):
    with pytest.raises(InputError, match=cause):
        joined(first, later)


def test_the_remedies_work(joined):
    assert joined(UNIX, PLAIN + "u1,i1,1700000030000\n", time_unit="ms").time[-1] == 30
    assert len(joined(DAILY, PLAIN + "u1,i1,2024-07-09\nu0,i2,2024-07-09\n")) == 25


US = log(PLAIN, "u{1},i{2},07/21/2024 08:{0:02}")


@pytest.mark.parametrize(
    ("first", "later", "keys", "last"),
    [
        (log("user,item,time,y\n", "{1},{2},{0},0"), PLAIN + "1,2,30\n", ":label=y", ("1", "2", 30)),
        (US, PLAIN + "u1,i1,2024-07-22 08:00\n", "", ("u1", "i1", 86400)),
        (US, PLAIN + "u1,i1,08/01/2024 08:00:00\n", "", ("u1", "i1", 11 * 86400)),
        (US, PLAIN + "u1,i1,2024-07-22 08:00\n", ":time_format=%m/%d/%Y %H:%M", ("u1", "i1", 86400)),
        (UNIX, PLAIN + "NA,1e5,1700000030\n7,8,1700000029\n", "", ("NA", "1e5", 30)),
        (log("time,src,dst\n", "{0},{1},{2}"), "30,2,1\n", "", ("2", "1", 30)),
        (log("to,from,time\n", "{1},{2},{0}"), "from,to,time\n1,2,30\n", ":src=to,dst=from", ("2", "1", 30)),
        (log("a,b,c\n", "{1},{2},{0}"), "src;dst;time\r\n1;2;30\r\n", ":src=a,dst=b,time=c", ("1", "2", 30)),
        (
            UNIX,
            "\ufeffExport\n\nTime, Item ,User,note\n1700000030,i1,u1,2024-01-01\n,,,\n",
            "",
            ("u1", "i1", 30),
        ),
    ],
    ids=range(9),
)
def test_a_harmless_difference_is_accepted(joined, first, later, keys, last):
    stream = joined(first, later, keys)
    assert (str(stream.ids[stream.src[-1]]), str(stream.ids[stream.dst[-1]]), stream.time[-1]) == last


JODIE = "user_id,item_id,timestamp,state_label,comma_separated_list_of_features\n"
SEMICOLONS = "user;item;time;amount\n"


@pytest.mark.parametrize(
    ("first", "later", "keys", "features"),
    [
        (log("", "{1} {2} {2} 17000000{0:02}"), "1 2 1 1700000030\n", "", [1]),
        (log("", "{1} {2} 1 17000000{0:02}"), "1 2 5 1700000030\n", "", []),
        (log(SEMICOLONS, "{1};{2};{0};1,5"), SEMICOLONS + "1;2;30;1,250\n", "", [1.25]),
        (log(SEMICOLONS, "{1};{2};{0};1,5"), "user,item,time,amount\n1,2,30,1.250\n", "", [1.25]),
        (log(JODIE, "{1},{2},{0},0,1,2,3"), JODIE + "1,2,30,0,4,5,6\n", "", [4, 5, 6]),
        (
            log("src,dst,t,kind\n", "{1},{2},{0},k{1}"),
            "src,dst,t,kind\n1,2,30,7\n",
            ":features=kind",
            [0, 0, 0],
        ),
        (log("src,dst,t,a,b\n", "{1},{2},{0},1,2"), "b,a,t,dst,src\n4,3,30,1,2\n", ":features=b/a", [4, 3]),
    ],
    ids=range(7),
)
def test_features_keep_their_columns_and_their_decimal_mark(joined, first, later, keys, features):
    assert joined(first, later, keys).edge_features[-1].tolist() == features


def test_a_time_to_predict_for_has_a_zone_if_the_log_has(joined):
    stream = joined(ZONED, PLAIN + "u1,i1,2024-07-01T16:00:00Z\n")
    assert time_in(stream, "2024-07-01 17:00Z") == 7200
    with pytest.raises(InputError, match="have a time zone"):
        time_in(stream, "2024-07-02 17:00")


def test_a_name_that_windows_saved_in_its_own_encoding_is_no_new_node(joined, tmp_path):
    (path := tmp_path / "windows.csv").write_bytes(f"{PLAIN}Zoë1,i1,30\n".encode("cp1252"))
    first = log(PLAIN, "Zoë{1},i{2},{0}")
    with pytest.raises(InputError, match="another encoding"):
        joined(first, path)
    assert joined(first, path, encoding="cp1252").num_nodes == 7
