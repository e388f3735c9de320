"""What every drive must do, beside the write modes of test_modes.py."""

import io
import json
import random
import stat
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pyarrow.parquet as pq
import pytest
from conftest import on_drives
from test_xlsx import TABLE, workbook

from drives import REMOTE, Azure

ROWS = "n,k\n1,a\n2,b\n"


def printed(place, *sources):
    return place.run("publish", *sources, "--to", "-").stdout


def test_awkward_names(place, drive):
    values = [
        "a b",
        " lead",
        "trail ",
        "ü😀",
        "a+b&c=d",
        "100%",
        "%41",
        "a/b",
        "..",
        ".x",
        "q?x=1",
        "#",
        "a:b",
        "'\"",
        "a\\b",
    ]
    values += ["*[x]", "a;type=i", "-rf", "a@b", "<&>", "line\nbreak", "dot."]
    content = "n,k\n" + "".join(f'{n},"{value.replace(chr(34), chr(34) * 2)}"\n' for n, value in enumerate(values))
    for to, options in [("t/{{k}}.csv", []), ("f/{{k}}/x.csv", []), ("h/", ["--partition-by", "k"])]:
        for mode in ["create", "replace"]:
            report = place.report(content, drive.url + to, *options, "--mode", mode)
        names = [name for name in drive.visible() if name.startswith(to[:2])]
        assert len(names) == len(values) and (to == "h/" or f"{to[0]}/a b" in " ".join(names))
        assert (
            sorted(file["path"].split(drive.name)[1].split("/", 1)[1] for file in report["outputs"][0]["files"])
            == names
        )
        place.run("publish", drive.url + to[:2], "--to", "back.parquet", "--mode", "replace")
        back = place.columns("back.parquet")
        assert sorted(zip(back["n"], back["k"], strict=True)) == list(enumerate(values))
    assert drive.leftovers() == []


@on_drives("local", *REMOTE)
def test_more_than_a_page_of_files(place, drive):
    files = 320 if drive.kind == "hdfs" else 1050  # Its pages are set to be shorter.
    content = "n\n" + "".join(f"{n}\n" for n in range(files))
    place.publish(content, drive.url + "out/", "--format", "csv", "--max-rows-per-file", 1)
    assert len(drive.visible()) == files
    assert printed(place, drive.url + "out") == content
    place.publish(ROWS, drive.url + "out/", "--mode", "replace")
    assert (len(drive.visible()), drive.leftovers()) == (1, [])


