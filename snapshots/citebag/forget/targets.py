"""What the user asked to forget, and which records that names."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from citebag.forget.survey import Note, Survey
from citebag.model.errors import CitebagError
from citebag.store import keys, users
from citebag.store.archive import Entry
from citebag.store.files import Tree
from citebag.web.urls import canonical_host, host_matches, host_of, loose_key

PERMANENT = ("workspace", "tombstone", "export", "import")  # they hold no evidence


@dataclass(frozen=True)
class Targets:
    """Any of the ids, URLs and hosts, within the dates. With only dates, all that is within them."""

    ids: tuple[str, ...] = ()
    urls: tuple[str, ...] = ()
    hosts: tuple[str, ...] = ()
    since: str | None = None
    before: str | None = None

    @cached_property
    def _loose_keys(self) -> set[str]:
        return set(map(loose_key, self.urls))

    def names_url(self, url: str) -> bool:
        try:
            by_host = bool(self.hosts) and host_matches(host_of(url), self.hosts)
            return by_host or (bool(self.urls) and loose_key(url) in self._loose_keys)
        except CitebagError:
            return False

    def in_time(self, note: Note) -> bool:
        return (self.since or "") <= note.time < (self.before or "~")

    def means(self, note: Note) -> bool:
        """Whether the record itself is named, and not only something that used it."""
        by_url = note.entry.kind == "snapshot" and any(map(self.names_url, note.urls))
        by_date = not (self.ids or self.urls or self.hosts)
        return self.in_time(note) and (note.entry.id in self.ids or by_url or by_date)

    def with_urls(self, survey: Survey) -> list[Note]:
        """The records that have a named URL anywhere in them."""
        starts = (*map(keys.of_url, self.urls), *(keys.of_host(canonical_host(each)) for each in self.hosts))
        notes = survey.notes({entry for key in starts for entry in users.starting(survey.archive, key)})
        return [
            note
            for note in notes
            if self.in_time(note) and (note.damaged or any(map(self.names_url, note.urls)))
        ]

    def reach(self, survey: Survey) -> list[Note]:
        """The records that are named, and those that are part of them or copies of them."""
        found = {entry for entry in self._wanted(survey) if self.in_time(survey.note(entry))}
        found |= {note.entry for note in self.with_urls(survey) if note.entry.kind == "snapshot"}
        found |= _second_looks(survey, found)
        found |= _borrowed_for(survey, found)
        return survey.notes(found | _renderings(survey, found))

    def _wanted(self, survey: Survey) -> Iterator[Entry]:
        archive = survey.archive
        if (self.since or self.before) and not (self.ids or self.urls or self.hosts):
            yield from users.of_days(archive, self.since, self.before)
        for name in self.ids:
            yield from users.owned_by(archive, name)
            if entry := archive.entry(name):
                yield entry
                # A file that the user or another session made is not this call's, though it read it first.
                made = _first_used_by(survey, entry)
                yield from (each for each in made if each.kind != "file" or each.owner == entry.owner)


@dataclass(frozen=True)
class Exactly(Targets):
    """A user who names a session or a call means all that it made. A tombstone means only what it lists."""

    def reach(self, survey: Survey) -> list[Note]:
        archive, ids = survey.archive, set(self.ids)
        near = {each for name in ids for each in (archive.entry(name), *users.naming(archive, name)) if each}
        return [note for note in survey.notes(near) if note.entry.id in ids or note.renders in ids]


def _first_used_by(survey: Survey, call: Entry) -> list[Entry]:
    used = survey.records_among(survey.note(call).refs) if call.kind == "call" else []
    return [
        each
        for each in used
        if each.kind != "call" and users.first_call_using(survey.archive, each.hash) == call
    ]


def _second_looks(survey: Survey, found: Iterable[Entry]) -> set[Entry]:
    """A call that looked again at what is forgotten made a copy of it."""
    lookers = {looker for entry in found for looker in users.naming(survey.archive, entry.id)}
    return {each for looker in lookers for each in _first_used_by(survey, looker) if each.kind == "snapshot"}


def _borrowed_for(survey: Survey, found: Collection[Entry]) -> set[Entry]:
    refs = {digest for entry in found for digest in survey.note(entry).refs}
    notes = survey.around_borrowed(refs)
    going = borrowed_only_by({entry.id for entry in found}, notes)
    return {note.entry for note in notes if note.entry.id in going}


def _renderings(survey: Survey, found: Iterable[Entry]) -> set[Entry]:
    """The renderings of one retrieval go together."""
    archive = survey.archive
    originals = {survey.note(entry).renders or entry.id for entry in found if entry.kind == "snapshot"}
    near = (each for name in originals for each in (archive.entry(name), *users.naming(archive, name)))
    snapshots = survey.notes(each for each in near if each and each.kind == "snapshot")
    return {note.entry for note in snapshots if note.damaged or (note.renders or note.entry.id) in originals}


def borrowed_only_by(named: set[str], notes: Sequence[Note], hashes: Iterable[str] = ()) -> set[str]:
    """What an import brought along for the named records, or is in `hashes`, and no other record needs."""
    released = set(hashes)
    held: set[str] = set()
    going: set[str] = set()
    for note in reversed(notes):
        entry = note.entry
        if entry.is_borrowed and entry.hash in released and entry.hash not in held:
            going.add(entry.id)
        (released if entry.id in named or entry.id in going else held).update(note.refs)
    return going


def is_at_or_below(other: str, path: str) -> bool:
    return other == path or other.startswith((f"{path}/", f"{path}\\")) or not path


def records_of_file(survey: Survey, workspace: str, path: str) -> set[str]:
    """The ids of all that has this file or folder: versions, calls that name it, and a grant's snapshots.

    `path` is one of the workspace ("" for all of it), or a granted one.
    """
    archive = survey.archive
    near = survey.notes(
        each for each in users.starting(archive, keys.of_path(path)) if each.workspace == workspace
    )
    found = [note.entry for note in near if any(is_at_or_below(each, path) for each in note.paths)]
    tree = Tree(archive, workspace)
    ids = {each.id for each in found} | {each.id for each in tree.versions(path)}  # damaged ones too
    # A moved file's earlier versions are under its old name, which another file may have had before or since.
    files = [each for each in found if each.kind == "file"]
    while files:
        moved = (record for record in archive.undamaged([files.pop()]) if record.get("moved"))
        origins = (archive.entry(name) for record in moved for name in record["mentions"] if name not in ids)
        for origin in filter(None, origins):
            life = set(_same_file(tree, archive.read(origin)["path"], origin.n)) - ids
            ids.update(life)
            files += filter(None, map(archive.entry, life))
    return ids


def _same_file(tree: Tree, path: str, n: int) -> list[str]:
    """The ids of a path's versions from the deletion before `n` up to the one after it."""
    history = tree.history(path)
    begun = max((each.n for each in history if not each.object and each.n < n), default=0)
    ended = min((each.n for each in history if not each.object and each.n > n), default=n)
    return [each.id for each in history if begun < each.n <= ended]
