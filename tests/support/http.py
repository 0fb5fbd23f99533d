"""`citebag serve --http` as a process, and clients of it."""

import re
import subprocess
from contextlib import asynccontextmanager

import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from tests.support.bag import COMMAND, Connection

MODERN = "2026-07-28"


class HttpServer:
    def __init__(self, bag, *arguments, address="0"):
        command = [COMMAND, "serve", "--http", address, *arguments]
        self.process = subprocess.Popen(command, env=bag.env, cwd=bag.cwd, stderr=subprocess.PIPE, text=True)
        self.said = ""
        while not (found := re.search(r"http://\S+:(\d+)/mcp", self.said)):
            self.said += (line := self.process.stderr.readline())
            assert line, self.said
        self.port = int(found[1])
        self.url = f"http://127.0.0.1:{self.port}/mcp"
        self.token = bag.env.get("CITEBAG_TOKEN") or re.search(r"token: (\S+)", self.said)[1]
        self.headers = {"Authorization": f"Bearer {self.token}"}

    def pool(self, headers=None):
        # It speaks no TLS, and loading certificates for each of many clients is slow.
        headers = self.headers | (headers or {})
        return httpx2.AsyncClient(headers=headers, timeout=120, trust_env=False, verify=False)

    @asynccontextmanager
    async def connect(self, headers=None, pool=None, **options):
        async with (
            self.pool(headers) as own,
            Client(streamable_http_client(self.url, http_client=pool or own), **options) as client,
        ):
            yield Connection(client)

    def stop(self):
        """All that it wrote to stderr after it began to serve."""
        self.process.terminate()
        return self.process.communicate(timeout=30)[1]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.process.returncode is None:
            assert self.stop() == ""
        assert self.process.returncode == 0
