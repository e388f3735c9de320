"""Each drive's ways to log in, and what a wrong one is told. No secret is shown or stored."""

import base64
import json
import subprocess
import time
from datetime import UTC, datetime, timedelta
from urllib.parse import parse_qs, quote

import pytest
from azure.storage.blob import generate_container_sas
from conftest import on_drives
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import padding, rsa
from drive_servers import AZURE_KEY, program
from http_proxy import HttpProxy
from servers import PASSWORD, free_port

from drives import REMOTE

ROWS = "n,k\n1,a\n"
WRONG = "wr0ngwr0ngwr0ng0"


def assert_untold(place, text, *secrets):
    stored = b"".join(
        path.read_bytes() for path in place.home.rglob("*") if path.is_file() and path.name != "connections.json"
    )
    for secret in secrets:
        for form in (secret, quote(secret, safe="")):
            assert form not in text and form.encode() not in stored


def lands(place, drive, to, *secrets, **env):
    done = place.publish(ROWS, to, "--mode", "replace", "--json", env=env)
    assert drive.contents() == {"x.csv": ROWS}
    assert_untold(place, done.stdout + done.stderr, *secrets)


def refused(place, to, *secrets, **env):
    message = place.publish(ROWS, to, env=env, status=1).stderr
    assert "Trying again" not in place.run("jobs", "log", "last").stdout
    assert_untold(place, message, WRONG, *secrets)
    return message


@on_drives("s3")
def test_s3_keys(place, drive):
    to = drive.url + "x.csv"
    assert "SignatureDoesNotMatch" in refused(place, to, AWS_SECRET_ACCESS_KEY=WRONG)
    assert "InvalidAccessKeyId" in refused(place, to.replace("//", f"//nobody:{WRONG}@"))
    del place.env["AWS_ACCESS_KEY_ID"], place.env["AWS_SECRET_ACCESS_KEY"]
    assert "No credentials were found" in refused(place, to)
    lands(place, drive, to.replace("//", f"//test:{PASSWORD}@"), PASSWORD)
    lands(place, drive, to + f"?access_key_id=test&secret_access_key={PASSWORD}", PASSWORD)
    lands(place, drive, to + "?access_key_id=test&password_env=KEY", PASSWORD, KEY=PASSWORD)


@on_drives("s3")
def test_s3_profiles(place, drive):
    place.env = {name: value for name, value in place.env.items() if not name.startswith("AWS_") or "METADATA" in name}
    keys = json.dumps({"Version": 1, "AccessKeyId": "test", "SecretAccessKey": PASSWORD})
    place.write("../keys.json", keys)
    place.write("../.aws/credentials", f"[default]\naws_access_key_id = test\naws_secret_access_key = {PASSWORD}\n")
    endpoint = f"endpoint_url = {drive.server.endpoint}\n"
    process = f"credential_process = cat {place.folder.parent}/keys.json\n"
    # The default profile names no region, so the server has to say which it is in.
    place.write("../.aws/config", f"[default]\n{endpoint}[profile run]\nregion = eu-west-1\n{endpoint}{process}")
    lands(place, drive, drive.url + "x.csv", PASSWORD)
    lands(place, drive, drive.url + "x.csv?profile=run", PASSWORD)
    lands(place, drive, drive.url + "x.csv", PASSWORD, AWS_PROFILE="run")
    assert "no AWS profile" in refused(place, drive.url + "x.csv?profile=nope")


@on_drives("s3")
def test_s3_public_bucket(place, drive):
    drive.write("x.csv", ROWS.encode())
    rule = {"Effect": "Allow", "Principal": "*", "Action": "s3:GetObject", "Resource": f"arn:aws:s3:::{drive.name}/*"}
    drive.client.put_bucket_policy(Bucket=drive.name, Policy=json.dumps({"Version": "2012-10-17", "Statement": [rule]}))
    assert place.run("publish", drive.url + "x.csv?anonymous=true", "--to", "-").stdout == ROWS
    assert "AccessDenied" in refused(place, drive.url + "x.csv?anonymous=true")


@on_drives("s3")
def test_s3_with_rights_under_one_prefix(place, drive):
    actions = ["s3:GetObject", "s3:PutObject", "s3:DeleteObject", "s3:AbortMultipartUpload"]
    rules = [
        {"Action": actions, "Resource": f"arn:aws:s3:::{drive.name}/out/*"},
        {
            "Action": "s3:ListBucket",
            "Resource": f"arn:aws:s3:::{drive.name}",
            "Condition": {"StringLike": {"s3:prefix": "out/*"}},
        },
    ]
    policy = {"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Principal": "*", **rule} for rule in rules]}
    drive.client.put_bucket_policy(Bucket=drive.name, Policy=json.dumps(policy))
    for to in ["out/", "out/", "out/more/x.csv"]:
        place.publish(ROWS, f"{drive.url}{to}?anonymous=true", "--mode", "replace")
    assert (len(drive.names()), drive.leftovers()) == (2, [])


