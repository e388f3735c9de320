"""Kill, freeze and cut off a job on each drive. The data is old or new, and a retry lands once."""

import json
import os
import random
import signal
import threading
import time
from itertools import count

import pytest
from conftest import on_drives
from http_proxy import HttpProxy
from test_crashes import INJECTOR
from test_drives import other_container

from drives import CLIENTS, REMOTE, make_drive

OLD = "n,k\n1,a\n2,b\n"
NEW = "n,k\n7,a\n8,c\n"
LATER = "n,k\n9,a\n"
APPEND = ["--mode", "append", "--create-missing"]


def fault(kind, step):
    return {"LD_PRELOAD": str(INJECTOR), "FAULT_ON": "network", "FAULT": kind, "FAULT_STEP": str(step)}


def rows(*drives):
    return sorted(line for drive in drives for text in drive.contents().values() for line in text.splitlines()[1:])


@pytest.fixture(params=[False, pytest.param(True, marks=pytest.mark.soak)], ids=["some steps", "every step"])
def strides(request):
    """By drive. FTP and SSH say several things for each request of the others."""
    return {} if request.param else {"hdfs": 13, "ftp": 17, "old-ftp": 23, "sftp": 11, "azure": 2, "gcs": 3}


@pytest.mark.crash
@pytest.mark.parametrize("layout", ["template append", "folder replace"])
@pytest.mark.parametrize("kind", [*REMOTE, "old-ftp"])
def test_killed_at_each_step(place, servers, strides, kind, layout):
    is_folder = layout == "folder replace"
    to, options = (
        ("out/", ["--format", "csv", "--max-rows-per-file", 1, "--mode", "replace"])
        if is_folder
        else ("{{k}}.csv", APPEND)
    )
    new = ["7,a", "8,c"] if is_folder else ["1,a", "2,b", "7,a", "8,c"]
    for step in count(1 + is_folder, strides.get(kind, 1)):
        drive = make_drive(kind, place, servers)
        place.publish(OLD, drive.url + to, *options)
        command = ["publish", place.write("new.csv", NEW), "--to", drive.url + to, *options, "--idempotency-key", "x"]
        if "fault injected" not in place.run(*command, env=fault("kill", step), status=None).stderr:
            break
        found = rows(drive)
        print(step, found)
        assert len(found) == len(set(found)) and set(found) <= {"1,a", "2,b", "7,a", "8,c"}
        assert kind == "old-ftp" or set(found) >= {"1,a", "2,b"} or set(found) >= set(new)
        place.run(*command, env={"TABLEPUB_HOME": "/dev/null/none"})
        assert (rows(drive), drive.leftovers()) == (new, [])
    assert step > 20


@pytest.mark.crash
@pytest.mark.parametrize("kind", ["s3", "azure"])
def test_killed_among_containers(place, servers, strides, kind):
    """The next job knows only the second container, and must find the commit point in the first."""
    outcomes = set()
    for step in count(1, 2 if strides else 1):
        drive = make_drive(kind, place, servers)
        to = drive.url.replace(drive.name, drive.name + "-{{k}}") + "x.csv"
        place.publish("n,k\n1,a\n2,c\n", to)
        if "fault injected" not in place.publish(NEW, to, *APPEND, env=fault("kill", step), status=None).stderr:
            break
        containers = [other_container(drive, f"{drive.name}-{k}") for k in "ac"]
        place.publish("n,k\n3,c\n", to, *APPEND)
        outcomes.add(" ".join(rows(*containers)))
        place.write("in.csv", NEW)
        place.run("jobs", "retry", json.loads(place.run("jobs", "list", "--json").stdout)[1]["job"])
        place.publish("n,k\n4,a\n", to, *APPEND)
        assert rows(*containers) == ["1,a", "2,c", "3,c", "4,a", "7,a", "8,c"]
        assert [each.leftovers() for each in containers] == [[], []]
    assert outcomes == {"1,a 2,c 3,c", "1,a 2,c 3,c 7,a 8,c"}


