"""Dialects, titles, headers, ragged rows and encodings. Each refusal's remedy is tried too."""

import gzip

import pyarrow as pa
import pytest
from conftest import PAST_THE_SAMPLE, exactly

PETS = {"id": [1, 2], "pet": ["cat", "émeu"]}

SAME_AS_CLEAN = {
    "no last line end": "id,pet\n1,cat\n2,émeu",
    "crlf": "id,pet\r\n1,cat\r\n2,émeu\r\n",
    "cr": "id,pet\r1,cat\r2,émeu\r",
    "tabs": "id\tpet\n1\tcat\n2\témeu\n",
    "pipes": "id|pet\n1|cat\n2|émeu\n",
    "sep line": "sep=:\nid:pet\n1:cat\n2:émeu\n",
    "all quoted": '"id","pet"\n"1","cat"\n"2","émeu"\n',
    "all data quoted": 'id,pet\n"1","cat"\n"2","émeu"\n',
    "text quoted": '"id","pet"\n1,"cat"\n2,"émeu"\n',
    "single quotes": "'id','pet'\n1,'cat'\n2,'émeu'\n",
    "spaces and quotes": '"id", "pet"\n1, "cat" \n2, "émeu"\n',
    "spaces in names": " id ,pet \n1,cat\n2,émeu\n",
    "blank lines": "\n\nid,pet\n  \n1,cat\n,\n2,émeu\n\n\n",
    "empty columns": "id,pet,,\n1,cat,,\n2,émeu,,\n,,,\n",
    "rows end in a separator": "id,pet\n1,cat,\n2,émeu,\n",
    "header ends in a separator": "id,pet,\n1,cat\n2,émeu\n",
    "title": "Pets\nid,pet\n1,cat\n2,émeu\n",
    "two titles": 'Pets,\n"as of May, 2024",\n\nid,pet\n1,cat\n2,émeu\n',
    "ctrl-z": "id,pet\r\n1,cat\r\n2,émeu\r\n\x1a",
    "utf-8 mark": "id,pet\n1,cat\n2,émeu\n".encode("utf-8-sig"),
    "utf-16 big-endian": "\ufeffid,pet\n1,cat\n2,émeu\n".encode("utf-16-be"),
    "utf-32": "id,pet\n1,cat\n2,émeu\n".encode("utf-32"),
    "gzip under another name": gzip.compress(b"id,pet\n1,c") + gzip.compress("at\n2,émeu\n".encode()),
    "zstd": pa.compress(b"id,pet\n1,cat\n", "zstd", asbytes=True)
    + pa.compress("2,émeu\n".encode(), "zstd", asbytes=True),
}

READS = {
    "quote inside": ('a,b\n1,5" nail\n2,say "hi"\n', {"a": [1, 2], "b": ['5" nail', 'say "hi"']}),
    "apostrophes": ("1,'Tis the season\n2,rockin'\n", {"column_1": [1, 2], "column_2": ["'Tis the season", "rockin'"]}),
    "some spaces are data": ("a, b\n1, x\n2,y\n", {"a": [1, 2], "b": [" x", "y"]}),
    "one column's blanks": ("a\n1\n\n2\n\n\n", {"a": [1, None, 2]}),
    "short rows": (
        "a,b,c,d\nx,1\ny,2,3,4\nz,2.5\n",
        {"a": list("xyz"), "b": [1.0, 2.0, 2.5], "c": [None, 3, None], "d": [None, 4, None]},
    ),
    "years as names": ("land,2023,2024\nfr,5,6\nde,7,8\n", {"land": ["fr", "de"], "2023": [5, 7], "2024": [6, 8]}),
    "quoted numbers as names": ('"id","1"\nx,5\n', {"id": ["x"], "1": [5]}),
    "pandas index": (",a\n0,x\n1,y\n", {"column_1": [0, 1], "a": ["x", "y"]}),
    "nameless column with values": ("a,b,\n1,2,\n3,4,x\n", {"a": [1, 3], "b": [2, 4], "column_3": [None, "x"]}),
    "sparse first row": ("1,,\n2,3,4\n", {"column_1": [1, 2], "column_2": [None, 3], "column_3": [None, 4]}),
    "placeholders are no header": (
        "a,b,c\nx,-,-\ny,1,2\nz,3,4\n",
        {"a": list("xyz"), "b": ["-", "1", "3"], "c": ["-", "2", "4"]},
    ),
    "repeated names": ("a,A,a_2,a\n1,2,3,4\n", {"a": [1], "A_3": [2], "a_2": [3], "a_4": [4]}),
    "header only": ("a,b\n", {"a": [], "b": []}),
    "nul in text": ("a,b\n1,x\0y\n", {"a": [1], "b": ["x\0y"]}),
}

