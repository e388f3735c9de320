"""The command line and the ledger."""

import json
import os
import pty
import re
import signal
import subprocess
import time

import pytest
from conftest import ROOT


def job(place, *args):
    return json.loads(place.run("jobs", "show", *(args or ["last"]), "--json").stdout)


def start_waiting_job(place, **options):
    """A job that holds its target, and waits for the rest of its input."""
    process = place.start("publish", "-", "--to", "out.csv", "--mode", "replace", stdin=subprocess.PIPE, **options)
    process.stdin.write("n\n2\n")
    process.stdin.flush()
    while not (place / ".out.csv.tablepub-work/lock").exists():
        assert process.poll() is None
        time.sleep(0.01)
    return process


def test_the_readmes_first_command(place):
    place.run("publish", ROOT / "examples/orders.csv", "--to", "shop.db")
    assert place.sql("select zip, price from orders limit 1", "shop.db") == [("00501", 19.99)]


def test_help_and_version(place):
    assert re.fullmatch(r"tablepub \d+\.\d+\.\d+\n", place.run("--version").stdout)
    assert "tablepub publish orders.csv" in place.run("--help").stdout
    assert "--max-rejects" in place.run("publish", "--help").stdout
    assert "Usage" in place.run(status=2).stderr


def test_the_options_page_is_current(place):
    assert place.run("reference").stdout == (ROOT / "docs/options.md").read_text(), "run ./dev format"


def test_the_docs_name_only_options_that_exist(place):
    known = set(
        re.findall(
            r"--[a-z-]+",
            "".join(
                place.run(*words, "--help").stdout
                for words in [[], ["publish"], ["preview"], ["jobs", "list"], ["connections", "add"]]
            ),
        )
    )
    for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        if page.name not in ("development.md", "performance.md"):
            assert set(re.findall(r"--[a-z][a-z-]+", page.read_text())) <= known, page


@pytest.mark.parametrize(
    "args, message",
    [
        (["pubish"], "Did you mean publish?"),
        (["jobs", "retyr", "x"], "Did you mean jobs retry?"),
        (["publish", "a.csv", "--to", "o.db", "--tabel", "t"], "Did you mean --table?"),
        (["publish", "a.csv", "--to", "o.db", "--mode", "apend"], "Did you mean append?"),
        (["publish", "a.csv", "--to", "o.db", "--type", "n=dubble"], "Did you mean double?"),
        (["publish", "a.csv", "--to", "o.db", "--to", "p.db"], "only once"),
        (["publish", "a.csv", "--to", "o.db", "--idempotency-key", ""], "takes a value"),
        (["publish", "a.csv", "--to"], "--to"),
        (["publish", "a.csv"], "--to"),
        (["publish", "--to", "o.db"], "source"),
        (["publish", "-", "--to", "o.db"], "--table"),
        (["publish", "a.csv", "--to", "o"], "--format"),
        (["publish", "a.csv", "--to", "o.csv", "--mode", "merge"], "database"),
        (["publish", "a.csv", "--to", "o.csv", "--partition-by", "n"], "folder"),
        (["publish", "a.csv", "--to", "o/{{m}}.csv"], 'no column "m"'),
        (["publish", "a.csv", "--to", "o.csv", "--date-format", "DD/MM/YYYY"], "%d/%m/%Y"),
        (["publish", "a.csv", "--to", "o.csv", "--encoding", "klingon"], "unknown encoding"),
        (["publish", "a.csv", "--to", "o.csv", "--time-zone", "Mars"], "Europe/Berlin"),
        (["jobs", "show", "none"], "no job"),
    ],
)
def test_wrong_usage(place, args, message):
    place.write("a.csv", "n\n1\n")
    assert message in place.run(*args, status=2).stderr
    assert [path.name for path in place.folder.iterdir()] == ["a.csv"]


