"""SQLite tables as people define them."""

import sqlite3
import time
from contextlib import closing

import pytest
from conftest import PAST_THE_SAMPLE


def load(place, content, mode, *options, **more):
    return place.publish(content, "out.db", "--table", "t", "--mode", mode, *options, **more).stderr


def test_declared_types(place):
    content = (
        "i,x,b,d,at,z,big,s\n1,0.5,true,2024-01-31,2024-01-31T09:00,2024-01-31T09:00+01:00,12345678901234567890.5,007\n"
    )
    load(place, content, "create", "--key", "i", "--describe", "s=a */ b")
    declared = [kind for (kind,) in place.sql("select type from pragma_table_info('t')")]
    assert declared == ["INTEGER", "REAL", "BOOLEAN", "DATE", "TIMESTAMP", "TIMESTAMPTZ", "DECIMAL_TEXT(38,1)", "TEXT"]
    row = (1, 0.5, 1, "2024-01-31", "2024-01-31 09:00:00", "2024-01-31 08:00:00+00:00", "12345678901234567890.5", "007")
    assert place.sql("select * from t") == [row]
    load(place, content, "merge", "--schema", "exact")
    assert place.sql("select * from t") == [row]
    assert place.sql("pragma integrity_check") == [("ok",)]


def test_empty_text_is_not_null(place):
    load(place, 'n,s\n1,""\n2,\n3,""\n', "create")
    assert place.sql("select s from t") == [("",), (None,), ("",)]


@pytest.mark.parametrize(
    "column, value, why",
    [
        ("varchar(3)", "abcd", "longer"),
        ("decimal(5,2)", "1.234", "rounded"),
        ("numeric(30,2)", "12345678901234567.89", "round it"),
        ("numeric", "007", "into a number"),
        ("real", "NaN", "--null NaN"),
        ("integer", "00501", "--type"),
        ("timestamptz", "2024-01-31 09:00", "--time-zone"),
        ("text not null default 'x'", "", "NOT NULL"),
        ("integer primary key", "", "NOT NULL"),
        ("integer check (v < 5)", "5", "CHECK"),
    ],
)
def test_values_that_sqlite_would_change_or_refuse(place, column, value, why):
    place.sql(f"create table t (n integer, v {column});")
    error = load(place, f"n,v\n1,{value}\n", "append", "--header", status=1)
    assert "line 2" in error and why in error
    assert place.sql("select count(*) from t") == [(0,)]


@pytest.mark.parametrize("mode", ["append", "truncate", "merge", "overwrite-partitions"])
@pytest.mark.parametrize("clause", ["", "on conflict ignore", "on conflict replace", "on conflict rollback"])
def test_a_conflict_names_its_line(place, mode, clause):
    place.sql(f"create table t (n integer primary key, u unique {clause}); insert into t values (-1, -1);")
    content = "n,u\n" + "".join(f"{n},{12 if n == 40_000 else n}\n" for n in range(50_000))
    error = load(place, content, mode, *(["--partition-by", "n"] if "partitions" in mode else []), status=1)
    assert "line 40002" in error and "UNIQUE" in error
    assert place.sql("select * from t") == [(-1, -1)]


def test_columns_that_fill_themselves(place):
    place.sql("create table t (id integer primary key, s text, d default 'x', g as (upper(s))) ;")
    load(place, "s\na\n", "append")
    assert place.sql("select * from t") == [(1, "a", "x", "A")]
    assert "cannot be written" in load(place, "s,g\nb,B\n", "append", status=1)


def test_a_trigger_cannot_drop_rows_unnoticed(place):
    place.sql(
        "create table t (n); create trigger odd before insert on t when new.n = 2 begin select raise(ignore); end;"
    )
    assert "2 of 3" in load(place, "n\n1\n2\n3\n", "append", status=1)


def test_merge(place):
    place.sql("create table t (k text collate nocase, n integer, kept text); insert into t values ('a', 1, 'x');")
    assert "--key" in load(place, "k,n\nA,2\n", "merge", "--schema", "retain", status=2)
    options = ["--key", "k", "--schema", "retain"]
    error = load(place, "k,n\nb,2\nc,3\nB,4\n", "merge", *options, status=1)
    assert "line 4" in error and "line 2" in error
    load(place, "k,n\nA,2\nb,3\n", "merge", *options)
    assert place.sql("select * from t") == [("a", 2, "x"), ("b", 3, None)]


@pytest.mark.parametrize("stored", ["2024-01-01T10:00:00.5", "2024-01-01 10:00:00.500000"])
@pytest.mark.parametrize("options", [["merge"], ["overwrite-partitions", "--partition-by", "at"]])
def test_keys_match_by_value_not_by_spelling(place, stored, options):
    place.sql(f"create table t (at timestamp primary key, n); insert into t values ('{stored}', 1);")
    load(place, "at,n\n2024-01-01 10:00:00.500,2\n", *options)
    assert place.sql("select n from t") == [(2,)]


def test_untyped_columns_follow_their_values(place):
    place.sql("create table t (id primary key, v); insert into t values (1, 'x');")
    assert "line 3" in load(place, "id,v\n1,y\nA1,z\n", "merge", status=1)
    load(place, "id,v\n1,TRUE\n", "merge")
    assert place.sql("select * from t") == [(1, "TRUE")]


