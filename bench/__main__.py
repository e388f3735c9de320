"""Time tablepub beside DuckDB, Polars, PyArrow and sqlite3, check what it wrote, and print a Markdown table."""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from bench.inputs import duckdb, make
from bench.workloads import WORKLOADS, Workload

BINARY = Path(__file__).resolve().parent.parent / "build/release/tablepub"


class Result(NamedTuple):
    seconds: float
    peak_mb: float
    written_mb: float


def measure(command: list[str], scratch: Path) -> Result:
    out = scratch / "out"
    shutil.rmtree(out, ignore_errors=True)
    out.mkdir()
    start = time.perf_counter()
    process = subprocess.Popen(
        command, stdout=subprocess.DEVNULL, env={**os.environ, "TABLEPUB_HOME": str(scratch / "home")}
    )
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start
    if status != 0:
        sys.exit(f"failed: {command}")
    return Result(seconds, usage.ru_maxrss / 1024, sum(path.stat().st_size for path in out.rglob("*")) / 1e6)


def check(written: Path, truth: Path, scratch: Path) -> None:
    """DuckDB must find the same rows in both."""
    if written.suffix == ".db":
        with (scratch / "dump.csv").open("w") as dump:
            subprocess.run(["sqlite3", "-csv", "-header", str(written), "select * from trips"], stdout=dump, check=True)
        written = scratch / "dump.csv"

    def rows(path: Path) -> str:
        if ".csv" in path.name:
            return f"read_csv('{path}', sample_size={-1 if path.stem == 'late' else 20480})"
        return f"'{path}/*/*.parquet'" if path.is_dir() else f"'{path}'"

    digest = "select count(*), sum(hash(t)) from t"
    reload = f"delete from t; insert into t by name from {rows(written)}"
    first, second = duckdb(f"create table t as from {rows(truth)}; {digest}; {reload}; {digest}").split()
    if first != second:
        sys.exit(f"{written} does not hold the rows of {truth}")


def race(workload: Workload, options: argparse.Namespace, scratch: Path) -> list[str]:
    source = make(workload.source, options.data, options.rows, options.seed)
    out = f"{scratch}/out/{workload.to}"
    commands = {} if options.alone else workload.peers(source, out)
    commands["tablepub"] = [str(BINARY), "publish", str(source), "--to", out, "--quiet", *workload.options]
    # Taking turns spreads the machine's slow spells over all.
    rounds = [{name: measure(command, scratch) for name, command in commands.items()} for _ in range(options.runs)]
    if not options.alone:
        check(Path(out), make(workload.truth or workload.source, options.data, options.rows, options.seed), scratch)
    seconds = {name: statistics.median(results[name].seconds for results in rounds) for name in commands}
    own = seconds.pop("tablepub")
    peak = max(results["tablepub"].peak_mb for results in rounds)
    cells = [f"{source.stat().st_size / 1e6:,.0f} MB", f"{own:.2f} s", f"{peak:.0f} MB"]
    if options.alone:
        return cells
    peer = min(seconds, key=lambda name: seconds[name])
    size = rounds[0]["tablepub"].written_mb / rounds[0][peer].written_mb
    return [*cells, f"{peer} {seconds[peer]:.2f} s", f"{seconds[peer] / own:.1f}x", f"{size:.0%}"]


def main() -> None:
    parser = argparse.ArgumentParser("./dev bench", description=__doc__)
    parser.add_argument("workloads", nargs="*", metavar="WORKLOAD", help=", ".join(WORKLOADS))
    parser.add_argument("--data", type=Path, required=True, help="where inputs are kept and outputs written")
    parser.add_argument("--rows", type=int, default=4_000_000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--alone", action="store_true", help="time tablepub only, and check nothing")
    options = parser.parse_args()
    if unknown := set(options.workloads) - set(WORKLOADS):
        parser.error(f"unknown workloads: {', '.join(unknown)}")
    options.data.mkdir(parents=True, exist_ok=True)
    titles = ["Workload", "Input", "tablepub", "Memory", *([] if options.alone else ["Fastest peer", "Ratio", "Size"])]
    print("| " + " | ".join(titles) + " |\n" + "|---" * len(titles) + "|")
    with tempfile.TemporaryDirectory(dir=options.data) as scratch:
        for name in options.workloads or WORKLOADS:
            print("| " + " | ".join([name, *race(WORKLOADS[name], options, Path(scratch))]) + " |", flush=True)


main()
