"""Connections drop, clients die and servers restart. Nothing is lost, doubled or left behind."""

import json
import signal
import threading
import time
from contextlib import closing

import pytest
from conftest import on
from proxy import Proxy

from sinks import ON_SERVERS, as_csv

pytestmark = on(*ON_SERVERS)

OLD = [(1, "a"), (2, "b")]
NEW = [(n, "b") for n in range(3, 1000)]
RESULTS = {"append": OLD + NEW, "truncate": NEW, "replace": NEW, "merge": OLD + NEW}


def command(db, url, mode, *more):
    return ["publish", db.place.write("new.csv", as_csv(NEW)), "--to", url, *db.options, "--mode", mode, *more]


def commit(db):
    return b"COMMIT\0" if db.name == "postgresql" else b"\x03COMMIT"


def steps(db, mode):
    """Something that the client sends at each step: loading, marking the job, committing and switching."""
    rows, *switch = [b"PGCOPY", b"DROP TABLE"] if db.name == "postgresql" else [b"999\tb", b"RENAME", b"SET pending"]
    return [rows, b"(job, table_name", commit(db), *(switch if mode == "replace" else [])]


@pytest.mark.parametrize("after", [False, True])
@pytest.mark.parametrize("mode", RESULTS)
def test_a_cut_connection_is_tried_again(place, db, mode, after):
    for step in steps(db, mode):
        db.load(as_csv(OLD), "replace", "--key", "n")
        with Proxy(db.server, step, after=after, half_open=not after) as proxy:
            report = json.loads(place.run(*command(db, proxy.route(db.to), mode, "--json")).stdout)
            assert proxy.has_cut, step
        assert (db.rows(place), report["rows_written"]) == (RESULTS[mode], len(NEW)), step
        assert db.leftovers(place) == [], step


@pytest.mark.parametrize("after", [False, True])
@pytest.mark.parametrize("mode", ["append", "replace"])
def test_a_killed_client_lands_once(place, db, mode, after):
    db.sql("create table log (n integer);")
    for number, step in enumerate(steps(db, mode)):
        db.load(as_csv(OLD), "replace")
        jobs = []
        with Proxy(db.server, step, after=after, then=lambda jobs=jobs: jobs[0].kill()) as proxy:
            hook = ["--pre-sql", f"insert into log values ({number})"]
            jobs.append(place.start(*command(db, proxy.route(db.to), mode, *hook)))
            jobs[0].communicate()
            assert jobs[0].returncode == -signal.SIGKILL
            assert db.rows(place) in (OLD, RESULTS[mode])
            place.run("jobs", "retry", "last")
        assert (db.rows(place), db.leftovers(place)) == (RESULTS[mode], []), step
        assert db.sql(f"select * from log where n = {number}") == [(number,)]


def test_a_server_restart(place, db):
    db.load(as_csv(OLD), "create")
    restarted = threading.Thread(target=db.server.start)

    def crash():
        db.server.crash()
        restarted.start()

    with Proxy(db.server, b"(job, table_name") as proxy:
        proxy.then = crash
        job = place.start(*command(db, proxy.route(db.to), "append"))
        _, messages = job.communicate()
    restarted.join()
    assert job.returncode == 0 and "Trying again" in messages
    assert db.rows(place) == OLD + NEW


def test_an_unknown_outcome_is_status_3(place, db):
    db.load(as_csv(OLD), "create")
    with Proxy(db.server, commit(db), after=True, stay_down=True) as proxy:
        job = place.start(*command(db, proxy.route(db.to), "append"))
        assert "Trying again" in job.stderr.readline()
        job.terminate()
        assert "jobs retry" in job.communicate()[1] and job.returncode == 3
        proxy.revive()
        place.run("jobs", "retry", "last")
    assert db.rows(place) == OLD + NEW


@pytest.mark.parametrize("after", [False, True])
def test_a_lost_commit_of_a_user_with_only_insert(place, db, after):
    db.load(as_csv(OLD), "create")
    url = db.add_user("grant insert on t to {}")
    assert "--idempotency-key" in place.run(*command(db, url, "append", "--idempotency-key", "x"), status=1).stderr
    can_tell = db.name == "postgresql"
    with Proxy(db.server, commit(db), after=after) as proxy:
        place.run(*command(db, proxy.route(url), "append"), status=0 if can_tell else 3)
        place.run("jobs", "retry", "last", status=None)
    assert db.rows(place) == (OLD + NEW if can_tell or after else OLD)


@pytest.mark.parametrize("mode", ["truncate", "replace"])
def test_a_polling_reader_sees_old_or_new(place, db, mode):
    db.load(as_csv(OLD), "create")
    content = as_csv((n, "x") for n in range(100_000))
    job = place.start("publish", place.write("t.csv", content), "--to", db.to, "--mode", mode)
    counts = set()
    with closing(db.connect()) as reader:
        cursor = reader.cursor()
        while 100_000 not in counts and job.poll() in (None, 0):
            cursor.execute("select count(*) from t")
            counts.add(cursor.fetchone()[0])
    job.communicate()
    assert counts == {2, 100_000}


def test_a_long_reader_delays_the_switch_but_stops_no_other(place, db):
    db.load(as_csv(OLD), "create")
    with closing(db.connect()) as reader:
        for statement in ("begin", "select * from t"):
            reader.cursor().execute(statement)
        job = place.start(*command(db, db.to, "replace"))
        assert "Waiting" in job.stderr.readline()
        assert db.rows(place) == OLD
        reader.cursor().execute("commit")
    job.communicate()
    assert db.rows(place) == NEW


def test_ctrl_c_stops_a_statement(place, db):
    db.load(as_csv(OLD), "create")
    sleep = "select pg_sleep(600)" if db.name == "postgresql" else "select sleep(600)"
    running = "select query from pg_stat_activity" if db.name == "postgresql" else "show processlist"
    job = place.start(*command(db, db.to, "truncate", "--post-sql", sleep))
    while "sleep(600)" not in str(db.sql(running)):
        assert job.poll() is None
        time.sleep(0.02)
    job.send_signal(signal.SIGINT)
    job.communicate(timeout=60)
    assert (job.returncode, db.rows(place)) == (130, OLD)
    db.load(as_csv(NEW), "append")


def test_a_cut_source_is_read_again(place, db):
    db.load(as_csv(NEW), "create")
    with Proxy(db.server, b"TO STDOUT" if db.name == "postgresql" else b"SELECT * FROM", after=True) as proxy:
        place.run("publish", proxy.route(db.to), "--from-table", "t", "--to", "out.csv")
        assert proxy.has_cut
    assert sorted((place / "out.csv").read_text().splitlines()) == sorted(as_csv(NEW).splitlines())