def test_widening_keeps_all_that_hangs_on_the_table(place):
    place.sql(
        """create table t (id integer primary key autoincrement, -- a comment, with (brackets
                           "a,b" int check ("a,b" > 0), d date unique, s varchar(2), m decimal(4,2));
           create index by_s on t (s); create view v as select id from t; create table log (id);
           create trigger noted after insert on t begin insert into log values (new.id); end;
           insert into t values (1, 1, '2024-01-01', 'x', 1.5), (9, 1, null, null, null); delete from t where id = 9;"""
    )
    load(place, '"a,b",d,s,m\n2.5,2024-01-02 10:00,long,123.456\n', "append", "--schema", "apply-new-schema")
    assert place.sql("select * from t") == [
        (1, 1.0, "2024-01-01 00:00:00", "x", 1.5),
        (10, 2.5, "2024-01-02 10:00:00", "long", 123.456),
    ]
    assert [kind for (kind,) in place.sql("select type from pragma_table_info('t')")][1:] == [
        "REAL",
        "TIMESTAMP",
        "TEXT",
        "DECIMAL(6,3)",
    ]
    assert place.sql("select * from log") == [(1,), (9,), (10,)]
    assert place.sql("select count(*) from v, t indexed by by_s where s = 'x'") == [(2,)]


def test_widening_never_rounds_old_values(place):
    place.sql("create table t (n integer); insert into t values (9007199254740993);")
    assert "would change" in load(place, "n\n0.5\n", "append", "--schema", "apply-new-schema", status=1)


def test_strict_tables(place):
    place.sql("create table t (k text primary key, a any) strict, without rowid;")
    load(place, "k,a,d\nx,007,2024-01-31\n", "merge", "--schema", "apply-new-columns")
    assert place.sql("select * from t") == [("x", "007", "2024-01-31")]


def test_replace_and_what_depends_on_the_table(place):
    place.sql("""create table t (id integer primary key, s); create index by_s on t (s); insert into t values (1, 'a');
                 create view v as select "s" from t;""")
    assert "view v" in load(place, "id\n1\n", "replace", status=1)
    notes = load(place, "id,s\n2,b\n", "replace")
    assert "primary key" in notes and "by_s" in notes
    assert place.sql("select * from v") == [("b",)]


def test_foreign_keys_hold_and_never_cascade(place):
    place.sql("""create table t (id integer primary key); create table c (t references t on delete cascade);
                 insert into t values (1); insert into c values (1), (2);""")
    assert 'value "1"' in load(place, "id\n2\n", "truncate", status=1)
    assert "foreign key" in load(place, "id\n1\n", "replace", status=1)
    assert 'value "7"' in place.refusal("t\n7\n", "out.db", "--table", "c", "--mode", "append")
    load(place, "id\n1\n3\n", "truncate")
    assert place.sql("select * from c") == [(1,), (2,)]


def test_ddl(place):
    ddl = ["--ddl", "create table t (zip text, n real unique)"]
    for mode in ["create", "replace"]:
        load(place, "n,zip\n1,501\n", mode, *ddl)
        assert place.sql("select * from t") == [("501", 1.0)]
    assert "did not create" in load(place, "n\n1\n", "replace", "--ddl", "create temp table t (n)", status=1)


def test_hooks_run_once_in_the_transaction(place):
    place.sql("create table log (what);")
    hooks = ["--pre-sql", "insert into log values ('pre')", "--post-sql", "insert into log select count(*) from t"]
    load(place, "n\n" + "1\n" * PAST_THE_SAMPLE + "x\n", "create", *hooks)
    assert "transaction" in load(place, "n\n1\n", "append", *hooks, "--post-sql", "commit", status=1)
    assert place.sql("select * from log") == [("pre",), (PAST_THE_SAMPLE + 1,)]


def test_a_reader_keeps_its_snapshot(place):
    place.sql("pragma journal_mode = wal; create table t (n); insert into t values (1);")
    with closing(sqlite3.connect(place / "out.db", isolation_level=None)) as reader:
        reader.execute("begin").execute("select * from t").fetchall()
        load(place, "n\n2\n", "replace")
        assert reader.execute("select * from t").fetchall() == [(1,)]
    assert place.sql("select * from t") == [(2,)]


def test_it_waits_for_another_writer(place):
    place.sql("create table t (n);")
    with closing(sqlite3.connect(place / "out.db", isolation_level=None)) as writer:
        writer.execute("begin immediate").execute("insert into t values (1)")
        job = place.start("publish", place.write("t.csv", "n\n2\n"), "--to", "out.db", "--mode", "append")
        assert "Waiting" in job.stderr.readline()
        time.sleep(0.05)
        writer.execute("commit")
    job.communicate()
    assert place.sql("select * from t") == [(1,), (2,)]


@pytest.mark.parametrize(
    "source, table", [("Sales 2024.csv.gz", "sales_2024"), ("orders/dt=*/*.csv", "orders"), ("logs_*.csv", "logs")]
)
def test_default_table_name(place, source, table):
    place.write(source.replace("*", "x"), "n\n1\n")
    place.run("publish", source, "--to", "sqlite://out.db")
    assert place.sql(f"select n from {table}") == [(1,)]
