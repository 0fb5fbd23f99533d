"""Copies what is whole in a damaged archive into a new one, with every derived table made afresh."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import groupby

from citebag.model.clock import now
from citebag.model.errors import CitebagError, Damaged
from citebag.model.records import Record
from citebag.store.archive import Archive, Entry, Place
from citebag.store.chain import Link, sound_links
from citebag.store.objects import counted, unpack
from citebag.store.salvage import readable_links, readable_rows

_BATCH = 500


def rebuild(old: Archive, new: Archive, advance: Callable[[int], None]) -> list[str]:
    """Fill the empty archive `new`, and return the ids of the records that were lost."""
    entries = {each.hash: each for each in map(Entry._make, readable_rows(old.database, "records", _pass))}
    links = list(readable_links(old.database, {entry.owner for entry in entries.values()}, _pass))
    _copy_objects(old, new, advance)
    places = {entry.owner: Place(entry.owner, entry.workspace) for entry in entries.values()}
    lost = []
    with new.database.transaction():
        for digest, owner, at in _in_order(new, entries, links):
            entry = entries.get(digest)
            record = Record(new.objects.read(digest)) if new.objects.size(digest) is not None else None
            if (
                record
                and not new.entry(record.id)
                and all(new.objects.size(ref) is not None for ref in record["refs"])
            ):
                place = places.setdefault(owner, Place(owner, record.get("workspace", owner)))
                _ensure_owners(new, record, place, at)
                new.index(record, place._replace(origin=entry.origin if entry else None), at)
            elif known := entry or record:
                new.database.rows("DELETE FROM objects WHERE hash = ?", digest)  # so its users go too
                lost.append(known.id)
        _mend_chains(new, sound_links(links))
        new.database.rows("INSERT OR IGNORE INTO unplaced SELECT tree, path FROM files")
    return [name for name in lost if not new.entry(name)]


def _pass(_: CitebagError) -> None:
    """What a damaged page held shows as lost records."""


def _copy_objects(old: Archive, new: Archive, advance: Callable[[int], None]) -> None:
    rows = enumerate(readable_rows(old.database, "objects", _pass))
    for _, batch in groupby(rows, key=lambda numbered: numbered[0] // _BATCH):
        with new.database.transaction():
            for _, (digest, size, packed) in batch:
                with suppress(Damaged):
                    if packed is None:
                        new.objects.write_loose(counted(old.objects.loose_chunks(digest), advance))
                    else:
                        advance(len(unpack(digest, size, packed)))
                    new.objects.register(digest, size, packed)


def _in_order(new: Archive, entries: dict[str, Entry], links: Sequence[Link]) -> list[tuple[str, str, str]]:
    """Each record's hash, owner and time: in the order of arrival, or by time if part of that is lost."""
    known = {link.record: (link.record, link.owner, link.at) for link in links}
    indexed = {each.hash: (each.hash, each.owner, each.at) for each in entries.values()}
    if not any(new.objects.size(digest) is not None for digest in known.keys() - indexed.keys()):
        return list(indexed.values())
    # Stable, so the records of one commit stay in the order of their stream.
    return sorted((known | indexed).values(), key=lambda each: (each[2], not each[1].startswith("w_")))


def _ensure_owners(new: Archive, record: Record, place: Place, at: str) -> None:
    """A lost workspace or session record is replaced, so that what it owned can still be found."""
    stand_ins = {place.workspace: ("workspace", {"name": f"rebuilt-{place.workspace[-8:]}"})}
    if record.kind != "tombstone":  # a forgotten session has only those
        stand_ins.setdefault(place.owner, ("session", {"workspace": place.workspace, "started_at": at}))
    for owner, (kind, fields) in stand_ins.items():
        if owner != record.id and not new.entry(owner):
            new.append(Place(owner, place.workspace), [Record.new(kind, (), fields | {"id": owner})])


def _mend_chains(new: Archive, links: Sequence[Link]) -> None:
    """Keep each stream up to its first break, link the rest anew, and account for the gaps."""
    for link in links:
        new.database.rows("INSERT INTO links VALUES (?, ?, ?, ?, ?, ?, ?)", *link)
    entries, at = new.all_entries(), now()
    workspaces = {entry.owner: entry.workspace for entry in entries}
    linked = {link.record for owner in workspaces for link in new.links(owner)}
    for entry in entries:
        if entry.hash not in linked:
            new.link(entry.owner, entry.hash, at)
    here = {entry.hash for entry in entries}
    for owner, own in groupby(links, key=lambda link: link.owner):
        excused = {name for tombstone in new.records(owner, "tombstone") for name in tombstone["links"]}
        if gaps := [link.name for link in own if link.record not in here and link.name not in excused]:
            fields = {"forgotten_at": at, "records": [], "links": gaps, "damaged": True}
            new.append(Place(owner, workspaces.get(owner, owner)), [Record.new("tombstone", (), fields)])