# The input, what the message says, the options that it suggests, and the result with those.
REMEDIES = {
    "latin-1": (b"a,b\n1,x\n2,\xe9\n", "line 3", ["--encoding", "windows-1252"], {"a": [1, 2], "b": ["x", "é"]}),
    "utf-16 without a mark": (
        "a,b\n1,x\n".encode("utf-16-le"),
        "line 1",
        ["--encoding", "utf-16"],
        {"a": [1], "b": ["x"]},
    ),
    "extra cell": ("a,b\n1,x\n2,y,z\n", "line 3", ["--extra-columns", "ignore"], {"a": [1, 2], "b": ["x", "y"]}),
    "footer": ("a,b\n1,2\nend\n", "line 3", ["--short-rows", "pad"], {"a": ["1", "end"], "b": [2, None]}),
    "broken row": (
        "a,b,c\nx,y\nz,w\np,q,r\n",
        "line 2",
        ["--short-rows", "pad"],
        {"a": list("xzp"), "b": list("ywq"), "c": [None, None, "r"]},
    ),
    "cut off": ("a,b\nx,y\nz", "line 3", ["--short-rows", "pad"], {"a": ["x", "z"], "b": ["y", None]}),
    "open quote": ('a,b\n1,x\n2,"y\n', "line 3", ["--quote", "none"], {"a": [1, 2], "b": ["x", '"y']}),
    "text after a quote": ('a\tb\n1\t"Big" top\n', "line 2", ["--quote", "none"], {"a": [1], "b": ['"Big" top']}),
    "metadata": ("by,me\na,b,c\n1,2,3\n", "--skip-rows 1", ["--skip-rows", "1"], {"a": [1], "b": [2], "c": [3]}),
    "padded metadata": (
        "by,me,\na,b,c\n1,2,3\n4,5,6\n",
        "--skip-rows 1",
        ["--skip-rows", "1"],
        {"a": [1, 4], "b": [2, 5], "c": [3, 6]},
    ),
    "units": ("a,b\nkg,m\n1,2\n3,4\n", "line 2", ["--header"], {"a": ["kg", "1", "3"], "b": ["m", "2", "4"]}),
    "commas in one column": ("a\nx,y\nz,w\n", "line 1", ["--delimiter", "none"], {"a": ["x,y", "z,w"]}),
}

OPTIONS = {
    "no header": (
        "ann,,\nbo,1,2\n",
        ["--no-header"],
        {"column_1": ["ann", "bo"], "column_2": [None, 1], "column_3": [None, 2]},
    ),
    "header": ("1,\n2,3\n", ["--header"], {"1": [2], "column_2": [3]}),
    "columns": ("x,y\nz,w\n", ["--columns", "a,b"], {"a": ["x", "z"], "b": ["y", "w"]}),
    "columns over a header": ("x,y\n1,2\n", ["--columns", "a,b"], {"a": [1], "b": [2]}),
    "escape": ("a,b\nx\\,y,C:\\new\n", ["--escape", "\\"], {"a": ["x,y"], "b": ["C:\\new"]}),
    "trim": ("a,b\n x ,1\n", ["--trim"], {"a": ["x"], "b": [1]}),
    "decimal commas in one column": ("a\n1,5\n2,5\n", ["--decimal", "comma"], {"a": [1.5, 2.5]}),
}

# The start of a file, the row that fills it, and a last row that contradicts those.
SURPRISES = {
    "a bare value": ('"a","b"\n', '"1","x"\n', "2,y\n"),
    "no space": ("a, b\n", "1, x\n", "2,y\n"),
    "a backslash": ("a,b\n", '1,"x"\n', '2,"say \\"y\\" now"\n'),
    "a nameless value": ("a,b,\n", "1,x,\n", "2,y,z\n"),
    "a short fraction": ("a,b,c\n", "x,1,y\n", "z,2.5\n"),
}


