"""What every database must do, beyond what test_modes.py asks of every destination."""

import csv
import json
from datetime import UTC, date, datetime, time
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from conftest import PAST_THE_SAMPLE, on

from sinks import ON_SERVERS, as_csv

OLD = [(1, "a"), (2, "b")]
WITH_SCHEMAS = ["duckdb", *ON_SERVERS]
MODES = {
    "append": [(1, "a"), (2, "b"), (3, "b")],
    "truncate": [(3, "b")],
    "overwrite-partitions": [(1, "a"), (3, "b")],
    "merge": [(1, "a"), (2, "b"), (3, "b")],
}


def options_for(mode):
    return ["--partition-by", "k"] if mode == "overwrite-partitions" else []


@pytest.mark.parametrize("mode", MODES)
def test_modes_by_strategies(place, db, mode):
    inputs = {"new": "n,k,v,x\n3,b,1,9\n", "lacking": "n,k\n3,b\n", "wider": "n,k,v\n3,b,0.5\n"}
    accepted = {
        "fail": [],
        "exact": [],
        "retain": ["new", "lacking"],
        "apply-new-columns": ["new", "lacking"],
        "apply-new-schema": ["new", "lacking", "wider"],
    }
    for strategy, kinds in accepted.items():
        for kind, content in inputs.items():
            db.sql("drop table if exists t; create table t (n bigint primary key, k text, v bigint);")
            db.sql("insert into t values (1, 'a', 7), (2, 'b', 7);")
            db.load(content, mode, "--schema", strategy, *options_for(mode), status=0 if kind in kinds else 1)
            assert db.rows(place) == (MODES[mode] if kind in kinds else OLD), (strategy, kind)
            last = max(db.table(place), key=lambda row: row["n"])
            assert last["v"] == ({"new": 1, "lacking": None, "wider": 0.5}[kind] if kind in kinds else 7)
            assert last.get("x") == (9 if kind == "new" and strategy.startswith("apply") else None)


def test_every_type_goes_in_and_comes_out(place, db):
    columns = {
        "id": pa.array([1, 2, 3]),
        "b": pa.array([True, False, None]),
        "i8": pa.array([-128, 127, None], pa.int8()),
        "i32": pa.array([-(2**31), 2**31 - 1, None], pa.int32()),
        "i64": pa.array([-(2**63), 2**63 - 1, None]),
        "u32": pa.array([0, 2**32 - 1, None], pa.uint32()),
        "u64": pa.array([0, 2**64 - 1, None], pa.uint64()),
        "f": pa.array([0.1, 16777216.0, None], pa.float32()),
        "x": pa.array([0.1 + 0.2, -1.7976931348623157e308, None]),
        "m": pa.array([Decimal("-0.05"), Decimal("9999999.99"), None], pa.decimal128(9, 2)),
        "big": pa.array([Decimal("1" * 19 + "." + "2" * 19), Decimal("-1E-19"), None], pa.decimal128(38, 19)),
        "d": pa.array([date(1, 1, 1), date(9999, 12, 31), None]),
        "t": pa.array([time(0, 0), time(23, 59, 59, 999999), None]),
        "at": pa.array([datetime(1900, 2, 28, 1, 2, 3, 4), datetime(2024, 3, 31, 2, 30), None]),
        "z": pa.array([datetime(2024, 10, 27, 0, 30, tzinfo=UTC), datetime(1999, 1, 1, 0, 0, 0, 1, tzinfo=UTC), None]),
        "s": pa.array(["\U0001f600 '\"\\N\t\r\n\\ ", "", None]),
        "bytes": pa.array([bytes(range(256)), b"", None]),
    }
    pq.write_table(pa.table(columns), place / "t.parquet")
    for mode in ["create", "append"]:
        place.run("publish", "t.parquet", "--to", db.to, "--mode", mode)
    place.run("publish", db.to, "--from-table", "t", "--to", "back.parquet")
    assert place.columns("back.parquet") == {name: values.to_pylist() * 2 for name, values in columns.items()}
    # As text too, both ways.
    place.run("publish", db.to, "--from-table", "t", "--to", "back.csv")
    place.run("publish", "back.csv", "--to", db.to, "--table", "t", "--mode", "truncate")
    assert place.run("publish", db.to, "--query", "select * from t;", "--to", "-").stdout == (
        (place / "back.csv").read_text()
    )


