"""Who refers to what, for the whole archive."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from citebag.model.records import Record
from citebag.model.sources import snapshot_urls
from citebag.store.archive import Archive, Entry


@dataclass(frozen=True, slots=True)
class Note:
    """What forgetting needs to know of one record."""

    entry: Entry
    time: str
    refs: tuple[str, ...] = ()
    mentions: tuple[str, ...] = ()
    urls: tuple[str, ...] = ()
    renders: str | None = None
    damaged: bool = False


def urls_in(value: Any) -> Iterator[str]:
    """It meets every value of every call in the archive, so it does not recurse."""
    waiting = [value]
    for each in waiting:
        if (kind := type(each)) is str:
            if each.startswith(("http://", "https://")):
                yield each
        elif kind is dict:
            waiting += each.values()
        elif kind is list:
            waiting += each


def urls_of(record: Record) -> set[str]:
    if record.kind == "snapshot":
        return snapshot_urls(record)
    if record.kind != "call":
        return set(urls_in(record.get("urls"))) if record.kind == "event" else set()
    asked = record["arguments"].get("url")
    found = urls_in([value for name, value in record["details"].items() if name != "engines"])
    return {*found, *([asked] if isinstance(asked, str) else [])}


class Survey:
    """Read once with no lock held, then brought up to date cheaply under the lock."""

    def __init__(self, archive: Archive) -> None:
        self.archive = archive
        self._notes: dict[str, Note] = {}

    def notes(self) -> list[Note]:
        """In the order of arrival, so each comes after all that it refers to."""
        entries = self.archive.all_entries()
        self._notes = {entry.hash: self._notes.get(entry.hash) or self._note(entry) for entry in entries}
        return list(self._notes.values())

    def _note(self, entry: Entry) -> Note:
        for record in self.archive.undamaged([entry]):
            time = record.get("started_at") or record.get("fetched_at") or entry.at
            named = (tuple(record["refs"]), tuple(record.get("mentions", ())), tuple(urls_of(record)))
            return Note(entry, time, *named, record.get("renders"))
        return Note(entry, entry.at, damaged=True)
