"""Has `citebag view` open a record. The viewer keeps its tokens to itself, so no result can hold one."""

import asyncio
import os
import shlex
import subprocess
import sys
from contextlib import suppress
from functools import cache
from threading import Lock

from citebag.config import default_store
from citebag.toolkit.context import Context
from citebag.toolkit.files import visible_record


class _Child:
    """It ends when its input closes, and so with this process, however that ends."""

    def __init__(self, options: tuple[str, ...]) -> None:
        self._command = [sys.executable, "-P", "-m", "citebag.cli", "view", "--attached", *options]
        self._process: subprocess.Popen[bytes] | None = None
        self._turn = Lock()

    def opens(self, record_id: str) -> bool:
        with self._turn:
            process, is_new = self._process, False
            if not process or process.poll() is not None:
                pipe, is_new = subprocess.PIPE, True
                self._process = process = subprocess.Popen(self._command, 0, stdin=pipe, stdout=pipe)
            assert process.stdin and process.stdout
            with suppress(OSError):
                process.stdin.write(f"{record_id}\n".encode())
                if process.stdout.readline().strip() == b"opened":
                    return True
            if is_new:  # nobody has its link
                process.communicate()
            return False


_child = cache(_Child)


async def open_viewer(context: Context, written: str | None) -> str:
    library, store = context.library, context.library.archive.folder
    record_id = (await visible_record(context, written)).id if written else library.session
    words = ["citebag", "view", record_id, *(["--store", str(store)] if store != default_store() else [])]
    command = subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)
    if library.frame:  # the viewer shows the whole archive, and a model may be able to see the screen
        return f"The viewer is not opened during a replay. The user can run: {command}"
    options = (f"--store={store}", *([f"--config={context.config.path}"] if context.config.path else []))
    if await asyncio.to_thread(_child(options).opens, record_id):
        return f"Opened {record_id} in the user's browser. If no page appeared, they can run: {command}"
    return (
        f"No browser can be opened from here. On the machine where citebag runs, the user can run: {command}"
    )