def test_awkward_names(place, db):
    names = [
        "select",
        "Order Date",
        'a"b',
        "c`d",
        "e'f; --",
        "50%{x}",
        "ü\U0001f600",
        "xmin",
        "y" * 70 + "1",
        "y" * 70 + "2",
    ]
    header = ",".join('"' + name.replace('"', '""') + '"' for name in names)
    table = ["--table", "Group by 'it`s"]
    for mode, value in [("create", 1), ("merge", 2), ("replace", 3), ("overwrite-partitions", 4)]:
        content = f"{header}\n" + ",".join(["1", *[str(value)] * 8, "1"]) + "\n"
        place.publish(content, db.to, *table, "--mode", mode, "--key", "select", "--partition-by", names[-1])
    place.run("publish", db.to, "--from-table", table[1], "--to", "back.parquet")
    back = pq.read_table(place / "back.parquet")
    assert [column.to_pylist() for column in back.columns] == [[1], *[[4]] * 8, [1]]
    for name, field in zip(names, back.schema, strict=True):
        assert field.name == name or field.metadata[b"comment"].decode().startswith(name[:1]), name
    assert db.tables() == sorted(["_tablepub", table[1]])


@pytest.mark.parametrize("mode", ["create", *MODES])
def test_a_conflict_names_its_line(place, db, mode):
    ddl = "create table t (n integer primary key, k integer, constraint only_once unique (k))"
    if mode != "create":
        db.sql(f"{ddl}; insert into t values (-1, -1);")
    content = "n,k\n" + "".join(f"{n},{123456 if n in (12, 40_000) else n}\n" for n in range(50_000))
    error = db.load(content, mode, *options_for(mode), "--ddl", ddl, status=1)
    assert "line 40002" in error and "duplicate" in error
    assert "only_once" in error or db.name not in ON_SERVERS
    assert db.rows(place) == (None if mode == "create" else [(-1, -1)])
    assert "123456" not in place.run("jobs", "log", "last").stdout + place.run("jobs", "show", "last").stdout


def test_a_refusal_names_its_file(place, db):
    db.sql("create table t (n integer primary key, k integer check (k < 5));")
    for name, content in {"a": "1,1\n2,2\n", "b": "3,3\n4,9\n5,1\n", "c": "6,1\n"}.items():
        place.write(f"in/{name}.csv", "n,k\n" + content)
    for mode in ["append", "merge"]:
        assert (
            "b.csv, line 3" in place.run("publish", "in/", "--to", db.to, *db.options, "--mode", mode, status=1).stderr
        )


@on(*WITH_SCHEMAS)
def test_a_foreign_key_names_its_line(db):
    db.sql("""create table p (id integer primary key); insert into p values (1);
              create table t (n integer, foreign key (n) references p (id));""")
    error = db.load("n\n1\n1\n7\n1\n", "append", status=1)
    assert "line 4" in error and "foreign key" in error


@on("sqlite", *ON_SERVERS)
@pytest.mark.parametrize("mode", ["truncate", "overwrite-partitions", "replace"])
def test_nothing_cascades(place, db, mode):
    db.sql("""create table t (n integer primary key, k text); insert into t values (1, 'a'), (2, 'b');
              create table c (n integer, foreign key (n) references t (n) on delete cascade);
              insert into c values (2);""")
    assert "foreign key" in db.load("n,k\n3,b\n", mode, *options_for(mode), status=1).replace(
        "constraint", "foreign key"
    )
    assert (db.rows(place), db.sql("select * from c")) == (OLD, [(2,)])
    db.load("n,k\n3,a\n", "overwrite-partitions", "--partition-by", "k")