@pytest.mark.crash
@pytest.mark.parametrize("kind", REMOTE)
def test_a_lost_answer_at_each_step(place, servers, strides, kind):
    for step in count(1, strides.get(kind, 1)):
        drive = make_drive(kind, place, servers)
        drive.write("a.csv", b"n,k\n1,a\n")
        done = place.publish(NEW, drive.url + "{{k}}.csv", *APPEND, env=fault("drop", step))
        print(step, done.stderr)
        assert (rows(drive), drive.leftovers()) == (["1,a", "7,a", "8,c"], [])
        if "fault injected" not in done.stderr:
            break
    assert step > 20


@pytest.mark.crash
@pytest.mark.parametrize("kind", REMOTE)
def test_a_frozen_job_cannot_undo_a_later_one(place, servers, strides, kind):
    for step in count(3, 2 * strides.get(kind, 1) + 1 if strides else 1):
        drive = make_drive(kind, place, servers)
        drive.write("a.csv", b"n,k\n1,a\n")
        to = drive.url + "{{k}}.csv?lock_timeout=1"
        job = place.start("publish", place.write("new.csv", NEW), "--to", to, *APPEND, env=fault("stop", step))
        if os.waitid(os.P_PID, job.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT).si_code != os.CLD_STOPPED:
            job.communicate()
            break
        try:
            place.publish(LATER, drive.url + "{{k}}.csv", *APPEND)
        finally:
            job.send_signal(signal.SIGCONT)
        print(step, job.communicate()[1], job.returncode)
        assert job.returncode in (0, 1, 3)
        assert rows(drive) == (["1,a", "9,a"] if job.returncode == 1 else ["1,a", "7,a", "8,c", "9,a"])
        # Without the lock it cannot remove blocks, which might be another job's.
        assert drive.leftovers() == (drive.uploads() if kind == "azure" else [])
    assert step > 20


@on_drives(*REMOTE)
def test_a_job_whose_lock_has_expired_cannot_commit(place, drive):
    os.mkfifo(place / "pipe")
    late = place.start("publish", "pipe", "--to", drive.url + "x.csv?lock_timeout=1", "--mode", "replace")
    # It opens its source once it has the lock.
    with (place / "pipe").open("w") as pipe:
        late.send_signal(signal.SIGSTOP)
        try:
            place.publish(LATER, drive.url + "x.csv")
        finally:
            late.send_signal(signal.SIGCONT)
        pipe.write(OLD)
    assert ("taken over" in late.communicate()[1], late.returncode) == (True, 1)
    assert (drive.contents(), drive.leftovers()) == ({"x.csv": LATER}, [])


@on_drives(*REMOTE)
def test_a_slow_job_keeps_its_lock(place, drive):
    os.mkfifo(place / "pipe")
    slow = place.start("publish", "pipe", "--to", drive.url + "x.csv?lock_timeout=3", *APPEND)
    with (place / "pipe").open("w") as pipe:
        waiting = place.start("publish", place.write("in.csv", LATER), "--to", drive.url + "x.csv", *APPEND)
        time.sleep(4)
        pipe.write(OLD)
    assert [(job.communicate(), job.returncode)[1] for job in (slow, waiting)] == [0, 0]
    assert drive.contents() == {"x.csv": OLD + "9,a\n"}


