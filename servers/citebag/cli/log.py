"""`citebag log`."""

from contextlib import suppress

import click

from citebag.cli.common import (
    find_session,
    json_option,
    open_archive,
    say,
    say_json,
    say_table,
    size_text,
    store_path,
    workspace_option,
)
from citebag.model.calls import call_summary
from citebag.model.clock import to_the_second
from citebag.model.errors import CitebagError
from citebag.model.records import Record
from citebag.store.archive import Archive
from citebag.store.database import FILE_NAME
from citebag.store.sessions import list_sessions
from citebag.store.workspaces import WorkspaceChoice, find_workspace, workspace_names


@click.command()
@click.argument("session", required=False)
@workspace_option
@json_option
def log(session: str | None, workspace: str | None, as_json: bool) -> None:
    """List the sessions, newest first, or one session's calls in order.

    SESSION is an id, a name or `latest`.

    \b
    citebag log
    citebag log latest --json
    """
    if session:
        archive = open_archive()
        say_calls(archive, find_session(archive, session, workspace).id, as_json)
    elif (store_path() / FILE_NAME).exists():
        _say_sessions(open_archive(), workspace, as_json)
    elif not as_json:
        say(f"No sessions yet in {store_path()}.")


def _say_sessions(archive: Archive, workspace: str | None, as_json: bool) -> None:
    names = workspace_names(archive)
    chosen = find_workspace(archive, WorkspaceChoice(workspace)) if workspace else None
    if workspace and not chosen:
        raise CitebagError("not_found", f"there is no workspace {workspace}", "`citebag log` lists them.")
    sessions = list_sessions(archive, chosen)
    if as_json:
        say_json(each._asdict() | {"workspace_name": names.get(each.workspace)} for each in sessions)
        return
    rows = (
        (
            *(each.id, to_the_second(each.started_at), each.calls, names.get(each.workspace), each.client),
            (each.name or "") + (f" (replays {', '.join(each.replays)})" if each.replays else ""),
        )
        for each in sessions
    )
    say_table(("SESSION", "STARTED", "CALLS", "WORKSPACE", "CLIENT", "NAME"), rows)
    say(f"\nThe archive takes {size_text(_size_on_disk(archive))} on disk in {archive.folder}.")


def _size_on_disk(archive: Archive) -> int:
    size = 0
    for path in (*archive.folder.glob("*.db*"), *archive.objects.folder.glob("*")):
        with suppress(FileNotFoundError):  # a server may remove its log or a partial file meanwhile
            size += path.stat().st_size
    return size


def say_calls(archive: Archive, session: str, as_json: bool) -> None:
    calls = archive.undamaged(archive.entries(session, "call"))
    if as_json:
        say_json(call.fields for call in calls)
        return
    rows = (
        (call.id, to_the_second(call["started_at"]), _ending(call), call_summary(call, 120)) for call in calls
    )
    say_table(("CALL", "STARTED", "RESULT", "REQUEST"), rows)


def _ending(call: Record) -> str:
    marks = (call.get("error", "ok"), call.get("replay"), call.get("amended_at") and "amended")
    return ", ".join(filter(None, marks))
