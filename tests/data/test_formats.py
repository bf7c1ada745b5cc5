"""The layouts of other libraries, and data that is already in Python."""

import io
import zipfile

import numpy as np
import pandas as pd
import pytest
import torch

from harness.data import chronological_split, load
from harness.errors import InputError

EVENTS = [(0, 1, 0), (1, 2, 10), (2, 0, 30)]
DYGLIB = ",u,i,ts,label,idx\n0,3,1,10.0,0,2\n1,2,3,0.0,0,1\n2,1,2,30.0,1,3\n"
TGL = ",src,dst,time,ext_roll\n0,2,0,0.0,0\n1,0,1,10.0,1\n2,1,2,30.0,2\n"
FRAME = pd.DataFrame({"src": [5, 7, 9], "dst": [7, 9, 5], "time": [100, 110, 130]})


def npy(array):
    np.save(buffer := io.BytesIO(), array)
    return buffer.getvalue()


def zipped(members):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def test_jodie(read, events):
    header = "user_id,item_id,timestamp,state_label,comma_separated_list_of_features\n"
    stream = read(header + "0,0,0.0,1,0.5,-2,3\n1,0,6.0,0,4,5,6\n")
    assert events(stream) == [(0, 1, 0), (2, 1, 6)]
    assert stream.edge_features.tolist() == [[0.5, -2, 3], [4, 5, 6]]
    assert stream.origin.columns["label"] == "state_label"
    saved_again = header + "# a note\n0,0,0.0,1,0.5,-2,3\n1,0,6.0,0,4,5,6\n"
    assert read(saved_again.replace("\n", ",\n")).digest == stream.digest
    assert read(header + "0,0,0.0,1,0.5,-2,3\n", features=[]).edge_features.shape == (1, 0)


@pytest.mark.parametrize("packing", ["files", "folder", "zip"])
def test_dyglib_features_follow_idx_and_ids_past_the_padding(write, data_dir, events, packing):
    members = {
        "toy/ml_toy.csv": DYGLIB,
        "toy/ml_toy.npy": npy([[np.nan], [0.25], [0.5], [0.75]]),
        "toy/ml_toy_node.npy": npy([[np.nan], [10], [20], [30]]),
        "toy/toy.csv": "the raw file",
        "__MACOSX/toy/._ml_toy.csv": "metadata",
    }
    table, *_ = [write(content, name) for name, content in members.items()]
    path = {"files": table, "folder": table.parent, "zip": write(zipped(members), "toy.zip")}[packing]
    stream = load(path, data_dir)
    assert events(stream) == EVENTS
    assert stream.edge_features.tolist() == [[0.25], [0.5], [0.75]]
    assert stream.node_features.tolist() == [[20], [30], [10]]


def test_tgl_with_its_tensors_and_split(read, events, tmp_path):
    torch.save(torch.tensor([[True], [False], [True]]), tmp_path / "edge_features.pt")
    torch.save(torch.tensor([[1], [2], [3]], dtype=torch.bfloat16), tmp_path / "node_features.pt")
    stream = read(TGL, "edges.csv")
    assert events(stream) == EVENTS
    assert stream.edge_features.tolist() == [[1], [0], [1]]
    assert stream.node_features.tolist() == [[3], [1], [2]]
    assert chronological_split(stream) == (1, 2)
    bare = read(TGL, "edges.csv", features=[], node_features=False)
    assert (bare.edge_features.shape, bare.node_features.shape) == ((3, 0), (3, 0))


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return (self.path.touch, ())


def test_a_feature_file_cannot_run_code(refusal, write, tmp_path):
    trap = Trap(tmp_path / "sprung")
    torch.save(trap, tmp_path / "edge_features.pt")
    write(npy(np.array([trap])), "ml_toy.npy")
    assert "edge_features.pt does not hold a feature matrix" in refusal(TGL, "edges.csv")
    assert "ml_toy.npy does not hold a feature matrix" in refusal(DYGLIB, "ml_toy.csv")
    assert not trap.path.exists()


