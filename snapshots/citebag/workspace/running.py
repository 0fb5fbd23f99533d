"""Tells every process that code is running in a working folder, and so whose the changes there are.

Claims are made on the event loop, so nothing here waits; filelock may, and takes six times as long.
"""

import os
import sys
from contextlib import suppress
from pathlib import Path

from citebag.model.records import random_id

_FOLDER = "running"

if sys.platform == "win32":  # where an open file cannot be deleted

    def _hold(descriptor: int) -> bool:
        return True

    def _sweep(path: Path) -> None:
        path.unlink()

else:
    import fcntl

    def _hold(descriptor: int) -> bool:
        """False if another process has just taken the new file for an abandoned one."""
        with suppress(BlockingIOError):
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return os.fstat(descriptor).st_nlink > 0
        return False

    def _sweep(path: Path) -> None:
        with path.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            path.unlink()


class Claim:
    """A held file that names the run. The hold goes with its process, however that ends."""

    def __init__(self, store: Path, tree: str, owner: str) -> None:
        (folder := store / _FOLDER).mkdir(mode=0o700, exist_ok=True)
        while True:
            self.id = random_id("r")
            self._path = folder / f"{tree}.{owner}.{self.id}"
            self._descriptor = os.open(self._path, os.O_CREAT | os.O_EXCL | os.O_RDWR, 0o600)
            if _hold(self._descriptor):
                return
            self.release()

    def release(self) -> None:
        os.close(self._descriptor)
        with suppress(OSError):  # `claimant` sweeps what is left
            self._path.unlink()


def claimant(store: Path, tree: str) -> tuple[str, str] | None:
    """The session and the id of a run that is under way."""
    for path in (store / _FOLDER).glob(f"{tree}.*.*"):
        try:
            _sweep(path)
        except FileNotFoundError:
            pass
        except (BlockingIOError, PermissionError):
            _, owner, run = path.name.split(".")
            return owner, run
    return None
