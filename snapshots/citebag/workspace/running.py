"""Tells every process that code is running in a working folder, and so whose the changes there are."""

from pathlib import Path

from filelock import FileLock, Timeout

from citebag.model.records import random_id

_FOLDER = "running"


def _lock(path: Path) -> FileLock:
    return FileLock(path, mode=0o600, thread_local=False)


class Claim:
    """A locked file that names the run. The lock goes with its process, however that ends."""

    def __init__(self, store: Path, tree: str, owner: str) -> None:
        self.id = random_id("r")
        self._path = store / _FOLDER / f"{tree}.{owner}.{self.id}"
        self._path.parent.mkdir(mode=0o700, exist_ok=True)
        self._lock = _lock(self._path)
        self._lock.acquire()

    def release(self) -> None:
        self._lock.release()
        self._path.unlink(missing_ok=True)


def claimant(store: Path, tree: str) -> tuple[str, str] | None:
    """The session and the id of a run that is under way."""
    for path in (store / _FOLDER).glob(f"{tree}.*.*"):
        try:
            with _lock(path).acquire(blocking=False):
                pass
        except Timeout:
            _, owner, run = path.name.split(".")
            return owner, run
        path.unlink(missing_ok=True)
    return None
