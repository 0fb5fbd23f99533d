"""Erases here what a bucket's tombstones name, and every copy that this archive made of it."""

from collections.abc import Collection
from dataclasses import dataclass

from citebag.exchange.selection import Selection
from citebag.exchange.sync.merging import ORIGIN, Verdict
from citebag.forget.plan import Plan, plan
from citebag.forget.survey import Note, Survey
from citebag.forget.targets import Targets, borrowed_only_by
from citebag.store import erasure, users
from citebag.store.archive import Entry
from citebag.store.intake import link_borrowed, unlink_borrowed


@dataclass(frozen=True)
class _Exactly(Targets):
    """A user who names a session or a call means all that it made. A tombstone means only what it lists."""

    def reach(self, survey: Survey) -> list[Note]:
        archive, ids = survey.archive, set(self.ids)
        near = {each for name in ids for each in (archive.entry(name), *users.naming(archive, name)) if each}
        return [note for note in survey.notes(near) if note.entry.id in ids or note.renders in ids]


def doomed(ours: Selection, verdict: Verdict) -> list[Entry]:
    return [entry for entry in ours.entries if entry.hash in verdict.dead and entry.hash in verdict.reach]


def erase_dead(survey: Survey, ours: Selection, verdict: Verdict, theirs: Collection[str]) -> int:
    """Return how many records were erased or amended. `theirs` has the hashes of the bucket's records."""
    dead = doomed(ours, verdict)
    ids = {entry.id for entry in dead if entry.kind != "call" or entry.id in verdict.gone}
    made = plan(survey, _Exactly(tuple(ids)), verdict.replaced)
    changed = {*made.erased, *made.amended}
    if unamendable := {entry.id for entry in dead if entry not in changed and entry.kind == "call"}:
        made = plan(survey, _Exactly(tuple(ids | unamendable)), verdict.replaced)
    adopted = {entry: record for entry, record in made.amended.items() if record.hash in theirs}
    made.amended = {
        entry._replace(origin=ORIGIN) if entry in adopted else entry: record
        for entry, record in made.amended.items()
    }
    used = {digest for record in made.amended.values() for digest in record["refs"]}
    made.blobs += (blob for blob in verdict.blobs if blob.hash in used)
    _carry_out(survey, made, verdict.excused | {record.hash for record in adopted.values()})
    erasure.note_forgotten(survey.archive, [entry.id for entry in made.erased])
    for entry, record in adopted.items():
        if entry.owner == entry.workspace:
            link_borrowed(survey.archive, entry.owner, record.hash)
    return len(made.erased) + len(made.amended)


def release_borrowed(survey: Survey, before: Selection) -> None:
    """Drop what came along only for records that are gone. It is not forgotten, so it may come again."""
    hashes = {entry.hash for entry in before.entries}
    if ids := borrowed_only_by(set(), survey.around_borrowed(hashes), hashes):
        made = plan(survey, _Exactly(tuple(ids)))
        released = (entry for entry in made.erased if entry.id in ids)
        _carry_out(survey, made, {each.hash for each in released if unlink_borrowed(survey.archive, each)})


def _carry_out(survey: Survey, made: Plan, settled: Collection[str]) -> None:
    erasure.erase(survey.archive, made.erased, made.amended, made.blobs, settled)
    erasure.drop_objects(survey.archive, made.objects)
