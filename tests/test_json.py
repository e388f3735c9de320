"""JSON as people and programs write it."""

import bz2
import gzip
import json
import random
from datetime import UTC, date, datetime
from decimal import Decimal

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from conftest import PAST_THE_SAMPLE, exactly

RECORDS = [{"n": 1, "s": 'é "}\n'}, {"s": "", "n": 2}, {"n": None}]
COLUMNS = {"n": [1, 2, None], "s": ['é "}\n', "", None]}
LINES = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in RECORDS)
MANY = PAST_THE_SAMPLE // 7


def read(place, content, *options, name="in.json"):
    return place.read_file(name, content, *options)


def refusal(place, content, *options):
    return place.refuse_file("in.json", content, *options)


@pytest.mark.parametrize(
    "content",
    [
        LINES,
        LINES.rstrip(),
        "\ufeff\n" + LINES.replace("}\n", "}\r\n\r\n"),
        LINES.replace("}\n", "},\n"),
        LINES.replace("}\n", "}"),
        LINES.encode("utf-16"),
        gzip.compress(LINES.encode()),
        bz2.compress(LINES[:9].encode()) + bz2.compress(LINES[9:].encode()),
        json.dumps(RECORDS),
        json.dumps(RECORDS, indent=2).replace("}\n]", "},\n]"),
        "\n".join(json.dumps(record, indent="\t") for record in RECORDS),
        json.dumps(RECORDS[:1]) + "\n[]\n" + json.dumps(RECORDS[1:]),
    ],
)
@pytest.mark.parametrize("name", ["in.jsonl", "in"])
def test_layouts(place, content, name):
    assert exactly(read(place, content, name=name)[0]) == exactly(COLUMNS)


def test_values_keep_their_meaning(place):
    content = """{"code":"42","no":"NA","yes":"true","x":1.234,"e":12E3,"list":"1,5",
    "big":123456789012345678901234567890.5,
    "mixed":1,"day":"2024-01-31","at":"2024-01-31T09:00+01:00","nan":NaN}
    {"mixed":"1","nan":1.5,"\\u00e9":true}"""
    expected = {
        "code": "42",
        "no": "NA",
        "yes": "true",
        "x": 1.234,
        "e": 12000.0,
        "list": "1,5",
        "big": Decimal("123456789012345678901234567890.5"),
        "mixed": "1",
        "day": date(2024, 1, 31),
        "at": datetime(2024, 1, 31, 8, tzinfo=UTC),
        "é": None,
    }
    for options in [[], ["--decimal", "comma"]]:
        columns = read(place, content, *options)[0]
        assert columns.pop("nan")[1] == 1.5
        assert exactly({name: values[:1] for name, values in columns.items()}) == exactly(
            {k: [v] for k, v in expected.items()}
        )


@pytest.mark.parametrize(
    "usual, late, first",
    [
        (1, "2", "1"),
        (1, 0.5, 1.0),
        (None, {"a": 1}, None),
        ({"a": 1}, {"a": 1, "b": [True]}, {"a": 1, "b": None}),
        ({"a": 1}, {"a": "2"}, {"a": "1"}),
        ([], [3], []),
        ([1], "[2]", "[1]"),
    ],
)
def test_a_late_value_changes_the_type_and_no_value(place, usual, late, first):
    values = read(place, f'{{"v":{json.dumps(usual)}}}\n' * MANY + json.dumps({"v": late}))[0]["v"]
    assert exactly({"v": [values[0], values[-1]]}) == exactly({"v": [first, late]})


def test_keys(place):
    content = '{"k":1}\n' * MANY + '{"K":2,"":3}'
    assert list(read(place, content)[0]) == ["k", "K_2", "column_3"]
    columns, notes = read(place, content, "--extra-columns", "ignore")
    assert list(columns) == ["k"] and "extra cells of 1 row" in notes


def test_nested_values(place):
    content = '[{"a": {"b": {"c": 1}, "d": [1, {"e": 1.50}]}}, {"a": null}]'
    assert read(place, content)[0] == {"a": [{"b": {"c": 1}, "d": ["1", '{"e":1.50}']}, None]}
    assert read(place, content, "--flatten")[0] == {"a.b.c": [1, None], "a.d": [["1", '{"e":1.50}'], None]}
    place.write("in/1.json", '{"v": {"a": 1}}')
    place.write("in/2.json", '{"v": {"a": 0.5, "b": "x"}}')
    place.run("publish", "in/", "--to", "both.parquet")
    assert place.columns("both.parquet") == {"v": [{"a": 1, "b": None}, {"a": 0.5, "b": "x"}]}


def test_record_path(place):
    page = json.dumps({"meta": {"items": [1]}, "data": {"n": 3, "items": RECORDS}, "next": "}"}, indent=1)
    assert "--record-path" in read(place, page)[1]
    assert read(place, page, "--record-path", "data.items")[0] == COLUMNS
    assert read(place, page * 2, "--record-path", "/data/items")[0]["n"] == COLUMNS["n"] * 2
    assert "meta" in refusal(place, page, "--record-path", "items")
    assert "cut off" in refusal(place, page[:-1], "--record-path", "data.items")


