"""The recorded sessions that a replay draws on."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from functools import cached_property

from citebag.capture.library import Reach
from citebag.model.records import Record
from citebag.model.sources import snapshot_urls
from citebag.store.archive import Archive, Entry
from citebag.web.urls import loose_key

# Gives equal keys to calls that ask for the same thing, and None to a call that is never repeated.
CallKey = Callable[[Record], bytes | None]


class Source:
    """Fixed when the replay starts: what its sessions record later is no part of it."""

    def __init__(self, archive: Archive, sessions: Sequence[str], key_of: CallKey) -> None:
        self.archive = archive
        self.sessions = tuple(sessions)
        self._key_of = key_of
        self._until = archive.last_n
        self._tombstones = self._read_tombstones()
        self._replays: set[str] = set()

    def _read_tombstones(self) -> list[Entry]:
        return [entry for session in self.sessions for entry in self.archive.entries(session, "tombstone")]

    @property
    def forgotten_at(self) -> str | None:
        return max((entry.at for entry in self._tombstones), default=None)

    def drop_forgotten(self) -> None:
        """What is forgotten while the replay runs must leave its memory too."""
        if (tombstones := self._read_tombstones()) != self._tombstones:
            self._tombstones = tombstones
            for name, member in vars(Source).items():
                if isinstance(member, cached_property):
                    vars(self).pop(name, None)

    @cached_property
    def _entries(self) -> list[Entry]:
        entries = (entry for session in self.sessions for entry in self.archive.entries(session, "call"))
        return [entry for entry in entries if entry.n <= self._until]

    @cached_property
    def calls(self) -> list[Record]:
        return self.archive.undamaged(self._entries)

    @cached_property
    def _answers(self) -> dict[bytes, list[Record]]:
        answers = defaultdict(list)
        for call in self.calls:
            # Nobody received the result of a cancelled call.
            if call.get("error") != "cancelled" and (key := self._key_of(call)):
                answers[key].append(call)
        return dict(answers)

    def repeat(self, key: bytes, asked: Counter[bytes]) -> Record | None:
        """The recorded call with this key: in recorded order, then the last again. `asked` keeps count."""
        if not (calls := self._answers.get(key)):
            return None
        asked[key] += 1
        return calls[min(asked[key], len(calls)) - 1]

    @cached_property
    def snapshot_ids(self) -> dict[str, None]:
        return dict.fromkeys(snapshot for call in self.calls for snapshot in call["snapshots"])

    @cached_property
    def snapshots(self) -> list[Record]:
        """The pages, in recorded order. A granted file's snapshot is not one."""
        read = self.archive.undamaged(filter(None, map(self.archive.entry, self.snapshot_ids)))
        return [snapshot for snapshot in read if not snapshot.get("path")]

    @cached_property
    def _by_url(self) -> dict[str, list[Record]]:
        by_url = defaultdict(list)
        for snapshot in reversed(self.snapshots):
            for key in {key for url in snapshot_urls(snapshot) for key in (url, loose_key(url))}:
                by_url[key].append(snapshot)
        return dict(by_url)

    def snapshots_of(self, url: str) -> list[Record]:
        """Newest first. Another spelling of the URL will do if this one was not read."""
        return self._by_url.get(url) or self._by_url.get(loose_key(url), [])

    @cached_property
    def _ids(self) -> set[str]:
        calls = {name for call in self.calls for name in (call.id, call.get("replays", call.id))}
        return {*self.sessions, *self.snapshot_ids, *calls}

    @cached_property
    def recorded_reach(self) -> Reach:
        entries = (*self._entries, *filter(None, map(self.archive.entry, self.snapshot_ids)))
        workspaces = dict.fromkeys(entry.workspace for entry in entries)
        return Reach(tuple(workspaces), {snapshot["text"]: snapshot.id for snapshot in self.snapshots})

    @property
    def reach(self) -> Reach:
        """The source's pages, and those that the replay has since fetched live."""
        recorded = self.recorded_reach
        own = [entry for session in self._replays for entry in self.archive.entries(session, "snapshot")]
        texts = {snapshot["text"]: snapshot.id for snapshot in self.archive.undamaged(own)}
        workspaces = dict.fromkeys((*recorded.workspaces, *(entry.workspace for entry in own)))
        return Reach(tuple(workspaces), texts | (recorded.texts or {}))

    def why_unread(self, url: str) -> tuple[str, str] | None:
        """The call in which `url` was a hit that was not read, and the reason."""
        hits = ((call.id, hit) for call in self.calls for hit in call["details"].get("hits", ()))
        return next(
            ((call, hit["dropped"]) for call, hit in hits if hit["url"] == url and hit["dropped"]), None
        )

    def replayed_in(self, session: str) -> None:
        self._replays.add(session)

    def shows(self, entry: Entry) -> bool:
        """Whether the replaying model may see a record: the source's evidence, and its own."""
        return entry.id in self._ids or entry.owner in self._replays