@on_drives("azure")
def test_azure_keys_and_signatures(place, drive):
    def sas(rights):
        expiry = datetime.now(UTC) + timedelta(hours=1)
        token = generate_container_sas("test", drive.name, AZURE_KEY, permission=rights, expiry=expiry)
        return token, parse_qs(token)["sig"][0]

    del place.env["AZURE_STORAGE_CONNECTION_STRING"]
    to = f"{drive.url}x.csv?endpoint={drive.server.endpoint}/test"
    assert "credentials are wrong" in refused(place, to, AZURE_STORAGE_KEY=WRONG)
    assert "lack this right" in refused(place, f"{to}&{sas('rl')[0]}", sas("rl")[1])
    lands(place, drive, f"{to}&account_key={AZURE_KEY}", AZURE_KEY)
    lands(
        place,
        drive,
        to.replace("@test.dfs.core.windows.net", ""),
        AZURE_KEY,
        AZURE_STORAGE_ACCOUNT="test",
        AZURE_STORAGE_KEY=AZURE_KEY,
    )
    token, signature = sas("racwdl")
    lands(place, drive, f"{to}&{token}", signature)
    lands(place, drive, to.replace("abfss", "wasbs"), signature, AZURE_STORAGE_SAS_TOKEN="?" + token)


def tokens_sent(place, source, answer=lambda request: None, **env):
    """No emulator checks tokens, so a proxy notes them, and answers in the place of the service."""
    tokens = set()

    def decide(request):
        if own := answer(request):
            return 200, {}, json.dumps(own).encode()
        tokens.add(request.headers["Authorization"])
        return 403, {}, b""

    with HttpProxy(decide) as proxy:
        message = place.run("publish", source, "--to", "-", env={**env, **proxy.env}, status=1).stderr
    return tokens, message


def test_azure_identity(place):
    token = {"accessToken": "t0kent0ken", "expires_on": int(time.time()) + 3600}
    place.write("bin/az", f"#!/bin/sh\necho '{json.dumps(token)}'\n")
    source = "abfss://lake@test.dfs.core.windows.net/x.csv?endpoint=http://127.0.0.1:1/test"
    path = f"{place / 'bin'}:/usr/bin:/bin"
    (place / "bin/az").chmod(0o755)
    assert tokens_sent(place, source, PATH=path)[0] == {"Bearer t0kent0ken"}
    place.write("bin/az", "#!/bin/sh\nexit 1\n")
    assert "az login" in tokens_sent(place, source, PATH=path)[1]


