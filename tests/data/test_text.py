"""However a table is saved, it gives one stream, or a message that says where it is wrong."""

import bz2
import csv
import gzip
import io
import lzma

import numpy as np
import pytest

from harness.data.read import text

CLEAN = "src,dst,time\n5,7,100\n7,9,160\n9,5,160\n5,7,400\n"
BODY = CLEAN.partition("\n")[2]
EVENTS = [(0, 1, 0), (1, 2, 60), (2, 0, 60), (0, 1, 300)]
SAVED = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "aligned with spaces and tabs": CLEAN.replace(",", "  \t ").replace("\n", " \n  "),
    "space after the separator": CLEAN.replace(",", ", "),
    "space around the separator": CLEAN.replace(",", " , "),
    "byte-order mark": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.strip(),
    "case and spaces in names": " Source ID ,TARGET_id,Time Stamp\n" + BODY,
    "quoted": '"' + CLEAN.strip().replace(",", '","').replace("\n", '"\n"') + '"\n',
    "quoted names": CLEAN.replace("5,", '"a,b",').replace("7,", '" c ",').replace("9,", '"say ""hi""",'),
    "quoted empty row": CLEAN + '"","",""\n',
    "index column": ",src,dst,time\n0,5,7,100\n1,7,9,160\n2,9,5,160\n3,5,7,400\n",
    "reordered columns": "time,dst,src\n100,7,5\n160,9,7\n160,5,9\n400,7,5\n",
    "unknown column": 'src,note,dst,time\n5,"a, b",7,100\n7,,9,160\n9,"two\nlines",5,160\n5,3,7,400\n',
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "trailing separator on rows alone": "src,dst,time\n" + BODY.replace("\n", ",\n"),
    "empty rows": "\n" + CLEAN.replace("160\n", "160\n\n,,\n  \n") + ",,\n",
    "title": "Messages, 2024\n\n" + CLEAN,
    "title with the names in it": "Messages from A to B over time\n" + CLEAN,
    "padded title": "Export,,\nRows,4,\n,,\n" + CLEAN,
    "long licence": "# terms\n" * 150 + CLEAN,
    "qualified time": "from_address,to_address,block_timestamp\n" + BODY,
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "comments": "# made by hand\n# src, dst, time, in that order\n" + CLEAN + "# the end\n",
    "header as a comment": "# Directed graph\n# FromNodeId\tToNodeId\tTime\n" + BODY.replace(",", "\t"),
    "no header": BODY,
    "no header, spaces": BODY.replace(",", " "),
    "no header, comments": "#messages\n% 4 3 3\n" + BODY.replace(",", " "),
    "no header, title": "All messages of 2024\n" + BODY.replace(",", " "),
    "no header, trailing separator": BODY.replace("\n", ",\n"),
    "no header, names": BODY.replace("5,", "ann,").replace("7,", "bob lee,").replace("9,", "cy,"),
    "string ids": CLEAN.replace("5,", "Zoë,").replace("7,", "#python,").replace("9,", "NA,"),
    "ids with a point": "src,dst,time\n5.0,7,100\n7.0,9,160\n9.0,5,160\n5.0,7,400\n",
    "numpy.savetxt": "".join(
        f"{a:.18e} {b:.18e} {t:.18e}\n" for a, b, t in np.loadtxt(BODY.split(), delimiter=",")
    ),
    "unsorted": "src,dst,time\n5,7,400\n7,9,160\n5,7,100\n9,5,160\n",
    "windows-1252": CLEAN.replace("5,", "Zoë,").replace("7,", "Zoé,").encode("cp1252"),
}


@pytest.mark.parametrize("form", SAVED)
@pytest.mark.parametrize("block_cells", [4, 1000])
def test_every_way_of_saving_gives_the_clean_stream(read, events, monkeypatch, form, block_cells):
    monkeypatch.setattr(text, "BLOCK_CELLS", block_cells)
    stream = read(SAVED[form])
    assert events(stream) == EVENTS
    assert stream.digest == read(CLEAN).digest


@pytest.mark.parametrize(("ending", "module"), [(".gz", gzip), (".GZ", gzip), (".bz2", bz2), (".xz", lzma)])
def test_compressed(read, refusal, events, ending, module):
    packed = module.compress(CLEAN.encode())
    assert events(read(packed, f"e.csv{ending}")) == EVENTS
    assert f"e.csv{ending} cannot be read" in refusal(packed[:-9], f"e.csv{ending}")


