"""Serves MCP on the standard streams, until the client closes them or a signal arrives.

The SDK's own streams take three thread hops a call, and its reader cannot be interrupted by a signal.
"""

import asyncio
import json
import os
import re
import threading
from contextlib import suppress
from pathlib import Path

import anyio
from mcp.server.stdio import stdio_server

from citebag.host.host import Host
from citebag.host.options import Options
from citebag.host.protocol import mcp_server
from citebag.host.signals import on_stop_signals

_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
_LONE_SURROGATE = re.compile(r"[\ud800-\udfff]")


def mended(message: bytes) -> str:
    text = message.decode(errors="replace")
    if _SURROGATE.search(text):  # the SDK refuses a lone one before the call could be recorded
        with suppress(ValueError, RecursionError):
            paired = json.dumps(json.loads(text), ensure_ascii=False)
            return _LONE_SURROGATE.sub(lambda found: rf"\\u{ord(found[0]):x}", paired)
    return text


class _Wire(anyio.AsyncFile[str]):
    """Takes the standard streams for itself, so that no library or child can read or print on them."""

    def __init__(self) -> None:
        self._incoming = os.fdopen(os.dup(0), "rb")
        self._outgoing = os.fdopen(os.dup(1), "wb")
        with Path(os.devnull).open("rb") as nothing:
            os.dup2(nothing.fileno(), 0)
        os.dup2(2, 1)
        self._loop = asyncio.get_running_loop()
        self._lines: asyncio.Queue[bytes] = asyncio.Queue()
        threading.Thread(target=self._listen, daemon=True).start()

    def _listen(self) -> None:
        with suppress(OSError):
            for line in self._incoming:
                self._deliver(line)
        self.hang_up()

    def _deliver(self, line: bytes) -> None:
        with suppress(RuntimeError):  # the loop has closed
            self._loop.call_soon_threadsafe(self._lines.put_nowait, line)

    def hang_up(self, *_: object) -> None:
        self._deliver(b"")

    async def readline(self) -> str:
        return mended(await self._lines.get())

    async def write(self, b: str) -> int:
        try:
            self._outgoing.write(b.encode())
            self._outgoing.flush()
        except OSError:
            self.hang_up()
        return len(b)

    async def flush(self) -> None:
        """`write` has done it."""


async def serve_stdio(options: Options) -> None:
    wire = _Wire()
    on_stop_signals(wire.hang_up)
    async with Host(options) as host, stdio_server(wire, wire) as (incoming, outgoing):
        server = mcp_server(host)
        await server.run(incoming, outgoing, server.create_initialization_options())
