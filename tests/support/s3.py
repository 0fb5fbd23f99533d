"""A real S3 server, SeaweedFS, with every listener on loopback."""

import os
import secrets
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager
from datetime import timedelta
from pathlib import Path

import obstore
import pytest
from obstore.exceptions import BaseError
from obstore.store import S3Store

from citebag.model.records import zstd

BUCKET = "bags"
KEYS = {"AWS_ACCESS_KEY_ID": "made-up-key-id", "AWS_SECRET_ACCESS_KEY": "made-up-secret"}
PROGRAMS = Path(__file__).resolve().parents[2] / ".clients" / "seaweedfs" / "bin"


class Prefix:
    """One test's part of the bucket. Each bucket takes volumes of its own, so tests share one."""

    def __init__(self, endpoint):
        name = secrets.token_hex(4)
        self.url, self.env = f"s3://{BUCKET}/{name}", KEYS | {"AWS_ENDPOINT_URL": endpoint}
        self.store = S3Store(
            BUCKET,
            prefix=name,
            endpoint=endpoint,
            region="us-east-1",
            access_key_id=KEYS["AWS_ACCESS_KEY_ID"],
            secret_access_key=KEYS["AWS_SECRET_ACCESS_KEY"],
            client_options={"allow_http": True},
            retry_config={"max_retries": 2, "retry_timeout": timedelta(seconds=30)},
        )

    def sizes(self):
        return {row["path"]: row["size"] for row in obstore.list(self.store).collect()}

    def read(self, key):
        data = bytes(obstore.get(self.store, key).bytes())
        return zstd.decompress(data) if data.startswith(b"\x28\xb5\x2f\xfd") else data

    def everything(self):
        return b"".join(key.encode() + self.read(key) for key in self.sizes())


def _free_ports(count):
    with ExitStack() as stack:
        listeners = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [each.getsockname()[1] for each in listeners]


@contextmanager
def seaweedfs():
    """Yield the endpoint."""
    if not (weed := shutil.which("weed", path=os.pathsep.join([str(PROGRAMS), os.environ["PATH"]]))):
        pytest.skip("SeaweedFS is not installed; .ci/run installs it")
    names = [f"{part}.port{kind}" for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")]
    ports = dict(zip(names, _free_ports(len(names)), strict=True))
    endpoint = f"http://127.0.0.1:{ports['s3.port']}"
    with tempfile.TemporaryDirectory(prefix="s3-") as folder, Path(folder, "log").open("w") as log:
        command = [weed, "server", f"-dir={folder}", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-s3"]
        command += ["-master.telemetry=false", "-master.peers=none", "-s3.port.iceberg=0"]
        command += ["-master.volumeSizeLimitMB=2000", "-volume.max=20"]
        command += [f"-filer.localSocket={folder}/f.sock", f"-s3.localSocket={folder}/s.sock"]
        command += [f"-{name}={port}" for name, port in ports.items()]
        env = KEYS | {"WEED_MASTER_VOLUME_GROWTH_COPY_1": "1", "HOME": folder, "TMPDIR": folder}
        process = subprocess.Popen(command, env=env, cwd=folder, stdout=log, stderr=log)
        try:
            _warm(Prefix(endpoint).store, process, Path(log.name))
            yield endpoint
        finally:
            process.kill()  # a polite stop takes up to half a minute
            process.wait()
            for port in ports.values():
                for leftover in Path("/tmp").glob(f"seaweedfs-*-{port}.sock"):
                    leftover.unlink()


def _warm(store, process, log):
    """The first put makes the bucket, and the second stalls once."""
    deadline = time.monotonic() + 90
    while True:
        try:
            for key in ("one", "two"):
                obstore.put(store, key, b"warm")
            return
        except (BaseError, FileNotFoundError):
            assert process.poll() is None and time.monotonic() < deadline, log.read_text()[-2_000:]
            time.sleep(0.2)
