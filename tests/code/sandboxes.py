"""Small programs in real sandboxes."""

import asyncio
import os
import shutil
import sys
import tempfile
import time
from pathlib import Path

import pytest

from citebag.code.sandbox import Spec
from citebag.config import Limits

PYTHON = str(Path(sys._base_executable).resolve())


def backends(*abis):
    """Both Linux back ends, and Landlock as it is on kernels with these older ABIs."""
    kernel = 0
    if sys.platform == "linux":
        from citebag.code.sandbox.landlock import kernel_abi

        kernel = kernel_abi()
    cases = [("bubblewrap", not shutil.which("bwrap")), ("landlock", kernel < 3)]
    cases += [(f"landlock-{abi}", kernel < abi) for abi in abis]
    marked = [
        pytest.param(name, marks=pytest.mark.skipif(missing, reason=f"this machine has no {name}"))
        for name, missing in cases
    ]
    return pytest.mark.parametrize("name", marked)


def backend(name):
    from citebag.code.sandbox.bubblewrap import Bubblewrap
    from citebag.code.sandbox.landlock import Landlock

    kind, _, abi = name.partition("-")
    return Bubblewrap() if kind == "bubblewrap" else Landlock(int(abi) if abi else None)


def python(code, *arguments):
    return [PYTHON, "-I", "-S", "-u", "-c", code, *map(str, arguments)]


class Box:
    """A workspace inside an archive's folder, and a file that takes the output."""

    def __init__(self, folder, name):
        self.backend = backend(name)
        self.archive = folder / "archive"
        self.workspace = self.archive / "workspaces" / "own"
        self.workspace.mkdir(parents=True, exist_ok=True)
        self._output = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115

    async def start(self, command, readable=(), **limits):
        self._output.truncate(0)
        self._output.seek(0)
        spec = Spec(
            command=command,
            workspace=self.workspace,
            readable=[Path(sys.base_prefix), *readable],
            hidden=[self.archive],
            env={"GIVEN": "yes"},
            output_fd=self._output.fileno(),
            pass_fds=(),
            limits=Limits(**limits),
        )
        return await self.backend.spawn(spec)

    async def run(self, command, readable=(), **limits):
        confined = await self.start(command, readable, **limits)
        self.status = await asyncio.wait_for(confined.wait(), 30)
        self.breach = confined.breach
        return self.output

    @property
    def output(self):
        return os.pread(self._output.fileno(), 2**20, 0).decode()


async def until(condition):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        await asyncio.sleep(0.01)


def others():
    """The commands of the living processes in the test's namespace, but for the test itself."""
    from citebag.code.sandbox.tree import read

    pids = [path.name for path in Path("/proc").glob("[0-9]*") if path.name != "1"]
    return [line for pid in pids if (line := read(f"/proc/{pid}/cmdline"))]
