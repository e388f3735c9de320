"""Stop a job at each step that changes the disk. Readers see old or new data, and a retry lands once."""

import json
import random
import shutil
import time
from dataclasses import dataclass
from itertools import count

import pytest
from conftest import BINARY, Place

from sinks import FILES, Sink, as_csv, make_sink

INJECTOR = BINARY.parent / "libfault_injector.so"
OLD = [(1, "a"), (2, "b"), (3, "c")]


@dataclass
class Case:
    sink: Sink
    mode: str
    atomic: bool = True

    @property
    def old(self):
        return None if self.mode == "create" else OLD

    def expected(self, new):
        kept = {"append": OLD, "overwrite-partitions": OLD[2:]}.get(self.mode, [])
        return sorted(kept + new)

    def command(self, *extra):
        prune = ["--prune"] if self.mode == "replace" else []
        return ["publish", "new.csv", "--to", self.sink.to, *self.sink.options, "--mode", self.mode, *prune, *extra]


CASES = {
    "file create": Case(FILES["parquet file"], "create"),
    "file append": Case(FILES["csv file"], "append"),
    "folder create": Case(FILES["hive folder"], "create"),
    "folder append": Case(FILES["hive folder"], "append"),
    "folder replace": Case(FILES["hive folder"], "replace"),
    "folder overwrite": Case(FILES["hive folder"], "overwrite-partitions"),
    "template append": Case(FILES["template"], "append", atomic=False),
    "template replace": Case(FILES["template"], "replace", atomic=False),
    "template folders": Case(FILES["template of folders"], "replace", atomic=False),
    "sqlite create": Case(make_sink("sqlite", None), "create"),
    "sqlite append": Case(make_sink("sqlite", None), "append"),
    "duckdb create": Case(make_sink("duckdb", None), "create"),
    "duckdb replace": Case(make_sink("duckdb", None), "replace"),
    "sqlite replace": Case(make_sink("sqlite", None), "replace"),
}


def fresh_places(folder, case, new):
    """Copies of one starting state, without end."""
    (folder / "model").mkdir()
    model = Place(folder / "model")
    model.run("jobs", "list")
    if case.old:
        case.sink.publish(model, as_csv(OLD), env={"TABLEPUB_HOME": str(folder / "other")})
    model.write("new.csv", as_csv(new))
    while True:
        shutil.rmtree(folder / "trial", ignore_errors=True)
        shutil.copytree(folder / "model", folder / "trial")
        yield Place(folder / "trial")


def check_old_or_new(place, case, new):
    found = case.sink.rows(place)
    if case.atomic:
        assert found in (case.old, case.expected(new))
    for key in "abcd":
        own = [[row for row in rows or [] if row[1] == key] for rows in (found, case.old, case.expected(new))]
        assert own[0] in own[1:], key
    return found


def retry(place, case):
    jobs = json.loads(place.run("jobs", "list", "--json").stdout)
    if jobs:
        place.run("jobs", "retry", jobs[0]["job"])
    else:
        place.run(*case.command())


def check_landed_once(place, case, new):
    assert case.sink.rows(place) == case.expected(new)
    # The next job removes whatever a dead one has left.
    case.sink.publish(place, as_csv([(0, "a")]), "--mode", "append")
    assert case.sink.rows(place) == sorted([(0, "a"), *case.expected(new)])
    assert place.leftovers() == []


@pytest.mark.crash
@pytest.mark.parametrize("fault", ["kill", "full", "kill and rerun elsewhere"])
@pytest.mark.parametrize("name", CASES)
def test_every_step(tmp_path, name, fault):
    case = CASES[name]
    new = [(7, "a"), (8, "b"), (9, "d")]
    elsewhere = "elsewhere" in fault
    command = case.command(*(["--idempotency-key", "once"] if elsewhere else []))
    for step, place in zip(count(1), fresh_places(tmp_path, case, new), strict=False):
        env = {"LD_PRELOAD": str(INJECTOR), "FAULT": fault.split()[0], "FAULT_STEP": str(step)}
        if elsewhere:
            env["TABLEPUB_HOME"] = "/dev/null/none"
        done = place.run(*command, env=env, status=None)
        if "fault injected" not in done.stderr:
            assert done.returncode == 0, done.stderr
            check_landed_once(place, case, new)
            break
        print(f"step {step}: exit {done.returncode}: {done.stderr}")
        found = check_old_or_new(place, case, new)
        if fault == "full":
            assert done.returncode in (0, 1, 3)
            assert done.returncode != 0 or found == case.expected(new)
            assert done.returncode != 1 or found == case.old
        if elsewhere:
            place.run(*command)
        elif done.returncode != 0:
            retry(place, case)
        check_landed_once(place, case, new)
    assert step > 10


@pytest.mark.soak
@pytest.mark.parametrize("name", ["file append", "folder replace", "template append", "sqlite append"])
def test_random_moments(tmp_path, name):
    case = CASES[name]
    new = [(n, "abd"[n % 3]) for n in range(10, 100_000)]
    places = fresh_places(tmp_path, case, new)
    place = next(places)
    start = time.monotonic()
    place.run(*case.command())
    duration = time.monotonic() - start
    moments = random.Random(name)
    kills = 0
    while kills < 100:
        place = next(places)
        job = place.start(*case.command())
        time.sleep(duration * moments.uniform(0.3, 1.1))
        job.kill()
        job.communicate()
        kills += job.returncode != 0
        check_old_or_new(place, case, new)
        retry(place, case)
        check_landed_once(place, case, new)


@pytest.mark.soak
def test_random_moments_in_databases(place, db):
    moments = random.Random(db.name)
    new = [(n, "abd"[n % 3]) for n in range(10, 20_000)]
    place.write("new.csv", as_csv(new))
    duration = 0.2
    for _ in range(100):
        case = Case(db, moments.choice(["append", "truncate", "replace", "merge"]))
        db.load(as_csv(OLD), "replace", "--key", "n")
        expected = sorted(new + (OLD if case.mode in ("append", "merge") else []))
        command = case.command("--idempotency-key", str(moments.random()))
        job = place.start(*command)
        time.sleep(duration * moments.uniform(0.3, 1.1))
        job.kill()
        job.communicate()
        assert db.rows(place) in (OLD, expected)
        start = time.monotonic()
        if "Already" not in place.run(*command).stderr:
            duration = time.monotonic() - start
        assert (db.rows(place), db.leftovers(place)) == (expected, [])
