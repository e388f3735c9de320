"""DuckDB files as people define them, read back with DuckDB."""

import json
from contextlib import closing

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from conftest import on

pytestmark = on("duckdb")

KINDS = [
    ("uuid", "123e4567-e89b-12d3-a456-426614174000", "123"),
    ("json", '{"a":1}', "{a}"),
    ("enum('ok')", "ok", "OK"),
    ("hugeint", "9" * 38, "1.5"),
    ("interval", "2 days", "soon"),
    ("timestamp_s", "2024-01-31 09:00:00", "2024-01-31 09:00:00.5"),
    ("timestamp_ns", "2024-01-31 09:00:00.123456789", "3000-01-01"),
    ("integer[]", "[1]", "[1.5]"),
    ("struct(a decimal(2,1))", '{"a":1.5}', '{"b":1}'),
    ("map(varchar, integer)", '{"a":1}', '{"a":"x"}'),
]


@pytest.mark.parametrize("kind, good, bad", KINDS)
def test_types_both_ways(place, db, kind, good, bad):
    db.sql(f"create table t (n integer, v {kind});")
    db.load(f"n;v\n1;{good}\n2;{bad}\n", "append", "--header", "--max-rejects", "1", "--rejects", "bad.jsonl")
    assert json.loads((place / "bad.jsonl").read_text())["line"] == 3
    back = place.run("publish", db.to, "--from-table", "t", "--to", "-", "--out-delimiter", ";").stdout
    assert back.replace('"', "") == f"n;v\n1;{good}\n".replace('"', "")
    place.run("publish", db.to, "--from-table", "t", "--to", db.to, "--table", "copy")
    assert db.sql("select count(*) from t join copy using (v) where typeof(t.v) = typeof(copy.v)") == [(1,)]


def test_nested_values_stay_nested(place, db):
    table = pa.table({"v": [{"x y": [1, None], "z": {"d": 0.5}}, None], "n": [1, 2]})
    pq.write_table(table, place / "t.parquet")
    place.run("publish", "t.parquet", "--to", db.to)
    assert db.table(place) == table.to_pylist()


def test_a_duckdb_file_may_be_called_db(place, db):
    db.load("n\n1\n", "create")
    (place / db.to).rename(place / "sales.db")
    place.publish(
        "n\n2\n", "sales.db", "--table", "t", "--mode", "append", "--post-sql", "delete from sales.t where n = 1"
    )
    assert place.run("publish", "sales.db", "--from-table", "t", "--to", "-").stdout == "n\n2\n"


def test_it_waits_for_a_program_that_has_the_file(place, db):
    db.load("n\n1\n", "create")
    with closing(db.connect()):
        job = place.start("publish", place.write("t.csv", "n\n2\n"), "--to", db.to, "--mode", "append")
        assert "Waiting" in job.stderr.readline()
    job.communicate()
    assert db.sql("select * from t") == [(1,), (2,)]