@on_drives(*REMOTE)
def test_cancelling_leaves_nothing(place, drive):
    place.write("in.csv", "n,k\n" + "".join(f"{n},{n % 400}\n" for n in range(4000)))
    job = place.start("publish", "in.csv", "--to", drive.url + "{{k}}.csv", env=fault("stop", 200))
    os.waitid(os.P_PID, job.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
    job.terminate()
    job.send_signal(signal.SIGCONT)
    assert (job.communicate(), job.returncode)[1] == 130
    assert (drive.names(), drive.leftovers()) == ([], [])


@on_drives("s3", "ftp", "rclone")
def test_a_silent_server(place, drive):
    drive.write("x.csv", OLD.encode())
    drive.server.process.send_signal(signal.SIGSTOP)
    try:
        assert "cannot" in place.refusal(NEW, drive.url + "x.csv?timeout=1&attempts=1", *APPEND)
        patient = place.start("publish", "in.csv", "--to", drive.url + "x.csv?timeout=1", *APPEND)
        time.sleep(1.5)
    finally:
        drive.server.process.send_signal(signal.SIGCONT)
    assert (patient.communicate(), patient.returncode)[1] == 0
    assert rows(drive) == ["1,a", "2,b", "7,a", "8,c"]


@on_drives(*CLIENTS)
def test_a_server_that_drops_stalls_and_is_busy(place, drive):
    dice = random.Random(drive.kind)
    stalls = iter([True])

    def decide(request):
        luck = dice.random()
        if luck < 0.03 and next(stalls, False):
            time.sleep(2.5)
        if luck < 0.06:
            return None
        if luck < 0.14:
            return dice.choice([503, 500, 429]), {}, b"busy"
        status, headers, body = request.forward()
        return None if luck < 0.2 else (status, headers, body)

    big = "n,k\n" + "".join(f"{n},{'x' * 1000}\n" for n in range(10_000))
    with HttpProxy(decide) as proxy:
        for content in [OLD, NEW]:
            place.publish(content, drive.url + "{{k}}.csv?timeout=2", *APPEND, env=proxy.env)
        assert rows(drive) == ["1,a", "2,b", "7,a", "8,c"]
        place.publish(big, drive.url + "big.csv?timeout=2", env=proxy.env)
        assert place.run("publish", drive.url + "big.csv?timeout=2", "--to", "-", env=proxy.env).stdout == big
    assert drive.leftovers() == []


def is_landing(request):
    marks = (
        ["comp=blocklist", "/moveTo/", "op=RENAME"]
        if request.command != "POST" or "uploadId" not in request.path
        else [""]
    )
    return any(mark in request.path for mark in marks) and "lock" not in request.path.replace("blocklist", "")


@on_drives(*CLIENTS)
def test_a_server_that_goes_away_during_the_commit(place, drive):
    landed = threading.Event()

    def decide(request):
        if landed.is_set():
            return 503, {}, b""
        if is_landing(request):
            landed.set()
        return request.forward()

    with HttpProxy(decide) as proxy:
        to = drive.url + "{{k}}.csv?attempts=2&lock_timeout=1"
        assert "jobs retry" in place.publish(OLD, to, env=proxy.env, status=3).stderr
    assert "finished the commit" in place.run("jobs", "retry", "last").stderr
    assert (rows(drive), drive.leftovers()) == (["1,a", "2,b"], [])


@on_drives("hdfs")
def test_old_files_stay_if_a_dead_jobs_new_ones_are_deleted(place, drive):
    options = [drive.url + "out/?attempts=1&lock_timeout=1", "--format", "csv", "--mode", "replace"]
    place.publish(OLD, *options)
    with HttpProxy(lambda request: None if is_landing(request) else request.forward()) as proxy:
        place.publish(NEW, *options, env=proxy.env, status=3)
    (staged,) = [name for name in drive.names() if name.endswith("-0")]
    drive.call(staged, "DELETE", "DELETE")
    message = place.run("jobs", "retry", "last", status=3).stderr
    assert "must stay" in message and rows(drive) == ["1,a", "2,b"]
    drive.call(message.split("delete " + drive.url)[1].split()[0].rstrip("."), "DELETE", "DELETE")
    place.run("jobs", "retry", "last")
    assert (rows(drive), drive.leftovers()) == (["7,a", "8,c"], [])


@on_drives(*CLIENTS)
def test_create_never_replaces_a_file_that_appears(place, drive):
    def decide(request):
        if ".journal" in request.path and not drive.visible():
            drive.write("x.csv", LATER.encode())
        return request.forward()

    with HttpProxy(decide) as proxy:
        assert "someone else" in place.publish(OLD, drive.url + "x.csv", env=proxy.env, status=1).stderr
    assert (drive.contents(), drive.leftovers()) == ({"x.csv": LATER}, [])


@on_drives("hdfs", "gcs")
def test_an_upload_that_the_server_cuts_short_is_never_published(place, drive):
    cuts = iter([True])

    def decide(request):
        if request.body == OLD.encode() and next(cuts, False):
            request.body = request.body[:-4]
            del request.headers["Content-Length"]
        return request.forward()

    with HttpProxy(decide) as proxy:
        place.publish(OLD, drive.url + "x.csv", env=proxy.env)
    assert (drive.contents(), drive.leftovers(), list(cuts)) == ({"x.csv": OLD}, [], [])


@on_drives("s3")
def test_s3_errors_inside_a_success(place, drive):
    errors = iter([b"<Error><Code>InternalError</Code></Error>", b"  "])

    def decide(request):
        error = is_landing(request) and next(errors, None)
        return (200, {}, error) if error else request.forward()

    with HttpProxy(decide) as proxy:
        place.publish(OLD, drive.url + "x.csv", env=proxy.env)
    assert drive.contents() == {"x.csv": OLD}


@on_drives("s3")
@pytest.mark.parametrize("dies", [False, True])
def test_an_upload_that_the_server_loses_in_the_commit(place, drive, dies):
    """A job sends it again. One that finishes a dead job's commit takes the other files back."""
    to, options = drive.url + "out/?attempts=5", ["--format", "csv", "--max-rows-per-file", 1, "--mode", "replace"]
    place.publish(OLD, to, *options)
    lost = []

    def decide(request):
        if is_landing(request) and "00001" in request.path and not lost:
            lost.append(request.path)
            if dies:
                job.kill()
        return (
            (400, {}, b"<Error><Code>InvalidPart</Code></Error>")
            if is_landing(request) and request.path in lost
            else request.forward()
        )

    with HttpProxy(decide) as proxy:
        job = place.start("publish", place.write("in.csv", NEW), "--to", to, *options, env=proxy.env)
        assert (job.communicate(), job.returncode)[1] == (-signal.SIGKILL if dies else 0)
        notes = place.publish(LATER, to, "--mode", "append", env=proxy.env).stderr
    assert rows(drive) == (["1,a", "2,b", "9,a"] if dies else ["7,a", "8,c", "9,a"])
    assert ("undid" in notes, drive.leftovers()) == (dies, [])


@on_drives("gcs")
def test_gcs_moves_where_the_server_can(place, drive):
    """The emulator cannot, so the proxy does it."""

    def decide(request):
        assert "rewriteTo" not in request.path
        if "/moveTo/" not in request.path:
            return request.forward()
        source, target = request.path.split("/moveTo/")
        assert (request.command, target) == ("POST", "o/x.csv?ifGenerationMatch=0")
        request.path = f"{source}/rewriteTo/b/{drive.name}/{target}"
        answer = request.forward()
        request.command, request.path = "DELETE", source
        request.forward()
        return answer

    with HttpProxy(decide) as proxy:
        place.publish(OLD, drive.url + "x.csv?attempts=1", env=proxy.env)
    assert (drive.contents(), drive.leftovers()) == ({"x.csv": OLD}, [])


@on_drives(*CLIENTS)
def test_a_file_that_changes_while_it_is_read(place, drive):
    drive.write("x.csv", b"n\n" + b"1\n" * 3_000_000)
    reads = count()

    def decide(request):
        is_read = request.command == "GET" and (
            "Range" in request.headers or "x-ms-range" in request.headers or "op=OPEN" in request.path
        )
        if is_read and "namenoderpc" not in request.path and next(reads) == 1:
            drive.write("x.csv", b"n\n" + b"2\n" * 3_000_000)
        return request.forward()

    with HttpProxy(decide) as proxy:
        assert "changed while" in place.run("publish", drive.url + "x.csv", "--to", "-", env=proxy.env, status=1).stderr
