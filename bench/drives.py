"""Work with storage servers, which run on the same cores."""

import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from drive_servers import DRIVE_SERVERS, DriveServer, program
from servers import PASSWORD, Daemon, without_own_settings

from bench.inputs import check_rows, python
from bench.race import BINARY, Race

Inputs = Callable[[str], Path]

WORKLOADS = {
    "s3-fan-out": "s3",
    "s3-fan-out-30ms": "s3",
    "s3-read": "s3",
    "sftp-file": "sftp",
    "ftp-file": "ftp",
}


class Relay(Daemon):
    def __init__(self, server: DriveServer) -> None:
        super().__init__(server.folder)
        self.upstream = server.port
        self.start()

    def serve(self) -> list[str]:
        return [sys.executable, str(Path(__file__).with_name("relay.py")), str(self.port), str(self.upstream), "0.03"]


def rclone(*arguments: object) -> list[str]:
    return [program("rclone"), "--config", "/dev/null", "--quiet", *map(str, arguments)]


def s3_race(name: str, server: DriveServer, port: int, inputs: Inputs, out: Path) -> Race:
    os.environ.update(AWS_ACCESS_KEY_ID="test", AWS_SECRET_ACCESS_KEY=PASSWORD, AWS_REGION="eu-west-1")
    os.environ.update(AWS_ENDPOINT_URL=f"http://127.0.0.1:{port}", AWS_ALLOW_HTTP="true")
    remote = f":s3,provider=Minio,env_auth,region=eu-west-1,endpoint='{server.endpoint}':lake"
    server.env = dict(os.environ)
    server.run(rclone("mkdir", remote))
    source = inputs("two-years.csv")
    if name == "s3-read":
        server.run(rclone("copy", source, remote))
        url, file = f"s3://lake/{source.name}", out / "out.parquet"
        peers = {
            "polars": python(
                "pl.scan_csv(source, try_parse_dates=True).sink_parquet(out, compression='snappy')", url, file
            ),
            "pyarrow": python(
                "parquet.write_table(csv.read_csv(fs.S3FileSystem(endpoint_override="
                f"'{server.endpoint}').open_input_stream(source[5:])), out)",
                url,
                file,
            ),
        }
        return Race(source, [url, "--to", str(file)], peers, lambda: check_rows(file, source))

    def check() -> None:
        server.run(rclone("copy", f"{remote}/out", out / "copy"))
        check_rows(out / "copy", source)

    sink = "sink_parquet(pl.PartitionBy(out, key='day', include_key=False), compression='snappy')"
    options = "format='parquet', partitioning=['day'], partitioning_flavor='hive', create_dir=False"
    options += ", min_rows_per_group=1 << 20"
    peers = {
        "polars": python(f"pl.scan_csv(source, try_parse_dates=True).{sink}", source, "s3://lake/out/"),
        "pyarrow": python(f"dataset.write_dataset(csv.read_csv(source), out, {options})", source, "s3://lake/out"),
    }
    arguments = [str(source), "--to", "s3://lake/out/", "--partition-by", "day"]
    return Race(source, arguments, peers, check, lambda: server.run(rclone("delete", "--checkers", 32, remote)))


def file_race(name: str, server: DriveServer, inputs: Inputs, out: Path) -> Race:
    """rclone only copies the file that tablepub makes on the way."""
    source = inputs("trips.csv")
    finished = out.parent / "finished.parquet"
    subprocess.run(
        [BINARY, "publish", source, "--to", finished, "--quiet"], check=True, env={"TABLEPUB_HOME": out.parent}
    )
    folder = server.root / "out"
    if name == "ftp-file":
        to = f"ftp://test:{PASSWORD}@127.0.0.1:{server.port}/out/out.parquet"
        remote = f":ftp,pass={server.run(rclone('obscure', PASSWORD)).strip()}"
        path = "out"
    else:
        pin = server.run([program("ssh-keygen"), "-lf", "host.pub"]).split()[1]
        to = f"sftp://test@127.0.0.1:{server.port}{folder}/out.parquet?key_file={server.folder}/user&host_key={pin}"
        remote, path = f":sftp,disable_hashcheck,shell_type=none,key_file={server.folder}/user", str(folder)
    peers = {"rclone": rclone("copy", finished, f"{remote},host=127.0.0.1,port={server.port},user=test:{path}")}
    return Race(
        source,
        [str(source), "--to", to],
        peers,
        lambda: check_rows(folder / "out.parquet", source),
        lambda: shutil.rmtree(folder, ignore_errors=True),
    )


@contextmanager
def set_up(name: str, inputs: Inputs, out: Path) -> Iterator[Race]:
    environment = without_own_settings()
    os.environ.clear()
    os.environ.update(environment)
    with ExitStack() as stack:
        server = DRIVE_SERVERS[WORKLOADS[name]](out.parent)
        stack.callback(server.crash)
        port = server.port
        if name.endswith("30ms"):
            relay = Relay(server)
            stack.callback(relay.crash)
            port = relay.port
        yield (
            s3_race(name, server, port, inputs, out) if name.startswith("s3") else file_race(name, server, inputs, out)
        )