def test_merge(place, db):
    db.load("k,n,kept\na,1,x\nA,1,y\n", "create", "--key", "k")
    error = db.load("k,n\nb,2\nc,3\nb,4\n", "merge", "--schema", "retain", status=1)
    assert "line 4" in error and "line 2" in error
    db.load("k,n\nA,2\nb,3\na ,4\n", "merge", "--schema", "retain")
    assert sorted(db.sql("select * from t")) == [("A", 2, "y"), ("a", 1, "x"), ("a ", 4, None), ("b", 3, None)]
    db.load("k,n\nz,1\n", "append", "--schema", "retain")
    assert "apart" in db.load("n,kept\n1,q\n", "merge", "--key", "n", "--schema", "retain", status=1)


def test_partitions_are_exact_and_may_be_null(place, db):
    db.load("n,k\n1,a\n2,A\n3,\n4,á\n", "create")
    db.load("n,k\n5,a\n6,\n", "overwrite-partitions", "--partition-by", "k")
    assert db.rows(place) == [(2, "A"), (4, "á"), (5, "a"), (6, None)]


@pytest.mark.parametrize(
    "column, value, why",
    [
        ("decimal(5,2)", "1.234", "rounded"),
        ("decimal(5,2)", "1234", "range"),
        ("integer", "00501", "--type"),
        ("date", "2024-01-31 09:00", "time of day"),
        ("integer not null", "", "NOT NULL"),
    ],
)
def test_values_that_would_change_are_bad_rows(place, db, column, value, why):
    db.sql(f"create table t (n integer, v {column});")
    error = db.load(f"n,v\n1,{value}\n", "append", "--header", status=1)
    assert "line 2" in error and why in error


@on(*WITH_SCHEMAS)
def test_sequences_go_on_after_explicit_ids(db):
    db.sql(
        {
            "duckdb": "create sequence s; create table t (n integer default nextval('s'), k text",
            "postgresql": "create table t (n integer generated always as identity primary key, k text",
        }.get(db.name, "create table t (n integer auto_increment primary key, k text")
        + ", d varchar(9) default '', g integer generated always as (length(k))"
        + (" stored);" if db.name == "postgresql" else ");")
    )
    db.load("n,k\n0,zero\n40,a\n", "append")
    db.load("n,k\n50,bb\n", "merge", "--key", "n")
    db.load("k\nc\n", "append")
    rows = sorted(db.sql("select * from t"))
    assert rows[:3] == [(0, "zero", "", 4), (40, "a", "", 1), (50, "bb", "", 2)] and rows[3][0] > 50
    assert "cannot be written" in db.load("k,g\nb,1\n", "append", status=1)


def test_truncate_keeps_what_hangs_on_the_table_and_replace_minds_views(place, db):
    db.sql(
        "create table t (n integer, k varchar(9)); create unique index by_k on t (k); create view v as select k from t;"
    )
    db.load(as_csv(OLD), "truncate")
    db.load(as_csv(OLD[:1]), "truncate")
    assert db.sql("select * from v") == [("a",)]
    assert "line 2" in db.load(as_csv(OLD), "append", status=1)
    assert "view v" in db.load("n\n1\n", "replace", status=1)
    db.sql("drop view v;")
    assert "by_k" in db.load("n\n1\n", "replace")


def test_ddl(db):
    ddl = "CREATE TABLE IF NOT EXISTS t(zip varchar(9), n integer, constraint t_key primary key (n));"
    for mode in ["create", "replace", "replace"]:
        db.load("n,zip\n1,501\n", mode, "--ddl", ddl)
        assert db.sql("select * from t") == [("501", 1)]
    db.load("n\n1\n", "replace", "--ddl", "create table other (n integer)", status=1)
    assert db.tables() == ["_tablepub", "t"]


