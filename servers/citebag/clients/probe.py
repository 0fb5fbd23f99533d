"""Starts a registered command as a client would, and asks for its tools."""

import asyncio
import json
import os
from contextlib import suppress
from typing import Any

from citebag.clients.syntax import Settings
from citebag.model.errors import CitebagError
from citebag.model.layout import one_line
from citebag.version import __version__

_WAIT_S = 30  # as long as the most patient client
_PASSED = ("HOME", "USER", "PATH", "APPDATA", "LOCALAPPDATA", "SYSTEMROOT", "TEMP", "USERPROFILE")
_GREETING = {
    "protocolVersion": "2025-11-25",
    "capabilities": {},
    "clientInfo": {"name": "citebag doctor", "version": __version__},
}


def command_of(entry: Settings) -> list[str]:
    parts = (entry.get("command", []), entry.get("args", []))
    return [str(word) for part in parts for word in (part if isinstance(part, list) else [part])]


async def offered_tools(command: list[str], environment: Settings) -> list[str]:
    passed = {name: os.environ[name] for name in _PASSED if name in os.environ}
    passed |= {name: str(value) for name, value in environment.items()}
    pipe = asyncio.subprocess.PIPE
    try:
        server = await asyncio.create_subprocess_exec(
            *command, env=passed, stdin=pipe, stdout=pipe, stderr=pipe
        )
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", error)
        raise CitebagError("not_found", f"{command[0]} cannot be started ({reason})") from None
    assert server.stdin and server.stderr
    complaints = asyncio.create_task(server.stderr.read())
    try:
        async with asyncio.timeout(_WAIT_S):
            await _ask(server, {"id": 1, "method": "initialize", "params": _GREETING})
            await _ask(server, {"method": "notifications/initialized"})
            return [tool["name"] for tool in (await _ask(server, {"id": 2, "method": "tools/list"}))["tools"]]
    except TimeoutError:
        raise CitebagError("timeout", f"{command[0]} did not answer in {_WAIT_S} s") from None
    except (ConnectionError, ValueError, LookupError, TypeError):
        await asyncio.wait([complaints], timeout=2)
        said = complaints.result().decode(errors="replace").strip() if complaints.done() else ""
        reason = one_line(said.rpartition("\n")[2], 400) or "it does not speak MCP"
        raise CitebagError("invalid_input", f"{command[0]} did not list its tools: {reason}") from None
    finally:
        server.stdin.close()
        with suppress(TimeoutError):
            await asyncio.wait_for(server.wait(), 5)
        with suppress(ProcessLookupError):
            server.kill()


async def _ask(server: asyncio.subprocess.Process, message: Settings) -> Any:
    assert server.stdin and server.stdout
    server.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
    await server.stdin.drain()
    while "id" in message:
        if "id" in (reply := json.loads(await server.stdout.readline())):
            return reply["result"]
    return None
