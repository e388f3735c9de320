"""Parquet as others write it, and ours as others read it."""

import random
import subprocess
import uuid
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

# Each type's value, and its text in a CSV file.
VALUES = {
    "bool": (pa.bool_(), True, "true"),
    "int8": (pa.int8(), -128, "-128"),
    "uint32": (pa.uint32(), 2**32 - 1, "4294967295"),
    "uint64": (pa.uint64(), 2**64 - 1, "18446744073709551615"),
    "float": (pa.float32(), 0.5, "0.5"),
    "double": (pa.float64(), 1e22, "1e+22"),
    "small decimal": (pa.decimal128(5, 2), Decimal("-0.05"), "-0.05"),
    "long decimal": (pa.decimal256(50, 1), Decimal("1" * 45 + ".5"), "1" * 45 + ".5"),
    "text": (pa.string(), "12", '"12"'),
    "binary": (pa.binary(), b"\x00\xff", "\\x00ff"),
    "uuid": (pa.uuid(), uuid.UUID(int=5), "00000000-0000-0000-0000-000000000005"),
    "date": (pa.date32(), date(1, 1, 1), "0001-01-01"),
    "time": (pa.time32("ms"), time(1, 2, 3, 4000), "01:02:03.004"),
    "duration": (pa.duration("s"), timedelta(minutes=1), "60"),
    "zoned": (
        pa.timestamp("ms", "Asia/Tokyo"),
        datetime(1969, 12, 31, 23, 59, 59, 500000, UTC),
        "1969-12-31 23:59:59.500+00:00",
    ),
    "list": (pa.list_(pa.float64()), [1.5, None], '"[1.5,null]"'),
    "struct": (pa.struct({"a": pa.string()}), {"a": "x"}, '"{""a"":""x""}"'),
    "map": (pa.map_(pa.int32(), pa.bool_()), [(1, False)], '"{""1"":false}"'),
}


def mixed_table(rows):
    dice = random.Random(rows)
    words = ["".join(dice.choices("abcdefg", k=dice.randint(2, 9))) for _ in range(3000)]

    def sometimes(make):
        return [make() if dice.random() < 0.9 else None for _ in range(rows)]

    return pa.table({
        "id": range(rows),
        "few": sometimes(lambda: dice.choice(words[:9])),
        "phrase": sometimes(lambda: " ".join(dice.choices(words, k=6))),
        "price": sometimes(lambda: round(dice.gauss(0, 100), 2)),
        "money": pa.array(sometimes(lambda: Decimal(dice.randint(-999, 99999)) / 100), pa.decimal128(9, 2)),
        "flag": sometimes(lambda: dice.random() < 0.5),
        "day": sometimes(lambda: date(2024, 1, 1) + timedelta(dice.randrange(400))),
    })  # fmt: skip


@pytest.mark.parametrize("name", VALUES)
def test_type(place, name):
    kind, value, text = VALUES[name]
    table = pa.table({"n": [1, 2, 3], "v": pa.array([value, None, value], kind)})
    pq.write_table(table, place / "in.parquet")
    place.run("publish", "in.parquet", "--to", "out.parquet")
    assert pq.read_table(place / "out.parquet") == pq.read_table(place / "in.parquet")
    place.run("publish", "in.parquet", "--to", "parts/{{n}}.parquet")
    assert place.columns("parts/3.parquet") == table.slice(2).to_pydict()
    assert place.run("publish", "in.parquet", "--to", "-").stdout == f"n,v\n1,{text}\n2,\n3,{text}\n"
    place.run("publish", "in.parquet", "--to", "out.db")
    place.run("publish", "in.parquet", "--to", "out.db", "--mode", "append")
    assert place.sql('select count(v), count(distinct v) from "in"') == [(4, 1)]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"use_dictionary": False, "compression": "zstd", "row_group_size": 777},
        {"data_page_version": "2.0", "data_page_size": 100, "store_decimal_as_integer": True},
        {"dictionary_pagesize_limit": 500, "compression": "none", "write_page_checksum": True},
        {
            "use_dictionary": False,
            "column_encoding": {
                "id": "DELTA_BINARY_PACKED",
                "phrase": "DELTA_BYTE_ARRAY",
                "price": "BYTE_STREAM_SPLIT",
            },
        },
    ],
)
def test_encodings(place, options):
    table = mixed_table(30_000)
    pq.write_table(table, place / "in.parquet", **options)
    place.run("publish", "in.parquet", "--to", "out.parquet")
    assert pq.read_table(place / "out.parquet") == table


def test_other_writers_and_readers(place):
    table = mixed_table(150_000)
    pl.from_arrow(table).write_parquet(place / "polars.parquet")
    place.run("publish", "polars.parquet", "--to", "ours.parquet")
    assert pl.read_parquet(place / "ours.parquet").equals(pl.from_arrow(table))
    copy = "set autoinstall_known_extensions = false; copy (from 'ours.parquet') to 'duckdb.parquet'"
    subprocess.run(["duckdb", "-c", copy], cwd=place.folder, check=True)
    place.run("publish", "duckdb.parquet", "--to", "again.parquet")
    assert pq.read_table(place / "again.parquet") == table


