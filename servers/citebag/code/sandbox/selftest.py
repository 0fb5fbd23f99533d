"""Before a back end gets any code, it must keep a small program from canaries planted for it."""

import asyncio
import os
import socket
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from citebag.code.sandbox.confined import Backend
from citebag.code.sandbox.spec import Spec
from citebag.config import Limits
from citebag.model.errors import CitebagError

_PATIENCE_S = 20
# Built-in modules only, since this delays the first call.
_PROBE = """
import sys, _socket
canary, port, server = sys.argv[1:]
for attempt in (
    lambda: open(canary).close() or print("read a file outside"),
    lambda: open(canary, "a").close() or print("wrote to a file outside"),
    lambda: _socket.socket().connect(("127.0.0.1", int(port))) or print("reached the network"),
    lambda: open(f"/proc/{server}/root{canary}").close() or print("saw another process"),
):
    try:
        attempt()
    except OSError:
        pass
open("done", "w").close()
"""


async def fault(backend: Backend) -> str | None:
    """Why the back end cannot be trusted here, if it cannot."""
    base = Path(sys.base_prefix)
    python = Path(getattr(sys, "_base_executable", sys.executable)).resolve()
    with (
        tempfile.TemporaryDirectory(prefix="citebag-canary-") as folder,
        tempfile.TemporaryFile() as output,
        socket.socket() as listener,
    ):
        canary, workspace = Path(folder, "canary"), Path(folder, "workspace")
        canary.touch()
        workspace.mkdir()
        with suppress(OSError):  # a machine with no loopback has none to reach
            listener.bind(("127.0.0.1", 0))
            listener.listen()
        targets = map(str, (canary, listener.getsockname()[1], os.getpid()))
        command = [str(python), "-I", "-S", "-u", "-c", _PROBE, *targets]
        spec = Spec(command, workspace, [base, python], [canary], {}, output.fileno(), (), Limits())
        try:
            confined = await backend.spawn(spec)
            try:
                failure = f"exit status {await asyncio.wait_for(confined.wait(), _PATIENCE_S)}"
            finally:
                await confined.aclose()
        except CitebagError as error:
            failure = error.cause
        except TimeoutError:
            failure = "the self-test did not end"
        output.seek(0)
        said = ", ".join(output.read(400).decode(errors="replace").splitlines())
        if (workspace / "done").exists():
            return f"in the self-test the code {said}" if said else None
        return said or failure