@pytest.mark.parametrize(
    ("key", "content", "message"),
    [
        ("edge_features", npy(np.ones((4, 2))), "4 rows for 3 events"),
        ("edge_features", npy([1, np.inf, 1]), "row 1: a feature is NaN or infinite"),
        ("edge_features", npy(np.ones((3, 2, 2))), "shape (3, 2, 2)"),
        ("edge_features", npy(np.ones((3, 2)))[:-5], "does not hold a feature matrix"),
        ("node_features", npy(np.ones((2, 2))), "line 2: column 'src' holds '2', which is past the last row"),
    ],
    ids=["rows", "infinite", "axes", "cut short", "too few nodes"],
)
def test_a_matrix_that_does_not_fit_is_refused(refusal, write, key, content, message):
    said = refusal(TGL, **{key: write(content, "matrix.npy")})
    assert message in said
    assert "matrix.npy" in said


def test_a_user_and_an_item_cannot_share_a_row_of_features(refusal, write):
    matrix = str(write(npy(np.ones((3, 2))), "nodes.npy"))
    assert "share a row" in refusal(TGL, bipartite=True, node_features=matrix)


@pytest.mark.parametrize(
    ("content", "features"),
    [
        ("ts,source,target,weight\n0,a,b,5.0\n10,b,c,4.0\n30,c,a,1.0\n", [[5], [4], [1]]),
        ("timestamp,src,dst,callsign,typecode\n0,A,B,X1,\n10,B,C,X2,B738\n30,C,A,,\n", [[], [], []]),
        ("timestamp,head,tail,relation_type\n0,1,2,7\n10,2,3,7\n30,3,1,8\n", [[], [], []]),
        ("6,2,4,1289241900.5\n2,5,-2,1289241910.5\n5,6,1,1289241930.5\n", [[4], [-2], [1]]),
        ("% asym positive\n% 3 3 3\n1 2  1 100\n2 3  1 110\n3 1  1 130\n", [[], [], []]),
        ("% asym signed\n1\t2\t-1\t100\n2\t3\t1\t110\n3\t1\t1\t130\n", [[-1], [1], [1]]),
        ("src,dst,t,f10,f2\n1,2,0,1,2\n2,3,10,3,4\n3,1,30,5,6\n", [[2, 1], [4, 3], [6, 5]]),
        ('src,dst,t,features\n1,2,0,"[1, 2]"\n2,3,10,"3,4"\n3,1,30,[5. 6.]\n', [[1, 2], [3, 4], [5, 6]]),
    ],
    ids=[
        "tgbl-review",
        "tgbl-flight",
        "tkgl",
        "snap bitcoin",
        "konect",
        "konect signed",
        "numbered",
        "lists",
    ],
)
def test_edge_lists(read, events, content, features):
    stream = read(content)
    assert (events(stream), stream.edge_features.tolist()) == (EVENTS, features)


def test_konect_says_whether_it_is_bipartite_or_timeless(read, refusal):
    assert read("% bip unweighted\n1 1 1 100\n2 1 1 110\n", "out.toy").num_nodes == 3
    assert "no times" in refusal("% asym positive\n1 2 1\n2 3 50\n", "out.toy")


def test_lists_of_features_have_one_length(refusal):
    assert "line 3" in refusal('src,dst,t,features\n1,2,0,"1,2"\n2,3,1,"1,2,3"\n')


def test_a_zip_of_several_tables_needs_a_member(read, refusal, events):
    table = FRAME.to_csv()
    assert events(read(zipped({"README.txt": "about", "d/a.csv": table}), "one.zip")) == EVENTS
    two = zipped({"a.csv": table, "d/data.csv": "src,dst,t\n1,2,3"})
    assert "a.csv, data.csv" in refusal(two, "two.zip")
    assert events(read(two, "two.zip", member="a.csv")) == EVENTS
    assert "two.zip cannot be read" in refusal(two[:-30], "two.zip")
    assert "Unpack it" in refusal(two, "two.tar.gz")


