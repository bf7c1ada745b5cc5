import numpy as np
import pytest

from harness.data import chronological_split, load
from harness.errors import InputError

TWENTY = "src,dst,time\n" + "".join(f"1,2,{time}\n" for time in range(20))


def test_a_description_settles_what_a_file_cannot_say(write, data_dir, events, tmp_path):
    write("Who,Price,What,When,Fold\n0,2.5,0,0,train\n1,3,0,60000,Val\n0,4,1,90000,test\n", "shop/sales.csv")
    np.save(tmp_path / "shop/extra.npy", [7, 8, 9])
    yaml = """
        file: sales.csv
        columns: {src: who, dst: what, time: when}
        bipartite: true
        features: [price]
        edge_features: extra.npy
        split: fold
        time_unit: ms
    """
    stream = load(write(yaml, "shop/sales.yaml"), data_dir)
    assert events(stream) == [(0, 1, 0), (2, 1, 60), (0, 3, 90)]
    assert stream.edge_features.tolist() == [[2.5, 7], [3, 8], [4, 9]]
    assert chronological_split(stream) == (1, 2)


@pytest.mark.parametrize("header", ["", "a b c\n"])
def test_a_list_names_the_columns_in_order(read, write, events, header):
    write(header + "20 574 1362\n40 1362 779\n", "contacts.dat")
    stream = read("file: contacts.dat\ncolumns: [time, src, dst]", "contacts.yml")
    assert events(stream) == [(0, 1, 0), (1, 2, 20)]


@pytest.mark.parametrize(
    ("yaml", "message"),
    [
        ("", "names no event file"),
        ("file: [", "is not valid YAML"),
        ("file: absent.csv", "absent.csv cannot be read"),
        ("file: events.csv\nnode_features: absent.npy", "absent.npy cannot be read"),
        ("file: events.csv\nbipartit: true", "Did you mean 'bipartite'"),
        ("file: events.csv\ntime_unit: weeks", "time_unit='weeks'"),
        ("file: events.csv\nencoding: morse", "no such text encoding"),
        ("file: events.csv\nsplit: [0.7, 0.2, 0.2]", "sum to 1"),
        ("file: events.csv\ncolumns: {source: src}", "keys src, dst and time"),
        ("file: events.csv\ncolumns: {time: when}", "no column 'when'"),
        ("file: events.csv\ncolumns: {src: dst}", "three different columns"),
        ("file: events.csv\ncolumns: [a, src, dst, time]", "3 fields where the table has 4"),
        ("file: events.csv\ncolumns: []", "a list such as"),
        ("file: events.csv\nfeatures: [price]", "no column 'price'"),
        ("file: events.csv\nmember: a.csv", "neither a zip archive nor a folder"),
    ],
)
def test_a_bad_description_is_refused(write, refusal, yaml, message):
    write(TWENTY)
    assert message in refusal(yaml, "about.yaml")


def test_the_split_is_70_15_15_unless_described(read):
    assert chronological_split(read(TWENTY)) == (14, 17)
    assert chronological_split(read(TWENTY, split=[0.5, 0.25, 0.25])) == (10, 15)


def test_tied_events_stay_on_one_side_of_the_split(read):
    assert chronological_split(read(TWENTY.replace(",14\n", ",13\n"))) == (15, 17)


def test_a_split_out_of_time_order_is_refused_unless_overridden(read, refusal):
    content = "src,dst,time,split\n1,2,3,train\n1,2,1,train\n1,2,2,test\n"
    assert all(part in refusal(content) for part in ("line 2", "'split'", "earlier event"))
    assert "line 4" in refusal(content.replace("test", "holdout"))
    assert read(content, split=[0.4, 0.3, 0.3]).split == (1, 2)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("src,dst,time\n1,2,0\n2,3,1\n", "events.csv: 2 events at 2 distinct times are too few"),
        ("src,dst,time\n" + "1,2,5\n" * 50, "events.csv: 50 events at 1 distinct times"),
        ("src,dst,time,ext_roll\n1,2,0,0\n2,3,1,2\n", "events.csv: its split gives .* 1, 0 and 1 events"),
    ],
)
def test_a_stream_that_cannot_be_split_says_why(read, content, message):
    stream = read(content)
    with pytest.raises(InputError, match=message):
        chronological_split(stream)
