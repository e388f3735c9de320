"""Single files, folders and templates."""

import gzip
import resource
import stat
from datetime import UTC, datetime

import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest


def hive_rows(place, name="out"):
    return ds.dataset(place / name, partitioning="hive").to_table().sort_by("n").to_pydict()


def folders(place, name="out"):
    return sorted({path.rpartition("/")[0] for path in place.visible(name)})


@pytest.mark.parametrize(
    "to, options, expected",
    [
        ("o.csv", [], 'x,s\n1.0,"a,b"\n2.5,é\n'.encode()),
        ("o.tsv", [], "x\ts\n1.0\ta,b\n2.5\té\n".encode()),
        ("o.csv", ["--out-decimal", "comma", "--out-encoding", "latin1"], b"x;s\n1,0;a,b\n2,5;\xe9\n"),
        (
            "o.dat",
            ["--format", "csv", "--out-delimiter", "|", "--out-encoding", "utf-16"],
            "x|s\n1.0|a,b\n2.5|é\n".encode("utf-16"),
        ),
    ],
)
def test_csv_output(place, to, options, expected):
    place.publish('x,s\n1,"a,b"\n2.50,é\n', to, *options)
    assert (place / to).read_bytes() == expected


def test_text_that_the_encoding_lacks_is_a_bad_row(place):
    assert 'line 3, column "s"' in place.refusal("n,s\n1,é\n2,東\n", "o.csv", "--out-encoding", "latin1")


@pytest.mark.parametrize(
    "old, added",
    [("n;x\r\n1;0,5", "\r\n2;1,5\r\n"), ('"n","x"\n"1","0.5"\n', '"2","1.5"\n'), ("Title,\nx,n\n0.5,1\n", "1.5,2\n")],
)
def test_append_writes_as_the_file_does(place, old, added):
    place.write("o.csv", old)
    place.publish("n,x\n2,1.5\n", "o.csv", "--mode", "append")
    assert (place / "o.csv").read_bytes().decode() == old + added


def test_compressed_csv(place):
    place.publish("n\n1\n", "o.csv.gz")
    place.publish("n\n2\n", "o.csv.gz", "--mode", "append")
    assert gzip.decompress((place / "o.csv.gz").read_bytes()) == b"n\n1\n2\n"


@pytest.mark.parametrize("name", ["o.csv", "o.parquet", "o/"])
def test_publishing_a_place_to_itself(place, name):
    place.publish("n,s\n1,a\n", name)
    place.run("publish", name, "--to", name, "--mode", "append")
    place.run("publish", name, "--to", name, "--mode", "replace", "--select", "s")
    assert place.run("publish", name, "--to", "-").stdout == "s\na\na\n"


def test_links_and_permissions_stay(place):
    place.publish("n\n1\n", "real.csv")
    place.publish("n\n1\n", "real/")
    for name, mode in [("real.csv", 0o600), ("real", 0o750)]:
        (place / name).chmod(mode)
        link = name.replace("real", "link")
        (place / link).symlink_to(name)
        place.publish("n\n2\n", link + ("" if "." in name else "/"), "--mode", "replace")
        assert (place / link).is_symlink() and stat.S_IMODE((place / name).stat().st_mode) == mode
        assert place.run("publish", name, "--to", "-").stdout == "n\n2\n"


def test_nothing_reaches_standard_output_from_a_failed_job(place):
    done = place.publish("n\n" + "1\n" * 2_000_000 + "x\n", "-", "--type", "n=int64", status=1)
    assert done.stdout == ""


def test_date_tokens(place):
    options = ["--date-field", "at", "--time-zone", "Asia/Tokyo"]
    place.publish("at\n2024-12-31T15:04:05Z\n", "a/[YYYY]-[YY]/[MM][DD]_[HH][MI][SS].csv", *options)
    place.publish("n\n1\n", "b/[YYYY]/[MM].csv", "--run-date", "2020-02-03")
    before = datetime.now(UTC).year
    job = place.report("n\n1\n", "c/[YYYY]_@executionid.csv")["job"]
    assert (place.visible("a"), place.visible("b")) == (["2025-25/0101_000405.csv"], ["2020/02.csv"])
    assert place.visible("c")[0] in [f"{year}_{job}.csv" for year in (before, before + 1)]
    assert "line 3" in place.refusal("n,at\n1,2024-01-01\n2,\n", "d/[YYYY].csv", "--date-field", "at")