def test_another_encoding_is_named_in_a_description(read, refusal, events):
    assert "encoding: utf-16" in refusal(CLEAN.encode("utf-16"))
    assert events(read(CLEAN.encode("utf-16"), encoding="utf-16")) == EVENTS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "events.csv has no events"),
        ("src,dst,time\n\n", "no events below its header"),
        ("1,2\n2,3\n", "line 1: an event needs a source, a destination and a time"),
        (CLEAN + "\n5,7\n", "line 7: 2 fields where the table has 3"),
        (CLEAN + "5,7,8,500\n", "line 6: 4 fields"),
        ("src,dst,time\n5,7,8,500\n", "line 2: 4 fields"),
        (CLEAN + "#python,7\n", "line 6: 2 fields"),
        (CLEAN + "#5,7,500\n", "line 6: column 'src' holds '#5', which could be an id or a comment"),
        ('"src" "dst" "time"\n"1" 5 7 100\n"2" 7 9 200\n', "line 2: 4 fields"),
        ("0,1,2\n5,7,1700000000\n7,9,1700000005\n", "line 1: these look like column numbers"),
        ("ann,,\nbob,cy,160\ncy,bob,170\n", "among the columns 'ann'"),
        (CLEAN + '"a,b",500\n', "line 6: 2 fields"),
        ("5,7\n" + BODY, "line 1: 2 fields"),
        ("ann,7\n" + BODY, "line 1: 2 fields"),
        (CLEAN + ",7,500\n", "line 6: column 'src' is empty"),
        (CLEAN + "5,NA,500\n", "line 6: column 'dst' holds 'NA', which marks a missing id"),
        (CLEAN + "ann,#N/A,500\n", "line 6: column 'dst' holds '#N/A'"),
        (CLEAN + "#N/A,7,500\n", "line 6: column 'src' holds '#N/A'"),
        (CLEAN + "5,7,\n", "line 6: column 'time' is empty"),
        (CLEAN + "5,7,NaN\n", "line 6: column 'time' holds 'NaN', which is not finite"),
        (CLEAN + "5,7,-inf\n", "line 6: column 'time' holds '-inf', which is not finite"),
        (CLEAN + CLEAN, "line 6: column 'time' holds 'time', which is not a number"),
        (BODY + CLEAN, "line 1: this looks like an event, but the header is on line 5"),
        ("Messages of 2024\n" + BODY.replace(",", " "), "line 1: this could be a title or an event"),
        ('src,dst,time,note\n1,2,3,"open\n2,3,4,x\n', "line 2: a quote opens here"),
        ('src,dst,time,note\n1,2,3,"a\nb"\n2,3,x,c\n', "line 4: column 'time'"),
        ("src,dst,time,w\n1,2,3,0.5\n2,3,4,nan\n", "line 3: column 'w' holds 'nan'"),
        ("src,dst,time,w\n1,2,3,1e60\n", "line 2: column 'w' holds '1e60', which is too large"),
        ('src,dst,time,w\n1,2,3,"1,234"\n', "Remove thousands separators"),
        ("a,b,c\n" + BODY, "among the columns 'a', 'b', 'c', no name is known"),
        ("src,dst,weight\n" + BODY, "no name is known as the time"),
        ("src,dst,date,time\n1,2,2024-01-01,10:00\n", "more than one name could be the time"),
        ("src,dst,src,time\n1,2,3,4\n", "more than one name could be the source"),
        ("user,item,source,target,time\n1,2,3,4,5\n", "more than one name could be the source"),
    ],
)
def test_a_bad_file_is_refused_with_its_place(refusal, content, message):
    said = refusal(content)
    assert message in said
    assert "events.csv" in said


