"""Real database servers on loopback, for tests and benchmarks. ./dev installs them and says where they are."""

import getpass
import os
import shutil
import signal
import socket
import subprocess
import time
from pathlib import Path

PASSWORD = "s3cr/et@pw"


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def without_own_settings() -> dict[str, str]:
    """The environment without the user's logins and proxies, and with no way to a cloud's metadata service."""
    starts = ("PG", "MYSQL", "AWS_", "AZURE_", "GOOGLE_", "CLOUDSDK_", "HADOOP_", "KRB5", "SSH_", "RCLONE_", "STORAGE_")
    own = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(starts) and not name.lower().endswith("_proxy")
    }
    no_metadata = {"AWS_EC2_METADATA_DISABLED": "true", "AZURE_TOKEN_CREDENTIALS": "AzureCliCredential"}
    return {**own, **no_metadata}


def java(program: str, *settings: str) -> list[str]:
    """The command for one of the programs in tests/java."""
    jars = f"{os.environ['TABLEPUB_DRIVES_EXTRA']}/jars/*"
    source = str(Path(__file__).with_name("java") / f"{program}.java")
    return [f"{os.environ['TABLEPUB_DRIVES']}/bin/java", "-XX:TieredStopAtLevel=1", *settings, "-cp", jars, source]


class Daemon:
    """A process with a folder and a port of its own."""

    crash_signal = signal.SIGKILL

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.port = free_port()
        self.env = without_own_settings()

    def serve(self) -> list[str]:
        raise NotImplementedError

    def answers(self) -> bool:
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def run(self, command: list[str]) -> str:
        done = subprocess.run(command, env=self.env, capture_output=True, text=True, cwd=self.folder)
        if done.returncode != 0:
            raise RuntimeError(f"{command[:3]}: {done.stdout}{done.stderr}")
        return done.stdout

    def make_certificate(self, name: str) -> Path:
        request = "req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
        openssl = f"{os.environ['TABLEPUB_SERVERS']}/bin/openssl"
        self.run([openssl, *request.split(), "-keyout", f"{name}.key", "-out", f"{name}.crt"])
        return self.folder / f"{name}.crt"

    def start(self) -> None:
        log = self.folder / "log"
        with log.open("a") as file:
            self.process = subprocess.Popen(self.serve(), env=self.env, stdout=file, stderr=file, cwd=self.folder)
        deadline = time.monotonic() + 120
        while not self.answers():
            if self.process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"{type(self).__name__} did not start: {log.read_text()}")
            time.sleep(0.05)

    def crash(self) -> None:
        self.process.send_signal(self.crash_signal)
        self.process.wait()


class Server(Daemon):
    """Its superuser needs no password. Unless it is `durable`, it syncs nothing, which only a power cut would show."""

    scheme = ""
    superuser = ""

    def __init__(self, folder: Path, durable: bool = False) -> None:
        super().__init__(folder)
        self.durable = durable
        self.programs = Path(os.environ["TABLEPUB_SERVERS"]) / "bin"
        self.certificate = self.make_certificate("server")
        self.run(self.set_up())
        self.start()

    def set_up(self) -> list[str]:
        raise NotImplementedError

    def client(self, database: str, *statements: str) -> list[str]:
        """The server's own client, printing bare rows."""
        raise NotImplementedError

    def url(self, database: str, login: str = "", port: int = 0) -> str:
        return f"{self.scheme}://{login or self.superuser}@127.0.0.1:{port or self.port}/{database}"

    def answers(self) -> bool:
        return subprocess.run(self.client("", "select 1"), env=self.env, capture_output=True).returncode == 0


class Postgres(Server):
    scheme = "postgresql"
    superuser = "test"
    crash_signal = signal.SIGQUIT

    def program(self, name: str) -> list[str]:
        # It refuses to run as root. In a user namespace it is nobody.
        return [*(["unshare", "--user"] if os.geteuid() == 0 else []), f"{self.programs}/{name}"]

    def set_up(self) -> list[str]:
        (self.folder / "hba").write_text("host all test 127.0.0.1/32 trust\nhost all all 127.0.0.1/32 scram-sha-256\n")
        return [*self.program("initdb"), "-D", "data", "-U", "test", "-A", "trust", "-E", "UTF8", "--no-locale", "-N"]

    def serve(self) -> list[str]:
        settings = {
            "listen_addresses": "127.0.0.1",
            "port": self.port,
            "unix_socket_directories": "",
            "hba_file": self.folder / "hba",
            "fsync": self.durable,
            "timezone": "Asia/Kolkata",
            "ssl": not self.durable,
            "ssl_cert_file": self.certificate,
            "ssl_key_file": self.certificate.with_suffix(".key"),
        }
        return [*self.program("postgres"), "-D", "data", *(f"--{name}={value}" for name, value in settings.items())]

    def client(self, database: str, *statements: str) -> list[str]:
        options = ["-qAtX", "-v", "ON_ERROR_STOP=1", *(f"--command={sql}" for sql in statements)]
        return [f"{self.programs}/psql", *options, self.url(database or "postgres")]


class MySql(Server):
    scheme = "mysql"
    superuser = "root"

    def common(self) -> list[str]:
        return ["--no-defaults", f"--datadir={self.folder}/data", f"--user={getpass.getuser()}"]

    def settings(self) -> list[str]:
        unsynced = ["--innodb-doublewrite=0", "--performance-schema=0"]
        tls = [f"--ssl-cert={self.certificate}", f"--ssl-key={self.certificate.with_suffix('.key')}"]
        return [
            *self.common(),
            *("--bind-address=127.0.0.1", f"--port={self.port}", "--socket=socket", "--skip-log-bin"),
            *("--local-infile=1", "--default-time-zone=+05:30", *([] if self.durable else unsynced + tls)),
        ]

    def set_up(self) -> list[str]:
        return [f"{self.programs}/mysqld", *self.common(), "--initialize-insecure", "--innodb-flush-method=nosync"]

    def serve(self) -> list[str]:
        unsynced = [] if self.durable else ["--innodb-flush-method=nosync"]
        return [f"{self.programs}/mysqld", *self.settings(), "--mysqlx=OFF", *unsynced]

    def client_program(self) -> str:
        return f"{self.programs}/mysql"

    def client(self, database: str, *statements: str) -> list[str]:
        options = ["--no-defaults", "-h127.0.0.1", f"-P{self.port}", "-uroot", "-NBr", "--local-infile=1"]
        options += ["--default-character-set=utf8mb4", f"--execute={'; '.join(statements)}"]
        return [self.client_program(), *options, *([database] if database else [])]


class MariaDb(MySql):
    scheme = "mariadb"

    def set_up(self) -> list[str]:
        installed = shutil.which("mariadbd", path=f"{os.environ['PATH']}:/usr/sbin")
        self.base = Path(installed).parent.parent if installed else Path(os.environ["TABLEPUB_MARIADB"])
        self.env["LD_LIBRARY_PATH"] = ":".join(str(path) for path in self.base.glob("lib/*-linux-gnu"))
        options = [f"--basedir={self.base}", "--auth-root-authentication-method=normal", "--skip-test-db"]
        return [f"{self.base}/bin/mariadb-install-db", *self.common(), *options, "--skip-name-resolve"]

    def serve(self) -> list[str]:
        unsynced = [] if self.durable else ["--debug-no-sync"]
        return [f"{self.base}/sbin/mariadbd", *self.settings(), f"--basedir={self.base}", *unsynced]

    def client_program(self) -> str:
        return f"{self.base}/bin/mariadb"


SERVERS = {"postgresql": Postgres, "mysql": MySql, "mariadb": MariaDb}
