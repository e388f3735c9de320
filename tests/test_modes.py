"""What every kind of destination must do."""

import json

import pytest
from conftest import PAST_THE_SAMPLE

from sinks import DATABASES, FILES, ON_DRIVES, as_csv, make_sink

OLD = [(1, "a"), (2, "b"), (3, "b")]
NEW = [(7, "a"), (8, "b")]


@pytest.fixture(params=[*FILES, *DATABASES, *ON_DRIVES])
def sink(request, place, servers):
    return make_sink(request.param, place, servers)


@pytest.fixture
def filled(place, sink):
    sink.publish(place, as_csv(OLD))
    yield place
    assert sink.leftovers(place) == []


def test_create_refuses_what_exists(filled, sink):
    assert "--mode" in sink.publish(filled, as_csv(NEW), status=1).stderr
    assert sink.rows(filled) == OLD


@pytest.mark.parametrize("mode, rows", [("append", OLD + NEW), ("truncate", NEW), ("replace", NEW)])
def test_mode(filled, sink, mode, rows):
    sink.publish(filled, as_csv(NEW), "--mode", mode)
    assert sink.rows(filled) == rows


def test_overwrite_partitions(filled, sink):
    if sink.partitioned is None:
        sink.publish(filled, as_csv(NEW), "--mode", "overwrite-partitions", status=2)
        assert sink.rows(filled) == OLD
        return
    sink.publish(filled, as_csv([(9, "b"), (10, "c")]), "--mode", "overwrite-partitions", *sink.partitioned)
    assert sink.rows(filled) == [(1, "a"), (9, "b"), (10, "c")]


@pytest.mark.parametrize("mode", ["append", "truncate"])
def test_missing_target_needs_create_missing(place, sink, mode):
    assert "--create-missing" in sink.publish(place, as_csv(NEW), "--mode", mode, status=1).stderr
    assert [path.name for path in place.folder.iterdir()] == ["in.csv"]
    sink.publish(place, as_csv(NEW), "--mode", mode, "--create-missing")
    assert sink.rows(place) == NEW