@pytest.mark.parametrize("size", [8 << 20, (20 << 20) + 1])
def test_files_of_several_parts(place, drive, size):
    text = random.Random(size).randbytes(size // 2).hex()
    content = "s\n" + "".join(f"x{text[at : at + 998]}\n" for at in range(0, len(text), 998))
    content = content[: size - 1].rstrip("\n").ljust(size - 1, "x") + "\n"
    place.publish(content, drive.url + "out.csv")
    assert drive.read("out.csv").decode() == content
    if size % 2 == 1:
        place.run("publish", drive.url + "out.csv", "--to", drive.url + "out.parquet")
        assert printed(place, drive.url + "out.parquet") == content
        assert pq.read_metadata(io.BytesIO(drive.read("out.parquet"))).num_rows == content.count("\n") - 1


def test_an_empty_file(place, drive):
    place.publish("n\n", drive.url + "out.json")
    assert drive.contents() == {"out.json": ""}


def test_globs_and_folders(place, drive):
    for n, name in enumerate(
        ["in/a1.csv", "in/a2.csv", "in/b.csv", "in/k=x/c.csv", "in/.old/d.csv", "in/_SUCCESS", "in2/e.csv"]
    ):
        drive.write(name, f"n\n{n}\n".encode())
    drive.write("book.xlsx", workbook(TABLE))

    def numbers(pattern):
        return "".join(line[0] for line in printed(place, drive.url + pattern).splitlines()[1:])

    found = {
        pattern: numbers(pattern)
        for pattern in ["in", "in/a?.csv", "in/{a1,b}.csv", "*/[be].csv", "in/**/*.csv", "in/*", "book.xlsx"]
    }
    assert list(found.values()) == ["0123", "01", "02", "26", "0123", "0123", "12"]
    for pattern, cause in [("in/*.json", "no file matches"), ("nowhere/x.csv", "does not exist")]:
        assert cause in place.run("publish", drive.url + pattern, "--to", "-", status=1).stderr
    assert (
        "newer than --min-age"
        in place.run("publish", drive.url + "in", "--to", "-", "--min-age", "1h", status=1).stderr
    )
    assert json.loads(place.run("preview", drive.url + "in/b.csv", "--json").stdout)["table"] == "b"


def test_a_file_can_be_its_own_source(place, drive):
    drive.write("x.csv", ROWS.encode())
    place.run("publish", drive.url + "x.csv", "--to", drive.url + "x.csv", "--mode", "replace", "--select", "k")
    assert (drive.contents(), drive.leftovers()) == ({"x.csv": "k\na\nb\n"}, [])


def test_prune_spares_what_others_have_changed(place, drive):
    place.publish("n,k\n1,a\n2,b\n3,c\n", drive.url + "{{k}}.csv")
    drive.write("b.csv", b"n,k\n22,b\n")
    place.publish("n,k\n4,a\n", drive.url + "{{k}}.csv", "--mode", "replace", "--prune")
    assert drive.visible() == ["a.csv", "b.csv"]


@on_drives(*REMOTE)
def test_archive(place, drive):
    for n in range(2):
        drive.write("in/k=1/a.csv", f"n\n{n}\n".encode())
        place.run("publish", drive.url + "in/", "--to", "-", "--archive-to", drive.url + "in/done")
    assert drive.contents() == {"in/done/k=1/a-2.csv": "n\n1\n", "in/done/k=1/a.csv": "n\n0\n"}
    place.run("publish", drive.url + "in/done/*/a.csv", "--to", "-", "--archive-to", "here")
    assert (place.tree(), len(drive.visible()), drive.leftovers()) == (["here/k=1/a.csv"], 1, [])


@on_drives("sftp")
def test_a_private_file_stays_private(place, drive):
    drive.write("x.csv", ROWS.encode())
    (drive.root / "x.csv").chmod(0o600)
    assert place.report(ROWS, drive.url + "x.csv", "--mode", "replace")["outputs"][0]["guarantee"] == "atomic"
    assert stat.S_IMODE((drive.root / "x.csv").stat().st_mode) == 0o600


@on_drives("sftp", "ftp")
def test_a_failed_job_takes_its_folders_with_it(place, drive):
    drive.write("x", b"")
    place.refusal("n\n1\nx\n", drive.url + "a/b/c/", "--type", "n=int64")
    assert [path.name for path in drive.root.iterdir()] == ["x"]
    assert "not a folder" in place.refusal(ROWS, drive.url + "x/y/z.csv")


@on_drives("ftp")
def test_a_busy_file_is_not_taken_for_a_missing_one(place, drive):
    drive.write("busy.csv", b"old")
    assert "450 Busy" in place.refusal(ROWS, drive.url + "busy.csv")
    assert drive.read("busy.csv") == b"old"


@on_drives("azure")
def test_azure_folders_are_no_files_and_go_when_empty(place, drive):
    """With a hierarchical namespace, which Azurite lacks, the service lists each folder as such a blob."""
    place.publish(ROWS, drive.url + "out/", "--partition-by", "k")
    for folder in ["out", "out/k=a", "out/k=b"]:
        drive.client.upload_blob(folder, b"", metadata={"hdi_isfolder": "true"})
    assert printed(place, drive.url + "out") == ROWS
    assert (
        "note" not in place.publish("n,k\n3,a\n", drive.url + "out/", "--partition-by", "k", "--mode", "replace").stderr
    )
    assert drive.names()[:-1] == ["out", "out/k=a"]


def other_container(drive, name):
    other = object.__new__(type(drive))
    other.__dict__ = {**drive.__dict__, "name": name}
    if isinstance(drive, Azure):
        other.client = type(drive.client).from_connection_string(drive.connection, name)
    return other


@on_drives("s3", "azure", "gcs")
def test_tokens_in_a_containers_name(place, drive):
    to = drive.url.replace(drive.name, drive.name + "-{{k}}") + "[YYYY].csv"
    options = ["--run-date", "2027-01-02", "--mode", "append", "--create-missing"]
    assert f"made {to.replace('{{k}}', 'a').removesuffix('[YYYY].csv')}" in place.publish(ROWS, to, *options).stderr
    for _ in range(2):
        place.publish("n,k\n3,b\n4,c\n", to, *options, "--idempotency-key", "x")
    containers = [other_container(drive, f"{drive.name}-{k}") for k in "abc"]
    assert [each.contents()["2027.csv"] for each in containers] == ["n,k\n1,a\n", "n,k\n2,b\n3,b\n", "n,k\n4,c\n"]
    assert [each.leftovers() for each in containers] == [[]] * 3
    for value in ["other.example#", "a@b"]:
        assert "cannot be the name" in place.refusal(f"n,k\n1,{value}\n", to)
    missing = drive.url.replace(drive.name, drive.name + "x")
    assert "--create-missing" in place.refusal(ROWS, missing + "x.csv", "--mode", "append")
    assert "does not exist" in place.run("publish", missing, "--to", "-", status=1).stderr


def test_what_no_server_can_take(place):
    assert "only be read" in place.refusal(ROWS, "https://127.0.0.1:1/x.csv", status=2)
    assert "no parameter" in place.refusal(ROWS, "s3://lake/x.csv?endpont=x", status=2)
    assert "cannot have tokens" in place.refusal(ROWS, "webhdfs://{{k}}/x.csv?endpoint=http://127.0.0.1:1", status=2)


@pytest.fixture
def web():
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.seen.append((self.path, self.headers["Authorization"]))
            status, headers, body = server.answers.pop(0)
            self.send_response(status)
            for name, value in {"Content-Length": len(body), **headers}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body.encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.seen, server.address = [], f"127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_http_is_fetched_once_and_whole(place, web):
    web.answers = [
        (503, {}, ""),
        (200, {"Content-Length": 99}, ROWS[:8]),
        (302, {"Location": "/b"}, ""),
        (200, {}, ROWS),
    ]
    place.run("publish", f"http://ada:pw@{web.address}/a b/sales.csv?key=s3cret&x=*", "--to", "out.db")
    assert place.sql("select * from sales") == [(1, "a"), (2, "b")]
    assert web.seen[2:] == [("/a%20b/sales.csv?key=s3cret&x=*", "Basic YWRhOnB3"), ("/b", "Basic YWRhOnB3")]
    assert not any(b"s3cret" in path.read_bytes() for path in place.home.rglob("*") if path.is_file())


def test_http_failures(place, web):
    url = f"http://{web.address}/x.csv?key=s3cret"
    page = (200, {"Content-Type": "text/html"}, "<!DOCTYPE html>\n<p>Log in")
    for answer, cause in [
        ((404, {}, ROWS), "status 404"),
        (page, "web page"),
        ((302, {"Location": "file:///dev/null"}, ""), "file"),
    ]:
        web.answers = [answer]
        message = place.run("publish", url, "--to", "out.csv", status=1).stderr
        assert cause in message and "s3cret" not in message
    assert "was not kept" in place.run("jobs", "retry", "last", status=1).stderr
