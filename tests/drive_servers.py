"""Real storage servers on loopback, for tests and benchmarks. ./dev installs them and says where they are."""

import base64
import os
import shlex
import sys
import urllib.request
from pathlib import Path

from servers import PASSWORD, Daemon, java

AZURE_KEY = base64.b64encode(b"the key of the test account").decode()


def program(name: str) -> str:
    return f"{os.environ['TABLEPUB_DRIVES']}/bin/{name}"


def extra(name: str) -> str:
    return f"{os.environ['TABLEPUB_DRIVES_EXTRA']}/{name}"


class DriveServer(Daemon):
    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self.env["HOME"] = str(folder)
        self.root = folder / "data"
        self.root.mkdir()
        self.endpoint = f"http://127.0.0.1:{self.port}"
        self.set_up()
        self.start()

    def set_up(self) -> None:
        pass


class Minio(DriveServer):
    def serve(self) -> list[str]:
        self.env |= {"MINIO_ROOT_USER": "test", "MINIO_ROOT_PASSWORD": PASSWORD, "MINIO_SITE_REGION": "eu-west-1"}
        self.env |= {"MINIO_UPDATE": "off", "MINIO_BROWSER": "off", "MINIO_CALLHOME_ENABLE": "off"}
        return [program("minio"), "server", "--address", f"127.0.0.1:{self.port}", "--certs-dir", "certs", "data"]

    def answers(self) -> bool:
        try:
            urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"{self.endpoint}/minio/health/cluster")
        except OSError:
            return False
        return True


class Azurite(DriveServer):
    def serve(self) -> list[str]:
        self.env["AZURITE_ACCOUNTS"] = f"test:{AZURE_KEY}"
        options = "--blobHost 127.0.0.1 --inMemoryPersistence --disableTelemetry --silent --skipApiVersionCheck"
        return [
            program("node"),
            extra("node_modules/.bin/azurite-blob"),
            "--blobPort",
            str(self.port),
            *options.split(),
        ]


class FakeGcs(DriveServer):
    def serve(self) -> list[str]:
        options = f"-host 127.0.0.1 -port {self.port} -scheme http -backend memory -log-level error -data none"
        return [extra("fake-gcs-server"), *options.split(), "-external-url", self.endpoint]


class Hdfs(DriveServer):
    def settings(self) -> list[str]:
        return []

    def serve(self) -> list[str]:
        return [
            *java("Hdfs", "-Xmx700m", "-XX:+UseSerialGC", "-Djava.security.krb5.conf=krb5.conf"),
            str(self.port),
            *self.settings(),
        ]

    def answers(self) -> bool:
        return (self.folder / "ready").exists()


class KerberosHdfs(Hdfs):
    """Its web server wants a ticket from a KDC of its own. `client_env` has one."""

    def set_up(self) -> None:
        self.kdc = Kdc(self.folder)
        self.client_env = {"KRB5_CONFIG": f"{self.folder}/krb5.conf", "KRB5CCNAME": f"{self.folder}/tickets"}
        self.env |= self.client_env
        self.run([program("kinit"), "-k", "-t", "keytab", "ada"])

    def settings(self) -> list[str]:
        login = {
            "type": "kerberos",
            "kerberos.principal": "HTTP/localhost@TEST",
            "kerberos.keytab": self.folder / "keytab",
        }
        return [
            "hadoop.http.filter.initializers=org.apache.hadoop.security.AuthenticationFilterInitializer",
            "hadoop.security.auth_to_local=RULE:[1:$1]\nRULE:[2:$1]\nDEFAULT",
            *(f"hadoop.http.authentication.{name}={value}" for name, value in login.items()),
        ]

    def crash(self) -> None:
        super().crash()
        self.kdc.crash()


class Kdc(Daemon):
    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        address = f"127.0.0.1:{self.port}"
        defaults = ["default_realm = TEST", 'qualify_shortname = ""']
        defaults += [f"{name} = false" for name in ["rdns", "dns_lookup_kdc", "dns_canonicalize_hostname"]]
        realm = [f"{name} = {address}" for name in ["kdc", "kdc_listen", "kdc_tcp_listen"]]
        realm += [f"database_name = {folder}/principals", f"key_stash_file = {folder}/stash"]
        (folder / "krb5.conf").write_text(
            "\n".join(["[libdefaults]", *defaults, "[realms]", "TEST = {", *realm, "}\n"])
        )
        self.env |= dict.fromkeys(["KRB5_CONFIG", "KRB5_KDC_PROFILE"], f"{folder}/krb5.conf")
        self.run([program("../sbin/kdb5_util"), "create", "-s", "-P", PASSWORD])
        for name in ["ada", "HTTP/localhost"]:
            for command in [f"addprinc -randkey {name}", f"ktadd -k keytab {name}"]:
                self.run([program("../sbin/kadmin.local"), "-q", command])
        self.start()

    def serve(self) -> list[str]:
        return [program("../sbin/krb5kdc"), "-n"]


