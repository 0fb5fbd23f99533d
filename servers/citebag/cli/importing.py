"""`citebag import`."""

from pathlib import Path

import click

from citebag.cli.common import (
    choose_workspace,
    find_session,
    load_config,
    open_archive,
    printable,
    say,
    say_table,
    store_path,
    user_path,
    workspace_option,
)
from citebag.cli.progress import byte_progress
from citebag.exchange.transcripts import finding
from citebag.exchange.transcripts.importing import Imported, import_transcript, would_bring_back
from citebag.exchange.transcripts.items import Transcript
from citebag.model.errors import CitebagError
from citebag.store.archive import Archive
from citebag.store.database import FILE_NAME
from citebag.store.sessions import Session, get_session, list_sessions
from citebag.store.workspaces import find_workspace, workspace_names
from citebag.web.redact import Redactor

_NOUNS = {
    "user": "messages to a model",
    "assistant": "messages from a model",
    "call": "calls joined to citebag's records",
    "tool": "other uses of tools",
    "reasoning": "readable reasoning",
    "compaction": "compactions",
    "system": "system prompts and injected context",
    "sealed": "sealed items, kept opaque",
    "unknown": "records of unknown types, kept as they are",
}


@click.command("import")
@click.argument("file", required=False, type=click.Path(path_type=Path))
@click.option(
    "--from",
    "source",
    type=click.Choice([*finding.CLIENTS, "messages"], case_sensitive=False),
    help="FILE is this client's transcript, or an API's list of messages.",
)
@click.option(
    "--session", metavar="SESSION", help="Put the transcript into this session, or a new one so named."
)
@workspace_option
def import_file(file: Path | None, source: str | None, session: str | None, workspace: str | None) -> None:
    """Add a bundle's sessions to the archive, or a client's transcript to its session.

    A bundle is verified first. Its sessions get a workspace of their own, and their pages never stand in
    for live ones. With --from and no FILE, the transcript is that client's latest in this project.

    \b
    citebag import research.zip
    citebag import --from codex
    citebag import --from messages history.json --session tides
    """
    file = file and user_path(file)
    if source == "messages" and not (file and session):
        raise click.UsageError("--from messages needs a FILE and --session.")
    if source:
        transcript = finding.find(source, file, Path.cwd())
        archive = open_archive(create=True)
        chosen = session and _session_or_name(archive, session, workspace)
        _say_imported(transcript, _import(archive, transcript, workspace, chosen))
    elif not file or session or workspace:
        raise click.UsageError("Give a bundle's FILE alone, or --from for a transcript.")
    else:
        _import_bundle(file)


def _session_or_name(archive: Archive, word: str, workspace: str | None) -> Session | str:
    if word == "latest" or word.startswith("ses_"):
        return find_session(archive, word, workspace, elsewhere=False)
    here = find_workspace(archive, choose_workspace(workspace))
    named = [each for each in list_sessions(archive, here) if here and each.name == word]
    return min(named, key=lambda each: bool(each.replays), default=word)


def _import(
    archive: Archive, transcript: Transcript, workspace: str | None, session: Session | str | None
) -> Imported:
    redactor = Redactor(load_config().secrets)
    return import_transcript(archive, transcript, choose_workspace(workspace), redactor, session)


def _say_imported(transcript: Transcript, imported: Imported) -> None:
    added = f"{imported.new.total():,} new events" if imported.new else "nothing new"
    say(f"Imported {added} from {transcript.path}{f' into {imported.session}' if imported.session else ''}.")
    types = ", ".join(f"{name} ({count:,})" for name, count in imported.unknown.most_common())
    for name, noun in _NOUNS.items():
        if imported.new[name]:
            say(f"{imported.new[name]:>7,}  {noun}{f': {types}' * (name == 'unknown')}")
    others = {
        "of those kept without their text, which may repeat what was forgotten": imported.withheld,
        "here already": imported.known,
        "forgotten, and left out": imported.forgotten,
    }
    for noun, count in others.items():
        if count:
            say(f"{count:>7,}  {noun}")
    for note in sorted(imported.notes):
        say(note)


def newest_conversation() -> Session | None:
    """Import this folder's newest conversation from any client, unless a recorded session is newer."""
    found: dict[str, Transcript] = {}
    for client in finding.CLIENTS:
        try:
            if newest := finding.newest(client, Path.cwd()):
                found[client] = newest
        except (CitebagError, OSError) as error:  # one client's files must not stand in the way of another's
            click.echo(printable(f"warning: {client}'s conversations were passed over: {error}"), err=True)
    if not found:
        return None
    client, transcript = max(found.items(), key=lambda each: each[1].updated_at)
    if (store_path() / FILE_NAME).exists() and _is_behind(open_archive(), transcript):
        return None
    archive = open_archive(create=True)
    if would_bring_back(archive, transcript, choose_workspace(None)):
        cause = f"the newest conversation here, in {transcript.path}, speaks of evidence that was forgotten"
        remedy = f"Name a session to continue, or take it in with `citebag import --from {client}`."
        raise CitebagError("conflict", cause, remedy)
    imported = _import(archive, transcript, None, None)
    for note in (f"Read the newest conversation here from {transcript.path}.", *sorted(imported.notes)):
        click.echo(printable(note), err=True)
    return get_session(archive, imported.session or "")


def _is_behind(archive: Archive, transcript: Transcript) -> bool:
    """Whether something else, such as the shell or a client with no transcripts, has made a call since."""
    try:
        latest = find_session(archive, "latest", elsewhere=False)
    except CitebagError:
        return False
    if latest.client == transcript.client and latest.conversation in (None, transcript.conversation):
        return False
    return any(call.at > transcript.updated_at for call in archive.newest(latest.id, "call", 1))


def _import_bundle(file: Path) -> None:
    from citebag.exchange.bundle.importing import import_bundle
    from citebag.exchange.bundle.reading import open_bundle

    with open_bundle(file) as bundle:
        size = bundle.bytes
    del bundle  # a large one's directory would be in memory twice
    archive = open_archive(create=True)
    with byte_progress("Importing", lambda: 2 * size) as advance:
        imported = import_bundle(archive, file, advance)
    names = workspace_names(archive)
    sessions = filter(None, (get_session(archive, each) for each in imported.sessions))
    rows = ((each.id, each.calls, names.get(each.workspace), each.name) for each in sessions)
    say_table(("SESSION", "CALLS", "WORKSPACE", "NAME"), rows)
    added = f"{imported.new_records:,} new records" if imported.new_records else "nothing new"
    say(f"\nImported {added} from the bundle {imported.hash}.")
