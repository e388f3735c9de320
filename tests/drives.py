"""A folder on each drive, seen through another client than tablepub's."""

import json
import shutil
import urllib.request
import uuid
from urllib.parse import quote, urlencode

import boto3
from azure.storage.blob import ContainerClient
from botocore.config import Config
from drive_servers import AZURE_KEY, program
from servers import PASSWORD

DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def fetch(url, method="GET", data=None, **query):
    return DIRECT.open(urllib.request.Request(f"{url}?{urlencode(query)}", data, method=method)).read()


class Drive:
    """`url` ends in a slash, and the folder need not exist yet. The place gets what it takes to log in."""

    def __init__(self, kind, place, server):
        self.kind, self.place, self.server = kind, place, server
        self.name = f"t{uuid.uuid4().hex[:12]}"
        self.url = self.connect()

    def visible(self):
        return [name for name in self.names() if not any(part[0] == "." for part in name.split("/"))]

    def uploads(self):
        return []

    def leftovers(self):
        return [name for name in self.names() if "tablepub-work" in name] + self.uploads()

    def contents(self):
        return {name: self.read(name).decode() for name in self.visible()}


class OnDisk(Drive):
    def connect(self):
        self.root = (self.server.root if self.server else self.place.folder) / self.name
        if self.kind == "local":
            return f"{self.root}/"
        address = f"127.0.0.1:{self.server.port}"
        if "ftp" in self.kind and self.kind != "sftp":
            if self.kind == "ftps":
                self.place.env["CURL_CA_BUNDLE"] = str(self.server.certificate)
            return f"{self.kind.removeprefix('old-')}://test:{PASSWORD}@{address}/{self.name}/"
        self.ssh = self.place.folder.parent / ".ssh"
        self.ssh.mkdir(exist_ok=True)
        (self.ssh / "known_hosts").write_text(self.server.known_host())
        shutil.copy(self.server.folder / "user", self.ssh / "id_ed25519")
        return (
            f"sftp://test@{address}{self.root}/"
            if self.kind == "sftp"
            else f"sftp://test:{PASSWORD}@{address}/{self.name}/"
        )

    def names(self):
        return sorted(str(path.relative_to(self.root)) for path in self.root.rglob("*") if path.is_file())

    def leftovers(self):
        return [str(path) for path in self.root.rglob("*tablepub-work")]

    def read(self, name):
        return (self.root / name).read_bytes()

    def write(self, name, content):
        if self.kind == "rclone":
            # It keeps its listings, and so must be told. Without keeping them, it spins when several clients write.
            hidden = self.server.run([program("rclone"), "obscure", PASSWORD]).strip()
            target = f":sftp,host=127.0.0.1,port={self.server.port},user=test,pass={hidden}:/{self.name}/{name}"
            (self.server.folder / "file").write_bytes(content)
            self.server.run(
                [
                    program("rclone"),
                    "copyto",
                    "--config",
                    "/dev/null",
                    "--ignore-times",
                    "--sftp-disable-hashcheck",
                    "file",
                    target,
                ]
            )
            return
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).write_bytes(content)


class S3(Drive):
    def connect(self):
        keys = {"aws_access_key_id": "test", "aws_secret_access_key": PASSWORD}
        self.place.env |= {name.upper(): value for name, value in keys.items()}
        self.place.env |= {"AWS_ENDPOINT_URL": self.server.endpoint, "AWS_REGION": "eu-west-1"}
        self.client = boto3.client(
            "s3", "eu-west-1", endpoint_url=self.server.endpoint, config=Config(proxies={}), **keys
        )
        self.client.create_bucket(Bucket=self.name)
        self.earlier_uploads = self.all_uploads()
        return f"s3://{self.name}/"

    def names(self):
        pages = self.client.get_paginator("list_objects_v2").paginate(Bucket=self.name)
        return sorted(entry["Key"] for page in pages for entry in page.get("Contents", []))

    def uploads(self):
        """Those that have come up since this folder was made. MinIO's own listing needs their keys."""
        return sorted(self.all_uploads() - self.earlier_uploads)

    def all_uploads(self):
        return {str(path) for path in (self.server.root / ".minio.sys/multipart").glob("*/*/xl.meta")}

    def read(self, name):
        return self.client.get_object(Bucket=self.name, Key=name)["Body"].read()

    def write(self, name, content):
        self.client.put_object(Bucket=self.name, Key=name, Body=content)


class Azure(Drive):
    def connect(self):
        self.connection = f"AccountName=test;AccountKey={AZURE_KEY};BlobEndpoint={self.server.endpoint}/test"
        self.place.env["AZURE_STORAGE_CONNECTION_STRING"] = self.connection
        self.client = ContainerClient.from_connection_string(self.connection, self.name)
        self.client.create_container()
        return f"abfss://{self.name}@test.dfs.core.windows.net/"

    def names(self):
        return sorted(self.client.list_blob_names())

    def uploads(self):
        return sorted({blob.name for blob in self.client.list_blobs(include="uncommittedblobs")} - set(self.names()))

    def read(self, name):
        return self.client.download_blob(name).readall()

    def write(self, name, content):
        self.client.upload_blob(name, content, overwrite=True)


class Gcs(Drive):
    def connect(self):
        self.place.env["STORAGE_EMULATOR_HOST"] = self.server.endpoint
        fetch(f"{self.server.endpoint}/storage/v1/b", "POST", json.dumps({"name": self.name}).encode())
        return f"gs://{self.name}/"

    def objects(self, service=""):
        return f"{self.server.endpoint}{service}/storage/v1/b/{self.name}/o"

    def names(self):
        return sorted(item["name"] for item in json.loads(fetch(self.objects())).get("items", []))

    def read(self, name):
        return fetch(f"{self.objects()}/{quote(name, safe='')}", alt="media")

    def write(self, name, content):
        fetch(self.objects("/upload"), "POST", content, uploadType="media", name=name)


class Hdfs(Drive):
    def connect(self):
        self.place.env |= {"TABLEPUB_HDFS_ENDPOINT": self.server.endpoint, "HADOOP_USER_NAME": "test"}
        return f"hdfs://cluster/{self.name}/"

    def call(self, name, op, method="GET", **more):
        return fetch(
            f"{self.server.endpoint}/webhdfs/v1/{self.name}/{quote(name)}",
            method,
            op=op,
            **{"user.name": "test"},
            **more,
        )

    def walk(self, folder=""):
        try:
            listing = json.loads(self.call(folder, "LISTSTATUS"))["FileStatuses"]["FileStatus"]
        except urllib.error.HTTPError as error:
            assert error.code == 404
            return
        for status in listing:
            name = folder + status["pathSuffix"]
            yield from [name] if status["type"] == "FILE" else [name + "/", *self.walk(name + "/")]

    def names(self):
        return sorted(name for name in self.walk() if not name.endswith("/"))

    def leftovers(self):
        return [name for name in self.walk() if "tablepub-work" in name]

    def read(self, name):
        return self.call(name, "OPEN")

    def write(self, name, content):
        place = json.loads(self.call(name, "CREATE", "PUT", overwrite="true", noredirect="true"))["Location"]
        DIRECT.open(urllib.request.Request(place, content, method="PUT"))


CLIENTS = {"s3": S3, "azure": Azure, "gcs": Gcs, "hdfs": Hdfs}
REMOTE = [*CLIENTS, "ftp", "sftp"]
DRIVES = ["local", *REMOTE, "ftps", "old-ftp", "rclone"]


def make_drive(kind, place, servers):
    return CLIENTS.get(kind, OnDisk)(kind, place, None if kind == "local" else servers(kind))
