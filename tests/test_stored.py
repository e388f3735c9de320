"""ORC and Avro as others write them, and ours as others read them."""

import io
import json
import random
import subprocess
import uuid
from datetime import UTC, date, datetime, time
from decimal import Decimal

import fastavro
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow import orc
from servers import java
from test_parquet import VALUES, mixed_table

CODECS = {
    "avro": {"none": "null", "gzip": "deflate", "snappy": "snappy", "zstd": "zstandard", "bzip2": "bzip2", "xz": "xz"},
    "orc": {"none": "UNCOMPRESSED", "gzip": "ZLIB", "snappy": "SNAPPY", "zstd": "ZSTD", "lz4": "LZ4"},
}
MIXED = {
    "id": "long",
    "few": "string",
    "phrase": "string",
    "price": "double",
    "money": {"type": "bytes", "logicalType": "decimal", "precision": 9, "scale": 2},
    "flag": "boolean",
    "day": {"type": "int", "logicalType": "date"},
}


def record(name, **fields):
    return {"type": "record", "name": name, "fields": [{"name": key, "type": kind} for key, kind in fields.items()]}


def avro(schema, rows, **options):
    out = io.BytesIO()
    fastavro.writer(out, schema, rows, **options)
    return out.getvalue()


def mixed_file(form, rows, codec="none"):
    table = mixed_table(rows)
    if form == "avro":
        schema = record("r", **{name: [kind, "null"] for name, kind in MIXED.items()})
        return avro(schema, table.to_pylist(), codec=CODECS[form][codec])
    out = io.BytesIO()
    orc.write_table(table, out, compression=CODECS[form][codec], stripe_size=50_000, dictionary_key_size_threshold=0.5)
    return out.getvalue()


def their_rows(path):
    if path.suffix == ".orc":
        return orc.read_table(path).to_pylist()
    with path.open("rb") as file:
        return list(fastavro.reader(file))


def as_json(place, name):
    return [
        json.loads(line) for line in place.run("publish", name, "--to", "-", "--format", "json").stdout.splitlines()
    ]


@pytest.mark.parametrize("form, codec", [(form, codec) for form in CODECS for codec in CODECS[form]])
def test_codecs(place, form, codec):
    table = mixed_table(12_000)
    place.run("publish", place.write("theirs", mixed_file(form, 12_000, codec)), "--to", "in.parquet")
    assert pq.read_table(place / "in.parquet") == table
    place.run("publish", "in.parquet", "--to", f"out.{form}", "--compression", codec)
    assert their_rows(place / f"out.{form}") == table.to_pylist()
    place.run("publish", "theirs", "--to", f"out.{form}", "--mode", "append")
    assert their_rows(place / f"out.{form}") == table.to_pylist() * 2
    with (place / f"out.{form}").open("rb") as file:
        assert (orc.ORCFile(file).compression if form == "orc" else fastavro.reader(file).codec) == CODECS[form][codec]


@pytest.mark.parametrize("form", CODECS)
@pytest.mark.parametrize("name", VALUES)
def test_type(place, form, name):
    kind, value, text = VALUES[name]
    pq.write_table(pa.table({"n": [1, 2, 3], "v": pa.array([value, None, value], kind)}), place / "in.parquet")
    if (form, name) == ("orc", "zoned"):
        assert 'row 1, column "v"' in place.run("publish", "in.parquet", "--to", "out.orc", status=1).stderr
        return
    notes = place.run("publish", "in.parquet", "--to", f"out.{form}").stderr
    if (form, name) == ("orc", "long decimal"):
        text = f'"{text}"'
    assert place.run("publish", f"out.{form}", "--to", "-").stdout == f"n,v\n1,{text}\n2,\n3,{text}\n"
    if name != "date" or form != "orc":  # PyArrow's own dates start later.
        changed = {"uuid", "duration", "map"} if form == "avro" else {"uuid", "duration", "time", "long decimal"}
        assert ("note" in notes) == (name in changed)
        assert name in changed or [row["v"] for row in their_rows(place / f"out.{form}")] == [value, None, value]