@pytest.mark.parametrize("case", SAME_AS_CLEAN)
def test_same_as_a_clean_file(place, case):
    assert exactly(place.read(SAME_AS_CLEAN[case])[0]) == exactly(PETS)


@pytest.mark.parametrize("case", READS)
def test_reads(place, case):
    content, expected = READS[case]
    assert exactly(place.read(content)[0]) == exactly(expected)


@pytest.mark.parametrize("case", OPTIONS)
def test_options(place, case):
    content, options, expected = OPTIONS[case]
    assert exactly(place.read(content, *options)[0]) == exactly(expected)


@pytest.mark.parametrize("case", REMEDIES)
def test_refusal_names_a_remedy_that_works(place, case):
    content, where, remedy, expected = REMEDIES[case]
    error = place.refusal(content, "out.parquet")
    assert "in.csv" in error and where in error and remedy[0] in error
    assert place.tree() == ["in.csv"]
    assert exactly(place.read(content, *remedy)[0]) == exactly(expected)


@pytest.mark.parametrize("case", SURPRISES)
def test_a_late_surprise_reads_as_an_early_one(place, case):
    start, row, last = SURPRISES[case]
    small = place.read(start + row * 2 + last)[0]
    large = place.read(start + row * (PAST_THE_SAMPLE // len(row)) + last)[0]
    assert exactly({name: values[-3:] for name, values in large.items()}) == exactly(small)


@pytest.mark.parametrize(
    "content, note",
    [
        ("Pets,\nid,pet\n1,cat\n", "--skip-rows"),
        ("a,b\nx,y\n", "--no-header"),
        ("1,2\n", "--columns"),
        ("a,a\n1,2\n", "a_2"),
        ("ann,1,none\nbo,2,4\ncy,3,5\n", "--no-header"),
    ],
)
def test_guesses_are_told(place, content, note):
    assert note in place.read(content)[1]


def test_a_clean_file_gets_no_note(place):
    assert place.read("id,pet\n1,cat\n")[1] == ""


@pytest.mark.parametrize(
    "content, cause",
    [
        (b"", "empty"),
        (b"\n \n", "empty"),
        (gzip.compress(b""), "empty"),
        (gzip.compress(b"a,b\n" + b"1,2\n" * 999)[:-9], "cut off"),
        (pa.compress(b"a,b\n" + b"1,2\n" * 999, "zstd", asbytes=True)[:-3], "cut off"),
        (b"PK\x03\x04rest", "zip archive"),
        ("a\nb\n".encode("utf-16") + b"\x00\xd8x\x00", "line 3"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_unreadable(place, content, cause):
    assert cause in place.refusal(content, "out.parquet")


def test_lines_are_physical(place):
    content = 'a,b\r\n1,"x\ny\r\nz"\r\r' + "2,w\n" * PAST_THE_SAMPLE + "3,v,extra\n"
    assert f"line {PAST_THE_SAMPLE + 6}:" in place.refusal(content, "out.parquet")


def test_blank_lines_of_one_column_span_chunks(place):
    values = place.read("a\n1\n" + "\n" * PAST_THE_SAMPLE + "2\n" + "\n" * PAST_THE_SAMPLE)[0]["a"]
    assert (len(values), values[-2:]) == (PAST_THE_SAMPLE + 2, [None, 2])


def test_a_long_row_within_the_limit(place):
    text = 'x"\n,' * 5_000_000
    assert place.read('a,b\n1,"' + text.replace('"', '""') + '"\n2,y\n')[0]["b"] == [text, "y"]


@pytest.mark.parametrize("start", [b"", b"a,b\n1,", b'a,b\n1,"'])
def test_a_row_past_the_limit(place, start):
    assert "100 MB" in place.refusal(gzip.compress(start + b"x" * 110_000_000, 1), "out.parquet")


def test_the_column_limit(place):
    def table(width):
        return ",".join(f"c{n}" for n in range(width)) + "\n" + ",".join(["1"] * width) + "\n"

    assert len(place.read(table(20_000))[0]) == 20_000
    assert "20,000" in place.refusal(table(20_001), "wide.parquet")
    assert "--select" in place.refusal(table(2_001), "out.db")


def test_the_space_after_a_separator_may_be_left_out_before_a_quote(place):
    assert place.read('n, s\n1, a\n2,"b, c"\n3, d\n')[0] == {"n": [1, 2, 3], "s": ["a", "b, c", "d"]}