@pytest.mark.parametrize("kind", ["service_account", "authorized_user", "machine"])
def test_google_credentials(place, kind):
    key = rsa.generate_private_key(65537, 2048)
    pem = key.private_bytes(serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    login = {"type": kind, "token_uri": "http://127.0.0.1:1/token", "client_email": "a@b", "private_key": pem.decode()}
    login |= {"client_id": "id", "client_secret": "s3cret", "refresh_token": "refr3sh"}
    if kind != "machine":
        place.write("../.config/gcloud/application_default_credentials.json", json.dumps(login))

    def answer(request):
        if not request.path.endswith("/token"):
            return None
        form = {name: values[0] for name, values in parse_qs(request.body.decode()).items()}
        if kind == "service_account":
            claim, _, signature = form["assertion"].rpartition(".")
            key.public_key().verify(
                base64.urlsafe_b64decode(signature + "=="), claim.encode(), padding.PKCS1v15(), hashes.SHA256()
            )
            assert json.loads(base64.urlsafe_b64decode(claim.split(".")[1] + "=="))["iss"] == "a@b"
        assert kind != "authorized_user" or (form["refresh_token"], form["client_secret"]) == ("refr3sh", "s3cret")
        assert kind != "machine" or request.headers["Metadata-Flavor"] == "Google"
        return {"access_token": "t0kent0ken", "expires_in": 3600}

    with HttpProxy(lambda request: (200, {}, json.dumps(answer(request)).encode())) as metadata:
        host = f"127.0.0.1:{metadata.server_port}"
        tokens, message = tokens_sent(
            place, "gs://lake/x.csv?endpoint=http://127.0.0.1:1", answer, GCE_METADATA_HOST=host
        )
    assert tokens == {"Bearer t0kent0ken"} and "status 403" in message


@on_drives("hdfs")
def test_hdfs_rights_and_a_standby(place, drive):
    down = f"http://127.0.0.1:{free_port()}"
    lands(place, drive, f"{drive.url}x.csv?endpoint={down},{drive.server.endpoint}")
    assert "Permission denied: user=eve" in refused(place, drive.url.replace("//", "//eve@") + "y.csv")
    drive.call("x.csv", "SETPERMISSION", "PUT", permission="600")
    lands(place, drive, f"webhdfs://127.0.0.1:{drive.server.port}/{drive.name}/x.csv")
    assert json.loads(drive.call("x.csv", "GETFILESTATUS"))["FileStatus"]["permission"] == "600"


def test_hdfs_with_kerberos(place, servers):
    server = servers("kerberos")
    to = f"webhdfs://localhost:{server.port}/ada/x.csv"
    assert "kinit" in refused(place, to, **{**server.client_env, "KRB5CCNAME": str(place / "none")})
    place.publish(ROWS, to, env=server.client_env)
    assert place.run("publish", to, "--to", "-", env=server.client_env).stdout == ROWS


@on_drives("ftp", "ftps")
def test_ftp_passwords(place, drive):
    to = drive.url + "x.csv"
    assert "530" in refused(place, to.replace(PASSWORD, WRONG))
    assert "privileges" in refused(place, to.replace("test:", "reader:"), PASSWORD)
    lands(place, drive, to, PASSWORD)
    place.write("../.netrc", f"machine 127.0.0.1 login test password {PASSWORD}\n")
    lands(place, drive, to.replace(f"test:{PASSWORD}@", ""), PASSWORD)


@on_drives("ftps")
def test_certificates_are_verified(place, drive, servers):
    authority = place.env.pop("CURL_CA_BUNDLE")
    assert "ca_file" in refused(place, drive.url + "x.csv", PASSWORD)
    lands(place, drive, f"{drive.url}x.csv?ca_file={authority}")
    without_tls = drive.url.replace(str(drive.server.port), str(servers("ftp").port))
    assert "SSL" in refused(place, without_tls + "x.csv", PASSWORD)


@on_drives("sftp")
def test_host_keys(place, drive):
    to = drive.url + "x.csv"
    known = drive.ssh / "known_hosts"
    known.write_text(drive.server.known_host("user"))
    assert "posing" in refused(place, to)
    known.write_text("@revoked " + drive.server.known_host() + drive.server.known_host())
    assert "revoked" in refused(place, to)
    known.unlink()
    pin = refused(place, to).split("add ")[1].split()[0]
    assert pin[10:] in drive.server.run([program("ssh-keygen"), "-lf", "host.pub"])
    lands(place, drive, to + pin)
    assert "not the one in the URL" in refused(place, to + pin + "x")
    known.write_text("@cert-authority * ssh-ed25519 AAAA\n" + drive.server.known_host("host_rsa"))
    drive.server.run([program("ssh-keygen"), "-Hf", str(known)])
    lands(place, drive, to)


@on_drives("sftp")
def test_ssh_keys_and_agent(place, drive):
    key = place / "key"
    (drive.ssh / "id_ed25519").rename(key)
    home = f"{drive.url.split(str(drive.root))[0]}/~/{drive.name}/x.csv"
    assert "refuses the keys" in refused(place, home)
    with subprocess.Popen(
        [program("ssh-agent"), "-D", "-a", "agent"], cwd=place.folder, stdout=subprocess.PIPE
    ) as agent:
        try:
            agent.stdout.readline()
            subprocess.run(
                [program("ssh-add"), "-q", key], env={"SSH_AUTH_SOCK": "agent"}, cwd=place.folder, check=True
            )
            lands(place, drive, home, SSH_AUTH_SOCK="agent")
        finally:
            agent.terminate()
    drive.server.run([program("ssh-keygen"), "-qp", "-N", PASSWORD, "-f", str(key)])
    assert "passphrase" in refused(place, f"{home}?key_file=key&password={WRONG}")
    lands(place, drive, f"{home}?key_file=key&password_env=PHRASE", PASSWORD, PHRASE=PASSWORD)


@on_drives("rclone")
def test_ssh_password(place, drive):
    assert "refuses the password" in refused(place, drive.url.replace(PASSWORD, WRONG) + "x.csv")
    lands(place, drive, drive.url + "x.csv", PASSWORD)


@on_drives(*REMOTE)
def test_a_saved_connection(place, drive):
    drive.write("x.csv", b"")
    place.run("connections", "add", "lake", drive.url.rstrip("/") + "?timeout=9")
    assert "answers" in place.run("connections", "test", "lake").stderr
    lands(place, drive, "@lake/x.csv", PASSWORD)
    assert place.run("publish", "@lake/x.cs?", "--to", "-").stdout == ROWS
    assert PASSWORD not in place.run("connections", "list").stdout


@pytest.mark.parametrize(
    "to",
    ["s3://lake/x.csv?endpoint=http://{}&anonymous=true", "ftp://{}/x.csv", "sftp://a@{}/x.csv", "webhdfs://{}/x.csv"],
)
def test_a_server_that_is_not_there_fails_at_once(place, to):
    assert "connect" in refused(place, to.format(f"127.0.0.1:{free_port()}"))