@pytest.mark.parametrize("form", CODECS)
def test_nested_values_in_many_pieces(place, form):
    dice = random.Random(3)

    def maybe(value):
        return value if dice.random() < 0.8 else None

    def item():
        return maybe({"at": maybe(date(2024, 1, dice.randint(1, 28))), "tags": maybe(["x" * dice.randrange(4)] * 2)})

    rows = [{"n": n, "v": maybe({"items": maybe([item() for _ in range(dice.randrange(4))])})} for n in range(9000)]
    pq.write_table(pa.Table.from_pylist(rows), place / "in.parquet")
    place.run("publish", "in.parquet", "--to", "out/", "--format", form, "--max-rows-per-file", 4001)
    assert [row for name in place.visible("out") for row in their_rows(place / "out" / name)] == rows
    place.run("publish", "out", "--to", "back.parquet")
    assert pq.read_table(place / "back.parquet").to_pylist() == rows


def test_avro_types_of_others(place):
    point = record("point", x="float")
    kinds = {
        "choice": (["null", "int", "string"], "a", {"int": None, "string": "a"}),
        "integers": (["int", "long", "null"], 2**40, 2**40),
        "enum": ({"type": "enum", "name": "e", "symbols": ["a", "b"]}, "b", "b"),
        "named": (point, {"x": 0.5}, {"x": 0.5}),
        "again": ({"type": "map", "values": "point"}, {"k": {"x": 1}}, {"k": {"x": 1}}),
        "uuid": ({"type": "string", "logicalType": "uuid"}, uuid.UUID(int=1), str(uuid.UUID(int=1))),
        "fixed": (
            {"type": "fixed", "name": "f", "size": 20, "logicalType": "decimal", "precision": 9, "scale": 1},
            Decimal("-1.5"),
            -1.5,
        ),
        "time": ({"type": "int", "logicalType": "time-millis"}, time(1, 2), "01:02:00"),
        "at": (
            {"type": "long", "logicalType": "timestamp-millis"},
            datetime(9999, 1, 1, tzinfo=UTC),
            "9999-01-01T00:00:00+00:00",
        ),
        "unknown": ({"type": "long", "logicalType": "money"}, 5, 5),
        "nothing": ("null", None, None),
    }
    schema = {**record("r", **{name: kind[0] for name, kind in kinds.items()}), "namespace": "a.b"}
    place.write("in.avro", avro(schema, [{name: kind[1] for name, kind in kinds.items()}]))
    assert as_json(place, "in.avro") == [{name: kind[2] for name, kind in kinds.items()}]
    assert as_json(place, place.write("bare.avro", avro("string", ["a"]))) == [{"value": "a"}]
    loop = avro(record("r", next=["null", "r"]), [{"next": None}])
    assert "contains itself" in place.run("publish", place.write("loop.avro", loop), "--to", "-", status=1).stderr


def test_avro_of_polars_in_one_large_block(place):
    frame = pl.from_arrow(mixed_table(60_000)).drop("money")
    frame.write_avro(place / "in.avro", compression="deflate")
    place.run("publish", "in.avro", "--to", "out.avro")
    assert pl.read_avro(place / "out.avro").equals(frame)


def test_avro_names_are_fitted_for_others_and_kept_for_us(place):
    content = "Order Date,Order_Date,1é\n1,2,3\n"
    assert '"Order Date" as Order_Date_2' in place.publish(content, "out.avro", "--describe", "1é=why").stderr
    place.publish(content, "out.avro", "--mode", "append")
    assert their_rows(place / "out.avro") == [{"Order_Date_2": 1, "Order_Date": 2, "_1_": 3}] * 2
    assert place.run("publish", "out.avro", "--to", "-").stdout == content + "1,2,3\n"
    assert "why" in place.run("preview", "out.avro", "--json").stdout


