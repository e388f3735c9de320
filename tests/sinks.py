"""Each kind of destination, for the tests that all must pass. Rows are (n, k), and k can partition them."""

import csv
import io
import json
import shutil
import sqlite3
from contextlib import closing
from dataclasses import dataclass
from itertools import count
from xml.etree import ElementTree

import duckdb
import fastavro
import openpyxl
import psycopg
import pyarrow.dataset as ds
import pymysql
from pymysql.constants import CLIENT
from servers import PASSWORD

from drives import make_drive


@dataclass
class Sink:
    to: str
    options: tuple = ()
    partitioned: tuple | None = None  # What overwrite-partitions needs, if it can do that.

    @property
    def guarantee(self):
        """Of a replacement."""
        return "recoverable" if "{{" in self.to else "atomic"

    def publish(self, place, content, *args, **options):
        return place.publish(content, self.to, *self.options, *args, **options)

    def table(self, place):
        """The rows as dictionaries, or None if there is no table."""
        root = place / self.to.split("{")[0]
        files = [root] if root.is_file() else [root / name for name in place.visible(root)]
        if not files:
            return None
        if self.to.endswith(".csv"):
            rows = [row for file in files for row in csv.DictReader(file.read_text().splitlines())]
            return [{**row, "n": int(row["n"])} for row in rows]
        if self.to.endswith(".json"):
            text = root.read_text()
            return json.loads(text) if self.options else [json.loads(line) for line in text.splitlines()]
        if self.to.endswith(".xml"):
            rows = [{cell.get("name"): cell.text for cell in row} for row in ElementTree.parse(root).getroot()]
            return [{**row, "n": int(row["n"])} for row in rows]
        if self.to.endswith(".avro"):
            return list(fastavro.reader(io.BytesIO(root.read_bytes())))
        if self.to.endswith(".xlsx"):
            names, *rows = openpyxl.load_workbook(root).active.values
            return [{**dict(zip(names, row, strict=True)), "n": int(row[0])} for row in rows]
        return (
            ds.dataset(root, format="orc" if self.to.endswith(".orc") else "parquet", partitioning="hive")
            .to_table()
            .to_pylist()
        )

    def rows(self, place):
        table = self.table(place)
        return None if table is None else sorted((row["n"], row["k"]) for row in table)

    def leftovers(self, place):
        return place.leftovers()


class OnDrive(Sink):
    """One of FILES, in a drive's folder. It is read from a copy that the drive's own client makes."""

    def __init__(self, layout, drive):
        super().__init__(drive.url + layout.to, layout.options, layout.partitioned)
        self.layout = layout
        self.drive = drive

    @property
    def guarantee(self):
        return "recoverable" if "/" in self.layout.to else "atomic"

    def table(self, place):
        copy = place.folder.parent / "copy"
        shutil.rmtree(copy, ignore_errors=True)
        copy.mkdir()
        copy = type(place)(copy)
        for name in self.drive.visible():
            copy.write(name, self.drive.read(name))
        return self.layout.table(copy)

    def leftovers(self, place):
        return self.drive.leftovers()


class Database(Sink):
    """The table `t` of an empty database."""

    def __init__(self, name, place, to):
        super().__init__(to, ("--table", "t"), ("--partition-by", "k"))
        self.name = name
        self.place = place

    def load(self, content, mode, *options, **more):
        """Returns the messages."""
        return self.publish(self.place, content, "--mode", mode, *options, **more).stderr

    def sql(self, script, as_dictionaries=False):
        """Runs statements, and returns the rows of the last if it is a query. Names go in double quotes."""
        changes, _, query = script.rpartition(";")
        with closing(self.connect()) as connection:
            cursor = connection.cursor()
            if changes:
                getattr(cursor, "executescript", cursor.execute)(changes)
                while self.name in ("mysql", "mariadb") and cursor.nextset():
                    pass
            if not query.strip():
                return None
            cursor.execute(query)
            rows = list(cursor.fetchall())
            names = [column[0] for column in cursor.description]
            return [dict(zip(names, row, strict=True)) for row in rows] if as_dictionaries else rows

    def tables(self):
        return sorted(name for (name,) in self.sql(self.list_tables))

    def table(self, place):
        self.place = place
        return self.sql("select * from t", as_dictionaries=True) if "t" in self.tables() else None

    def leftovers(self, place):
        return place.leftovers() + [name for name in self.tables() if name.startswith("_tablepub_")]


