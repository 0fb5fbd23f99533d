"""One run of code at a time in a working folder, since nothing else tells whose a change there is.

Each folder has a file that the run locks. The lock goes with its process, however that ends. Turns are taken
on the event loop, so nothing here waits.
"""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Self

from filelock import lock_descriptor, unlock_descriptor

from citebag.model.records import random_id
from citebag.store.files import Stamp

# The file has a byte for Windows to lock, the session and id of the run, and the stamps that runs have left.
_CLAIM_AT, _CLAIM_BYTES = 1, 63
_STAMPS_AT = _CLAIM_AT + _CLAIM_BYTES
_OPEN = os.O_CREAT | os.O_RDWR | getattr(os, "O_BINARY", 0)


class Turn:
    def __init__(self, descriptor: int) -> None:
        self.id = random_id("r")
        self._file = os.fdopen(descriptor, "r+b", buffering=0)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._file:
            with suppress(OSError):  # the next turn clears it too
                self.disclaim()
            unlock_descriptor(self._file.fileno())

    def claim(self, owner: str) -> None:
        """From now on every process takes a change in the folder for this run's."""
        self._write_claim(f"{owner} {self.id}")

    def disclaim(self) -> None:
        self._write_claim("")

    def _write_claim(self, text: str) -> None:
        self._file.seek(_CLAIM_AT)
        self._file.write(text.encode().ljust(_CLAIM_BYTES))

    def note_left(self, stamps: Iterable[Stamp]) -> None:
        """Remember files that code made but that cannot be versioned. No name is kept."""
        self._file.seek(_STAMPS_AT)
        self._file.write("\n".join(map(str, stamps)).encode())
        self._file.truncate()

    def not_left_by_code(self, files: dict[str, Stamp]) -> list[str]:
        self._file.seek(_STAMPS_AT)
        left = set(self._file.readall().splitlines())
        return [path for path, stamp in files.items() if str(stamp).encode() not in left]


class Turns:
    def __init__(self, store: Path, tree: str) -> None:
        self._path = store / "running" / tree

    def take(self) -> Turn | None:
        """None while another run has it."""
        try:
            descriptor = os.open(self._path, _OPEN, 0o600)
        except FileNotFoundError:
            self._path.parent.mkdir(mode=0o700, exist_ok=True)
            descriptor = os.open(self._path, _OPEN, 0o600)
        if not lock_descriptor(descriptor, blocking=False):
            os.close(descriptor)
            return None
        turn = Turn(descriptor)
        turn.disclaim()  # a killed server leaves its claim
        return turn

    def claimant(self) -> tuple[str, str] | None:
        """The session and the id of the run that is under way."""
        with suppress(FileNotFoundError), self._path.open("r+b", buffering=0) as file:
            if lock_descriptor(file.fileno(), blocking=False):
                unlock_descriptor(file.fileno())
                return None
            file.seek(_CLAIM_AT)
            owner, _, run = file.read(_CLAIM_BYTES).decode().strip().partition(" ")
            return (owner, run) if run else None
        return None
