"""Several files, pipes, schema edits, rejects, archiving and preview."""

import gzip
import io
import json
import os
from datetime import UTC, date, datetime

import pyarrow.parquet as pq
import pytest
from conftest import PAST_THE_SAMPLE, exactly


def read_files(place, files, *sources, options=()):
    for name, content in files.items():
        place.write(name, content)
    done = place.run("publish", *sources, "--to", "out.parquet", *options)
    return place.columns("out.parquet"), done.stderr


@pytest.mark.parametrize("source", ["in", "in/", "in/*/*.csv", "in/**/*.csv"])
def test_folders_and_globs(place, source):
    files = {"in/day=2024-01-02/a.csv": "B,a\nx,2.5\n", "in/day=2024-01-01/b.csv": "a,c\n1,true\n", "in/_SUCCESS": ""}
    expected = {"a": [1.0, 2.5], "c": [True, None], "day": [date(2024, 1, 1), date(2024, 1, 2)], "B": [None, "x"]}
    assert exactly(read_files(place, files, source)[0]) == exactly(expected)


def test_folder_values_keep_their_spelling(place):
    files = {f"in/k={k}/a.csv": "n\n1\n" for k in ["1.1", "1.10", "__HIVE_DEFAULT_PARTITION__"]}
    assert read_files(place, files, "in")[0]["k"] == ["1.1", "1.10", None]


@pytest.mark.parametrize("other, text", [("k;v\nz;1,5\n", "1,5"), ("k;v;w\nz;1,250;0,1\n", "1,250")])
def test_one_files_decimal_mark_does_not_decide_anothers(place, other, text):
    columns, notes = read_files(place, {"a.csv": "k,v\nx,1.250\n", "b.csv": other}, "a.csv", "b.csv")
    assert columns["v"] == ["1.250", text] and "--decimal" in notes


def test_names_that_differ_in_case_keep_their_columns(place):
    assert read_files(place, {"1.csv": "a,A\n1,2\n", "2.csv": "A,a\n2,1\n"}, "?.csv")[0] == {"a": [1, 1], "A_2": [2, 2]}


def test_a_file_named_twice_is_read_once(place):
    assert read_files(place, {"a.csv": "n\n1\n"}, "a.csv", "*.csv")[0] == {"n": [1]}


def test_a_name_that_looks_like_a_glob(place):
    assert read_files(place, {"a [1].CSV": "n\n1\n", "a 1.CSV": "n\n2\n"}, "a [1].CSV")[0] == {"n": [1]}


def test_many_files_keep_their_order_and_rare_notes(place):
    files = {f"in/{n:03}.csv": f"a,b\nx{n},y\n" for n in range(300)} | {"in/z.csv": "Title,\n\na,b\nlast,y\n"}
    columns, notes = read_files(place, files, "in")
    assert columns["a"] == [f"x{n}" for n in range(300)] + ["last"]
    assert "z.csv: skipped the title" in notes and notes.count("\n") < 12


@pytest.mark.parametrize("source, message", [("*.tsv", "no file matches"), ("orders.cvs", "Did you mean orders.csv")])
def test_missing_source(place, source, message):
    place.write("orders.csv", "n\n1\n")
    assert message in place.run("publish", source, "--to", "deep/er/out.db", "--table", "t", status=1).stderr
    assert [path.name for path in place.folder.iterdir()] == ["orders.csv"]


def test_a_pipe_is_read_twice_if_need_be(place):
    text = "n\n" + "1\n" * PAST_THE_SAMPLE + "007\n"
    assert place.run("publish", "-", "--to", "-", feed=text).stdout == text.replace("1", '"1"').replace("007", '"007"')


def test_schema_edits(place):
    options = ["--names", "snake", "--rename", "order_id=id", "--type", "Unit Price=text", "--select", "unit_price,id"]
    options += [
        "--describe",
        "id=the key",
        "--add-column",
        "from=@file",
        "--add-column",
        "v=1.10",
        "--add-column",
        "n=5",
    ]
    options += ["--add-column", "job=@executionid", "--add-column", "at=@now"]
    report = place.report("orderId,Unit Price,x\n1,2.50,y\n", "out.parquet", *options)
    columns = place.columns("out.parquet")
    assert abs((datetime.now(UTC) - columns.pop("at")[0]).total_seconds()) < 3600
    assert exactly(columns) == exactly(
        {"unit_price": ["2.50"], "id": [1], "from": ["in.csv"], "v": ["1.10"], "n": [5], "job": [report["job"]]}
    )
    assert pq.read_schema(place / "out.parquet").field("id").metadata == {b"comment": b"the key"}


@pytest.mark.parametrize(
    "options", [["--type", "nme=text"], ["--select", "nme"], ["--rename", "nme=x"], ["--partition-by", "nme"]]
)
def test_unknown_column(place, options):
    assert "Did you mean name?" in place.refusal("name,n\nx,1\n", "out/", *options, status=2)


