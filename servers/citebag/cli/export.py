"""`citebag export`."""

import os
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import click

from citebag.cli.common import (
    find_sessions,
    load_config,
    open_archive,
    printable,
    say,
    since_option,
    size_text,
    user_path,
    workspace_option,
)
from citebag.cli.progress import byte_progress
from citebag.cli.verify import say_faults
from citebag.exchange.bundle.damage import faults_of, without
from citebag.exchange.bundle.layout import bundle_hash
from citebag.exchange.selection import Selection, select
from citebag.model.errors import CitebagError
from citebag.model.records import representable
from citebag.store.archive import Archive
from citebag.store.database import is_disk_full, sync_folder
from citebag.store.exports import note_export
from citebag.store.sessions import Session

_HISTORIES = ("anthropic", "openai-responses", "openai-chat", "gemini")
_FORMATS = ("bag", "html", "wacz", "markdown", *_HISTORIES)
_ENDINGS = {".html": "html", ".htm": "html", ".wacz": "wacz", ".md": "markdown", ".markdown": "markdown"}
_IDS_NAMED = 10


@click.command()
@click.argument("words", nargs=-1, required=True, metavar="SESSION...")
@click.option(
    "-o", "--output", required=True, type=click.Path(path_type=Path), metavar="FILE", help="Where it goes."
)
@click.option(
    "--format",
    "chosen",
    type=click.Choice(_FORMATS, case_sensitive=False),
    help="By default bag, or what the ending of FILE tells.",
)
@workspace_option
@since_option
@click.option("--force", is_flag=True, help="Replace FILE if it exists.")
@click.option("--skip-damaged", is_flag=True, help="Leave out what is damaged (bag and html).")
def export(
    words: tuple[str, ...],
    output: Path,
    chosen: str | None,
    workspace: str | None,
    since: str | None,
    force: bool,
    skip_damaged: bool,
) -> None:
    """Write sessions to one file: a bundle, a web page, a web archive, a brief or a model's history.

    SESSION is an id, a name, `latest` or `workspace:NAME`.

    \b
    citebag export latest -o research.zip
    citebag export latest -o history.json --format anthropic
    """
    format = chosen or _format_of(output)
    if skip_damaged and format not in ("bag", "html"):
        raise click.UsageError("--skip-damaged goes with the formats bag and html.")
    archive = open_archive()
    sessions = find_sessions(archive, words, workspace, since)
    target = _target(output, archive, force)
    selection, secrets = screened(archive, sessions, skip_damaged)
    sessions = [session for session in sessions if session.id in selection.sessions]
    with _whole_or_not_at_all(target, force) as out:
        _write(format, archive, sessions, selection, out)
    say_contents(sessions, selection)
    say(f"Wrote {output} ({format}, {size_text(target.stat().st_size)}).")
    if format == "bag":
        say(f"Keep its hash elsewhere, for `citebag verify FILE --expect HASH`:\n{bundle_hash(target)}")
    warn_of_secrets(secrets)
    try:
        note_export(archive, sessions, representable(str(target)))
    except CitebagError as error:
        _warn(f"`citebag forget` will not know of this copy, because {error.cause}")


def _warn(text: str) -> None:
    click.echo(printable(f"warning: {text}."), err=True)


def _format_of(output: Path) -> str:
    if (ending := output.suffix.lower()) in (".json", ".jsonl"):
        raise click.UsageError(f"Say which history {output.name} is for: --format {'|'.join(_HISTORIES)}.")
    return _ENDINGS.get(ending, "bag")


def _exists(path: Path) -> CitebagError:
    return CitebagError("conflict", f"{path} exists", "Give another name, or --force to replace it.")


def _target(output: Path, archive: Archive, force: bool) -> Path:
    target = user_path(output).resolve()
    if not target.parent.is_dir():
        raise CitebagError("not_found", f"there is no folder {target.parent}", "Make it first.")
    if str(output) == "-" or (target.exists() and not target.is_file()):
        raise CitebagError("invalid_input", f"{output} is not a file", "Give -o a file's name.")
    if target.exists() and target.is_relative_to(archive.folder.resolve()):
        raise CitebagError("invalid_input", f"{output} is in the archive's folder", "Export to another.")
    if target.exists() and not force:
        raise _exists(output)
    return target


