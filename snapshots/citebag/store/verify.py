"""Checks every object, record and chain, and names what each fault affects."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from citebag.model.errors import CitebagError
from citebag.store.archive import Archive, Entry
from citebag.store.chain import Link, breaks
from citebag.store.database import FILE_NAME

_BATCH = 500


@dataclass
class Fault:
    id: str
    problem: str
    affects: list[str] = field(default_factory=list)


@dataclass
class Report:
    objects: int = 0
    records: int = 0
    links: int = 0
    faults: list[Fault] = field(default_factory=list)


def verify(archive: Archive, advance: Callable[[int], None] = lambda _: None) -> Report:
    """Safe while others write. `advance` is told the size of each object that has been checked."""
    check = _Check(archive, advance)
    for step in (check.objects, check.records, check.chains, check.pages):
        try:
            step()
        except CitebagError as error:
            if error.code != "damaged":
                raise
            check.fault(FILE_NAME, error.cause)
    return check.finish()


def stored_bytes(archive: Archive) -> int:
    return int(archive.database.value("SELECT total(size) FROM objects"))


class _Check:
    def __init__(self, archive: Archive, advance: Callable[[int], None]) -> None:
        self._archive = archive
        self._advance = advance
        self._report = Report()
        self._faults: dict[str, Fault] = {}
        self._forgotten: dict[str, set[str]] = {}
        self._whole: set[str] = set()
        self._unlinked: dict[str, Entry] = {}
        self._users: defaultdict[str, list[Entry]] = defaultdict(list)

    def fault(self, subject: str, problem: str, *affects: str) -> None:
        self._faults.setdefault(subject, Fault(subject, problem, list(affects)))

    def _scan(self, table: str, columns: str, key: tuple[str, ...], start: tuple[Any, ...]) -> Iterator[Any]:
        """Rows, whose first columns are `key`, in short reads that never hold up a checkpoint."""
        order, marks = ", ".join(key), ", ".join("?" * len(key))
        sql = f"SELECT {columns} FROM {table} WHERE ({order}) > ({marks}) ORDER BY {order} LIMIT {_BATCH}"
        while rows := self._archive.database.rows(sql, *start):
            yield from rows
            start = rows[-1][: len(key)]

    def _object(self, digest: str) -> bool:
        if digest not in self._whole and digest not in self._faults:
            try:
                self._archive.objects.check(digest)
                self._whole.add(digest)
            except CitebagError as error:
                self.fault(digest, error.cause)
        return digest in self._whole

    def objects(self) -> None:
        for _, digest, size in self._scan("objects", "rowid, hash, size", ("rowid",), (0,)):
            self._object(digest)
            self._report.objects += 1
            self._advance(size)

    def records(self) -> None:
        for entry in map(Entry._make, self._scan("records", "*", ("n",), (0,))):
            self._report.records += 1
            self._unlinked[entry.hash] = entry
            if not self._object(entry.hash):
                self._faults[entry.hash].affects.append(entry.id)
                continue
            try:
                record = self._archive.read(entry)
            except CitebagError as error:
                self.fault(entry.id, error.cause)
                continue
            if record.kind != entry.kind:
                self.fault(entry.id, f"the index entry of {entry.id} is wrong")
            for digest in record["refs"]:
                # A record comes after all that it refers to, so one pass finds what a fault reaches.
                if not self._object(digest) or digest in self._users:
                    self._users[digest].append(entry)
                    self._users.setdefault(entry.hash, [])

    def _links(self) -> Iterator[Link]:
        for link in map(Link._make, self._scan("links", "*", ("owner", "stream", "seq"), ("", "", 0))):
            self._report.links += 1
            entry = self._unlinked.pop(link.record, None) or self._archive.entry(link.record)
            if entry and entry.owner != link.owner:
                self.fault(entry.id, f"the index entry of {entry.id} is wrong", link.owner)
            elif not entry and link.name not in self._forgotten_links(link.owner):
                self.fault(link.record, f"record {link.record} is in a chain but missing", link.owner)
            yield link

    def _forgotten_links(self, owner: str) -> set[str]:
        if owner not in self._forgotten:
            tombstones = self._archive.undamaged(self._archive.entries(owner, "tombstone"))
            self._forgotten[owner] = {name for tombstone in tombstones for name in tombstone["links"]}
        return self._forgotten[owner]

    def chains(self) -> None:
        for link, problem in breaks(self._links()):
            self.fault(f"{link.owner}/{link.name}", f"link {link.name} of {link.owner} {problem}", link.owner)
        for entry in self._unlinked.values():
            self.fault(entry.id, f"record {entry.id} is in no chain", entry.owner)

    def pages(self) -> None:
        problems = [row[0] for row in self._archive.database.rows("PRAGMA integrity_check(5)")]
        if problems != ["ok"]:
            self.fault(FILE_NAME, f"{FILE_NAME} is damaged ({'; '.join(problems)})")

    def finish(self) -> Report:
        for fault in self._faults.values():
            reached, waiting = dict.fromkeys(fault.affects), [fault.id]
            while waiting:
                for entry in self._users.get(waiting.pop(), ()):
                    if entry.id not in reached:
                        reached |= dict.fromkeys((entry.id, entry.owner))
                        waiting.append(entry.hash)
            fault.affects = list(reached)
        self._report.faults = list(self._faults.values())
        return self._report
