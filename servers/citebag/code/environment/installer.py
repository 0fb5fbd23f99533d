"""Unpacks wheels with uv, outside the sandbox, and so without running anything that is in them."""

import asyncio
import os
import re
import shutil
import signal
import tempfile
from collections.abc import AsyncIterator, Iterable, Mapping
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout
from uv import find_uv_bin

from citebag.code.environment import index
from citebag.code.environment.base import PYTHON
from citebag.config import Config
from citebag.model.errors import CitebagError
from citebag.model.layout import one_line

_LOGIN_OR_QUERY = re.compile(r"(?<=://)[^/\s]*@|\?[^\s`)]+")
_DRAWING = re.compile(r"[×│├╰─▶]+|^error:", re.MULTILINE)


class Installer:
    def __init__(self, config: Config, scratch: Path) -> None:
        self._config = config
        self.scratch = scratch
        self.site = scratch / "site"

    async def resolve(
        self, wanted: Iterable[str], limits: Iterable[str], held: Iterable[str]
    ) -> dict[str, str]:
        """The version of each package that `wanted` needs. Those that are `held` move only if they must."""
        self._file("held", held)
        await self._uv(
            *("compile", self._file("wanted", wanted), "--constraints", self._file("limits", limits)),
            *("--output-file", self.scratch / "held.txt", "--no-header", "--no-annotate"),
        )
        listed = (self.scratch / "held.txt").read_text(encoding="utf-8")
        return dict(re.findall(r"^([a-z0-9-]+)(?:\[.*\])?==(\S+)", listed, re.MULTILINE))

    async def unpack(self, pins: Iterable[str]) -> None:
        await self._uv(
            *("install", "--requirements", self._file("pins", pins), "--no-deps", "--target", self.site),
            *("--link-mode=hardlink", "--no-compile-bytecode"),
        )

    async def compile(self) -> None:
        """The sandbox cannot write byte code. Files that do not compile are left to fail on import."""
        await self.python("-m", "compileall", "-qq", "-j0", "-x", r"/site/.+/tests/", self.site)

    async def python(self, *arguments: str | Path, **variables: str) -> None:
        # -I and -S keep the current folder, .pth files and sitecustomize out.
        await _run([PYTHON, "-I", "-S", *arguments], {"HOME": str(self.scratch)} | variables)

    def _file(self, name: str, lines: Iterable[str]) -> str:
        path = self.scratch / f"{name}.txt"
        path.write_text("\n".join(lines), encoding="utf-8")
        return path.as_uri()  # uv splits some paths at spaces

    async def _uv(self, *arguments: str | Path) -> None:
        flags, variables = await asyncio.to_thread(index.settings, self._config)
        flags += ["--only-binary=:all:", "--no-sources", "--no-python-downloads", "--quiet", "--color=never"]
        places: list[str | Path] = ["--python", PYTHON, "--cache-dir", self.scratch.parent / "downloads"]
        status, complaint = await _run([find_uv_bin(), "pip", *arguments, *flags, *places], variables)
        if not status:
            return
        cause = one_line(_DRAWING.sub("", _LOGIN_OR_QUERY.sub("", complaint)), 700)
        if "No solution found" in cause or "URL dependenc" in cause:
            remedy = "Check the name and version. Only wheels that fit the pinned set can be installed."
            raise CitebagError("not_found", f"the packages cannot be installed: {cause}", remedy)
        remedy = "Standard-library code still runs. Check the connection, or code.index in the config."
        raise CitebagError("url_not_accessible", f"the packages could not be fetched: {cause}", remedy)


@asynccontextmanager
async def installing(config: Config, work: Path) -> AsyncIterator[Installer]:
    """One process at a time. What an interrupted one had downloaded is used again."""
    work.mkdir(mode=0o700, parents=True, exist_ok=True)
    lock = FileLock(work / "lock")
    while not _taken(lock):
        await asyncio.sleep(0.1)
    try:
        # A name of its own, since a killed server's uv may still be writing to the last one.
        scratch = Path(tempfile.mkdtemp(prefix="partial-", dir=work))
        try:
            yield Installer(config, scratch)
            await remove([work / "downloads"])
        finally:
            await remove(work.glob("partial-*"))
    finally:
        lock.release()


async def remove(folders: Iterable[Path]) -> None:
    for folder in list(folders):
        await asyncio.to_thread(shutil.rmtree, folder, ignore_errors=True)


def _taken(lock: FileLock) -> bool:
    with suppress(Timeout):
        lock.acquire(blocking=False)
    return lock.is_locked


async def _run(command: list[str | Path], variables: Mapping[str, str]) -> tuple[int, str]:
    # From the root, because uv takes settings from the current folder and from every one above it.
    process = await asyncio.create_subprocess_exec(
        *command,
        cwd=PYTHON.anchor,
        env=variables,
        stdin=asyncio.subprocess.DEVNULL,
        stdout=asyncio.subprocess.DEVNULL,
        stderr=asyncio.subprocess.PIPE,
        start_new_session=True,
    )
    try:
        _, complaint = await process.communicate()
    except asyncio.CancelledError:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        await process.wait()
        raise
    return await process.wait(), complaint.decode(errors="replace")
