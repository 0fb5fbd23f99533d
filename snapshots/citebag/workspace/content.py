"""A file's bytes on their way between the archive and a working folder, in small memory."""

import os
import shutil
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import BinaryIO, Self

from citebag.model.errors import CitebagError
from citebag.model.records import LOOSE_BYTES, Blob
from citebag.store.objects import CHUNK_BYTES, Objects, counted, new_partial
from citebag.workspace.folder import SETTLED_NS


@dataclass(frozen=True)
class Content:
    hash: str
    size: int
    blob: Blob | None = None  # small bytes that may not be in the archive yet
    fresh: bool = False  # a loose file that was just written, and has yet to be registered

    @classmethod
    def of(cls, data: bytes) -> Self:
        blob = Blob(data)
        return cls(blob.hash, len(data), blob)

    @classmethod
    def read(
        cls, file: BinaryIO, objects: Objects, limit: int, advance: Callable[[int], None] = lambda _: None
    ) -> Self:
        """Raises `too_large` past `limit`, and at once if the file's size shows it."""

        def chunks() -> Iterator[bytes]:
            size = 0
            while max(size, os.fstat(file.fileno()).st_size) <= limit:
                if not (chunk := file.read(CHUNK_BYTES)):
                    return
                size += len(chunk)
                advance(len(chunk))
                yield chunk
            raise CitebagError(
                "too_large", f"it is over the limit of {limit:,} bytes", "Raise limits.file_mb."
            )

        pieces, head, size = chunks(), [], 0
        for piece in pieces:
            head.append(piece)
            if (size := size + len(piece)) > LOOSE_BYTES:
                return cls(*objects.write_loose(chain(head, pieces)), fresh=True)
        return cls.of(b"".join(head))

    def stage(
        self,
        objects: Objects,
        folder: Path,
        *,
        executable: bool,
        advance: Callable[[int], None] = lambda _: None,
    ) -> Path:
        """A copy in `folder`, to be renamed into place. Never a link, which would expose the archive."""
        descriptor, name = new_partial(folder)
        path = Path(name)
        try:
            with os.fdopen(descriptor, "wb") as file:
                if not self.fresh:
                    chunks = [self.blob.data] if self.blob else objects.unchecked_until_end(self.hash)
                    file.writelines(counted(chunks, advance))
            if self.fresh:
                path.unlink()  # closing a file that was truncated makes ext4 write it out at once
                shutil.copyfile(objects.path(self.hash), path)
            path.chmod(0o700 if executable else 0o600)
            # Dated back, so that any later write changes its stamp.
            os.utime(path, ns=(time.time_ns() - 2 * SETTLED_NS,) * 2)
        except BaseException:
            path.unlink(missing_ok=True)
            raise
        return path


def sync_copies(paths: Sequence[Path]) -> None:
    """So that a power cut leaves no empty file, which would read as the user's edit."""

    def sync(path: Path) -> None:
        if path.stat().st_size <= LOOSE_BYTES:  # a large one is not worth a second sync: the archive has it
            with path.open("r+b") as file:
                os.fsync(file.fileno())

    with ThreadPoolExecutor(16) as pool:  # syncs that overlap share one flush of the disk
        list((pool.map if len(paths) > 1 else map)(sync, paths))
