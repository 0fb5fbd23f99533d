"""What processes tell one another in passing: pacing, cool-downs, robots.txt. Never evidence."""

import hashlib
import json
import shutil
import sqlite3
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import diskcache

LOCK_WAIT_S = 0.25
SIZE_LIMIT = 64 << 20


class TextDisk(diskcache.Disk):  # type: ignore[misc]
    """Text in the table and nothing else. The stock class unpickles any row that asks for it."""

    def put(self, key: str) -> tuple[str, bool]:
        return key, True

    def get(self, key: str, raw: bool) -> str:
        return key

    def store(self, value: str, read: bool, key: object = None) -> tuple[int, int, None, str]:
        return 0, diskcache.core.MODE_RAW, None, value

    def fetch(self, mode: int, filename: str | None, value: object, read: bool) -> str:
        if mode != diskcache.core.MODE_RAW or not isinstance(value, str):
            raise ValueError("a row that citebag did not write")
        return value

    def remove(self, file_path: str) -> None:
        """No value is ever in a file, so a row that names one is not believed."""


class SharedState:
    """JSON values that expire. If the folder cannot be used, nothing is remembered and nothing fails."""

    def __init__(self, directory: Path) -> None:
        # A folder of its own, because it is deleted whole when damaged.
        self._directory = directory / "shared"
        self._cache: diskcache.Cache | None = None
        self._lock = threading.Lock()

    def get(self, key: str, default: Any = None) -> Any:
        value = self._use(lambda cache: _read(cache, key))
        return default if value is None else value

    def set(self, key: str, value: Any, expire: float) -> None:
        """Keep `value` for `expire` seconds."""
        self._use(lambda cache: _write(cache, key, value, expire))

    def update(self, key: str, change: Callable[[Any], Any], expire: float) -> None:
        """Replace the value (None if absent) with `change(value)`, while no other process can."""

        def replace(cache: diskcache.Cache) -> None:
            with cache.transact():
                _write(cache, key, change(_read(cache, key)), expire)

        self._use(replace)

    def close(self) -> None:
        with self._lock:
            self._drop()

    def _use(self, action: Callable[[diskcache.Cache], Any]) -> Any:
        with self._lock:
            for _ in range(2):
                try:
                    return action(self._open())
                except (diskcache.Timeout, OSError):
                    break
                except (sqlite3.Error, ValueError, TypeError) as error:
                    if getattr(error, "sqlite_errorname", "").startswith("SQLITE_BUSY"):
                        break
                    self._drop()
                    shutil.rmtree(self._directory, ignore_errors=True)
        return None

    def _open(self) -> diskcache.Cache:
        if self._cache is None:
            # `parents=True` would leave the folders above open to everyone.
            for folder in (*reversed(self._directory.parents), self._directory):
                if not folder.is_dir():
                    folder.mkdir(mode=0o700, exist_ok=True)
            database = self._directory / diskcache.core.DBNAME
            # Closing a file that SQLite has open in this process would release its locks.
            with suppress(FileExistsError):
                database.touch(mode=0o600, exist_ok=False)
            self._cache = diskcache.Cache(
                self._directory, LOCK_WAIT_S, TextDisk, size_limit=SIZE_LIMIT, sqlite_synchronous=0
            )
        return self._cache

    def _drop(self) -> None:
        if self._cache is not None:
            with suppress(sqlite3.Error):
                self._cache.close()
            self._cache = None


def _write(cache: diskcache.Cache, key: str, value: Any, expire: float) -> None:
    cache.set(_hashed(key), json.dumps([time.time(), value]), expire)


def _read(cache: diskcache.Cache, key: str) -> Any:
    written, value = json.loads(cache.get(_hashed(key), "[0, null]"))
    # After the clock is set back, a pause would otherwise last until it had caught up.
    return value if written <= time.time() else None


def _hashed(key: str) -> str:
    """Keys name hosts and queries, which must not outlive a `forget` here."""
    return hashlib.sha256(key.encode(errors="surrogatepass")).hexdigest()
