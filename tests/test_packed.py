"""Compressed text and zip archives, and the limits that keep small files from costing much."""

import bz2
import gzip
import io
import json
import os
import resource
import zipfile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import zstandard as zstd
from test_stored import avro, record
from test_xlsx import TABLE, edited, workbook

UNPACK = {
    "gzip": (".gz", gzip.decompress),
    "zstd": (".zst", lambda data: zstd.ZstdDecompressor().stream_reader(data).read()),
    "bzip2": (".bz2", bz2.decompress),
}


def archive(files, method=zipfile.ZIP_DEFLATED):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", method) as packed:
        for name, content in files.items():
            packed.writestr(name, content)
    return out.getvalue()


@pytest.mark.parametrize("codec", UNPACK)
def test_compressed_text(place, codec):
    ending, unpack = UNPACK[codec]
    content = "n,s\n" + "".join(f"{n},x{n * n}\n" for n in range(150_000))
    place.publish(content, "out/", "--format", "csv", "--compression", codec)
    (name,) = place.visible("out")
    assert name.endswith(".csv" + ending) and unpack((place / "out" / name).read_bytes()).decode() == content
    assert place.run("publish", "out", "--to", "-").stdout == content
    assert f"end in .csv{ending}" in place.refusal(content, "out.csv", "--compression", codec, status=2)


def test_options_that_the_format_lacks(place):
    assert "one of snappy" in place.refusal("a\n1\n", "out.orc", "--compression", "xz", status=2)
    assert "Parquet and ORC" in place.refusal("a\n1\n", "out.csv", "--row-group-rows", 5, status=2)


@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2])
def test_an_archive_is_a_folder_of_data_files(place, method):
    parquet = io.BytesIO()
    pq.write_table(pa.table({"id": [4]}), parquet)
    files = {
        "k=1/a.xlsx": workbook(TABLE),
        "k=2/b.csv.gz": gzip.compress(b"id,name\n3,c\n"),
        "k=2/c.parquet": parquet.getvalue(),
        "__MACOSX/k=2/._b.csv": b"\0\5",
        "README.txt": "about",
        "../up.png": "x",
    }
    done = place.run("publish", place.write("in.zip", archive(files, method)), "--to", "-", "--archive-to", "done")
    assert done.stdout == "id,name,k\n1,a,1\n2,b,1\n3,c,2\n4,,2\n" and "README.txt" in done.stderr
    assert place.tree() == ["done/in.zip"]


def test_the_only_file_of_an_archive_is_read_whatever_its_name(place):
    place.run("publish", place.write("Sales.csv.zip", archive({"export.txt": "a,b\n1,2\n"})), "--to", "out.db")
    assert place.sql("select * from sales") == [(1, 2)]
    with (place / "Sales.csv.zip").open("rb") as file:
        assert place.start("publish", "-", "--to", "-", stdin=file).communicate()[0] == "a,b\n1,2\n"


def test_bad_archives(place):
    good = archive({"a.csv": "a,b\n" + "1,2\n" * 300_000}, zipfile.ZIP_STORED)
    for content, cause in [
        (good[:-10], "cut off"),
        (good[:-1000] + good[-1000:].replace(b"1,2", b"1,3", 1), "CRC error"),
        (archive({"a.png": "", "b.png": ""}), "no data files"),
        (archive({"inner.zip": good}), "inside an archive"),
        (archive({"a.csv": "a,b\n1,2\n3,4,5\n6,7\n"}), "in.zip/a.csv, line 3"),
    ]:
        assert cause in place.refuse_file("in.zip", content)


def avro_with(schema, block=b"", rows=1):
    def number(value):
        value, out = value * 2, b""
        while value > 127:
            value, out = value >> 7, out + bytes([value & 127 | 128])
        return out + bytes([value])

    text = schema if isinstance(schema, bytes) else json.dumps(schema).encode()
    head = b"Obj\x01\x02\x16avro.schema" + number(len(text)) + text + b"\0" + bytes(16)
    return head + number(rows) + number(len(block)) + block + bytes(16)


def doubling(levels):
    schema = record("t0", a="int")
    for level in range(1, levels):
        schema = record(f"t{level}", a=schema, b=f"t{level - 1}")
    return schema


def claiming(content, size):
    """The archive, with another size for its last file."""
    at = content.rindex(b"PK\x01\x02") + 24
    return content[:at] + size.to_bytes(4, "little") + content[at + 4 :]


HUGE = b"\xfe" + b"\xff" * 7 + b"\x0f"
ENTITIES = "".join(f'<!ENTITY e{n} "{f"&e{n - 1};" * 10}">' for n in range(1, 12))
BOMBS = {
    "rows.csv.zst": lambda: zstd.compress(b"a\n") + zstd.compress((b"x" * 4095 + b"\n") * 8192) * 5000,
    "line.csv.bz2": lambda: bz2.compress(b"x" * 10**7) * 500,
    "line.json.gz": lambda: gzip.compress(b'{"a":"') + gzip.compress(b"x" * 10**7) * 500,
    "deep.json": lambda: '{"a":' + "[" * 10**6 + "]" * 10**6 + "}",
    "deep.xml": lambda: "<a>" * 10**6,
    "laughs.xml": lambda: f'<!DOCTYPE a [<!ENTITY e0 "lol">{ENTITIES}]><a><b><c>&e11;</c></b><b/></a>',
    "claims.zip": lambda: claiming(archive({"a.csv": "a\n1\n"}), 2**32 - 2),
    "deep.avro": lambda: avro_with(b'{"type":' * 10**6),
    "doubling.avro": lambda: avro_with(doubling(40)),
    "items.avro": lambda: avro_with(record("r", a={"type": "array", "items": "null"}), HUGE),
    "text.avro": lambda: avro_with(record("r", a="string"), HUGE),
    "rows.avro": lambda: avro_with(
        record("r", a=["null", {"type": "fixed", "name": "f", "size": 2**20}]), bytes(10**5), 10**5
    ),
    "value.avro": lambda: avro(record("r", a="bytes"), [{"a": bytes(110 << 20)}], codec="zstandard"),
    "cell.xlsx": lambda: edited(workbook(TABLE), sheet1=lambda _: "<w><sheetData><row>" + "<c/>" * (60 << 20)),
}


@pytest.mark.parametrize("name", BOMBS)
def test_limits_are_met_early(place, name):
    def cap():
        resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
        if "sanitize" not in os.environ.get("TABLEPUB", ""):
            resource.setrlimit(resource.RLIMIT_DATA, (3 << 30, 3 << 30))

    place.write(name, BOMBS[name]())
    message = place.run("publish", name, "--to", "out.parquet", "--dry-run", status=1, preexec_fn=cap).stderr
    assert name in message and "limit" in message