class Sqlite(Database):
    list_tables = "select name from sqlite_schema where type = 'table'"

    def connect(self):
        return sqlite3.connect(self.place / self.to, isolation_level=None)

    def tables(self):
        return super().tables() if (self.place / self.to).exists() else []


class DuckDb(Sqlite):
    list_tables = (
        "select table_name from information_schema.tables where table_type = 'BASE TABLE' or table_name = 'input'"
    )

    def connect(self):
        return duckdb.connect(self.place / self.to, config={"autoinstall_known_extensions": False})


class OnServer(Database):
    numbers = count()

    def __init__(self, name, place, server):
        self.server = server
        self.database = f"d{next(self.numbers)}"
        server.run(server.client("", f"create database {self.database}"))
        super().__init__(name, place, server.url(self.database))

    def client(self, *statements):
        """What the database's own client prints."""
        return self.server.run(self.server.client(self.database, *statements)).replace("\t", "|").splitlines()

    def add_user(self, *grants):
        """Returns a URL with the user's password. In grants, {} stands for the user."""
        user = f"{self.database}_user"
        self.sql(";".join([self.create_user, *grants, ""]).replace("{}", user))
        return self.server.url(self.database, f"{user}:{PASSWORD}")


class Postgres(OnServer):
    list_tables = "select tablename from pg_tables where schemaname not in ('pg_catalog', 'information_schema')"
    create_user = f"create user {{}} password '{PASSWORD}'"

    def connect(self):
        return psycopg.connect(self.server.url(self.database), autocommit=True)


class MySql(OnServer):
    list_tables = "show tables"
    create_user = f"create user {{}} identified by '{PASSWORD}'"
    guarantee = "recoverable"

    def connect(self):
        address = {"host": "127.0.0.1", "port": self.server.port, "user": "root", "database": self.database}
        mode = "ANSI_QUOTES,STRICT_ALL_TABLES"
        return pymysql.connect(**address, autocommit=True, sql_mode=mode, client_flag=CLIENT.MULTI_STATEMENTS)


FILES = {
    "csv file": Sink("out.csv"),
    "json file": Sink("out.json"),
    "json array": Sink("out.json", ("--json-array",)),
    "xml file": Sink("out.xml"),
    "parquet file": Sink("out.parquet"),
    "orc file": Sink("out.orc"),
    "avro file": Sink("out.avro"),
    "xlsx file": Sink("out.xlsx"),
    "folder": Sink("out/"),
    "hive folder": Sink("out/", ("--partition-by", "k"), ()),
    "template": Sink("out/{{k}}.csv", (), ()),
    "template of folders": Sink("out/{{k}}/", (), ()),
}
# Each drive has a file or template, and a folder.
ON_DRIVES = {
    f"{layout} on {drive}": (layout, drive)
    for drive, layouts in {
        "s3": ["template", "hive folder"],
        "azure": ["parquet file", "template of folders"],
        "gcs": ["csv file", "hive folder"],
        "hdfs": ["avro file", "hive folder"],
        "ftp": ["template", "hive folder"],
        "sftp": ["xlsx file", "template of folders"],
    }.items()
    for layout in layouts
}
ON_SERVERS = ["postgresql", "mysql", "mariadb"]
DATABASES = ["sqlite", "duckdb", *ON_SERVERS]


def make_sink(name, place, servers=None):
    if name in ON_DRIVES:
        layout, drive = ON_DRIVES[name]
        return OnDrive(FILES[layout], make_drive(drive, place, servers))
    if name in ON_SERVERS:
        return (Postgres if name == "postgresql" else MySql)(name, place, servers(name))
    if name in DATABASES:
        return Sqlite(name, place, "out.db") if name == "sqlite" else DuckDb(name, place, "out.duckdb")
    return FILES[name]


def as_csv(rows):
    return "n,k\n" + "".join(f"{n},{k}\n" for n, k in rows)
