"""Time tablepub beside its peers, check what it wrote, and print a Markdown table."""

import argparse
import tempfile
from functools import partial
from pathlib import Path

from bench import drives, files, tables
from bench.inputs import make
from bench.race import run


def main() -> None:
    kinds = {name: kind for kind in (files, tables, drives) for name in kind.WORKLOADS}
    names = list(kinds)
    parser = argparse.ArgumentParser("./dev bench", description=__doc__)
    parser.add_argument("workloads", nargs="*", metavar="WORKLOAD", help=", ".join(names))
    parser.add_argument("--data", type=Path, required=True, help="where inputs are kept and outputs written")
    parser.add_argument("--rows", type=int, default=4_000_000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--alone", action="store_true", help="time tablepub only, and check nothing")
    options = parser.parse_args()
    if unknown := set(options.workloads) - set(names):
        parser.error(f"unknown workloads: {', '.join(unknown)}")
    options.data.mkdir(parents=True, exist_ok=True)
    titles = ["Workload", "Input", "tablepub", "Memory", *([] if options.alone else ["Fastest peer", "Ratio", "Size"])]
    print("| " + " | ".join(titles) + " |\n" + "|---" * len(titles) + "|")
    inputs = partial(make, data=options.data, rows=options.rows, seed=options.seed)
    for name in options.workloads or names:
        with tempfile.TemporaryDirectory(dir=options.data) as scratch:
            out = Path(scratch) / "out"
            with kinds[name].set_up(name, inputs, out) as race:
                print("| " + " | ".join([name, *run(race, out, options.runs, options.alone)]) + " |", flush=True)


main()