def test_values_in_names(place):
    names = {
        "Müller & Söhne": "Müller & Söhne",
        "a/b": "a%2Fb",
        "50%": "50%25",
        "..": "%2E.",
        "_x": "%5Fx",
        "": "__HIVE_DEFAULT_PARTITION__",
    }
    names["__HIVE_DEFAULT_PARTITION__"] = "%5F_HIVE_DEFAULT_PARTITION__"
    place.publish("n,k\n" + "".join(f"1,{value}\n" for value in names), "out/{{k}}.csv")
    assert place.visible("out") == sorted(f"{name}.csv" for name in names.values())


def test_two_values_never_share_a_file(place):
    content = "n,a,b\n1,x_y,z\n2,x,y_z\n"
    place.publish(content, "out/{{a}}_{{b}}.csv")
    assert len(place.visible("out")) == 2
    assert "separator" in place.refusal("n,a,b\n1,xy,z\n2,x,yz\n", "other/{{a}}{{b}}.csv")


@pytest.mark.parametrize("value", ['""', "x" * 300])
@pytest.mark.parametrize("to", [["out/{{k}}/x.csv"], ["out/", "--partition-by", "k"]])
def test_a_value_that_no_name_can_hold(place, value, to):
    assert "line 3" in place.refusal(f"n,k\n1,a\n2,{value}\n", *to)
    assert place.report(f"n,k\n1,a\n2,{value}\n", *to, "--max-rejects", "1")["rows_written"] == 1


def test_date_partitions(place):
    rules = "y=year(at),m=month(at),d=day(at),h=hour(at)"
    place.publish("n,at\n1,2024-01-31 09:05:00\n", "out/", "--partition-by", rules)
    place.publish("n,at\n2,2024-01-31 09:59:00\n", "out/", "--partition-by", rules, "--mode", "overwrite-partitions")
    assert (folders(place), hive_rows(place)["n"]) == (["y=2024/m=2024-01/d=2024-01-31/h=2024-01-31-09"], [2])


@pytest.mark.parametrize("to", [["out/", "--partition-by", "k"], ["out/{{k}}.parquet"]])
def test_a_text_partition_stays_text(place, to):
    place.publish("n,k\n1,1.10\n2,x\n3,1.1\n4,NA\n5,\n", *to)
    place.publish("n,k\n6,1.10\n7,NA\n", *to, "--mode", "overwrite-partitions")
    assert sorted(pq.ParquetFile(place / "out" / name).read()["n"][0].as_py() for name in place.visible("out")) == [
        2,
        3,
        5,
        6,
        7,
    ]


def test_another_tools_partitions(place):
    table = pa.table({"n": [1, 2], "at": [datetime(2024, 1, 1, 10), datetime(2024, 1, 2, 10)]})
    ds.write_dataset(table, place / "out", format="parquet", partitioning=["at"], partitioning_flavor="hive")
    place.write("out/schema.json", "{}")
    assert (
        "another tool" in place.publish("n,at\n3,2024-01-01T10:00\n", "out/", "--mode", "overwrite-partitions").stderr
    )
    (place / "out/schema.json").unlink()
    assert hive_rows(place)["n"] == [2, 3]
    assert "line 2" in place.refusal("n,at\n4,soon\n", "out/", "--mode", "append")
    assert "partitioned by at" in place.refusal(
        "n,at\n4,2024-01-01\n", "out/", "--mode", "append", "--partition-by", "n"
    )


def test_replace_removes_only_its_own_parts(place):
    place.publish("n,k\n1,a\n", "out/", "--partition-by", "k")
    others = ["README.md", "_SUCCESS", "k=a/20240101_notes.txt", "part-list.md"]
    for name in others:
        place.write(f"out/{name}", "mine")
    place.publish("n\n5\n", "out/inner/")
    place.write("out/theirs.csv", "n\n1\n")
    error = place.refusal("n\n2\n", "out/", "--mode", "replace")
    assert "theirs.csv" in error and "inner/part-" in error and "--prune" in error
    place.publish("n\n2\n", "out/", "--mode", "replace", "--prune")
    assert [name for name in place.tree("out") if not name.endswith(".parquet")] == others
    assert len(place.tree("out")) == len(others) + 1


