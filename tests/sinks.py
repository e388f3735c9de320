"""Each kind of destination, for the tests that all must pass. Rows are (n, k), and k can partition them."""

import csv
import sqlite3
from contextlib import closing
from dataclasses import dataclass

import pyarrow.dataset as ds


@dataclass(frozen=True)
class Sink:
    to: str
    options: tuple = ()
    partitioned: tuple | None = None  # What overwrite-partitions needs, if it can do that.

    def publish(self, place, content, *args, **options):
        return place.publish(content, self.to, *self.options, *args, **options)

    def table(self, place):
        """The rows as dictionaries, or None if there is no table."""
        if self.to.endswith(".db"):
            if not (place / self.to).exists():
                return None
            with closing(sqlite3.connect(place / self.to)) as connection:
                connection.row_factory = sqlite3.Row
                return [dict(row) for row in connection.execute("select * from t")]
        root = place / self.to.split("{")[0]
        files = [root] if root.is_file() else [root / name for name in place.visible(root)]
        if not files:
            return None
        if self.to.endswith(".csv"):
            rows = [row for file in files for row in csv.DictReader(file.read_text().splitlines())]
            return [{**row, "n": int(row["n"])} for row in rows]
        return ds.dataset(root, partitioning="hive").to_table().to_pylist()

    def rows(self, place):
        table = self.table(place)
        return None if table is None else sorted((row["n"], row["k"]) for row in table)


SINKS = {
    "csv file": Sink("out.csv"),
    "parquet file": Sink("out.parquet"),
    "folder": Sink("out/"),
    "hive folder": Sink("out/", ("--partition-by", "k"), ()),
    "template": Sink("out/{{k}}.csv", (), ()),
    "template of folders": Sink("out/{{k}}/", (), ()),
    "sqlite": Sink("out.db", ("--table", "t"), ("--partition-by", "k")),
}


def as_csv(rows):
    return "n,k\n" + "".join(f"{n},{k}\n" for n, k in rows)
