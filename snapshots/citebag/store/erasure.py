"""Removes records and objects so that no file of the store keeps a trace of them. Links always stay."""

import shutil
import time
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

import apsw

from citebag.model.clock import now
from citebag.model.errors import CitebagError, Damaged
from citebag.model.records import HASH_PREFIX, Blob, Record, present
from citebag.store import index
from citebag.store.archive import Archive, Entry, Place
from citebag.store.database import BUSY_SECONDS, Database
from citebag.store.files import drop_erased_files
from citebag.store.objects import PARTIAL

_CHECKPOINT_S = 5


def erase(
    archive: Archive,
    erased: Collection[Entry],
    amended: Mapping[Entry, Record],
    blobs: Sequence[Blob],
    settled: Collection[str] = (),
) -> None:
    """Replace records by tombstones, and others by their amended forms. `finish` must follow.

    The caller sees to the tombstones of old records, and the links of new ones, whose hashes are `settled`.
    """
    run, at = archive.database.rows, now()
    by_owner: defaultdict[str, list[Entry]] = defaultdict(list)
    with archive.database.transaction():
        for entry in sorted((*erased, *amended)):
            by_owner[entry.owner].append(entry)
            run("DELETE FROM records WHERE n = ?", entry.n)
            run("DELETE FROM sessions WHERE id = ?", entry.id)
        run("DELETE FROM urls WHERE n NOT IN (SELECT n FROM records)")
        for blob in (*blobs, *amended.values()):
            archive.objects.prepare(blob)
            archive.objects.put(blob)
        for entry, record in amended.items():  # each keeps its place in the order of calls
            run("INSERT INTO records VALUES (?, ?, ?, ?, ?, ?, ?, ?)", *entry._replace(hash=record.hash))
            if record.hash not in settled:
                archive.link(entry.owner, record.hash, at)
        for owner, touched in by_owner.items():
            entries = [entry for entry in touched if entry.hash not in settled]
            gone = {entry.hash for entry in entries}
            links = [link.name for link in archive.links(owner) if link.record in gone]
            ids = {"records": [entry.id for entry in entries if entry not in amended]}
            ids |= present(amended=[entry.id for entry in entries if entry in amended])
            if entries:
                tombstone = Record.new("tombstone", (), {"forgotten_at": at, "links": links} | ids)
                archive.append(Place(owner, entries[0].workspace), [tombstone])
            calls = "SELECT count(*) FROM records WHERE owner = ?1 AND kind = 'call'"
            run(f"UPDATE sessions SET calls = ({calls}) WHERE id = ?1", owner)
        drop_erased_files(archive.database)
        run("INSERT INTO unfinished_erasures VALUES (?)", at)


def note_forgotten(archive: Archive, ids: Collection[str]) -> None:
    for each in ids:
        archive.database.rows("INSERT OR IGNORE INTO forgotten VALUES (?, ?)", each, now())


def drop_objects(archive: Archive, digests: Collection[str]) -> None:
    for digest in digests:
        archive.database.rows("DELETE FROM objects WHERE hash = ?", digest)


def object_sizes(archive: Archive) -> dict[str, int]:
    return dict(archive.database.rows("SELECT hash, size FROM objects"))


def is_unfinished(archive: Archive) -> bool:
    return bool(archive.database.value("SELECT count(*) FROM unfinished_erasures"))


def finish(archive: Archive) -> None:
    """Clear the loose files, the index, the caches and the logs. It can be run again until it passes."""
    newest = archive.database.value("SELECT max(rowid) FROM unfinished_erasures")
    _sweep_loose_files(archive)
    shutil.rmtree(archive.folder / "state", ignore_errors=True)
    if (archive.folder / index.FILE_NAME).exists():
        _clear_index(archive)
    _flush(archive.database)
    with archive.database.transaction():
        archive.database.rows("DELETE FROM unfinished_erasures WHERE rowid <= ?", newest)


def _sweep_loose_files(archive: Archive) -> None:
    archive.objects.drop_partials()
    # Under the write lock, so that a file cannot be registered between the look and the removal.
    with archive.database.transaction():
        for path in archive.objects.folder.glob("*"):
            if not path.name.startswith(PARTIAL) and archive.objects.size(HASH_PREFIX + path.name) is None:
                path.unlink(missing_ok=True)


def _clear_index(archive: Archive) -> None:
    try:
        search = index.Index(archive.folder)
        try:
            with search.database.transaction():
                for name in search.scope_names():
                    scope = search.scope(name)
                    # Every granted file goes, since its label is no record's id and any may be the one.
                    stale = [key for key, label in scope.labels().items() if not archive.entry(label)]
                    # Among files, the terms of earlier versions linger, and an earlier one may be newest now.
                    if stale or name.startswith(index.FILES):
                        for key in stale:
                            scope.remove(key)
                        scope.compact()
                        # A page's key is its text's hash. If that is kept, a record that stays may have it.
                        if name.startswith(index.FILES) or any(map(archive.objects.size, stale)):
                            scope.mark_done(0)
            _flush(search.database)
        finally:
            search.database.close()
    except Damaged:
        index.discard(archive.folder)


def _flush(database: Database) -> None:
    """Give the freed pages back, and empty the log, which still holds the old ones."""
    database.rows("PRAGMA incremental_vacuum")
    deadline = time.monotonic() + _CHECKPOINT_S
    # A waiting checkpoint holds up every writer, so each try is short.
    database.connection.set_busy_timeout(100)
    try:
        while time.monotonic() < deadline:
            try:
                database.connection.wal_checkpoint(mode=apsw.SQLITE_CHECKPOINT_TRUNCATE)
                return
            except apsw.BusyError:
                time.sleep(0.1)
    finally:
        database.connection.set_busy_timeout(BUSY_SECONDS * 1000)
    cause = f"the erasure is unfinished, because another program is reading {database.path}"
    raise CitebagError("store_unavailable", cause, "Close it, then run `citebag forget` again.")