def test_a_linked_partition_is_part_of_the_folder(place):
    place.publish("n,k\n1,a\n2,b\n", "out/", "--partition-by", "k")
    (place / "out/k=a").rename(place / "cold")
    (place / "out/k=a").symlink_to("../cold")
    place.publish("n,k\n3,a\n", "out/", "--mode", "overwrite-partitions")
    assert place.run("publish", "out", "--to", "-").stdout == "n,k\n3,a\n2,b\n"


def test_the_current_folder_is_changed_in_place(place):
    identity = place.folder.stat().st_ino
    for mode in ["create", "replace"]:
        place.run("publish", "-", "--to", "./", "--partition-by", "k", "--mode", mode, feed=f"n,k\n1,{mode}\n")
    assert (folders(place, "."), place.folder.stat().st_ino) == (["k=replace"], identity)


def test_prune_spares_other_days_and_edited_files(place):
    def run(content, day, *options):
        place.publish(content, "out/[DD]/{{k}}.csv", "--run-date", f"2024-01-{day}", "--mode", "replace", *options)

    run("k\na\n", "01")
    run("k\na\nb\nc\n", "02")
    place.write("out/02/b.csv", "k\nB\n")
    run("k\nc\n", "02", "--prune")
    assert place.visible("out") == ["01/a.csv", "02/b.csv", "02/c.csv"]


def test_templates_under_one_root_have_their_own_keys(place):
    for name in "ab":
        place.publish("n\n1\n", f"out/{{{{n}}}}/{name}.csv", "--idempotency-key", "today")
    assert place.visible("out") == ["1/a.csv", "1/b.csv"]


@pytest.mark.parametrize("form", ["parquet", "csv"])
def test_splitting(place, form):
    content = "n,s\n" + "".join(f"{n},w{n * 7919 % 100_003}\n" for n in range(250_000))
    by_rows = place.report(content, "rows/", "--format", form, "--max-rows-per-file", "100000")["outputs"][0]["files"]
    assert [file["rows"] for file in by_rows] == [100_000, 100_000, 50_000]
    place.publish(content, "size/", "--format", form, "--max-file-size", "200KB")
    sizes = [(place / "size" / name).stat().st_size for name in place.visible("size")]
    assert max(sizes) <= 200 * 1024 < 2 * sum(sizes) / len(sizes)
    assert place.run("publish", "size", "--to", "-").stdout == content


@pytest.mark.parametrize("keys, rows", [(5, 400_000), (1500, 1_500_000), (12_000, 100_000)])
def test_fan_out_keeps_every_row_in_order_with_little_memory_and_few_files(place, keys, rows):
    def key(n):
        return 0 if n % 3 == 0 else n * 7919 % keys

    place.write(
        "in.csv", "n,k,s\n" + "".join(f"{n},{key(n)},{'' if n % 5 == 0 else f'{n:x<70}'}\n" for n in range(rows))
    )
    limit = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))}
    place.run("publish", "in.csv", "--to", "out/{{k}}.parquet", "--memory", "128MB", **limit)
    expected = {}
    for n in range(rows):
        expected.setdefault(key(n), []).append(n)
    assert len(place.visible("out")) == len(expected)
    for k in list(expected)[:: max(1, keys // 300)]:
        found = place.columns(f"out/{k}.parquet")
        assert found == {
            "n": expected[k],
            "k": [k] * len(expected[k]),
            "s": [f"{n:x<70}" if n % 5 else None for n in expected[k]],
        }
    assert sum(pq.read_metadata(place / f"out/{k}.parquet").num_rows for k in expected) == rows


def test_a_value_cannot_make_a_template_lead_upwards(place):
    place.publish("n,k\n1,.\n", "out/.{{k}}/x.csv")
    assert "out/.%2E/x.csv" in place.tree()
    assert "only dots" in place.refusal('n,k\n1,""\n', "more/..{{k}}/x.csv")