@pytest.mark.parametrize(
    "words, expected",
    [("pre", "preview"), ("publish x --max-s", "--max-shrink"), ("publish --mode me", "merge"), ("jobs c", "cancel")],
)
def test_bash_completion(place, words, expected):
    script = place.run("completion", "bash").stdout
    script += f"COMP_WORDS=(tablepub {words}); COMP_CWORD={len(words.split())}; _tablepub; echo ${{COMPREPLY[@]}}"
    assert subprocess.check_output(["bash", "-c", script], text=True).split() == [expected]


def test_json_reports(place):
    report = place.report("n,k\n1,a\n", "out/{{k}}.csv")
    assert (report["status"], report["outputs"][0]["files"]) == (
        "published",
        [{"path": "out/a.csv", "rows": 1, "bytes": 8}],
    )
    assert place.report("n\n1\n", "out.db")["outputs"][0]["table"] == "in"
    error = place.report("n\nx\n", "other.csv", "--type", "n=int64", status=1)["error"]
    assert [error[key] for key in ["file", "line", "column", "value"]] == ["in.csv", 2, "n", "x"]
    assert place.report("n\n1\n", "out.db", "--nonsense", status=2)["status"] == "failed"


def test_a_failed_job_is_retried_from_its_own_folder(place):
    place.refusal("n\nx\n", "out.csv", "--type", "n=int64", "--add-column", "job=@executionid")
    failed = job(place)
    assert (
        failed["status"] == "failed"
        and "tablepub publish in.csv" in place.run("jobs", "show", failed["job"][-10:]).stdout
    )
    place.write("in.csv", "n\n1\n")
    first = place.folder
    place.folder = place.home
    for _ in range(2):
        place.run("jobs", "retry", failed["job"])
    assert (first / "out.csv").read_text() == f"n,job\n1,{failed['job']}\n"
    assert [line.split()[1] for line in place.run("jobs").stdout.splitlines()] == ["STATUS", "published"]


@pytest.mark.parametrize(
    "trace, has_types, has_values",
    [("normal", False, False), ("verbose-init", True, False), ("verbose-data", True, True)],
)
def test_only_the_last_trace_level_logs_values(place, trace, has_types, has_values):
    place.refusal("n\nhunter2\n", "out.csv", "--type", "n=int64", "--trace", trace)
    log = place.run("jobs", "log", "last").stdout
    assert ('column "n": int64' in log, "hunter2" in log) == (has_types, has_values)
    assert b"hunter2" not in (place.home / "ledger.db").read_bytes()


def test_a_password_in_a_url_goes_nowhere(place):
    assert "hunter2" not in place.refusal("n\n1\n", "oracle://me:hunter2@localhost/db", status=2)
    assert not place.home.exists()


def test_it_runs_without_a_state_folder(place):
    assert "TABLEPUB_HOME" in place.publish("n\n1\n", "out.csv", env={"TABLEPUB_HOME": "/dev/null/none"}).stderr
    assert (place / "out.csv").read_text() == "n\n1\n"


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, "jobs cancel"])
def test_cancelling(place, how):
    place.write("out.csv", "n\n1\n")
    process = start_waiting_job(place)
    assert job(place)["status"] == "running"
    assert "still running" in place.run("jobs", "retry", "last", status=2).stderr
    if how == "jobs cancel":
        place.run("jobs", "cancel", "last")
    else:
        process.send_signal(how)
    assert process.wait() == 130
    assert (place.tree(), (place / "out.csv").read_text(), job(place)["status"]) == (["out.csv"], "n\n1\n", "cancelled")


def test_a_killed_job_shows_as_interrupted(place):
    process = start_waiting_job(place)
    process.kill()
    process.wait()
    assert job(place)["status"] == "interrupted"


def test_other_targets_do_not_wait(place):
    process = start_waiting_job(place)
    place.publish("n\n1\n", "other.csv")
    process.communicate()
    assert place.tree() == ["in.csv", "other.csv", "out.csv"]


def test_progress_shows_only_on_a_terminal(place):
    assert "\r" not in place.publish("n\n1\n", "other.csv").stderr
    terminal, inner = pty.openpty()
    process = start_waiting_job(place, stderr=inner)
    shown = os.read(terminal, 200)
    process.communicate()
    assert shown.startswith(b"\r[") and b"rows" in shown