@pytest.mark.parametrize(
    "content",
    [
        "20 574 1362\n20 164 779\n40 447 763\n60 117 429\n",
        "1700000000 1 2\n1700000005 2 3\n1700000009 3 4\n",
        "2024-01-01 1 2\n2024-01-02 2 3\n2024-01-03 3 4\n",
        "5 7 1\n7 9 5\n9 5 2\n",
        "5 7 1700000000 1\n7 9 1700000005 2\n9 5 1700000009 3\n",
        "0 5 7 1700000000\n1 7 9 1700000005\n2 9 5 1700000009\n",
        "5 7 1 1 100\n7 9 1 1 200\n",
    ],
    ids=["time first", "unix first", "date first", "weights", "time third", "index", "five columns"],
)
def test_a_headerless_file_with_no_clear_time_is_refused(refusal, content):
    said = refusal(content)
    assert "line 1" in said
    assert "columns: [" in said


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("1 2 1700000009\n1 3 1700000000\n2 3 1700000005\n", [(0, 1, 0), (2, 1, 5), (0, 2, 9)]),
        ("1 2 90\n3 1 0\n2 3 50\n", [(0, 1, 0), (2, 0, 50), (1, 2, 90)]),
        ("0 1 0\n1 2 1\n2 3 2\n", [(0, 1, 0), (1, 2, 1), (2, 3, 2)]),
        ("10.0.0.1,10.0.0.2,2024-01-01 00:01\n10.0.0.2,10.0.0.1,2024-01-01 00:00\n", [(0, 1, 0), (1, 0, 60)]),
    ],
)
def test_a_headerless_file_with_a_clear_time_is_read(read, events, content, expected):
    assert events(read(content)) == expected


def test_skipped_lines_are_reported(read):
    assert read(SAVED["title"]).origin.columns["above the table"] == "skipped to line 3"


def test_decimal_commas(read, refusal):
    stream = read("src;dst;time;weight\n1;2;0,5;1,250\n2;3;2;-3\n")
    assert (stream.time.tolist(), stream.edge_features.tolist()) == ([0, 1.5], [[1.25], [-3]])
    thousand_or_not = "src;dst;time;weight\n1;2;0;1,250\n"
    assert "decimal:" in refusal(thousand_or_not)
    assert read(thousand_or_not, decimal=",").edge_features.tolist() == [[1.25]]
    assert "line 3" in refusal("src;dst;time\n1;2;0,5\n2;3;1.000\n")


def test_blocks_change_neither_values_nor_lines(read, refusal, events, monkeypatch):
    monkeypatch.setattr(text, "BLOCK_CELLS", 6)
    assert events(read(CLEAN + "ann,5,400.5\n")) == [*EVENTS, (3, 0, 300.5)]
    assert "line 6:" in refusal('src,dst,time\n1,2,3\n1,2,3\n"a\nb",2,3\n1,,3\n')
    assert "line 108:" in refusal(CLEAN + "5,7,500\n" * 100 + "\n\n5,,600\n")


@pytest.mark.parametrize("seed", range(10))
def test_random_tables_match_a_plain_reading(read, events, seed):
    rng = np.random.default_rng(seed)
    rows = [(f"n{a}", f"n{b}", int(t)) for a, b, t in rng.integers(30, size=(200, 3))]
    separator, order = rng.choice(list(",;\t |")), rng.permutation(3)
    lines = [separator.join(str(row[i]) for i in order) for row in [("src", "dst", "time"), *rows]]
    rows.sort(key=lambda row: row[2])
    ids = {}
    expected = [
        (ids.setdefault(a, len(ids)), ids.setdefault(b, len(ids)), t - rows[0][2]) for a, b, t in rows
    ]
    assert events(read("\n".join(lines))) == expected


@pytest.mark.parametrize("seed", range(10))
def test_what_pythons_csv_writes_is_read_back(read, monkeypatch, seed):
    rng = np.random.default_rng(seed)
    monkeypatch.setattr(text, "BLOCK_CELLS", int(rng.choice([9, 40, 10_000])))
    names = [f"a{''.join(rng.choice(list(chr(34) + ',;| x' + chr(10)), 3))}z" for _ in range(120)]
    rows = [(names[2 * row], names[2 * row + 1], row) for row in range(60)]
    quoting = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL, csv.QUOTE_NONNUMERIC])
    writer = csv.writer(written := io.StringIO(), delimiter=",;\t|"[seed % 4], quoting=int(quoting))
    writer.writerows([("src", "dst", "time"), *rows])
    stream = read(written.getvalue())
    assert [
        *zip(
            *(stream.ids.take(end).to_pylist() for end in (stream.src, stream.dst)), stream.time, strict=True
        )
    ] == rows
