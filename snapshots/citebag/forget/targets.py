"""What the user asked to forget, and which records that names."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from citebag.forget.survey import Note
from citebag.model.errors import CitebagError
from citebag.store.archive import Archive
from citebag.store.files import Tree
from citebag.web.urls import host_matches, host_of, loose_key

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
    def _keys(self) -> set[str]:
        return set(map(loose_key, self.urls))

    def names_url(self, url: str) -> bool:
        try:
            by_host = bool(self.hosts) and host_matches(host_of(url), self.hosts)
            return by_host or (bool(self.urls) and loose_key(url) in self._keys)
        except CitebagError:
            return False

    def in_time(self, note: Note) -> bool:
        return (self.since or "") <= note.time < (self.before or "~")

    def named(self, notes: Sequence[Note]) -> set[str]:
        """The ids of the records that go whatever else they hold."""
        by_date = bool(self.since or self.before) and not (self.ids or self.urls or self.hosts)
        ids, named, first_user = set(self.ids), set(), {}
        for note in notes:
            if note.entry.kind == "call":
                first_user.update({digest: note.entry for digest in note.refs if digest not in first_user})
        for note in notes:
            entry = note.entry
            user = first_user.get(entry.hash) if entry.kind != "call" else None
            # A file that the user or another session made is not this call's, though it read it first.
            made_by = user.id if user and (entry.kind != "file" or user.owner == entry.owner) else None
            by_url = entry.kind == "snapshot" and any(map(self.names_url, note.urls))
            wanted = by_date or by_url or not ids.isdisjoint((entry.id, entry.owner, made_by))
            if wanted and self.in_time(note) and entry.kind not in PERMANENT:
                named.add(entry.id)
        # A call that looked again at what is forgotten made a copy of it.
        lookers = {note.entry.id for note in notes if not named.isdisjoint(note.mentions)}
        snapshots = (note.entry for note in notes if note.entry.kind == "snapshot")
        named |= {
            entry.id for entry in snapshots if (user := first_user.get(entry.hash)) and user.id in lookers
        }
        named |= borrowed_only_by(named, notes)
        # The renderings of one retrieval go together.
        retrievals = {note.renders or note.entry.id for note in notes if note.entry.id in named}
        named |= {note.entry.id for note in notes if (note.renders or note.entry.id) in retrievals}
        staying = (note.entry for note in notes if note.entry.id not in named)
        return named - {entry.owner for entry in staying if entry.kind not in PERMANENT}


def borrowed_only_by(named: set[str], notes: Sequence[Note], hashes: Iterable[str] = ()) -> set[str]:
    """What an import brought along for the named records, or is in `hashes`, and no other record needs."""
    released = set(hashes)
    held: set[str] = set()
    going: set[str] = set()
    for note in reversed(notes):
        entry = note.entry
        if (
            entry.origin
            and entry.owner == entry.workspace
            and entry.hash in released
            and entry.hash not in held
        ):
            going.add(entry.id)
        (released if entry.id in named or entry.id in going else held).update(note.refs)
    return going


def records_of_file(archive: Archive, workspace: str, path: str) -> set[str]:
    """The ids of all that has this file or folder: versions, calls that name it, and a grant's snapshots.

    `path` is one of the workspace ("" for all of it), or a granted one.
    """

    def is_meant(other: str) -> bool:
        return other == path or other.startswith((f"{path}/", f"{path}\\")) or not path

    kinds = ("file", "call", "snapshot")
    entries = (each for each in archive.all_entries() if each.workspace == workspace and each.kind in kinds)
    ids: set[str] = set()
    origins: list[str] = []
    for record in (record for entry in entries for record in archive.undamaged([entry])):
        paths = [record.get("path"), *record.get("details", {}).get("paths", ())]
        if any(isinstance(each, str) and is_meant(each) for each in paths):
            ids.add(record.id)
            origins += record.get("mentions", ()) if record.get("moved") else ()
    tree = Tree(archive, workspace)
    ids.update(each.id for each in tree.versions(path))  # damaged ones too
    # A moved file's earlier versions are under its old name, which another file may have had before or since.
    while origins:
        if not (entry := archive.entry(origins.pop())) or entry.id in ids:
            continue
        history = tree.history(archive.read(entry)["path"])
        begun = max((each.n for each in history if not each.object and each.n < entry.n), default=0)
        ended = min((each.n for each in history if not each.object and each.n > entry.n), default=entry.n)
        for record in (archive.record(each.id) for each in history if begun < each.n <= ended):
            ids.add(record.id)
            origins += record.get("mentions", ()) if record.get("moved") else ()
    return ids
