"""The recorded sessions that a replay draws on."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from functools import cached_property

from citebag.model.records import Record
from citebag.store.archive import Archive, Entry

# Gives equal keys to calls that ask for the same thing, and None to a call that is never repeated.
CallKey = Callable[[Record], bytes | None]


class Source:
    """Fixed when the replay starts: what its sessions record later is no part of it."""

    def __init__(self, archive: Archive, sessions: Sequence[str], key_of: CallKey) -> None:
        self.archive = archive
        self.sessions = tuple(sessions)
        self._key_of = key_of
        self._entries = [entry for session in sessions for entry in archive.entries(session, "call")]
        self._asked: Counter[bytes] = Counter()
        self._replays: set[str] = set()

    @cached_property
    def calls(self) -> list[Record]:
        return [self.archive.read(entry) for entry in self._entries]

    @cached_property
    def _answers(self) -> dict[bytes, list[Record]]:
        answers = defaultdict(list)
        for call in self.calls:
            # Nobody received the result of a cancelled call.
            if call.get("error") != "cancelled" and (key := self._key_of(call)):
                answers[key].append(call)
        return dict(answers)

    def repeat(self, key: bytes) -> Record | None:
        """The recorded call with this key: in recorded order, then the last again."""
        if not (calls := self._answers.get(key)):
            return None
        self._asked[key] += 1
        return calls[min(self._asked[key], len(calls)) - 1]

    @cached_property
    def snapshot_ids(self) -> dict[str, None]:
        return dict.fromkeys(snapshot for call in self.calls for snapshot in call["snapshots"])

    @cached_property
    def snapshots(self) -> list[Record]:
        """In recorded order."""
        return [self.archive.record(snapshot) for snapshot in self.snapshot_ids]

    @cached_property
    def _ids(self) -> set[str]:
        calls = {name for call in self.calls for name in (call.id, call.get("replays", call.id))}
        return {*self.sessions, *self.snapshot_ids, *calls}

    def replayed_in(self, session: str) -> None:
        self._replays.add(session)

    def shows(self, entry: Entry) -> bool:
        """Whether the replaying model may see a record: the source's evidence, and its own."""
        return entry.id in self._ids or entry.owner in self._replays
