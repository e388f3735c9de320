"""Times whole processes, in turns."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

BINARY = Path(__file__).resolve().parent.parent / "build/release/tablepub"

Commands = dict[str, list[str]]


@dataclass(frozen=True)
class Race:
    source: Path
    arguments: list[str]  # After `tablepub publish`.
    peers: Commands
    check: Callable[[], None]  # Exits if tablepub wrote the wrong rows.
    reset: Callable[[], object] = lambda: None


class Result(NamedTuple):
    seconds: float
    peak_mb: float
    written_mb: float


def measure(command: list[str], out: Path) -> Result:
    env = {**os.environ, "TABLEPUB_HOME": str(out.parent / "home"), "RUNTIME__DLTHUB_TELEMETRY": "false"}
    os.sync()
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, env=env, cwd=out)
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start
    if status != 0:
        sys.exit(f"failed: {command}")
    return Result(seconds, usage.ru_maxrss / 1024, sum(path.stat().st_size for path in out.rglob("*")) / 1e6)


def run(race: Race, out: Path, runs: int, alone: bool) -> list[str]:
    """A row of the table. Taking turns spreads the machine's slow spells over all."""
    commands = {**({} if alone else race.peers), "tablepub": [str(BINARY), "publish", *race.arguments, "--quiet"]}
    results: dict[str, list[Result]] = {name: [] for name in commands}
    for _ in range(runs):
        best = min((each[0].seconds for name, each in results.items() if each and name != "tablepub"), default=0)
        for name, command in commands.items():
            # A peer that took twice the time of another will not be the fastest.
            if name != "tablepub" and results[name] and results[name][0].seconds > 2 * best:
                continue
            subprocess.run(["rm", "-rf", out], check=True)
            out.mkdir()
            race.reset()
            results[name].append(measure(command, out))
    seconds = {name: statistics.median(result.seconds for result in each) for name, each in results.items()}
    own = seconds.pop("tablepub")
    peak = max(result.peak_mb for result in results["tablepub"])
    cells = [f"{race.source.stat().st_size / 1e6:,.0f} MB", f"{own:.2f} s", f"{peak:.0f} MB"]
    if alone:
        return cells
    race.check()
    peer = min(seconds, key=lambda name: seconds[name])
    written = results["tablepub"][0].written_mb
    size = f"{written / results[peer][0].written_mb:.0%}" if written else ""
    return [*cells, f"{peer} {seconds[peer]:.2f} s", f"{seconds[peer] / own:.1f}x", size]
