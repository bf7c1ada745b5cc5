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
    with pytest.raises(InputError, match="has other columns"):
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