def test_orc_timestamps_get_the_unit_that_they_need(place):
    place.publish("at\n0001-01-01 00:00:00\n9999-12-31 23:59:59.999999\n1969-12-31 23:59:58.5\n", "far.orc")
    place.run("publish", "far.orc", "--to", "far.parquet")
    expected = [datetime.min, datetime.max, datetime(1969, 12, 31, 23, 59, 58, 500000)]
    assert place.columns("far.parquet") == {"at": expected}
    table = pa.table({"at": pa.array([10**9] * 200_000 + [1], pa.timestamp("ns", "UTC"))})
    orc.write_table(table, place / "fine.orc")
    place.run("publish", "fine.orc", "--to", "fine.parquet")
    assert pq.read_table(place / "fine.parquet") == table


def test_orc_with_the_library_of_hive_and_spark(place):
    days = ["0001-01-01", "1000-03-01", "1500-02-28", "1582-10-04", "1582-10-15", "2024-07-01"]
    content = "d,t\n" + "".join(f"{day},{day} 12:00:00.500\n" for day in days)
    place.publish(content, "ours.orc", "--row-group-rows", 4)
    command = [*java("Orc"), "ours.orc", "theirs.orc", *days]
    theirs = subprocess.check_output(command, cwd=place.folder, env={**place.env, "TZ": "Etc/GMT+8"}, text=True)
    assert theirs.split() == ["2", "6", *days]
    assert place.run("publish", "theirs.orc", "--to", "-").stdout == content


def test_orc_unions_and_selected_columns(place):
    choice = pa.UnionArray.from_sparse(pa.array([0, 1], pa.int8()), [pa.array([1, 0]), pa.array(["", "b"])])
    orc.write_table(pa.table({"a": [1, 2], "u": choice, "z": ["x", "y"]}), place / "in.orc")
    assert [row["u"] for row in as_json(place, "in.orc")] == [
        {"field0": 1, "field1": None},
        {"field0": None, "field1": "b"},
    ]
    assert place.run("publish", "in.orc", "--to", "-", "--select", "z,a").stdout == "z,a\nx,1\ny,2\n"


@pytest.mark.parametrize("form", CODECS)
def test_a_file_without_rows_keeps_its_columns(place, form):
    place.publish("a,b\n", f"out.{form}")
    assert their_rows(place / f"out.{form}") == []
    assert place.run("publish", f"out.{form}", "--to", "-").stdout == "a,b\n"


@pytest.mark.parametrize("form", CODECS)
def test_a_new_column_reaches_the_old_parts(place, form):
    place.publish("a\n1\n", "out/", "--format", form)
    place.publish("a,b\n2,x\n", "out/", "--mode", "append", "--schema", "apply-new-columns")
    rows = [row for name in place.visible("out") for row in their_rows(place / "out" / name)]
    assert rows == [{"a": 1, "b": None}, {"a": 2, "b": "x"}]


@pytest.mark.parametrize("form", CODECS)
def test_damage_is_an_error_or_harmless_but_never_a_crash(place, form):
    good = mixed_file(form, 1500)
    name = f"in.{form}"
    for cut in [good[:-5], good[: len(good) // 2], good[:30], b"a,b\n1,2\n"]:
        assert "cut off" in place.run("publish", place.write(name, cut), "--to", "out.csv", status=1).stderr
    assert not (place / "out.csv").exists()
    dice = random.Random(1)
    for _ in range(60):
        damaged = bytearray(good)
        for _ in range(5):
            damaged[dice.randrange(4, len(good))] = dice.choice([0, 1, 0x7F, 0xFF])
        done = place.run("publish", place.write(name, bytes(damaged)), "--to", "/dev/null", status=None)
        assert done.returncode == 0 or (done.returncode == 1 and name in done.stderr), done.stderr


def test_row_groups_and_stripes(place):
    pq.write_table(mixed_table(25_000), place / "in.parquet")
    place.run("publish", "in.parquet", "--to", "out.orc", "--row-group-rows", 10_000)
    file = orc.ORCFile(place / "out.orc")
    assert [file.read_stripe(i).num_rows for i in range(file.nstripes)] == [10_000, 10_000, 5000]
    assert (file.nrows, file.nstripe_statistics, file.read()) == (25_000, 3, mixed_table(25_000))