@pytest.mark.parametrize(
    "frame",
    [
        FRAME,
        FRAME.iloc[::-1],
        FRAME.set_index("time"),
        FRAME.astype({"src": float, "dst": str}),
        FRAME.astype({"src": "category", "dst": "uint8", "time": "Int64"}),
        FRAME.astype(str),
        FRAME.assign(src=[b"\xff", b"a", b"b"], dst=[b"a", b"b", b"\xff"]),
        FRAME.assign(time=pd.to_datetime(FRAME.time, unit="s")),
        FRAME.assign(time=pd.to_datetime(FRAME.time, unit="s", utc=True).dt.tz_convert("Asia/Tokyo")),
        FRAME.assign(time=pd.to_timedelta(FRAME.time, unit="s")),
    ],
)
def test_a_dataframe_and_its_parquet_file(read, events, frame):
    before = frame.copy()
    assert events(load(frame)) == events(read(frame.to_parquet(), "events.parquet")) == EVENTS
    pd.testing.assert_frame_equal(frame, before)


def test_a_dataframe_with_mixed_ids_lists_and_other_names(events):
    frame = pd.DataFrame({"a": [5, "x", 9], "b": ["x", 9, 5], "c": FRAME.time, "v": list(np.eye(3))})
    stream = load(frame, columns=["src", "dst", "time", "v"], features=["v"])
    assert (events(stream), stream.edge_features.tolist()) == (EVENTS, np.eye(3).tolist())


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (FRAME.assign(dst=[7, None, 5]), "row 1: column 'dst' is empty"),
        (FRAME.assign(dst=[7, np.inf, 5]), "row 1: column 'dst' holds 'inf'"),
        (FRAME.assign(dst=[[1], [2], [3]]), "row 0: column 'dst'"),
        (FRAME.assign(time=[1, 2, np.inf]), "row 2: column 'time' holds 'inf'"),
        (FRAME.assign(time=pd.to_datetime(["2024", None, "2025"])), "row 1: column 'time' is empty"),
        (FRAME.assign(features=[[1.0], [None], [2.0]]), "row 1: column 'features' is empty"),
        (FRAME.iloc[:0], "has no events"),
        (FRAME.to_numpy(), "not ndarray"),
    ],
)
def test_a_bad_dataframe_is_refused_with_its_row(frame, message):
    with pytest.raises(InputError, match=message):
        load(frame)


@pytest.mark.parametrize("key", [{"encoding": "utf-16"}, {"member": "a.csv"}])
def test_keys_for_files_are_refused_for_a_dataframe(key):
    with pytest.raises(InputError, match="does not apply"):
        load(FRAME, **key)


def test_a_damaged_parquet_file(refusal):
    assert "events.parquet cannot be read" in refusal(FRAME.to_parquet()[:-20], "events.parquet")


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_temporal_data(events, tmp_path):
    pyg = pytest.importorskip("torch_geometric.data")
    src, dst, t = torch.tensor([[0, 2, 1], [1, 0, 2], [10, 0, 30]])
    bare = pyg.TemporalData(src=src, dst=dst, t=t)
    assert (events(load(bare)), load(bare).edge_features.shape) == (EVENTS, (3, 0))
    stream = load(pyg.TemporalData(src=src, dst=dst, t=t, msg=torch.eye(3)[:, :2], x=torch.arange(3.0)))
    assert stream.edge_features.tolist() == [[0, 1], [1, 0], [0, 0]]
    assert stream.node_features.tolist() == [[2], [0], [1]]
    np.save(path := tmp_path / "edges.npy", np.array([[7.0], [8.0], [9.0]]))
    given = load(pyg.TemporalData(src=src, dst=dst, t=t, x=torch.arange(3.0)), edge_features=str(path))
    assert given.edge_features.tolist() == [[8], [7], [9]] and given.node_features.shape == (3, 1)
    with pytest.raises(InputError, match="needs src, dst, t"):
        load(pyg.TemporalData(src=src, dst=dst))
