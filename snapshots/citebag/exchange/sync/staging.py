"""Holds what is downloaded until all of it is checked. An interrupted pull goes on from here."""

import shutil
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from blake3 import blake3

from citebag.exchange.bundle.layout import MAX_PARSED_BYTES
from citebag.exchange.sync.bucket import Bucket
from citebag.exchange.sync.heads import Copy
from citebag.model.errors import CitebagError
from citebag.model.records import HASH_PREFIX, LOOSE_BYTES
from citebag.store.archive import Archive
from citebag.store.objects import CHUNK_BYTES, unpack


class Staging:
    def __init__(self, archive: Archive, bucket: Bucket, copy: Copy) -> None:
        self._archive, self._bucket, self._copy = archive, bucket, copy
        self._folder = archive.folder / "state" / "sync" / copy.session  # forgetting clears state/
        self._staged: set[str] = set()
        self.was_interrupted = self._folder.exists()

    def _path(self, digest: str) -> Path:
        return self._folder / digest.removeprefix(HASH_PREFIX)

    def has(self, digest: str) -> bool:
        return digest in self._staged

    def fetch(self, digests: Iterable[str]) -> None:
        """What the bucket lacks is no error until it is read, since a tombstone may account for it."""
        sizes = {digest: self._copy.sizes[digest] for digest in digests if digest not in self._staged}
        if sum(sizes.values()) * 2 > shutil.disk_usage(self._archive.folder).free:
            cause = f"the disk of {self._archive.folder} has no room for twice {sum(sizes.values()):,} bytes"
            raise CitebagError("too_large", cause, "Free some space, or give another --store.")
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._bucket.each(self._download, list(sizes))

    def _download(self, digest: str) -> None:
        keys = sorted(self._copy.keys[digest])
        if self._is_whole(digest) or any(self._download_from(key, digest) for key in keys):
            self._staged.add(digest)

    def _download_from(self, key: str, digest: str) -> bool:
        size, path = self._copy.sizes[digest], self._path(digest)
        path.touch(mode=0o600)
        with path.open("wb") as file:
            try:
                file.writelines(self._bucket.chunks(key, size + size // 128 + 1_024))
            except FileNotFoundError:
                return False
        if not self._is_whole(digest):
            path.stat()  # it is no fault of the bucket if a forgetting has cleared the folder
            raise self._bucket.faulty(f"{key} is altered: it does not match its hash")
        return True

    def _is_whole(self, digest: str) -> bool:
        hasher, size = blake3(), 0
        with suppress(FileNotFoundError, CitebagError):
            for chunk in self._from_file(digest):
                hasher.update(chunk)
                size += len(chunk)
            return (HASH_PREFIX + hasher.hexdigest(), size) == (digest, self._copy.sizes[digest])
        return False

    def _from_file(self, digest: str) -> Iterator[bytes]:
        with self._path(digest).open("rb") as file:
            if (size := self._copy.sizes[digest]) <= LOOSE_BYTES:
                yield unpack(digest, size, file.read())
            while chunk := file.read(CHUNK_BYTES):
                yield chunk

    def chunks(self, digest: str) -> Iterator[bytes]:
        # The archive may have had it until a tombstone of this very pull took it away.
        if digest not in self._staged and digest in self._copy.sizes:
            self._download(digest)
        if digest not in self._staged:
            cause = f"{self._bucket.url} lacks the object {digest}"
            remedy = "Sync again. If it stays so, name the session in a sync from a machine that has it."
            raise CitebagError("not_found", cause, remedy)
        return self._from_file(digest)

    def read(self, digest: str) -> bytes:
        if self._copy.sizes.get(digest, 0) > MAX_PARSED_BYTES:
            raise CitebagError("too_large", f"{digest} is too large for a record or a result")
        return b"".join(self.chunks(digest))

    def clear(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)
