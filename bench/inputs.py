"""Seeded inputs, made by DuckDB. Each shape stresses another part of a loader."""

import subprocess
import sys
from pathlib import Path

# Peers fetch nothing while they are timed.
DUCKDB = ["duckdb", "-list", "-noheader", "-cmd", "set autoinstall_known_extensions = false", "-c"]

MACROS = """
create macro draw(i, salt) as (hash(hash(i), salt, {seed}) % 1000003) / 1000003;
create macro pick(i, salt, n) as floor(draw(i, salt) * n)::bigint;
create macro skewed(i, salt, n) as floor(pow(n, draw(i, salt)))::bigint;
create macro word(k) as translate(left(md5(k::text), 3 + k % 7), '0123456789', 'iourstlmnp');
create macro words(i, salt, n) as
    array_to_string(list_transform(range(n), lambda j: word(skewed(i * 100 + j, salt, 30000))), ' ');
"""

TRIPS = """
select i as trip, pick(i, 1, 3000000) as rider, 'zone ' || skewed(i, 2, 41) as zone,
       timestamp '2025-01-01' + to_seconds(pick(i, 3, 1000) * 86400 + pick(i, 4, 86400)) as started,
       started::date as day, round(draw(i, 5) * 40, 2) as km, (3 + draw(i, 6) * 90)::decimal(6, 2) as fare,
       draw(i, 7) < 0.3 as shared, ['card', 'cash', 'app'][1 + pick(i, 8, 3)] as paid_by,
       case when draw(i, 9) < 0.6 then words(i, 10, 5)
            when draw(i, 9) < 0.7 then words(i, 10, 2) || ', "late"' end as remark
from range({rows}) t(i)
"""
METERS = "select i, " + ", ".join(f"round(draw(i, {n}) * 500 - 100, 2) as m{n}" for n in range(300))
POSTS = "select i, words(i, 1, 4) as title, words(i, 2, 40) || e'.\\n\"Ça va\", ' || words(i, 3, 30) as body"
SPARSE = "select i, " + ", ".join(
    f"case when draw(i, {n}) < 0.05 then {'word(i % 999)' if n % 2 else 'i % 9999'} end as s{n}" for n in range(60)
)

# A file's name, its query, and DuckDB's options for writing it.
SHAPES = {
    "trips.csv": (TRIPS, ""),
    "two-years.csv": (TRIPS.replace("3, 1000", "3, 730"), ""),
    "trips.parquet": (TRIPS, ""),
    "trips.jsonl": (TRIPS, "(format json)"),
    "trips.json": (TRIPS, "(format json, array)"),
    "trips.csv.gz": (TRIPS, ""),
    "fewer.parquet": (TRIPS.replace("{rows}", "{rows} // 16"), ""),
    "quoted.csv": (TRIPS, "(force_quote *)"),
    "european.csv": (
        f"select * replace (replace(km::text, '.', ',') as km, replace(fare::text, '.', ',') as fare) from ({TRIPS})",
        "(delimiter ';', dateformat '%d.%m.%Y', timestampformat '%d.%m.%Y %H:%M:%S')",
    ),
    "late.csv": (f"select * replace (if(trip = {{rows}} - 1, '0.5', rider::text) as rider) from ({TRIPS})", ""),
    "doubles.csv": ("select i, draw(i, 1) as x, draw(i, 2) * 1000 as y, -draw(i, 3) as z from range({rows}) t(i)", ""),
    "meters.csv": (METERS + " from range({rows} // 15) t(i)", ""),
    "posts.csv": (POSTS + " from range({rows} // 5) t(i)", ""),
    "sparse.csv": (SPARSE + " from range({rows}) t(i)", ""),
}


# Formats that DuckDB lacks: the input that each is made from, and the Python that does it.
CONVERTED = {
    "trips.orc": ("trips.parquet", "orc.write_table(parquet.read_table(source), out, compression='snappy')"),
    "trips.avro": ("trips.parquet", "convert.write_avro(source, out)"),
    "fewer.xlsx": ("fewer.parquet", "pl.read_parquet(source).write_excel(out)"),
    "fewer.xml": ("fewer.parquet", "convert.write_xml(source, out)"),
}


def python(code: str, source: Path | str, out: Path | str) -> list[str]:
    """Imports only what the code names, since that takes a good part of a second."""
    imports = {"pl.": "import polars as pl", "convert.": "from bench import convert"}
    imports |= {f"{name}.": f"from pyarrow import {name}" for name in ["csv", "dataset", "fs", "orc", "parquet"]}
    lines = [line for start, line in imports.items() if start in code]
    root = f"import sys; sys.path.append('{Path(__file__).resolve().parent.parent}')"
    return [sys.executable, "-c", "; ".join([root, *lines, f"source, out = '{source}', '{out}'", code])]


def duckdb(sql: str) -> str:
    return subprocess.check_output([*DUCKDB, sql], text=True)


def make(name: str, data: Path, rows: int, seed: int) -> Path:
    """The input's path. It is written unless an earlier run has left it."""
    path = data / f"{rows}-rows-seed-{seed}" / name
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_name(f"partial-{name}")
        if name in CONVERTED:
            source, code = CONVERTED[name]
            subprocess.run(python(code, make(source, data, rows, seed), partial), check=True)
        else:
            query, options = SHAPES[name]
            duckdb(f"{MACROS} copy ({query}) to '{partial}' {options}".format(rows=rows, seed=seed))
        partial.rename(path)
    return path


def check_rows(written: Path, truth: Path) -> None:
    """DuckDB must find the same rows in both."""

    def rows(path: Path) -> str:
        if ".csv" in path.name:
            return f"read_csv('{path}', sample_size={-1 if path.stem == 'late' else 20480})"
        return f"'{path}/*/*.parquet'" if path.is_dir() else f"'{path}'"

    digest = "select count(*), sum(hash(t)) from t"
    reload = f"delete from t; insert into t by name from {rows(written)}"
    first, second = duckdb(f"create table t as from {rows(truth)}; {digest}; {reload}; {digest}").split()
    if first != second:
        sys.exit(f"{written} does not hold the rows of {truth}")