@pytest.mark.parametrize("mode", ["replace", "append"])
def test_hooks_take_effect_once(db, mode):
    db.sql("create table log (what text); create table t (n text);")
    hooks = [
        "--pre-sql",
        "insert into log values ('pre')",
        "--post-sql",
        "insert into log select count(*) from t; select 1",
    ]
    db.load("n\n" + "1\n" * PAST_THE_SAMPLE + "x\n", mode, *hooks)
    db.load("n\n1\n", "append", *hooks, "--dry-run")
    for statement in ["commit", "select 1; rollback"]:
        assert "transaction" in db.load("n\n1\n", "append", *hooks, "--post-sql", statement, status=1)
    assert "nowhere" in db.load("n\n1\n", "append", *hooks, "--post-sql", "delete from nowhere", status=1)
    assert sorted(db.sql("select * from log")) == [(str(PAST_THE_SAMPLE + 1),), ("pre",)]
    assert db.sql("select count(*) from t") == [(PAST_THE_SAMPLE + 1,)]


def test_widening_never_rounds_old_values(db):
    db.sql("create table t (n bigint); insert into t values (9007199254740993);")
    assert "would change" in db.load("n\n0.5\n", "append", "--schema", "apply-new-schema", status=1)


def test_keep_order(db):
    numbers = [n * 7919 % 400_009 for n in range(400_000)]
    db.load("n\n" + "".join(f"{n}\n" for n in numbers), "create", "--keep-order")
    assert [n for (n,) in db.sql("select n from t")] == numbers


@pytest.mark.parametrize("mode", ["append", "truncate", "replace"])
def test_reading_from_the_table_that_is_written(place, db, mode):
    db.load(as_csv(OLD), "create")
    query = ["--query", "select n + 10 as n, k from t", "--pre-sql", "delete from t where n = 1"]
    place.run("publish", db.to, *query, "--to", db.to, *db.options, "--mode", mode)
    assert db.rows(place) == [(2, "b"), (12, "b")][mode != "append" :]


def test_queries(place, db):
    db.load(as_csv((n, f"k{n % 3}") for n in range(200_000)), "create", "--describe", "k=It's a \\ key")
    query = "select k, sum(n) as total, null as void, k from t group by k order by k desc -- last"
    done = place.run("publish", db.to, "--query", query, "--to", "-")
    assert done.stdout.splitlines()[:2] == ["k,total,void,k_2", "k2,6666566667,,k2"]
    preview = json.loads(place.run("preview", db.to, "--from-table", "t", "--json").stdout)
    assert (preview["table"], len(preview["rows"])) == ("t", 10)
    assert db.name == "sqlite" or preview["columns"][1]["description"] == "It's a \\ key"
    place.run("publish", db.to, "--query", "select * from t where n < 0", "--to", "none.parquet")
    assert place.columns("none.parquet") == {"n": [], "k": []}
    error = place.run(
        "publish", db.to, "--from-table", "t", "--type", "n=int16", "--to", "o.csv", "--keep-order", status=1
    ).stderr
    assert "t, row " in error and "range" in error
    for sql in ["delete from t", "select 1; delete from t", "select * from missing"]:
        assert place.run("publish", db.to, "--query", sql, "--to", "o.csv", status=None).returncode in (1, 2)
    assert "--from-table" in place.run("publish", db.to, "--to", "o.csv", status=2).stderr
    assert db.sql("select count(*) from t") == [(200_000,)]


@on("duckdb", "postgresql")
def test_infinite_dates_need_a_decision(place, db):
    db.sql(
        """create table t (d date, s timestamp);
        insert into t values ('2024-01-31', '-infinity'), ('infinity', '2024-01-31');"""
    )
    read = ["publish", db.to, "--from-table", "t", "--to", "-"]
    assert "infinity" in place.run(*read, status=1).stderr
    done = place.run(*read, "--null", "infinity", "--type", "s=text")
    assert list(csv.reader(done.stdout.splitlines()))[1:] == [["2024-01-31", "-infinity"], ["", "2024-01-31 00:00:00"]]


@on(*WITH_SCHEMAS)
def test_schemas(place, db):
    schema = f"Other{getattr(db, 'database', '')}"
    db.sql(f'create schema "{schema}";')
    for mode in ["create", "replace", "merge"]:
        place.publish(as_csv(OLD), db.to, "--table", f'{schema}."a.b"', "--mode", mode, "--key", "n")
    assert sorted(db.sql(f'select * from "{schema}"."a.b"')) == OLD
    assert "missing" in place.refusal(as_csv(OLD), db.to, "--table", "missing.t")
