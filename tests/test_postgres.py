"""PostgreSQL tables as people define them, read back with psql."""

import json
import os
import random
from contextlib import closing
from datetime import timedelta
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from conftest import on
from proxy import Proxy

from sinks import as_csv

pytestmark = on("postgresql")

OLD = [(1, "a"), (2, "b")]
TYPES = "create type mood as enum ('ok', 'so, so'); create domain code as varchar(3) check (value <> 'bad');"
VALUES = {
    "uuid": "123e4567-e89b-12d3-a456-426614174000",
    "json": '{"b":  1.50}',
    "jsonb": '{"a": [1.234567890123456789012]}',
    "mood": "so, so",
    "code": "abc",
    "numeric": "123456789012345678901234567890123456789012345.500",
    "numeric(50,2)": "-0.10",
    "char(4)": "ab  ",
    "bytea": "\\x00ff",
    "timestamp(3)": "2024-01-31 09:00:00.123",
    "integer[]": "{1,NULL,3}",
    "text[]": '{"a b","","NULL",NULL,"q\\"\\\\"}',
    "mood[]": '{ok,"so, so"}',
    "timestamptz[]": '{"2024-01-31 14:30:00+05:30"}',
    "integer[][]": "{{1,2},{3,4}}",
    "interval": "1 year 2 days 03:04:05.5",
    "inet": "10.0.0.1",
    "money": "$1.25",
    "point": "(1,2)",
}


def cell(text):
    return '"' + text.replace('"', '""') + '"'


@pytest.mark.parametrize("kind", VALUES)
def test_types_both_ways(place, db, kind):
    db.sql(f"{TYPES} create table t (n integer, v {kind}); create table copy (n integer, v {kind});")
    db.load(f"n,v\n1,{cell(VALUES[kind]) if kind != 'money' else 1.25}\n2,\n", "append", "--header")
    assert db.client("select * from t") == [f"1|{VALUES[kind]}", "2|"]
    query = "select n, v::text as v from t" if kind.endswith("][]") else "table t"
    for file in ["back.parquet", "back.csv"]:
        place.run("publish", db.to, "--query", query, "--to", file)
        place.run("publish", file, "--to", db.to, "--table", "copy", "--mode", "truncate")
        assert db.client("select * from copy") == db.client("select * from t")


@pytest.mark.parametrize(
    "kind, good, bad",
    [
        ("uuid", VALUES["uuid"], "123"),
        ("jsonb", "{}", "{a}"),
        ("mood", "ok", "OK"),
        ("code", "abc", "bad"),
        ("varchar(3)", "abc", "abc "),
        ("text", "a", "a\0b"),
        ("numeric", "1.5", "007"),
        ("numeric(50,2)", "1.5", "1.555"),
        ("numeric(5,-2)", "1200", "1234"),
        ("real", "0.5", "0.123456789"),
        ("timestamp(0)", "2024-01-31 09:00", "2024-01-31 09:00:00.5"),
        ("timestamptz", "2024-01-31 09:00Z", "2024-01-31 09:00"),
        ("numeric(3,1)[]", "[1.5]", "{1.55}"),
        ("time(0)[]", "{09:00}", "{09:00:00.5}"),
        ("interval(0)", "1 day", "1.5 seconds"),
        ("money", "1.25", "1.255"),
        ("name", "a", "a" * 64),
        ("inet", "10.0.0.1", "nowhere"),
    ],
)
def test_what_the_server_would_change_or_refuse_is_a_bad_row(place, db, kind, good, bad):
    db.sql(f"{TYPES} create table t (n integer, v {kind});")
    content = f"n,v\n1,{good}\n2,{bad}\n3,{good}\n"
    assert "line 3" in db.load(content, "append", "--header", status=1)
    db.load(content, "append", "--header", "--max-rejects", "1", "--rejects", "bad.jsonl")
    assert db.client("select n from t") == ["1", "3"]
    assert json.loads((place / "bad.jsonl").read_text())["line"] == 3


