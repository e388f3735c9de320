"""Work with database servers, which run on the same cores with their default durability."""

import os
import shutil
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from servers import SERVERS, Server

from bench.inputs import check_rows, duckdb
from bench.race import BINARY, Commands, Race

Inputs = Callable[[str], Path]

POSTGRES_TABLE = """create table trips (trip bigint, rider bigint, zone text, started timestamp, day date, km float8,
    fare float8, shared boolean, paid_by text, remark text)"""
MYSQL_TABLE = POSTGRES_TABLE.replace("timestamp", "datetime(6)").replace("text", "longtext") + " charset utf8mb4"
DROP = "drop table if exists trips"


def python(code: str) -> list[str]:
    return [f"{os.environ['TABLEPUB_PEERS']}/bin/python", "-W", "ignore", "-c", code]


def adbc(url: str, code: str) -> list[str]:
    start = "import pyarrow as pa; from pyarrow import csv, parquet; from adbc_driver_postgresql import dbapi"
    return python(f"{start}\nwith dbapi.connect('{url}') as c, c.cursor() as cursor:\n  {code}; c.commit()")


def arrow_table(source: Path) -> str:
    options = "convert_options=csv.ConvertOptions(strings_can_be_null=True)"
    return f"csv.read_csv('{source}', {options})" if source.suffix == ".csv" else f"parquet.read_table('{source}')"


def dlt(url: str, source: Path, options: str) -> list[str]:
    pipeline = (
        f"dlt.pipeline('p', pipelines_dir='.', destination=dlt.destinations.postgres('{url}'), dataset_name='public')"
    )
    run = f"run({arrow_table(source)}, table_name='trips', {options})"
    return python(f"import dlt; from pyarrow import csv, parquet; {pipeline}.{run}")


def loaders(url: str, source: Path) -> Commands:
    commands = {
        "adbc": adbc(url, f"cursor.adbc_ingest('trips', {arrow_table(source)})"),
        "dlt": dlt(url.replace("test@", "test:none@"), source, "write_disposition='append'"),
    }
    if source.suffix == ".csv" and shutil.which("pgloader"):
        script = f"psql -q {url} -c '{POSTGRES_TABLE}' && pgloader -q --type csv --with 'skip header = 1' "
        script += "--with \"fields terminated by ','\" --with 'fields escaped by double-quote' "
        script += f"{source} '{url}?tablename=trips'"
        commands["pgloader"] = ["sh", "-c", script]
    return commands


def check_table(server: Server, truth: Path, out: Path) -> None:
    dump = out / "dump.parquet"
    if server.scheme == "postgresql":
        server.run(server.client("b", f"\\copy trips to '{(dump := out / 'dump.csv')}' csv header"))
    else:
        subprocess.run(
            [BINARY, "publish", server.url("b"), "--from-table", "trips", "--to", dump, "--quiet"], check=True
        )
    check_rows(dump, truth)


def postgres_race(name: str, server: Server, inputs: Inputs, out: Path) -> Race:
    url = server.url("b")
    text = inputs("trips.csv")
    source = inputs("trips.parquet") if name == "parquet-postgres" else text
    copy = f"\\copy trips from '{text}' csv header"
    arguments = [str(source), "--to", url]
    before = []
    if name == "csv-postgres":
        peers = {"psql": server.client("b", POSTGRES_TABLE, copy)}
    elif name == "postgres-append":
        before, peers = [POSTGRES_TABLE], {"psql": server.client("b", copy)}
        arguments += ["--mode", "append"]
    elif name == "postgres-merge":
        # The table has a quarter of the rows, with other values.
        old = out.parent / "old.csv"
        duckdb(f"copy (select * replace (0 as fare) from '{text}' where trip % 4 = 0) to '{old}'")
        before = [
            POSTGRES_TABLE,
            copy.replace(str(text), str(old)),
            "alter table trips add primary key (trip)",
            "vacuum analyze",
        ]
        arguments += ["--mode", "merge"]
        peers = {"dlt": dlt(url.replace("test@", "test:none@"), text, "write_disposition='merge', primary_key='trip'")}
    elif name == "postgres-parquet":
        server.run(server.client("b", POSTGRES_TABLE, copy, "vacuum freeze analyze", "checkpoint"))
        write = "w = parquet.ParquetWriter('out.parquet', r.schema); [w.write_batch(b) for b in r]; w.close()"
        peers = {"adbc": adbc(url, f"cursor.execute('select * from trips'); r = cursor.fetch_record_batch(); {write}")}
        arguments = [url, "--from-table", "trips", "--to", "out.parquet"]
        return Race(text, arguments, peers, lambda: check_rows(out / "out.parquet", text))
    else:
        peers = loaders(url, source)
    reset = server.client(
        "b", "drop schema if exists public, public_staging cascade", "create schema public", *before, "checkpoint"
    )
    return Race(source, arguments, peers, lambda: check_table(server, text, out), lambda: server.run(reset))


def mysql_race(_name: str, server: Server, inputs: Inputs, out: Path) -> Race:
    source = inputs("trips.csv")
    load = f"""load data local infile '{source}' into table trips character set utf8mb4
        fields terminated by ',' optionally enclosed by '"' escaped by '' ignore 1 lines
        (trip, rider, zone, started, day, km, fare, @shared, paid_by, @remark)
        set shared = @shared = 'true', remark = nullif(@remark, '')"""
    peers = {"LOAD DATA": server.client("b", MYSQL_TABLE, load)}
    arguments = [str(source), "--to", server.url("b")]
    return Race(
        source, arguments, peers, lambda: check_table(server, source, out), lambda: server.run(server.client("b", DROP))
    )


WORKLOADS = {
    "csv-postgres": "postgresql",
    "postgres-append": "postgresql",
    "csv-postgres-loaders": "postgresql",
    "parquet-postgres": "postgresql",
    "postgres-merge": "postgresql",
    "postgres-parquet": "postgresql",
    "csv-mysql": "mysql",
    "csv-mariadb": "mariadb",
}


@contextmanager
def set_up(name: str, inputs: Inputs, out: Path) -> Iterator[Race]:
    server = SERVERS[WORKLOADS[name]](out.parent, durable=True)
    try:
        server.run(server.client("", "create database b"))
        yield (postgres_race if server.scheme == "postgresql" else mysql_race)(name, server, inputs, out)
    finally:
        server.crash()
