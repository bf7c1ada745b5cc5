"""The file of `predict --sources` is read as a log is."""

import gzip
import shutil

import pandas as pd
import pytest

from harness import InputError, load
from harness.trained.source_file import SourceFile

NAMES = ["ann", "Zoë", "Lee, Bo", "user", "Customer 7", "NA"]


@pytest.fixture
def sources(tmp_path, monkeypatch):
    """Write a file, and return its ids as they are read for a log with these customers."""
    monkeypatch.chdir(tmp_path)

    def read(content, spec="ids.csv", customers=NAMES):
        if content is not None:
            path = tmp_path / spec.partition(":")[0]
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        log = load(pd.DataFrame({"customer": customers, "product": "tea", "time": range(len(customers))}))
        return SourceFile(log).read(spec, tmp_path)

    return read


@pytest.mark.parametrize(
    "content",
    [
        "Spring campaign\n\nregion,customer\nN,ann\nS,Zoë\n",
        "Customer list\ncustomer id,region\nann,North East\nZoë,South West\n",
        "Spring campaign,\n,\ncustomer,region\nann,N\n,W\nZoë,S\n",
        "Spring campaign\ncustomer\nann\nZoë\nann\n",
        "sep=;\r\ncustomer;spent\r\nann;1,5\r\nZoë;2\r\n",
        "region|source\nN|ann\nS|Zoë\n",
        "src dst time\nann tea 1\nZoë tea 2\n",
        "source,id\nann,1\nZoë,2\n",
        'note,customer\n"two\nlines",ann\nnone,Zoë\n',
        "# customer\nann\rZoë\r",
    ],
)
def test_titles_and_separators(sources, content):
    assert sources(content) == ["ann", "Zoë"]


@pytest.mark.parametrize(
    "ids",
    [
        ["user", "ann"],
        ["ann", "user", "new"],
        ["Lee, Bo", "ann"],
        ["Customer 9", "Customer 7"],
        ["NA"],
        ["new"],
    ],
)
def test_an_id_is_not_taken_for_a_header_or_a_row(sources, ids):
    assert sources("\n".join(ids)) == ids


def test_every_format_of_a_log(sources, tmp_path):
    frame, ids = pd.DataFrame({"x": [1, 2, 3], "customer": ["ann", None, "Zoë"]}), ["ann", "Zoë"]
    assert sources(gzip.compress(frame.to_csv().encode()), "ids.csv.gz") == ids
    assert sources(frame.to_json(orient="records", lines=True), "ids.jsonl") == ids
    (tmp_path / "parts").mkdir()
    assert sources(frame[["customer"]].set_axis(["who"], axis=1).to_parquet(), "parts/0.parquet") == ids
    assert sources(None, "parts") == ids
    assert sources(None, shutil.make_archive("ids", "zip", "parts")) == ids
    (tmp_path / "parts/_delta_log").mkdir()
    (tmp_path / "parts/_delta_log/0.json").touch()
    with pytest.raises(InputError, match="Delta Lake"):
        sources(None, "parts")


def test_settings_follow_the_name_or_lie_in_a_description(sources):
    for encoding in ("utf-16", "cp1252"):
        assert sources("ann\r\nZoë\r\n".encode(encoding), f"ids.txt:encoding={encoding}") == ["ann", "Zoë"]
    assert sources("file: ids.txt\nencoding: cp1252", "ids.yaml") == ["ann", "Zoë"]
    assert sources("id,who\n1,ann\n", "ids.csv:src=who") == ["ann"]
    assert sources("1,ann,tea\n", "ids.csv:columns=time/src/dst") == ["ann"]


def test_numbers_are_spelt_as_in_the_log(sources):
    assert sources("customer\n7.0\n8\n7\n", customers=[7, 8]) == ["7", "8"]
    with_gap = pd.DataFrame({"customer": [7, None, 8]}).to_parquet()
    assert sources(with_gap, "ids.parquet", customers=[7, 8]) == ["7", "8"]


@pytest.mark.parametrize(
    ("content", "spec", "cause"),
    [
        ("7\n8\n".encode("utf-16"), "ids.txt", "not UTF-8 text.*FILE:encoding=utf-16"),
        ("customer,region\n", "ids.csv", "names no source"),
        ("customer,region\n,N\n", "ids.csv", "names no source"),
        ("who,region\n7,N\n", "ids.csv", "several columns.*FILE:src=NAME"),
        ("customer,region\n7,N\n", "ids.csv:src=who", "no column 'who'"),
        ("customer,region\n7,N\n8,S,x\n", "ids.csv", "line 3: 3 fields"),
        ("customer\n7\n1.23457E+12\n", "ids.csv", "line 3.*lost its last digits"),
        ("customer,spent\n7,1\nTotal,1\n", "ids.csv", "line 3.*row of totals"),
        ('{"customer": [7, 8]}', "ids.jsonl", "not one value"),
        (None, "ids", "There is no file ids"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(sources, content, spec, cause):
    with pytest.raises(InputError, match=cause):
        sources(content, spec, customers=[7, 8])