def test_any_number_survives_binary_numeric(db):
    pick = random.Random(1)
    numbers = [
        Decimal(pick.randrange(-(10**30), 10**30) // 10 ** pick.randrange(31)).scaleb(pick.randrange(-40, 20))
        for _ in range(3000)
    ]
    texts = [f"{n:f}" if pick.random() < 0.5 else f"{n:.40e}" for n in numbers] + [
        "0",
        "-0.0",
        "NaN",
        "-Infinity",
        ".5",
    ]
    db.sql("create table t (v numeric);")
    db.load("v\n" + "\n".join(texts), "append")
    assert [v if v == v else None for (v,) in db.sql("select v from t")] == [
        None if t == "NaN" else Decimal(t) for t in texts
    ]


def test_new_tables_get_the_right_types(place, db):
    columns = {
        "u": pa.array([bytes(range(16))], pa.uuid()),
        "tags": pa.array([["a", None]]),
        "record": pa.array([{"x": 1}]),
        "grid": pa.array([[[1], [2, 3]]]),
        "took": pa.array([timedelta(milliseconds=-1500)], pa.duration("ms")),
    }
    pq.write_table(pa.table(columns), place / "t.parquet")
    place.run("publish", "t.parquet", "--to", db.to)
    assert db.client("table t") == ['00010203-0405-0607-0809-0a0b0c0d0e0f|{a,NULL}|{"x": 1}|[[1], [2, 3]]|-00:00:01.5']
    place.run(
        "publish", db.to, "--query", "select *, 'x'::varchar(7) as s, 1.50 as m from t", "--to", db.to, "--table", "u"
    )
    types = db.client(
        "select format_type(atttypid, atttypmod) from pg_attribute where attrelid = 'u'::regclass and attnum > 0"
    )
    assert types == ["uuid", "text[]", "jsonb", "jsonb", "interval", "character varying(7)", "numeric"]


@pytest.mark.parametrize("options", [["truncate"], ["replace"], ["replace", "--ddl", "create table t (n int, k text)"]])
def test_a_long_snapshot_never_sees_an_empty_table(db, options):
    db.load(as_csv(OLD), "create")
    with closing(db.connect()) as reader:
        reader.execute("begin isolation level repeatable read").execute("select 1")
        db.load("n,k\n3,c\n", *options)
        assert reader.execute("table t").fetchall() in (OLD, [(3, "c")])


def test_widening_waits_for_older_snapshots(place, db):
    db.load(as_csv(OLD), "create")
    with closing(db.connect()) as reader:
        reader.execute("begin isolation level repeatable read").execute("select 1")
        options = ["--mode", "append", "--schema", "apply-new-schema"]
        job = place.start("publish", place.write("t.csv", "n,k\n0.5,c\n"), "--to", db.to, *options)
        assert "older transactions" in job.stderr.readline()
        assert reader.execute("table t").fetchall() == OLD
    job.communicate()
    assert db.rows(place) == [(0.5, "c"), *OLD]


def test_replace_keeps_owner_and_grants_and_adds_none(db):
    db.load(as_csv(OLD), "create", "--key", "n")
    db.add_user(
        "create role {}_owner",
        "alter table t owner to {}_owner",
        "grant select on t to {} with grant option",
        "grant update (k) on t to public",
        "alter default privileges grant all on tables to public",
    )
    rights = [
        "select relowner::regrole, relacl from pg_class where relname = 't'",
        "select attname, attacl from pg_attribute where attrelid = 't'::regclass and attnum > 0",
        "select conname from pg_constraint where conrelid = 't'::regclass order by 1",
    ]
    before = db.client(*rights)
    db.load("n,k\n3,c\n", "replace", "--key", "n")
    assert db.client(*rights) == before


@pytest.mark.parametrize(
    "dependant, named",
    [
        ("create materialized view m as table t", "view m"),
        ("alter table t enable row level security", "row security"),
        ("create function f(t) returns int language sql as 'select 1'", "function f"),
        ("create table child () inherits (t)", "table child"),
        ("create publication p for table t", "publication"),
    ],
)
def test_replace_lists_dependants(place, db, dependant, named):
    db.load(as_csv(OLD), "create")
    db.sql(dependant + ";")
    assert named in db.load("n,k\n3,c\n", "replace", status=1)


def test_replace_is_not_stopped_by_the_tables_own_parts(place, db):
    db.sql("""create table t (n serial primary key, k text default 'x' check (k <> ''), up int references t,
                              g int generated always as (n + 1) stored);
              create index on t (lower(k)); create rule r as on delete to t do also notify gone;""")
    assert "t_pkey" in db.load(as_csv(OLD), "replace")


def test_partitioned_tables(place, db):
    db.sql("""create table t (n integer, k date) partition by range (k); create table rest partition of t default;
              create table jan partition of t for values from ('2024-01-01') to ('2024-02-01');
              create table feb partition of t for values from ('2024-02-01') to ('2024-03-01');""")
    db.load("n,k\n1,2024-01-05\n2,2024-02-05\n3,2030-01-01\n", "append")
    db.load("n,k\n4,2024-01-20\n", "overwrite-partitions")
    assert db.client("select n from t order by n") == ["2", "3", "4"]
    assert "line 2" in db.load("n,k\n5,2031-01-01\n", "overwrite-partitions", status=1)
    assert "its place under t" in place.refusal("n\n1\n", db.to, "--table", "jan", "--mode", "replace")
    assert "its partitions" in db.load("n\n1\n", "replace")


def test_triggers_rules_and_row_security_apply(place, db):
    db.sql("""create table t (n integer, k text); alter table t enable row level security;
              create policy small on t with check (n < 10);
              create function f() returns trigger language plpgsql as $$ begin
                if new.k = 'no' then raise 'not %', new.k; end if; return nullif(new, (0, 'x')::t); end $$;
              create trigger g before insert on t for each row execute function f();""")
    url = db.add_user("grant insert on t to {}")
    place.publish(as_csv(OLD), url, *db.options, "--mode", "append")
    assert "row-level security" in place.refusal("n,k\n11,a\n", url, *db.options, "--mode", "append")
    error = db.load("n,k\n1,a\n2,no\n", "append", status=1)
    assert "line 3" in error and "not no" in error
    assert "1 of 2" in db.load("n,k\n1,a\n0,x\n", "append", status=1)
    assert db.rows(place) == OLD


def test_deferred_constraints_are_checked_in_a_dry_run(db):
    db.sql("create table t (n integer constraint once unique deferrable initially deferred);")
    assert "once" in db.load("n\n1\n1\n", "append", "--dry-run", status=1)


def test_names_that_differ_in_case(place, db):
    db.sql('create table "T" ("a" int, "A" text); create table lower (n int);')
    place.publish("A,a\nx,1\n", db.to, "--table", "T", "--mode", "append")
    place.publish("N\n1\n", db.to, "--table", "Public.LOWER", "--mode", "append")
    assert db.client('table "T"', "table lower") == ["1|x", "1"]


def test_a_large_new_table_is_loaded_through_several_connections(place, db):
    rows = [(n, "x" * 50) for n in range(200_000)]
    db.sql("create table log (n bigint);")
    assert "line 200002" in db.load(as_csv([*rows, (1, "\0")]), "create", status=1)
    assert "nowhere" in db.load(as_csv(rows), "create", "--post-sql", "table nowhere", status=1)
    assert db.tables() == ["log"]
    jobs = []
    with Proxy(db.server, b"RENAME TO", then=lambda: jobs[0].kill()) as proxy:
        jobs.append(place.start("publish", "in.csv", "--to", proxy.route(db.to), *db.options))
        jobs[0].communicate()
    assert len(db.leftovers(place)) == 1
    with Proxy(db.server, b"PGCOPY", half_open=True) as proxy:
        hook = ["--post-sql", "insert into log select count(distinct xmin::text) from t"]
        place.publish(as_csv([*rows, (0.5, "late")]), proxy.route(db.to), *db.options, *hook)
    assert db.rows(place) == sorted([*rows, (0.5, "late")])
    assert db.sql("table log") == [(min(len(os.sched_getaffinity(0)), 4),)]


def test_first_jobs_on_several_tables_run_side_by_side(place, db):
    place.write("in.csv", as_csv(OLD))
    jobs = [place.start("publish", "in.csv", "--to", db.to, "--table", f"t{n}") for n in range(8)]
    assert [(job.communicate()[1], job.returncode)[1] for job in jobs] == [0] * 8
    assert db.client("select count(*) from _tablepub") == ["8"]
