"""Follows refs from what is named to every copy of it, and carries the erasure out."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from citebag.config import Limits
from citebag.forget.amending import Amender
from citebag.forget.survey import Note, Survey
from citebag.forget.targets import PERMANENT, Targets
from citebag.model.clock import now
from citebag.model.errors import Damaged
from citebag.model.records import Blob, Record
from citebag.store import erasure
from citebag.store.archive import Archive, Entry, Place
from citebag.store.files import unsettled_trees
from citebag.workspace.workspace import Workspace


@dataclass
class Plan:
    erased: list[Entry] = field(default_factory=list)
    amended: dict[Entry, Record] = field(default_factory=dict)
    blobs: list[Blob] = field(default_factory=list)  # the amended results
    objects: dict[str, int] = field(default_factory=dict)  # those that nothing needs any more, with sizes
    twins: list[str] = field(default_factory=list)  # records that stay and have bytes of an erased one

    @property
    def owners(self) -> set[str]:
        return {entry.owner for entry in (*self.erased, *self.amended)}


def plan(survey: Survey, targets: Targets, given: Mapping[str, Record | None] = {}) -> Plan:
    """`given` has, by hash, the calls whose amended forms are decided already."""
    archive, notes, made = survey.archive, survey.notes(), Plan()
    known = {url for note in notes if targets.in_time(note) for url in note.urls}
    urls = set(filter(targets.names_url, known))
    amender = Amender(archive, now(), targets.named(notes), urls)
    kinds = {note.entry.hash: note.entry.kind for note in notes}
    fates: dict[str, str | None] = {}  # the new hash of a changed record, or None
    rewritten: set[str] = set()  # a transcript's copy of such a call still has what was taken out
    for note in notes:
        entry = note.entry
        changed = [digest for digest in note.refs if digest in fates]
        quotes = not amender.ids.isdisjoint(note.mentions)
        quotes |= entry.kind == "event" and not rewritten.isdisjoint(note.mentions)
        has_url = targets.in_time(note) and not urls.isdisjoint(note.urls)
        is_named = entry.id in amender.ids or entry.hash in given
        if entry.kind in PERMANENT or not (is_named or changed or quotes or has_url):
            continue
        amended = None
        if entry.hash in given:
            form = given[entry.hash]
            amended = form if form and fates.keys().isdisjoint(form["refs"]) else None
        elif entry.kind == "call" and entry.id not in amender.ids and not quotes:
            records = {digest: fates.get(digest, digest) for digest in note.refs if digest in kinds}
            amended = _amend(amender, note, records, [d for d in changed if kinds[d] != "snapshot"], fates)
        fates[entry.hash] = amended.hash if amended else None
        if amended:
            made.amended[entry] = amended
            rewritten.add(entry.id)
        else:
            made.erased.append(entry)
            amender.ids.add(entry.id)
    made.blobs = amender.blobs
    _find_spare_objects(made, notes, erasure.object_sizes(archive))
    return made


def _amend(
    amender: Amender,
    note: Note,
    records: dict[str, str | None],
    others: list[str],
    fates: dict[str, str | None],
) -> Record | None:
    """Only snapshots can be cut out of a result, so a call that quotes more goes, unless it is a repeat."""
    try:
        call = amender.archive.read(note.entry)
        if others and not (call.get("replays") and all(fates[digest] for digest in others)):
            return None
        return amender.amend(call, records)
    except Damaged:
        return None


def _find_spare_objects(made: Plan, notes: list[Note], sizes: dict[str, int]) -> None:
    leaving = {*made.erased, *made.amended}
    staying = [note for note in notes if note.entry not in leaving]
    needed = {digest for note in staying for digest in (note.entry.hash, *note.refs)}
    needed.update(digest for record in made.amended.values() for digest in record["refs"])
    released = {digest for note in notes if note.entry in leaving for digest in (note.entry.hash, *note.refs)}
    # What a crash left belongs to no record; but neither, it would seem, does what a damaged one needs.
    spare = released if any(note.damaged for note in staying) else sizes.keys()
    made.objects = {digest: sizes[digest] for digest in spare - needed if digest in sizes}
    erased = set(made.erased)
    shared = {
        d for note in notes if note.entry in erased and note.entry.kind != "call" for d in note.refs
    } & needed
    made.twins = [
        note.entry.id for note in staying if note.entry.kind != "call" and not shared.isdisjoint(note.refs)
    ]


def forget(survey: Survey, targets: Targets) -> Plan:
    """Erase in one transaction, planned again under its lock so that no call slips in between."""
    archive = survey.archive
    with archive.database.transaction():
        made = plan(survey, targets)
        erasure.drop_objects(archive, made.objects)
        erasure.erase(archive, made.erased, made.amended, made.blobs)
    return made


def finish(archive: Archive, limits: Limits) -> None:
    """Take what was erased out of the working folders, and then out of every other file of the store."""
    for tree in unsettled_trees(archive):
        owner = archive.entry(tree)
        Workspace(archive, Place(tree, owner.workspace if owner else tree), limits).settle()
    erasure.finish(archive)
