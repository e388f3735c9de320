"""Work with files and embedded databases: one job, as tablepub and as each peer would be asked to do it."""

import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from bench.inputs import DUCKDB, check_rows, duckdb, python
from bench.race import Commands, Race


@dataclass(frozen=True)
class Workload:
    source: str
    to: str  # Under the output folder.
    peers: Callable[[Path, str], Commands]
    options: tuple[str, ...] = ()
    truth: str = ""  # The input with the same values, if DuckDB needs help to read this one.


def polars(code: str) -> list[str]:
    return python(code, "", "")


def in_python(**peers: str) -> Callable[[Path, str], Commands]:
    return lambda source, out: {name: python(code, source, out) for name, code in peers.items()}


def to_parquet(source: Path, out: str) -> Commands:
    lines = f"csv.ParseOptions(newlines_in_values={source.stem == 'posts'})"
    return {
        "duckdb": [*DUCKDB, f"copy (from '{source}') to '{out}'"],
        "polars": polars(f"pl.scan_csv('{source}', try_parse_dates=True).sink_parquet('{out}', compression='snappy')"),
        "pyarrow": python(f"parquet.write_table(csv.read_csv(source, parse_options={lines}), out)", source, out),
    }


def european(source: Path, out: str) -> Commands:
    """The peers are told the conventions that tablepub has to detect."""
    formats = "decimal_separator=',', dateformat='%d.%m.%Y', timestampformat='%d.%m.%Y %H:%M:%S'"
    scan = f"pl.scan_csv('{source}', separator=';', decimal_comma=True, try_parse_dates=True)"
    return {
        "duckdb": [*DUCKDB, f"copy (from read_csv('{source}', {formats})) to '{out}'"],
        "polars": polars(f"{scan}.sink_parquet('{out}', compression='snappy')"),
    }


def whole_input(source: Path, out: str) -> Commands:
    """By default DuckDB rounds the late value and Polars fails, so both are told to look at every row."""
    scan = f"pl.scan_csv('{source}', try_parse_dates=True, infer_schema_length=None)"
    return {
        "duckdb": [*DUCKDB, f"copy (from read_csv('{source}', sample_size=-1)) to '{out}'"],
        "polars": polars(f"{scan}.sink_parquet('{out}', compression='snappy')"),
        "pyarrow": to_parquet(source, out)["pyarrow"],
    }


def to_folders(key: str) -> Callable[[Path, str], Commands]:
    def peers(source: Path, out: str) -> Commands:
        sink = (
            f"sink_parquet(pl.PartitionBy('{out}', key='{key}', include_key=False), compression='snappy', mkdir=True)"
        )
        return {
            "duckdb": [*DUCKDB, f"copy (from '{source}') to '{out}' (format parquet, partition_by {key})"],
            "duckdb, sorted": [
                *DUCKDB,
                f"copy (from '{source}' order by {key}) to '{out}' (format parquet, partition_by {key})",
            ],
            "polars": polars(f"pl.scan_csv('{source}', try_parse_dates=True).{sink}"),
        }

    return peers


def to_packed_csv(source: Path, out: str) -> Commands:
    codec = "gzip" if out.endswith(".gz") else "zstd"
    return {
        "duckdb": [*DUCKDB, f"copy (from '{source}') to '{out}'"],
        "polars": polars(f"pl.scan_parquet('{source}').sink_csv('{out}', compression='{codec}')"),
    }


def to_csv(source: Path, out: str) -> Commands:
    return {
        "duckdb": [*DUCKDB, f"copy (from '{source}') to '{out}'"],
        "polars": polars(f"pl.scan_parquet('{source}').sink_csv('{out}')"),
    }


def from_json(source: Path, out: str) -> Commands:
    commands = {"duckdb": [*DUCKDB, f"copy (from '{source}') to '{out}'"]}
    if source.suffix == ".jsonl":
        commands["polars"] = polars(f"pl.scan_ndjson('{source}').sink_parquet('{out}', compression='snappy')")
    return commands


def to_json(source: Path, out: str) -> Commands:
    return {
        "duckdb": [*DUCKDB, f"copy (from '{source}') to '{out}' (format json)"],
        "polars": polars(f"pl.scan_parquet('{source}').sink_ndjson('{out}')"),
    }


def to_sqlite(source: Path, out: str) -> Commands:
    table = "create table trips (trip int, rider int, zone text, started timestamp, day date, km real, fare real, "
    table += "shared boolean, paid_by text, remark text)"
    return {"sqlite3": ["sqlite3", out, table, f".import --csv --skip 1 '{source}' trips"]}


def to_duckdb(source: Path, out: str) -> Commands:
    return {"duckdb": [*DUCKDB, f"attach '{out}' as o; create table o.trips as from '{source}'"]}