@pytest.mark.parametrize(
    "record",
    [
        '{"k":oops}',
        '{"k":007}',
        '{"k":1,}',
        "{k:1}",
        '{"k":1',
        '{"k":"a',
        '{"k":1,"k":2}',
        "[1]",
        '{"k":1} x',
        '{"k":"\\ud800"}',
        '{"k":[1 2]}',
        '{"k":' + "[" * 70 + "]" * 70 + "}",
    ],
)
def test_a_bad_line_spoils_only_itself(place, record):
    content = f'{{"k":1}}\n{record}\n{{"k":3}}\n'
    assert "line 2" in refusal(place, content)
    assert read(place, content, "--max-rejects", "1", "--rejects", "bad.jsonl")[0] == {"k": [1, 3]}
    assert json.loads((place / "bad.jsonl").read_text())["text"] == record


@pytest.mark.parametrize(
    "content, message",
    [
        ("", "is empty"),
        ("[]", "no records"),
        ('[{"a":1},', "cut off"),
        ('[{"a":1},\n{"a":', "line 2"),
        ('[\n{"a":1},\n{"a":1,\n"b":nope}]', "line 4"),
        ('[{"a":1},{"a":x}]', "row 2"),
        ('{"a":1}\n{"a":"é"}'.encode("latin-1"), "--encoding"),
        ("a,b\n1,2\n", "JSON object"),
        ("<a><b/></a>", "looks like xml"),
    ],
)
def test_bad_files(place, content, message):
    assert message in refusal(place, content)


def test_limits(place):
    assert "100 MB" in refusal(place, gzip.compress(b'{"a":"' + b"x" * (101 << 20), 1))
    assert "20,000" in refusal(place, "".join(f'{{"k{n}":1}}\n' for n in range(21_000)))


def test_no_records_add_no_rows(place):
    place.publish("n\n1\n", "out.db", "--table", "t")
    place.run("publish", place.write("t.json", "[]"), "--to", "out.db", "--mode", "append")
    assert "--allow-empty" in place.run("publish", "t.json", "--to", "out.db", "--mode", "truncate", status=1).stderr


@pytest.mark.parametrize("name", ["out.json", "array.json", "out.jsonl.gz", "array.json.bz2", "out.xml", "out.xml.zst"])
def test_write_then_read(place, name):
    pick = random.Random(name)
    alphabet = "a \"\\<&>'\t\r\né\U0001f600" + ("" if "xml" in name else "\0\x1f")
    makers = {
        "i": lambda: pick.randrange(-(2**63), 2**63),
        "x": lambda: pick.uniform(-1, 1) * 10 ** pick.randrange(-30, 30),
        "m": lambda: Decimal(pick.randrange(10**25)).scaleb(-5),
        "b": lambda: pick.random() < 0.5,
        "at": lambda: datetime.fromtimestamp(pick.uniform(0, 2e9), UTC),
        's "<\n&x': lambda: "".join(pick.choices(alphabet, k=pick.randrange(9))),
        **({} if "xml" in name else {"v": lambda: {"a": [1, None][: pick.randrange(3)], "b": "x"}}),
    }
    columns = {key: [None if pick.random() < 0.1 else make() for _ in range(20_000)] for key, make in makers.items()}
    pq.write_table(pa.table(columns), place / "in.parquet")
    place.run("publish", "in.parquet", "--to", name, *(["--json-array"] if "array" in name else []))
    place.run("publish", name, "--to", "back.parquet")
    assert place.columns("back.parquet") == columns
    if name.endswith((".json", ".gz")):
        with duckdb.connect(config={"autoinstall_known_extensions": False}) as other:
            theirs = other.execute("select i, x, v from read_json(?)", [str(place / name)]).fetchall()
        assert theirs == list(zip(columns["i"], columns["x"], columns["v"], strict=True))


def test_output(place):
    out = place.publish("n,x,at\n007,NaN,2024-01-31 09:00\n,1.50,\n", "-", "--format", "json").stdout
    assert out == '{"n":"007","x":"NaN","at":"2024-01-31T09:00:00"}\n{"n":null,"x":1.5,"at":null}\n'
    place.write("out.json", '[ {"n": 1.10} ]\n')
    place.publish("n\n2\n", "out.json", "--mode", "append")
    assert (place / "out.json").read_text() == '[ {"n": 1.10},\n{"n":2.0}\n]\n'
    place.publish("n,k\n1,a\n2,a\n3,b\n", "parts/{{k}}.json", "--json-array")
    assert json.loads((place / "parts/a.json").read_text()) == [{"n": 1, "k": "a"}, {"n": 2, "k": "a"}]


def test_a_manifest_beside_other_data_is_not_rows(place):
    place.publish("n\n1\n", "lake/")
    place.write("lake/manifest.json", '{"files": 1}')
    done = place.run("publish", "lake/", "--to", "-")
    assert done.stdout == "n\n1\n" and "manifest.json" in done.stderr


def test_a_record_reads_the_same_after_any_other(place):
    """A record that is laid out as the one before takes a faster way."""
    dice = random.Random(5)
    parts = [
        '"',
        '"',
        "\\",
        "\\n",
        "é",
        "\t",
        "0",
        "12",
        "-",
        ".",
        "e",
        "E+",
        "true",
        "false",
        "null",
        ",",
        "}",
        " ",
        "x",
    ]
    values = ["".join(dice.choices(parts, k=dice.randint(1, 4))) for _ in range(6000)]

    def outcome(before):
        lines = "".join(f'{before}\n{{"n":{n},"v":{value},"w":{value}}}\n' for n, value in enumerate(values))
        return read(place, lines, "--max-rejects", "100%", "--type", "v=text", "--select", "n,v")[0]

    slow = outcome('{"w":0,"v":0,"n":-1}')
    assert outcome('{"n":-1,"v":0,"w":0}') == slow and 6300 < len(slow["n"]) < 9000
