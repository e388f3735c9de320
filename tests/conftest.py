"""Tests drive the real binary, and read what it wrote with other people's readers."""

import json
import os
import shutil
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from drive_servers import DRIVE_SERVERS
from servers import SERVERS, without_own_settings

from drives import DRIVES, make_drive
from sinks import DATABASES, ON_SERVERS, make_sink

# The clients that check tablepub must not use the user's logins either.
ENVIRONMENT = without_own_settings()
os.environ.clear()
os.environ.update(ENVIRONMENT)

ROOT = Path(__file__).resolve().parent.parent
BINARY = Path(os.environ.get("TABLEPUB", ROOT / "build/release/tablepub")).resolve()

# More than the reader looks at before it guesses.
PAST_THE_SAMPLE = 700_000


class Place:
    """A working directory with a state folder of its own."""

    def __init__(self, folder):
        self.folder = folder / "work"
        self.folder.mkdir(exist_ok=True)
        self.home = folder / "home"
        self.env = {**ENVIRONMENT, "TABLEPUB_HOME": str(self.home), "HOME": str(folder)}

    def __truediv__(self, name):
        return self.folder / name

    def write(self, name, content):
        path = self / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return name

    def start(self, *args, env=None, **options):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "stdin": subprocess.DEVNULL, **options}
        environment = {**self.env, **(env or {})}
        return subprocess.Popen([BINARY, *map(str, args)], cwd=self.folder, env=environment, text=True, **pipes)

    def run(self, *args, status=0, feed=None, **options):
        """`status` may be None, to accept any."""
        process = self.start(*args, stdin=subprocess.PIPE, **options)
        out, err = process.communicate(feed, timeout=120)
        assert status in (None, process.returncode), f"exit {process.returncode}: {err}"
        return subprocess.CompletedProcess(args, process.returncode, out, err)

    def publish(self, content, to, *args, **options):
        return self.run("publish", self.write("in.csv", content), "--to", to, *args, **options)

    def report(self, content, to, *args, **options):
        return json.loads(self.publish(content, to, "--json", *args, **options).stdout)

    def refusal(self, content, to, *args, status=1):
        return self.publish(content, to, *args, status=status).stderr

    def read(self, content, *args):
        """The columns that a CSV text becomes, and the notes."""
        notes = self.report(content, "out.parquet", "--mode", "replace", *args)["notes"]
        return self.columns("out.parquet"), " ".join(notes)

    def read_file(self, name, content, *args):
        """The columns that a file becomes, and the messages."""
        done = self.run("publish", self.write(name, content), "--to", "out.parquet", "--mode", "replace", *args)
        return self.columns("out.parquet"), done.stderr

    def refuse_file(self, name, content, *args, status=1):
        message = self.run("publish", self.write(name, content), "--to", "no.parquet", *args, status=status).stderr
        assert not (self / "no.parquet").exists()
        return message

    def columns(self, name):
        return pq.ParquetFile(self / name).read().to_pydict()

    def sql(self, script, database="out.db"):
        """Runs statements, and returns the rows of the last if it is a query."""
        changes, _, query = script.rpartition(";")
        with closing(sqlite3.connect(self / database, isolation_level=None)) as connection:
            connection.executescript(changes)
            return connection.execute(query).fetchall()

    def tree(self, name="."):
        """Every file, hidden ones too."""
        top = self / name
        return sorted(str(path.relative_to(top)) for path in top.rglob("*") if path.is_file())

    def visible(self, name):
        return [path for path in self.tree(name) if not any(part[0] == "." for part in path.split("/"))]

    def leftovers(self):
        return [str(path) for path in self.folder.rglob("*") if "tablepub-work" in path.name]


def exactly(columns):
    """Makes 1, 1.0 and True compare unequal, and the order of columns count."""
    return [(name, [(type(value).__name__, value) for value in values]) for name, values in columns.items()]


@pytest.fixture
def place(tmp_path):
    return Place(tmp_path)


@pytest.fixture(scope="session")
def servers(tmp_path_factory):
    """Gives a server by its name. Each test process has its own, so a test may restart one."""
    started = {}

    def server(name):
        if name not in started:
            started[name] = {**SERVERS, **DRIVE_SERVERS}[name](tmp_path_factory.mktemp(name))
        return started[name]

    yield server
    for running in started.values():
        running.crash()
        shutil.rmtree(running.folder)


@pytest.fixture(params=DATABASES)
def db(request, place, servers):
    """Each database in turn, or those that @on names."""
    database = make_sink(request.param, place, servers)
    yield database
    assert database.leftovers(place) == []
    if request.param in ON_SERVERS:
        force = " with (force)" if request.param == "postgresql" else ""
        database.server.run(database.server.client("", f"drop database {database.database}{force}"))


@pytest.fixture(params=DRIVES)
def drive(request, place, servers):
    """An empty folder on each drive in turn, or on those that @on_drives names."""
    return make_drive(request.param, place, servers)


def on_drives(*names):
    return pytest.mark.parametrize("drive", names, indirect=True)


def on(*names):
    return pytest.mark.parametrize("db", names, indirect=True)


def pytest_make_parametrize_id(val, argname):
    """Workers must agree on test names, and packed bytes hold the time they were made."""
    return argname if isinstance(val, bytes) else None
