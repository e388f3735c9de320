"""Passwords, rights, TLS and saved connections."""

import json
import os
import pty
import stat

import pytest
from conftest import on
from servers import PASSWORD, free_port

from sinks import ON_SERVERS, as_csv

ROWS = [(1, "a")]


def append(db, url, *more, **options):
    return db.place.publish(as_csv(ROWS), url, *db.options, "--mode", "append", *more, **options)


@pytest.fixture
def url(db):
    """Of a user who may only insert, with the password in it as it is."""
    db.load(as_csv(ROWS), "create")
    return db.add_user("grant insert on t to {}")


def bare(url):
    return url.replace(f":{PASSWORD}", "")


def stored_text(place):
    return b"".join(path.read_bytes() for path in place.home.rglob("*") if path.is_file())


@on(*ON_SERVERS)
def test_every_way_to_give_a_password(place, db, url):
    user = f"{db.database}_user"
    place.write("secret", PASSWORD + "\r\n")
    assert "chmod" in append(db, bare(url) + "?password_file=secret", status=1).stderr
    (place / "secret").chmod(0o600)
    assert "password_env" in append(db, bare(url), status=1).stderr
    for given, env in [
        (url, {}),
        (url.replace(PASSWORD, "s3cr%2Fet%40pw"), {}),
        (f"jdbc:{db.to.replace(db.server.superuser + '@', '')}?user={user}&password={PASSWORD}", {}),
        (bare(url) + "?password_file=secret", {}),
        (bare(url) + "?password_env=MINE", {"MINE": PASSWORD}),
        (bare(url), {"PGPASSWORD": PASSWORD, "MYSQL_PWD": PASSWORD}),
    ]:
        done = append(db, given, "--json", "--trace", "verbose-data", env=env)
        assert "s3cr" not in done.stdout + done.stderr
    for name, text in {".pgpass": f"*:*:*:{user}:{PASSWORD}\n", ".my.cnf": f"[client]\npassword={PASSWORD}\n"}.items():
        (place / place.write(f"../{name}", text)).chmod(0o600)
    append(db, bare(url), env={"PGPASSFILE": "../.pgpass"})
    assert db.rows(place) == ROWS * 8
    assert b"s3cr" not in stored_text(place)


@on(*ON_SERVERS)
def test_a_prompt(place, db, url):
    ours, theirs = pty.openpty()
    job = place.start("publish", "in.csv", "--to", bare(url), *db.options, "--mode", "append", stdin=theirs)
    assert job.stderr.read(8) == "Password"
    os.write(ours, PASSWORD.encode() + b"\n")
    job.communicate()
    os.write(theirs, b"end")
    assert (job.returncode, os.read(ours, 100)) == (0, b"end")


@on(*ON_SERVERS)
def test_refusals_name_the_cause_and_hide_the_secret(place, db, url):
    for given, options, cause in [
        (url.replace(PASSWORD, "s3cr?x=wrong"), [], ("authentication failed", "Access denied")),
        (url.replace(f":{db.server.port}/", f":{free_port()}/"), [], ("Connection refused", "Can't connect")),
        (url + "_missing", [], ("does not exist", "Access denied")),
        (url, ["--pre-sql", "delete from t"], ("permission denied", "denied")),
    ]:
        error = append(db, given, *options, status=1).stderr
        assert cause[db.name != "postgresql"] in error
        assert "s3cr" not in error and "Trying again" not in error
    assert b"s3cr" not in stored_text(place)


@pytest.mark.parametrize(
    "location",
    ["host=h password=s3cret", "oracle://u:s3cret@h/d", "postgresql://u:s3cret/d", "postgres ql://u:s3cret@h"],
)
def test_a_malformed_location_is_not_repeated(place, location):
    assert "s3cret" not in place.refusal("n\n1\n", location, status=2)
    assert not place.home.exists() or b"s3cret" not in stored_text(place)


@on(*ON_SERVERS)
def test_tls(db):
    stranger = db.server.make_certificate("stranger")
    form = "sslmode=verify-full&sslrootcert={}" if db.name == "postgresql" else "ssl-mode=VERIFY_IDENTITY&ssl-ca={}"
    append(db, f"{db.to}?{form.format(db.server.certificate)}", "--create-missing")
    assert "certificate" in append(db, f"{db.to}?{form.format(stranger)}", status=1).stderr
    if db.name != "postgresql":
        db.place.write("../.my.cnf", f"[client]\nssl_mode = VERIFY_CA\nssl-ca={stranger}\n")
        assert "certificate" in append(db, db.to, status=1).stderr
        assert "Did you mean ssl-mode" in append(db, f"{db.to}?ssl-mod=required", status=2).stderr


@on(*ON_SERVERS)
def test_staging_schema(place, db):
    db.load(as_csv(ROWS), "create", "--key", "n")
    own = f"{db.database}_own"
    rights = [f"create schema {own}", "grant select, insert, update on t to {}"]
    if db.name == "postgresql":
        rights += [f"revoke temp on database {db.database} from public", f"grant all on schema {own} to {{}}"]
    else:
        rights += [f"grant all on {own}.* to {{}}"]
    url = db.add_user(*rights)
    merge = [*db.options, "--mode", "merge"]
    assert "--staging-schema" in place.refusal("n,k\n1,b\n", url, *merge)
    place.run("connections", "add", "shop", url, "--staging-schema", own)
    for value in "bc":
        place.publish(f"n,k\n1,{value}\n", "@shop", *merge, "--idempotency-key", "once")
    assert db.rows(place) == [(1, "b")]


@on(*ON_SERVERS)
def test_saved_connections(place, db, url):
    place.run("connections", "add", "shop", url)
    assert "--replace" in place.run("connections", "add", "shop", db.to, status=2).stderr
    assert stat.S_IMODE((place.home / "connections.json").stat().st_mode) == 0o600
    assert json.loads(place.run("connections", "--json").stdout)[0]["url"] == bare(url)
    assert "answers" in place.run("connections", "test", "shop").stderr
    place.publish(as_csv(ROWS), "@shop/t", "--mode", "append")
    assert "Did you mean shop" in place.refusal("n\n1\n", "@shpo", status=2)
    place.run("connections", "add", "shop", db.to, "--replace")
    assert place.run("publish", "@shop/t", "--to", "-").stdout == as_csv(ROWS * 2)
    place.run("connections", "remove", "shop")
    assert b"s3cr" not in stored_text(place)


def test_a_saved_folder(place):
    place.run("connections", "add", "lake", "data")
    place.run("connections", "test", "lake", status=1)
    place.publish(as_csv(ROWS), "@lake/{{k}}.csv")
    assert place.visible("data") == ["a.csv"]
    assert place.run("publish", "@lake/*.csv", "--to", "-").stdout == as_csv(ROWS)