@contextmanager
def _whole_or_not_at_all(target: Path, force: bool) -> Iterator[BinaryIO]:
    descriptor, name = tempfile.mkstemp(prefix=".citebag-", suffix=".partial", dir=target.parent)
    try:
        with os.fdopen(descriptor, "w+b") as out:
            yield out
            out.flush()
            os.fsync(descriptor)
        if target.exists() and not force:
            raise _exists(target)
        Path(name).replace(target)
    except OSError as error:
        if not is_disk_full(error):
            raise
        cause = f"the disk of {target.parent} is full, so nothing was exported"
        raise CitebagError("too_large", cause, "Free some space, or give -o a file elsewhere.") from error
    finally:
        Path(name).unlink(missing_ok=True)
    sync_folder(target.parent)


def screened(
    archive: Archive, sessions: Sequence[Session], skip_damaged: bool, verb: str = "exported"
) -> tuple[Selection, dict[str, list[str]]]:
    """What can be exported whole, and which of its records hold each kind of secret."""
    from citebag.exchange.secrets import screen

    selection = select(archive, [session.id for session in sessions])
    with byte_progress("Checking", lambda: sum(selection.sizes.values())) as advance:
        secrets = screen(archive, selection, load_config().secrets, advance)
    if not (faults := faults_of(archive, selection)):
        return selection, secrets
    say_faults(faults)
    whole = without(archive, selection, faults)
    if not whole.sessions:
        sys.exit(f"error damaged: the sessions' own records are damaged, so nothing was {verb}.")
    if not skip_damaged:
        sys.exit(f"error damaged: nothing was {verb}. With --skip-damaged, a bag holds all that is whole.")
    _warn(f"{len(selection.entries) - len(whole.entries):,} records are left out because of damage")
    return whole, only_in({entry.id for entry in whole.entries}, secrets)


def only_in(ids: set[str], secrets: dict[str, list[str]]) -> dict[str, list[str]]:
    kept = {kind: [each for each in holders if each in ids] for kind, holders in secrets.items()}
    return {kind: holders for kind, holders in kept.items() if holders}


def _write(
    format: str, archive: Archive, sessions: Sequence[Session], selection: Selection, out: BinaryIO
) -> None:
    if format == "bag":
        from citebag.exchange.bundle.writing import write_bundle
        from citebag.exchange.html.report import report

        with byte_progress("Exporting", lambda: sum(selection.sizes.values())) as advance:
            write_bundle(archive, selection, report(archive, selection, in_bundle=True), out, advance)
    elif format == "html":
        from citebag.exchange.html.report import report

        out.write(report(archive, selection, in_bundle=False))
    elif format == "wacz":
        from citebag.exchange.wacz import write_wacz

        write_wacz(archive, sessions, out)
    elif format == "markdown":
        from citebag.exchange.brief import write_brief

        write_brief(archive, sessions, out)
    else:
        from citebag.exchange.histories import write_history
        from citebag.host.catalog import GROUPS, tools_of

        tools = [(tool.name, tool.description, tool.schema) for tool in tools_of(GROUPS).values()]
        write_history(format, archive, sessions, out, tools=tools)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def say_contents(sessions: Sequence[Session], selection: Selection) -> None:
    calls = Counter(entry.owner for entry in selection.entries if entry.kind == "call")
    for session in sessions:
        say("  ".join(filter(None, (session.id, session.name, count(calls[session.id], "call")))))
    kinds = Counter(entry.kind for entry in selection.entries)
    objects = f"{count(len(selection.objects), 'object')} ({size_text(sum(selection.objects.values()))})"
    say(f"In all: {', '.join(count(number, kind) for kind, number in kinds.items())} and {objects}.")
    if kinds["transcript"]:
        say(
            "A bundle or page has the whole transcript: its path, what the client's own tools returned, "
            "reasoning, and injected context such as CLAUDE.md or AGENTS.md."
        )
    owners = set(selection.sessions)
    if borrowed := [entry.id for entry in selection.entries if entry.owner not in owners]:
        say(f"Used by these sessions, but recorded outside them: {_some(borrowed)}.")
    if listed := sorted(selection.mentioned - {entry.id for entry in selection.entries}):
        say(f"Not carried, but a result may show their names, URLs or queries: {_some(listed)}.")


def _some(ids: Sequence[str]) -> str:
    more = len(ids) - _IDS_NAMED
    return ", ".join(ids[:_IDS_NAMED]) + (f" and {more:,} more" if more > 0 else "")


def warn_of_secrets(secrets: dict[str, list[str]]) -> None:
    for kind, ids in secrets.items():
        _warn(f"what looks like a secret ({kind}) is in {_some(ids)}")
    if secrets:
        click.echo("Look with `citebag show ID` before you share it; `citebag forget ID` erases.", err=True)
