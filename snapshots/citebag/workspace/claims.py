"""Tells every process which code is running in a working folder, and so whose a change there may be.

No system says which process wrote a file, so among several runs a file goes to the one whose code names it.
Claims are made on the event loop, and nothing here waits.
"""

import os
import struct
import zlib
from array import array
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import lock_descriptor, unlock_descriptor

from citebag.model.records import random_id
from citebag.store.files import Stamp
from citebag.workspace.names import words_in

_CREATE = os.O_CREAT | os.O_EXCL | os.O_RDWR | getattr(os, "O_BINARY", 0)
_START = 1  # Windows lets no one else read the first byte, which is locked
_HEADER = struct.Struct("32p32pI")  # the run, its session, and how many words follow


def hashed_words(*texts: str) -> set[int]:
    """Hashed, since code must not lie outside the archive, where it could not be forgotten."""
    return set(map(zlib.crc32, map(str.encode, words_in(*texts))))


@dataclass(frozen=True)
class Claim:
    run: str
    owner: str  # the session that gets its versions
    words: set[int]  # of its code
    abandoned: Path | None = None  # its file, if its server was killed

    @property
    def alive(self) -> bool:
        return not self.abandoned

    def names(self, path: str) -> bool:
        # Any code has numbers.
        return any(map(str.isalpha, path)) and hashed_words(path) <= self.words


def makers(claims: Sequence[Claim], path: str) -> Sequence[Claim]:
    """The runs that may have changed the path. A killed one counts only beside one that lives."""
    if not any(each.alive for each in claims):
        return []
    naming = [each for each in claims if each.names(path)] if len(claims) > 1 else []
    return naming if len(naming) == 1 else claims


class Slot:
    """A locked file for one claim after another, as making one takes longer than the rest of a claim.

    The lock goes with its process, however that ends.
    """

    def __init__(self, path: Path) -> None:
        path.parent.mkdir(mode=0o700, exist_ok=True)
        self.path = path
        self.claim: Claim | None = None
        self._written = _HEADER.size
        self._file = os.fdopen(os.open(path, _CREATE, 0o600), "r+b", buffering=0)
        lock_descriptor(self._file.fileno(), blocking=False)  # no one tries the lock of an empty file

    def show(self, claim: Claim) -> None:
        header = _HEADER.pack(claim.run.encode(), claim.owner.encode(), len(claim.words))
        self._file.seek(_START)
        self._written = self._file.write(header + array("I", claim.words).tobytes())
        self.claim = claim

    def clear(self) -> None:
        self.claim = None
        self._file.seek(_START)
        self._file.write(bytes(self._written))

    def close(self) -> None:
        self._file.close()
        _remove(self.path)


def _remove(path: Path) -> None:
    with suppress(OSError):  # on Windows, while another process reads it; a later look tries again
        path.unlink()


def _read(path: Path) -> Claim | None:
    """Another process's slot, which is removed if that has gone and left no claim."""
    try:
        with path.open("r+b", buffering=0) as file:
            if os.fstat(file.fileno()).st_size < _START + _HEADER.size:
                return None
            if gone := lock_descriptor(file.fileno(), blocking=False):
                unlock_descriptor(file.fileno())
            file.seek(_START)
            run, owner, count = _HEADER.unpack(file.read(_HEADER.size))
            words = array("I")
            with suppress(EOFError, ValueError):  # it is being written
                words.fromfile(file, count)
    except (FileNotFoundError, PermissionError):  # Windows refuses a file that is being deleted
        return None
    if gone and not run:
        _remove(path)
    return Claim(run.decode(), owner.decode(), set(words), path if gone else None) if run else None


class Claims:
    """Those of one working folder."""

    def __init__(self, store: Path, tree: str) -> None:
        self._folder = store / "running"
        self._prefix = f"{tree}."
        self._left = self._folder / tree
        self._slots: dict[str, Slot] = {}

    def hold(self, claim: Claim) -> Slot:
        """Until the slot is cleared."""
        if not (slot := next((each for each in self._slots.values() if not each.claim), None)):
            name = self._prefix + random_id("r")
            slot = self._slots[name] = Slot(self._folder / name)
        slot.show(claim)
        return slot

    def read(self) -> list[Claim]:
        claims = [slot.claim for slot in list(self._slots.values())]
        with suppress(FileNotFoundError):
            names = set(os.listdir(self._folder)).difference(self._slots)  # noqa: PTH208 - it is quicker
            claims += (_read(self._folder / name) for name in names if name.startswith(self._prefix))
        return [each for each in claims if each]

    def sweep(self, claims: Iterable[Claim]) -> None:
        """Drop those of killed runs, once what they left has been taken in."""
        for each in claims:
            if each.abandoned:
                _remove(each.abandoned)

    def close(self) -> None:
        while self._slots:
            self._slots.popitem()[1].close()

    def note_left(self, files: dict[str, Stamp]) -> None:
        """Remember files that code made but that cannot be versioned. No name is kept."""
        lines = "".join(f"{files[path]}\n" for path in self.not_left_by_code(files))
        with self._left.open("ab", 0) as file:
            file.write(lines.encode())

    def not_left_by_code(self, files: dict[str, Stamp]) -> list[str]:
        left = set(self._left.read_bytes().splitlines()) if files and self._left.exists() else set()
        return [path for path, stamp in files.items() if str(stamp).encode() not in left]