SNAPPY = "compression='snappy'"
FROM_ORC = in_python(pyarrow="parquet.write_table(orc.read_table(source), out)")
TO_ORC = in_python(pyarrow=f"orc.write_table(parquet.read_table(source), out, {SNAPPY})")
FROM_AVRO = in_python(polars=f"pl.read_avro(source).write_parquet(out, {SNAPPY})")
TO_AVRO = in_python(polars=f"pl.read_parquet(source).write_avro(out, {SNAPPY})")
FROM_XLSX = in_python(calamine=f"pl.read_excel(source).write_parquet(out, {SNAPPY})")
TO_XLSX = in_python(xlsxwriter="convert.write_xlsx(source, out)")
FROM_XML = in_python(lxml="convert.read_xml(source, out)")
TO_XML = in_python(lxml="convert.write_xml(source, out)")

WORKLOADS = {
    "csv-parquet": Workload("trips.csv", "out.parquet", to_parquet),
    "wide": Workload("meters.csv", "out.parquet", to_parquet),
    "text": Workload("posts.csv", "out.parquet", to_parquet),
    "fan-out-40": Workload("trips.csv", "out/", to_folders("zone"), ("--partition-by", "zone")),
    "fan-out-1000": Workload("trips.csv", "out/", to_folders("day"), ("--partition-by", "day")),
    "parquet-csv": Workload("trips.parquet", "out.csv", to_csv),
    "csv-sqlite": Workload("trips.csv", "out.db", to_sqlite),
    "csv-duckdb": Workload("trips.csv", "out.duckdb", to_duckdb),
    "jsonl-parquet": Workload("trips.jsonl", "out.parquet", from_json, truth="trips.csv"),
    "json-parquet": Workload("trips.json", "out.parquet", from_json, truth="trips.csv"),
    "parquet-jsonl": Workload("trips.parquet", "out.jsonl", to_json),
    "orc-parquet": Workload("trips.orc", "out.parquet", FROM_ORC, truth="trips.csv"),
    "parquet-orc": Workload("trips.parquet", "out.orc", TO_ORC),
    "avro-parquet": Workload("trips.avro", "out.parquet", FROM_AVRO, truth="trips.csv"),
    "parquet-avro": Workload("trips.parquet", "out.avro", TO_AVRO, ("--compression", "snappy")),
    "xlsx-parquet": Workload("fewer.xlsx", "out.parquet", FROM_XLSX, truth="fewer.parquet"),
    "parquet-xlsx": Workload("fewer.parquet", "out.xlsx", TO_XLSX),
    "xml-parquet": Workload("fewer.xml", "out.parquet", FROM_XML, truth="fewer.parquet"),
    "parquet-xml": Workload("fewer.parquet", "out.xml", TO_XML, ("--xml-row", "row")),
    "parquet-gzip": Workload("trips.parquet", "out.csv.gz", to_packed_csv),
    "parquet-zstd": Workload("trips.parquet", "out.csv.zst", to_packed_csv),
    "quoted": Workload("quoted.csv", "out.parquet", to_parquet, truth="trips.csv"),
    "european": Workload("european.csv", "out.parquet", european, truth="trips.csv"),
    "gzip": Workload("trips.csv.gz", "out.parquet", to_parquet),
    "sparse": Workload("sparse.csv", "out.parquet", to_parquet),
    "long-doubles": Workload("doubles.csv", "out.parquet", to_parquet),
    "late-type": Workload("late.csv", "out.parquet", whole_input),
}


READ_BACK = {
    ".orc": "parquet.write_table(orc.read_table(source), out)",
    ".avro": "pl.read_avro(source).write_parquet(out)",
    ".xlsx": "pl.read_excel(source).write_parquet(out)",
    ".xml": "convert.read_xml(source, out)",
}


def check(written: Path, truth: Path) -> None:
    dump = written.with_name("dump.csv")
    if written.suffix == ".db":
        with dump.open("w") as file:
            subprocess.run(["sqlite3", "-csv", "-header", written, "select * from trips"], stdout=file, check=True)
    elif written.suffix == ".duckdb":
        duckdb(f"attach '{written}' as o; copy o.trips to '{dump}'")
    elif written.suffix in READ_BACK:
        dump = dump.with_suffix(".parquet")
        subprocess.run(python(READ_BACK[written.suffix], written, dump), check=True)
    check_rows(dump if dump.exists() else written, truth)


@contextmanager
def set_up(name: str, inputs: Callable[[str], Path], out: Path) -> Iterator[Race]:
    workload = WORKLOADS[name]
    source, to = inputs(workload.source), f"{out}/{workload.to}"
    arguments = [str(source), "--to", to, *workload.options]
    yield Race(
        source,
        arguments,
        workload.peers(source, to),
        lambda: check(Path(to), inputs(workload.truth or workload.source)),
    )