@pytest.mark.parametrize("mode", ["append", "truncate", "replace"])
def test_late_bad_row_changes_nothing(filled, sink, mode):
    before = filled.tree()
    content = as_csv(NEW * (PAST_THE_SAMPLE // 8) + [("x", "a")])
    error = sink.publish(filled, content, "--mode", mode, "--type", "n=int64", status=1).stderr
    assert f'line {content.count(chr(10))}, column "n", value "x"' in error
    assert (sink.rows(filled), filled.tree()) == (OLD, before)


def test_wrong_guess_lands_each_row_once(filled, sink):
    rows = [(n, "ab"[n % 2]) for n in range(PAST_THE_SAMPLE // 7)] + [(2**63, "a")]
    sink.publish(filled, as_csv(rows), "--mode", "replace")
    assert sorted((int(n), k) for n, k in sink.rows(filled)) == rows
    assert "starting again" in filled.run("jobs", "log", "last").stdout


def test_no_rows_do_not_empty_it(filled, sink):
    assert "--allow-empty" in sink.publish(filled, "n,k\n", "--mode", "replace", "--prune", status=1).stderr
    assert sink.rows(filled) == OLD
    sink.publish(filled, "n,k\n", "--mode", "replace", "--prune", "--allow-empty")
    assert not sink.rows(filled)


@pytest.mark.parametrize("option, refused, allowed", [("--min-rows", "3", "2"), ("--max-shrink", "30%", "34%")])
def test_small_inputs(filled, sink, option, refused, allowed):
    assert option in sink.publish(filled, as_csv(NEW), "--mode", "replace", option, refused, status=1).stderr
    assert sink.rows(filled) == OLD
    sink.publish(filled, as_csv(NEW), "--mode", "replace", option, allowed)
    assert sink.rows(filled) == NEW


def test_dry_run_tells_the_plan_and_changes_nothing(filled, sink):
    filled.write("in.csv", as_csv(NEW))
    before = {name: (filled / name).read_bytes() for name in filled.tree()}
    plan = sink.publish(filled, as_csv(NEW), "--mode", "replace", "--dry-run").stdout
    assert "2 to come, 3 to go" in plan
    assert sink.guarantee in plan
    assert {name: (filled / name).read_bytes() for name in filled.tree()} == before
    assert len(json.loads(filled.run("jobs", "list", "--json").stdout)) == 1
    assert sink.rows(filled) == OLD


def test_dry_run_makes_no_target(place, sink):
    sink.publish(place, as_csv(NEW), "--dry-run")
    assert [path.name for path in place.folder.iterdir()] == ["in.csv"]
    assert (sink.rows(place), sink.leftovers(place)) == (None, [])


def test_idempotency_key_needs_no_local_state(filled, sink):
    for attempt, (key, status) in enumerate([("mon", "published"), ("mon", "already-published"), ("tue", "published")]):
        options = ["--mode", "append", "--idempotency-key", key, "--json"]
        done = sink.publish(filled, as_csv([(attempt + 10, "a")]), *options, env={"TABLEPUB_HOME": f"../home{attempt}"})
        assert json.loads(done.stdout)["status"] == status
    assert sink.rows(filled) == [*OLD, (10, "a"), (12, "a")]


def test_jobs_on_one_target_take_turns(filled, sink):
    names = [filled.write(f"{n}.csv", as_csv([(n, "a"), (n, "b")])) for n in range(10, 18)]
    jobs = [filled.start("publish", name, "--to", sink.to, *sink.options, "--mode", "append") for name in names]
    assert [(job.communicate(), job.returncode)[1] for job in jobs] == [0] * len(jobs)
    assert sink.rows(filled) == OLD + [(n, k) for n in range(10, 18) for k in "ab"]


def test_columns_match_by_name_and_text_stays_text(filled, sink):
    sink.publish(filled, "K,N\n1.10,9\nb,10\n", "--mode", "append")
    assert sink.rows(filled) == [*OLD, (9, "1.10"), (10, "b")]


def test_match_position(filled, sink):
    sink.publish(
        filled, "x,y\n9,a\n", "--mode", "append", "--match", "position", *(["--rename", "y=k"] if sink.options else [])
    )
    assert sink.rows(filled) == [*OLD, (9, "a")]


def test_new_column(filled, sink):
    content = "n,k,extra\n9,a,x\n9,b,y\n"
    assert "+  extra" in sink.publish(filled, content, "--mode", "append", status=1).stderr
    assert "extra" in sink.publish(filled, content, "--mode", "append", "--schema", "retain").stderr
    assert [list(row) for row in sink.table(filled)] == [["n", "k"]] * 5
    if sink.to.endswith((".csv", ".json", ".xml", ".xlsx")):
        sink.publish(filled, content, "--mode", "append", "--schema", "apply-new-columns", status=1)
        return
    sink.publish(filled, content, "--mode", "append", "--schema", "apply-new-columns")
    assert sorted(row["extra"] or "" for row in sink.table(filled)) == [""] * 5 + ["x", "y"]


def test_lacking_column(place, sink):
    sink.publish(place, "n,k,note\n1,a,x\n")
    assert "note" in sink.publish(place, "n,k\n2,a\n", "--mode", "append", status=1).stderr
    sink.publish(place, "n,k\n2,a\n", "--mode", "append", "--schema", "apply-new-schema")
    assert sorted((row["n"], row["note"] or None) for row in sink.table(place)) == [(1, "x"), (2, None)]


def test_value_that_does_not_fit(filled, sink):
    for value in ["x", "007"]:
        assert "line 2" in sink.publish(filled, f"n,k\n{value},a\n", "--mode", "append", status=1).stderr
    assert (
        "another type" in sink.publish(filled, "n,k\n7.0,a\n", "--mode", "append", "--schema", "exact", status=1).stderr
    )
    sink.publish(filled, "n,k\n007,a\n", "--mode", "append", "--type", "n=int64")
    assert sink.rows(filled) == [*OLD, (7, "a")]


def test_widening(filled, sink):
    if sink.to.endswith((".csv", ".json", ".xml", ".xlsx")):
        sink.publish(filled, "n,k\n4.5,a\n", "--mode", "append")
        assert "4.5,a" in filled.run("publish", sink.to.replace("{{k}}", "a"), "--to", "-").stdout
        return
    content = "n,k\n4.5,a\n5,b\n"
    assert "rounded" in sink.publish(filled, content, "--mode", "append", status=1).stderr
    assert "widens" in sink.publish(filled, content, "--mode", "append", "--schema", "apply-new-schema").stderr
    assert [repr(n) for n, _ in sink.rows(filled)] == ["1.0", "2.0", "3.0", "4.5", "5.0"]


def test_schema_create_is_replace(filled, sink):
    sink.publish(filled, as_csv(NEW), "--schema", "create", "--mode", "append", status=2)
    sink.publish(filled, as_csv(NEW), "--schema", "create")
    assert sink.rows(filled) == NEW


def test_named_partition(filled, sink):
    options = ["--mode", "overwrite-partitions", "--partition", "k=b"]
    if sink.partitioned is None or sink.to.endswith("}}/"):
        options[1] = "replace"
        sink.publish(filled, "n\n9\n", *options, status=2)
        return
    assert "line 3" in sink.publish(filled, "n,k\n9,b\n10,a\n", *options, status=1).stderr
    sink.publish(filled, "n\n9\n", *options)
    assert sink.rows(filled) == [(1, "a"), (9, "b")]
    sink.publish(filled, "n\n", *options, status=1)
    sink.publish(filled, "n\n", *options, "--allow-empty")
    assert sink.rows(filled) == [(1, "a")]
