"""Remembers where sessions were copied to, since forgetting cannot reach those copies."""

from collections.abc import Collection, Sequence

from citebag.model.clock import now
from citebag.model.records import Record
from citebag.store.archive import Archive, Place
from citebag.store.sessions import Session
from citebag.store.workspaces import workspace_names


def note_export(archive: Archive, sessions: Sequence[Session], destination: str) -> None:
    fields = {"sessions": [session.id for session in sessions], "to": destination, "exported_at": now()}
    workspace = sessions[0].workspace
    archive.append(Place(workspace, workspace), [Record.new("export", (), fields)])


def exports_of(archive: Archive, sessions: Collection[str]) -> list[Record]:
    entries = (
        entry for workspace in workspace_names(archive) for entry in archive.entries(workspace, "export")
    )
    return [record for record in archive.undamaged(entries) if set(record["sessions"]).intersection(sessions)]
