"""The archive as one session sees it."""

from collections.abc import Callable
from dataclasses import dataclass

from citebag.model.errors import CitebagError
from citebag.model.records import Record
from citebag.model.sources import Page
from citebag.store.archive import Archive, Entry
from citebag.store.sessions import Session, get_session, list_sessions


@dataclass(frozen=True)
class Library:
    """Any record by its id, which cannot be guessed; all else within the workspace. A replay sees less."""

    archive: Archive
    session: str
    workspace: str
    sources: tuple[str, ...] = ()  # the sessions that are being replayed
    visible: Callable[[Entry], bool] = lambda _: True

    def record(self, record_id: str) -> Record:
        if (entry := self.archive.entry(record_id)) and not self.visible(entry):
            cause = f"{record_id} is not part of the session that is being replayed"
            raise CitebagError("not_in_archive", cause, "Call evidence_read with no id to see what is.")
        return self.archive.record(record_id)

    def text(self, digest: str) -> str:
        return self.archive.objects.text(digest)

    def page(self, snapshot: Record) -> Page:
        return Page(snapshot, self.text(snapshot["text"]))

    def origin(self, record: Record) -> str | None:
        """Where a record came from, unless this archive retrieved it itself."""
        entry = self.archive.entry(record.id)
        return record.get("origin") or (entry.origin if entry else None)

    def calls(self, session: str) -> list[Record]:
        return list(self.archive.records(session, "call"))

    def recent_sessions(self, limit: int) -> list[Session]:
        if self.sources:
            return [found for each in self.sources if (found := get_session(self.archive, each))]
        return [each for each in list_sessions(self.archive, self.workspace, limit) if each.calls]

    def snapshots_of(self, url: str) -> list[Entry]:
        """What this workspace retrieved from `url`, newest first. Foreign records are never among them."""
        return list(filter(self.visible, self.archive.own_snapshots(url, self.workspace)))