def test_statistics_are_those_of_arrow(place):
    pq.write_table(mixed_table(20_000), place / "in.parquet")
    place.run("publish", "in.parquet", "--to", "out.parquet")
    theirs, ours = (pq.read_metadata(place / name).row_group(0) for name in ["in.parquet", "out.parquet"])
    for i in range(theirs.num_columns):
        a, b = theirs.column(i).statistics, ours.column(i).statistics
        assert (b.min, b.max, b.null_count, ours.column(i).compression) == (a.min, a.max, a.null_count, "SNAPPY")


def test_nan_leaves_no_misleading_bounds(place):
    place.publish("x\n" + "".join(f"{n}.5\n" for n in range(50)) + "nan\n" + "7\n" * 9, "out.parquet")
    assert not pq.read_metadata(place / "out.parquet").row_group(0).column(0).statistics.has_min_max


def test_arrow_layouts_become_plain(place):
    columns = {
        "a": pa.array(["x", None]).dictionary_encode(),
        "b": pa.array(["y", "z"], pa.large_string()),
        "c": pa.nulls(2),
    }
    pq.write_table(pa.table(columns), place / "in.parquet")
    assert place.run("publish", "in.parquet", "--to", "-").stdout == "a,b,c\nx,y,\n,z,\n"


@pytest.mark.parametrize(
    "ticks, unit, text",
    [(253402300799_000000, "us", "9999-12-31 23:59:59"), (1, "ns", "1970-01-01 00:00:00.000000001")],
)
def test_int96(place, ticks, unit, text):
    table = pa.table({"at": pa.array([ticks], pa.timestamp(unit))})
    pq.write_table(table, place / "in.parquet", use_deprecated_int96_timestamps=True)
    assert place.run("publish", "in.parquet", "--to", "-").stdout == f"at\n{text}\n"


def test_options_apply_to_stored_values(place):
    pq.write_table(
        pa.table({"x": [1.5, float("nan")], "d": ["03/04/2024", None], "n": [2**53 + 1, 1]}), place / "in.parquet"
    )
    assert 'row 2, column "x"' in place.run("publish", "in.parquet", "--to", "out.db", status=1).stderr
    assert "rounded" in place.run("publish", "in.parquet", "--to", "-", "--type", "n=double", status=1).stderr
    place.run("publish", "in.parquet", "--to", "out.db", "--null", "NaN", "--date-format", "d=%d/%m/%Y")
    assert place.sql('select x, d from "in"') == [(1.5, "2024-04-03"), (None, None)]


def test_damage_is_an_error_or_harmless_but_never_a_crash(place):
    pq.write_table(mixed_table(300), place / "good.parquet", compression="none", data_page_size=200)
    good = (place / "good.parquet").read_bytes()
    assert "cut off" in place.run("publish", place.write("in.parquet", good[:-20]), "--to", "-", status=1).stderr
    dice = random.Random(1)
    for _ in range(60):
        damaged = bytearray(good)
        for _ in range(20):
            damaged[dice.randrange(4, len(good) // 2)] = dice.choice([0, 1, 0x7F, 0xFF])
        done = place.run("publish", place.write("in.parquet", bytes(damaged)), "--to", "/dev/null", status=None)
        assert done.returncode == 0 or (done.returncode == 1 and "in.parquet" in done.stderr)


@pytest.mark.parametrize("codec", ["none", "snappy", "gzip", "zstd", "lz4", "brotli"])
def test_codecs(place, codec):
    table = mixed_table(5000)
    pq.write_table(table, place / "in.parquet", compression=codec)
    place.run("publish", "in.parquet", "--to", "out.parquet", "--compression", codec.upper())
    place.run("publish", "in.parquet", "--to", "out.parquet", "--mode", "append")
    assert pl.read_parquet(place / "out.parquet").equals(pl.from_arrow(pa.concat_tables([table, table])))
    theirs, ours = (pq.read_metadata(place / name).row_group(0).column(0) for name in ["in.parquet", "out.parquet"])
    assert ours.compression == theirs.compression


def test_legacy_lists(place):
    table = pa.table({"v": pa.array([[["a"], None], [], None], pa.list_(pa.list_(pa.large_string())))})
    pq.write_table(table, place / "in.parquet", use_compliant_nested_type=False, version="1.0", store_schema=False)
    place.run("publish", "in.parquet", "--to", "out.parquet")
    assert place.columns("out.parquet") == table.to_pydict()


def test_row_group_rows(place):
    def groups(*options):
        notes = place.run("publish", "in.parquet", "--to", "out.parquet", "--mode", "replace", *options).stderr
        metadata = pq.read_metadata(place / "out.parquet")
        assert pq.read_table(place / "out.parquet") == table
        return [metadata.row_group(i).num_rows for i in range(metadata.num_row_groups)], "--memory" in notes

    table = pa.table({"n": range(600_000), "s": ["x" * 80] * 600_000})
    pq.write_table(table, place / "in.parquet")
    assert groups("--row-group-rows", 70_000) == ([70_000] * 8 + [40_000], False)
    assert groups("--row-group-rows", 500_000) == ([500_000, 100_000], False)
    assert groups("--row-group-rows", 500_000, "--memory", "128MB")[1]
