"""MySQL and MariaDB tables as people define them, read back with their own clients."""

import json

import pytest
from conftest import on

from sinks import as_csv

pytestmark = on("mysql", "mariadb")

OLD = [(1, "a"), (2, "b")]


@pytest.fixture(params=["load data", "insert"])
def either_path(request, db):
    db.sql(f"set global local_infile = {request.param == 'load data'};")
    yield
    db.sql("set global local_infile = 1;")


def test_types_both_ways(place, db, either_path):
    # A type, a value as it is typed, an expression that shows it, and what that prints.
    kinds = [
        ("bigint unsigned", "18446744073709551615", "{}", "18446744073709551615"),
        ("int(5) zerofill", "501", "{}", "00501"),
        ("float", "16777215", "{} + 0e0", "16777215"),
        ("decimal(65,30)", "1" * 35 + "." + "2" * 30, "{}", "1" * 35 + "." + "2" * 30),
        ("bit(9)", "511", "{} + 0", "511"),
        ("bit(1)", "true", "{} + 0", "1"),
        ("year", "2155", "{}", "2155"),
        ("timestamp(3) null", "2024-01-31T09:00:00.5+01:00", "{}", "2024-01-31 13:30:00.500"),
        ("enum('2', '1', 'it''s')", "1", "{}", "1"),
        ("set('a', 'b')", '"a,b"', "{}", "a,b"),
        ("json", '"{""a"": 1}"', "{}", '{"a": 1}'),
        ("text charset utf8mb4", "\U0001f600 it's \\N", "{}", "\U0001f600 it's \\N"),
        ("text charset latin1", "€é", "{}", "€é"),
        ("binary(2)", "\\x005c", "hex({})", "005C"),
        ("point", "POINT(1 2)", "st_astext({})", "POINT(1 2)"),
    ]
    names = [f"c{i}" for i in range(len(kinds))]
    definitions = ", ".join(f"{name} {kind[0]}" for name, kind in zip(names, kinds, strict=True))
    shown = ", ".join(kind[2].format(name) for name, kind in zip(names, kinds, strict=True))
    db.sql(f"create table t ({definitions}); create table copy like t;")
    db.load(f"{','.join(names)}\n{','.join(kind[1] for kind in kinds)}\n", "append")
    place.run("publish", db.to, "--from-table", "t", "--to", "back.parquet")
    place.run("publish", "back.parquet", "--to", db.to, "--table", "copy", "--mode", "append")
    assert db.client(f"select {shown} from t", f"select {shown} from copy") == ["|".join(kind[3] for kind in kinds)] * 2


def test_what_the_server_would_change_or_refuse_is_a_bad_row(place, db):
    kinds = [
        ("mediumint", "1", "8388608"),
        ("tinyint unsigned", "1", "-1"),
        ("double", "1.5", "NaN"),
        ("double(5,2)", "1.5", "1.555"),
        ("year", "2024", "24"),
        ("datetime", "2024-01-31 09:00", "2024-01-31 09:00:00.5"),
        ("timestamp null", "2024-01-31 09:00Z", "2040-01-01 00:00Z"),
        ("char(3)", "a", "a "),
        ("varchar(3)", "abc", "abcd"),
        ("tinytext charset utf8mb4", "a", "é" * 128),
        ("text charset utf8mb3", "é", "\U0001f600"),
        ("text charset latin1", "é", "ł"),
        ("enum('ok')", "ok", "OK"),
        ("set('a')", "a", "b"),
        ("binary(2)", "ab", "a"),
        *([("json", "[1]", "[0.12345678901234567890]")] if db.name == "mysql" else []),
    ]
    db.sql(f"create table t ({', '.join(f'c{i} {kind[0]}' for i, kind in enumerate(kinds))});")
    rows = [[kind[2 if i == bad else 1] for i, kind in enumerate(kinds)] for bad in range(len(kinds) + 1)]
    content = "".join(",".join(row) + "\n" for row in [[f"c{i}" for i in range(len(kinds))], *rows])
    db.load(content, "append", "--max-rejects", "99", "--rejects", "bad.jsonl")
    rejects = [json.loads(line) for line in (place / "bad.jsonl").read_text().splitlines()]
    assert [(row["line"], row["column"]) for row in rejects] == [(i + 2, f"c{i}") for i in range(len(kinds))]
    assert db.client("select count(*) from t") == ["1"]