FTP = """
import sys
from pyftpdlib import authorizers, filesystems, handlers, servers
port, password, kind = sys.argv[1:]
handler = handlers.TLS_FTPHandler if kind == "tls" else handlers.FTPHandler
handler.certfile, handler.keyfile = "server.crt", "server.key"
handler.tls_control_required = handler.tls_data_required = True
handler.auth_failed_timeout = 0
handler.authorizer = authorizers.DummyAuthorizer()
handler.authorizer.add_user("test", password, "data", "elradfmwT")
handler.authorizer.add_user("reader", password, "data", "elr")
size = handler.ftp_SIZE
handler.ftp_SIZE = lambda self, path: self.respond("450 Busy.") if "busy" in path else size(self, path)
if kind == "old":
    del handler.proto_cmds["MLSD"]
    rename = filesystems.AbstractedFS.rename
    def refuse_to_replace(self, source, target):
        if self.lexists(target):
            raise FileExistsError(17, "File exists")
        rename(self, source, target)
    filesystems.AbstractedFS.rename = refuse_to_replace
servers.FTPServer(("127.0.0.1", int(port)), handler).serve_forever()
"""


class Ftp(DriveServer):
    kind = "plain"

    def serve(self) -> list[str]:
        self.certificate = self.make_certificate("server") if self.kind == "tls" else None
        return [sys.executable, "-c", FTP, str(self.port), PASSWORD, self.kind]


class Ftps(Ftp):
    kind = "tls"


class OldFtp(Ftp):
    """As vsftpd and IIS, it has no MLSD, and as IIS, it renames onto no file."""

    kind = "old"


class SshServer(DriveServer):
    def set_up(self) -> None:
        for name, kind in [("host", "ed25519"), ("host_rsa", "rsa"), ("user", "ed25519")]:
            self.run([program("ssh-keygen"), "-q", "-t", kind, "-N", "", "-f", name])

    def known_host(self, key: str = "host") -> str:
        return f"[127.0.0.1]:{self.port} {(self.folder / f'{key}.pub').read_text()}"


class OpenSsh(SshServer):
    """In namespaces of its own it is the user `test`, who needs no account on the machine."""

    def serve(self) -> list[str]:
        (self.folder / "passwd").write_text(f"test:none:1000:1000::{self.root}:/bin/sh\n")
        settings = [
            f"ListenAddress=127.0.0.1:{self.port}",
            "Subsystem=sftp internal-sftp",
            "StrictModes=no",
            "PidFile=none",
            "PerSourcePenalties=no",
            "MaxStartups=100",
        ]
        settings += [
            f"AuthorizedKeysFile={self.folder}/user.pub",
            *(f"HostKey={self.folder}/{key}" for key in ["host", "host_rsa"]),
        ]
        sshd = shlex.join([program("sshd"), "-De", "-f", "/dev/null", *(f"-o{setting}" for setting in settings)])
        as_test = f"mount --bind passwd /etc/passwd && exec unshare --map-user=1000 --map-group=1000 {sshd}"
        return ["unshare", "--map-root-user", "--mount", "sh", "-c", as_test]


class Rclone(SshServer):
    def serve(self) -> list[str]:
        options = f"serve sftp data --config /dev/null --addr 127.0.0.1:{self.port}  --key host"
        return [program("rclone"), *options.split(), "--user", "test", "--pass", PASSWORD, "--authorized-keys", ""]


DRIVE_SERVERS = {
    "s3": Minio,
    "azure": Azurite,
    "gcs": FakeGcs,
    "hdfs": Hdfs,
    "kerberos": KerberosHdfs,
    "ftp": Ftp,
    "ftps": Ftps,
    "old-ftp": OldFtp,
    "sftp": OpenSsh,
    "rclone": Rclone,
}
