"""What the user asked to forget, and which records that names."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from citebag.forget.survey import Note
from citebag.model.errors import CitebagError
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
                first_user.update({digest: note.entry.id for digest in note.refs if digest not in first_user})
        for note in notes:
            entry = note.entry
            made_by = first_user.get(entry.hash) if entry.kind != "call" else None
            by_url = entry.kind == "snapshot" and any(map(self.names_url, note.urls))
            wanted = by_date or by_url or not ids.isdisjoint((entry.id, entry.owner, made_by))
            if wanted and self.in_time(note) and entry.kind not in PERMANENT:
                named.add(entry.id)
        # A call that looked again at what is forgotten made a copy of it.
        lookers = {note.entry.id for note in notes if not named.isdisjoint(note.mentions)}
        snapshots = (note.entry for note in notes if note.entry.kind == "snapshot")
        named |= {entry.id for entry in snapshots if first_user.get(entry.hash) in lookers}
        named |= _borrowed_only_by(named, notes)
        # The renderings of one retrieval go together.
        retrievals = {note.renders or note.entry.id for note in notes if note.entry.id in named}
        named |= {note.entry.id for note in notes if (note.renders or note.entry.id) in retrievals}
        staying = (note.entry for note in notes if note.entry.id not in named)
        return named - {entry.owner for entry in staying if entry.kind not in PERMANENT}


def _borrowed_only_by(named: set[str], notes: Sequence[Note]) -> set[str]:
    """What an import brought along for the named records, and no other record needs."""
    released: set[str] = set()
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