@pytest.mark.parametrize("column", ["v decimal(3,1) unsigned", "v decimal(3,1) check (v > 0)"])
def test_a_warning_is_an_error_with_a_line(db, either_path, column):
    db.sql(f"create table t ({column});")
    assert "line 702" in db.load("v\n" + "1.5\n" * 700 + "-1.5\n" + "2\n" * 300, "append", status=1)
    assert db.sql("select * from t") == []


def test_a_hidden_warning_is_an_error_too(db):
    db.sql("create table t (v decimal(3,1) unsigned);")
    assert "line 3" in db.load("v\n1\n-1\n", "append", "--pre-sql", "set max_error_count = 0", status=1)


def test_values_that_only_mysql_has_need_a_decision(place, db):
    db.sql("create table t (d date, flag boolean, took time); insert into t values ('0000-00-00', 2, '100:00:00');")
    read = ["publish", db.to, "--from-table", "t", "--to", "-"]
    assert "--null" in place.run(*read, status=1).stderr
    options = ["--type", "flag=int8", "--type", "took=text"]
    back = place.run(*read, "--null", "0000-00-00", *options).stdout
    db.load(back, "truncate", *options)
    assert db.client("table t" if db.name == "mysql" else "select * from t") == ["NULL|2|100:00:00"]


def test_an_engine_without_transactions_is_refused(place, db):
    db.sql("create table t (n integer, k text) engine = MyISAM;")
    assert "MyISAM" in db.load(as_csv(OLD), "append", status=1)
    db.load(as_csv(OLD), "replace")
    db.load(as_csv(OLD), "truncate")


def test_replace_keeps_grants(place, db):
    db.load(as_csv(OLD), "create")
    url = db.add_user("grant select on t to {}")
    db.load("n\n3\n", "replace")
    assert place.run("publish", url, "--from-table", "t", "--to", "-").stdout == "n\n3\n"


def test_widening_keeps_the_columns_attributes(db):
    db.sql("create table t (n int not null default 7 comment 'count', s varchar(2) collate utf8mb4_bin not null);")
    db.load("n,s\n5000000000,long\n", "append", "--schema", "apply-new-schema")
    columns = [(row[1].split("(")[0], row[2], row[3], row[5], row[8]) for row in db.sql("show full columns from t")]
    assert columns == [("bigint", None, "NO", "7", "count"), ("longtext", "utf8mb4_bin", "NO", None, "")]


def test_own_partitions(db):
    db.sql("""create table t (n integer, k date) partition by range (year(k))
              (partition a values less than (2024), partition b values less than (2025));""")
    db.load("n,k\n1,2023-05-05\n2,2024-01-01\n", "append")
    db.load("n,k\n3,2024-12-31\n", "overwrite-partitions")
    assert db.client("select n from t order by n") == ["1", "3"]


def test_what_commits_by_itself_is_never_called_undone(place, db):
    db.load(as_csv(OLD), "create", "--key", "n")
    assert "would commit" in db.load(as_csv(OLD), "merge", "--pre-sql", "truncate t", "--dry-run")
    assert "has not tried" in db.load("n,k,x\n3,c,1\n", "append", "--schema", "apply-new-columns", "--dry-run")
    assert db.sql("select * from t") == OLD
    assert "committed by itself" in db.load("n,k\nx,c\n", "append", "--pre-sql", "create table log (n int)", status=3)
    assert "committed by itself" in db.load("n,k,x\n1,c,1\n", "append", "--schema", "apply-new-columns", status=3)
    assert db.rows(place) == OLD


@pytest.mark.parametrize("mode", ["append", "replace"])
def test_a_hook_that_fails_after_the_commit_is_not_run_again(place, db, mode):
    db.sql("create table t (n bigint, k text); create table log (n int);")
    hook = "insert into log values (1); create index i on t (n); select * from nowhere"
    assert "rows are published" in db.load(as_csv(OLD), mode, "--post-sql", hook, status=3)
    assert "not run again" in place.run("jobs", "retry", "last", status=3).stderr
    place.run("jobs", "retry", "last")
    assert (db.rows(place), db.sql("select * from log")) == (OLD, [(1,)])