def test_preview(place):
    place.write("My Orders.csv", "zip;price\n" + "00501;1,5\n" * 12)
    shown = place.run("preview", "My Orders.csv").stdout
    assert "my_orders" in shown and "delimiter ;" in shown and "text   double" in shown and shown.count("00501") == 10
    assert not place.home.exists()


def test_a_preview_is_a_schema_file(place):
    place.write("a.csv", "1:x:-\n2:y:3\n")
    options = ["--delimiter", ":", "--no-header", "--null", "-", "--rename", "column_1=id"]
    schema = json.loads(place.run("preview", "a.csv", "--json", *options).stdout)
    assert schema["rows"] == [["1", "x", None], ["2", "y", "3"]]
    schema["columns"][2] |= {"name": "n", "type": "double"}
    schema["options"]["pre-sql"] = ["drop table t"]
    del schema["columns"][1]
    place.write("schema.json", json.dumps(schema))
    columns, notes = place.read("5:z:007\n", "--schema-file", "schema.json")
    assert exactly(columns) == exactly({"id": [5], "n": [7.0]}) and "column_2" in notes
    # A type that was only copied settles no doubt.
    assert "--type" in place.refusal("007:z:1\n", "other.parquet", "--schema-file", "schema.json")


def test_rejects(place):
    content = 'n,s\n1,a\nx,"b\nc"\n\n3,d,extra\n4\n'
    options = ["--type", "n=int64", "--rejects", "bad/rows.jsonl", "--mode", "replace", "--max-rejects"]
    assert "2 bad rows" in place.refusal(content, "out.parquet", *options, "39%")
    assert not (place / "out.parquet").exists()
    report = place.report(content, "out.parquet", *options, "40%")
    counts = [report[f"rows_{what}"] for what in ["read", "written", "rejected", "skipped", "padded"]]
    assert counts == [5, 2, 2, 1, 1]
    bad = [json.loads(line) for line in (place / "bad/rows.jsonl").read_text().splitlines()]
    assert [(row["line"], row["column"], row["text"]) for row in bad] == [(3, "n", 'x,"b\nc"'), (6, None, "3,d,extra")]
    place.publish("n\n1\n", "out.parquet", *options, "1")
    assert (place / "bad/rows.jsonl").read_text() == ""


def test_rejects_are_listed_once_after_a_wrong_guess(place):
    report = place.report("a,b\n1,2,3\n" + "1,2\n" * PAST_THE_SAMPLE + "1,x\n", "out.parquet", "--max-rejects", "1")
    assert report["rows_rejected"] == (place / report["rejects_file"]).read_text().count("\n") == 1


@pytest.mark.parametrize("to, rejects", [("out.csv", "in.csv"), ("sqlite://s.db", "s.db"), ("out/", "out/bad.jsonl")])
def test_rejects_never_land_on_data(place, to, rejects):
    assert "--rejects" in place.refusal("n\n1\n", to, "--max-rejects", "1", "--rejects", rejects, status=2)


def test_drop_folder(place):
    for name in ["in/k=1/a.csv.gz", "in/k=2/fresh.csv", "done/k=1/a.csv.gz"]:
        place.write(name, "n\n1\n")
    os.utime(place / "in/k=1/a.csv.gz", (0, 0))
    command = ["publish", "in", "--to", "out.db", "--min-age", "1h", "--archive-to", "done"]
    place.run(*command, "--min-rows", "2", status=1)
    assert len(place.tree("in")) == 2
    assert "fresh.csv" in place.run(*command).stderr
    assert (place.tree("in"), place.tree("done")) == (["k=2/fresh.csv"], ["k=1/a-2.csv.gz", "k=1/a.csv.gz"])
    assert place.sql('select * from "in"') == [(1, 1)]


@pytest.mark.parametrize("finish", ["retry", "rerun"])
def test_archiving_is_finished_without_publishing_again(place, finish):
    place.write("in/k=1/a.csv", "n\n1\n")
    place.write("done/k=1", "in the way")
    command = [
        "publish",
        "in",
        "--to",
        "out.csv",
        "--mode",
        "append",
        "--create-missing",
        "--archive-to",
        "done",
        "--idempotency-key",
        "x",
    ]
    assert "jobs retry" in place.run(*command, status=3).stderr
    (place / "done/k=1").unlink()
    place.run(*(["jobs", "retry", "last"] if finish == "retry" else command))
    assert (place.tree("in"), (place / "out.csv").read_text()) == ([], "n,k\n1,1\n")


def test_gzip_members_with_long_headers_and_padding(place):
    members = io.BytesIO(gzip.compress(b"n\n"))
    members.seek(0, io.SEEK_END)
    for n in range(5000):
        with gzip.GzipFile("x" * 200, "wb", fileobj=members) as member:
            member.write(b"%d\n" % n)
    place.run("publish", place.write("in.csv.gz", members.getvalue() + bytes(700)), "--to", "out.parquet")
    assert place.columns("out.parquet") == {"n": list(range(5000))}
