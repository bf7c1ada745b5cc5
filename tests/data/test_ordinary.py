"""Tables as other tools write them, and a description's keys in a dataset's spec."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from harness.data import load
from harness.errors import InputError

FRAME = pd.DataFrame({"src": np.arange(24) % 5, "dst": np.arange(24) % 7, "time": np.arange(24) // 4})


def test_parquet_parts_are_one_table_in_the_order_of_their_numbers(tmp_path, data_dir, events):
    (folder := tmp_path / "log").mkdir()
    for part in range(12):
        FRAME[2 * part : 2 * part + 2].to_parquet(folder / f"part.{part}.parquet", index=False)
    (folder / "_SUCCESS").touch()
    assert events(load(folder, data_dir)) == events(load(FRAME))
    (folder / "part.11.parquet").unlink()
    assert len(load(folder, data_dir)) == 22
    pd.DataFrame({"name": ["x"]}).to_parquet(folder / "users.parquet")
    with pytest.raises(InputError, match="row 22: column 'src' is empty"):
        load(folder, data_dir)


def test_a_partition_is_a_column(tmp_path, data_dir, events):
    FRAME.to_parquet(tmp_path / "log", partition_cols=["time"], index=False)
    assert events(load(tmp_path / "log", data_dir)) == events(load(FRAME))


@pytest.mark.parametrize("header", ["", "src dst date clock\n"])
def test_a_date_and_a_clock_between_spaces(read, header):
    assert read(f"{header}1 2 2022-05-01 23:59:00\n2 3 2022-05-02 00:00:30\n").time.tolist() == [0, 90]


def test_arrows_string_views(tmp_path, data_dir):
    columns = {"src": ["a", "b"], "dst": ["b", "c"], "time": ["2022-05-01", "2022-05-03"]}
    table = pa.table({name: pa.array(cells, pa.string_view()) for name, cells in columns.items()})
    pq.write_table(table, tmp_path / "views.parquet")
    for dataset in (tmp_path / "views.parquet", table.to_pandas(types_mapper=pd.ArrowDtype)):
        assert load(dataset, data_dir).time.tolist() == [0, 2 * 86400]


def test_a_category_gives_a_feature_for_each_value(read, refusal):
    stream = read("src,dst,time,kind,w\n1,2,0,sms,5\n2,3,1,call,6\n3,1,2,sms,7\n", features=["kind", "w"])
    assert (
        stream.edge_features.tolist() == [[5, 0, 1], [6, 1, 0], [7, 0, 1]]
        and "'kind' is text" in stream.reading
    )
    many = "src,dst,time,kind\n" + "".join(f"1,2,{i},k{i}\n" for i in range(300))
    assert "too many for a category" in refusal(many, features=["kind"])
    assert "line 3" in refusal("src,dst,time,w\n1,2,0,5\n2,3,1,five\n")


def test_rows_with_no_id_are_dropped_on_request_with_their_features(read, refusal, tmp_path):
    content = "src,dst,time\n1,2,0\n,3,1\n2,NA,2\n3,1,3\n"
    assert "missing_ids: drop" in refusal(content)
    np.save(tmp_path / "own.npy", [5, 6, 7, 8])
    stream = read(content, missing_ids="drop", edge_features=str(tmp_path / "own.npy"))
    assert stream.edge_features[:, 0].tolist() == [5, 8] and "missing id: 2." in stream.reading
    assert len(load(FRAME.assign(src=FRAME.src.where(FRAME.time > 0)), missing_ids="drop")) == 20
    assert "every row lacks an id" in refusal("src,dst,time\n,1,0\n", missing_ids="drop")


def test_tgbl_comment_has_a_name_too_many(read):
    stream = read("ts,src,dst,subreddit,num_words,score\n5,a,b,40,2\n9,b,c,7,-1\n", features=["score"])
    assert stream.edge_features[:, 0].tolist() == [2, -1]


@pytest.mark.parametrize(
    "keys",
    [
        "src=who,dst=what,time=when,features=a/b,bipartite=true,time_unit=ms,decimal=comma",
        "columns=[src,dst,time,a,b],features=[a, b],bipartite=true,time_unit=ms,decimal=','",
    ],
)
def test_a_spec_says_what_a_description_would(write, data_dir, events, keys):
    path = write("who;what;when;a;b\n1;1;0;1,5;2\n2;1;3000;3;4\n")
    stream = load(f"{path}:{keys}", data_dir)
    assert (events(stream), stream.edge_features.tolist()) == ([(0, 1, 0), (2, 1, 3)], [[1.5, 2], [3, 4]])


def test_a_spec_overrides_a_description_and_a_files_own_name_wins(write, data_dir):
    write("a,b,t1,t2\n1,2,0,0\n2,3,1,9\n")
    about = write("file: events.csv\ncolumns: {src: a, dst: b, time: t1}", "about.yaml")
    assert load(f"{about}:time=t2", data_dir).time[-1] == 9
    assert len(load(write("src,dst,time\n1,2,0\n", "log:day=1.csv"), data_dir)) == 1
    with pytest.raises(InputError, match="Did you mean 'bipartite'"):
        load(f"{about}:bipartit=true", data_dir)


ROWS = [("ann", "x", 100), ("bo", "y", 160), ("ann", "y", 400)]
EVENTS = [(0, 1, 0), (2, 3, 60), (0, 3, 300)]


def lines(header, form):
    return header + "".join(form.format(*row) + "\n" for row in ROWS)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.jsonl", lines("", '{{"time": {2}, "user": "{0}", "item": "{1}", "tags": [1, {{"a": null}}]}}')),
        ("a.ndjson", "\ufeff" + lines("", '{{"user": "{0}", "item": "{1}", "time": {2}}}\r\n')),
        ("a.inter", lines("user_id:token\titem_id:token\ttimestamp:float\n", "{}\t{}\t{}")),
        ("a.dat", "1::1::5::100\n2::2::3::160\n1::2::4::400\n"),
        ("a.csv", lines("user,item,time,blob\n", "{},{},{}," + "f" * 300_000)),
        ("a.tsv", lines("user\titem\ttime\ttitle\n", '{}\t{}\t{}\t"Heroes" (live)')),
        ("a.tsv", 'user\titem\ttime\ttitle\nann\tx\t100\t"Open\nbo\ty\t160\tplain\nann\ty\t400\t12"\n'),
        ("a.tsv", lines("user\titem\ttime\tnote\n", '"{}"\t{}\t{}\t"two\nlines\twith a tab"')),
        ("a.csv", lines("user,item,time,size\n", '{},{},{},12" disc')),
        ("a.csv", lines("user, item, time, note\n", '{}, "{}", {}, "a, b"')),
        ("a.csv", "user,item,time\nann,x,100,\nbo,y,160\nann,y,400,,\n"),
    ],
    ids=range(11),
)
def test_ordinary_files_of_other_tools(read, events, name, content):
    assert events(read(content, name)) == EVENTS


@pytest.mark.parametrize("separator", ",;|")
def test_two_stray_quotes_take_in_no_row(refusal, separator):
    content = 'src,dst,time,title\na,b,1,x\na,b,2,"Open\nb,c,3,y\nc,a,4,12"\n'.replace(",", separator)
    assert "line 3: a quote opens here" in refusal(content)


def test_a_quote_between_tabs_is_part_of_an_id(read):
    stream = read('user\titem\ttime\nann\t"Heroes" (live)\t1\nann\t"12"" disc"\t2\n')
    assert stream.ids.to_pylist() == ["ann", '"Heroes" (live)', '12" disc']


def test_json_that_is_not_a_line_for_each_event_is_refused(refusal):
    assert "cannot be read as JSON Lines" in refusal('[\n{"user": 1}\n]', "a.json")


def test_a_repeated_name_is_numbered(read, refusal, events):
    content = lines("time,party,party\n", "{2},{0},{1}")
    assert "'party', 'party.1'" in refusal(content)
    stream = read(content, columns={"src": "party", "dst": "party.1"})
    assert events(stream) == EVENTS and stream.origin.columns["dst"] == "party.1"


def test_a_time_format_may_hold_a_comma(write, data_dir):
    path = write("src\tdst\ttime\n1\t2\t01 May 2020, 10:00\n2\t3\t01 May 2020, 10:01\n")
    for keys in ("time_format='%d %b %Y, %H:%M'", "time_format=%d %b %Y, %H:%M,bipartite=false"):
        assert load(f"{path}:{keys}", data_dir).time.tolist() == [0, 60]


@pytest.mark.parametrize("name", ["year", "time", "t", "created"])
@pytest.mark.parametrize("dates", ["2024-03-0{}", "1{}/03/2024 10:00", "{} Mar 2024"])
def test_no_column_is_the_time_by_its_name_beside_real_dates(read, refusal, name, dates):
    content = f"src,dst,{name},lent\n1,2,1990,{dates.format(3)}\n2,3,1971,{dates.format(4)}\n"
    assert "'lent' holds dates" in refusal(content)
    assert read(content, columns={"time": "lent"}).time.tolist() == [0, 86400]
    assert read(content, columns={"time": name}).time.tolist() == [0, 19]
    assert len(read(content.replace("1990", "1700000000").replace("1971", "1700000005"))) == 2


def test_a_no_break_space_makes_no_second_node_and_an_id_keeps_its_spelling(read):
    stream = read("src,dst,time\nAna\u00a0Lee,x,1\nAna Lee,x,2\n")
    assert stream.ids.to_pylist() == ["Ana\u00a0Lee", "x"]
