"""What the commands share: where the archive and the config are, and how to print."""

import json
import os
import re
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from citebag.model.clock import stamp
from citebag.model.errors import CitebagError

if TYPE_CHECKING:
    from citebag.config import Config
    from citebag.model.records import Record
    from citebag.store.archive import Archive
    from citebag.store.sessions import Session
    from citebag.store.workspaces import WorkspaceChoice

C = TypeVar("C", bound=click.Command)

_RECORD_ID = re.compile(r"(?:[a-z]|ses)_[0-9a-f]{8,}")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


class _Date(click.ParamType[str]):
    """A date or time in ISO form, in UTC unless it says otherwise, as the text that records hold."""

    name = "date"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> str:
        try:
            moment = datetime.fromisoformat(value)
            return stamp(moment if moment.tzinfo else moment.replace(tzinfo=UTC))
        except (ValueError, OverflowError):
            self.fail(f"{value} is not a date like 2027-01-31 or 2027-01-31T09:00Z.", param, ctx)


DATE = _Date()
since_option = click.option(
    "--since", type=DATE, help="Of workspace:NAME, only the sessions from this date on."
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object a line.")
workspace_option = click.option("--workspace", metavar="NAME", help="Use this workspace, not this folder's.")


def user_path(written: str | Path) -> Path:
    """Unlike pathlib, os.path leaves a `~name` that is no user as it is, and does not raise."""
    return Path(os.path.expanduser(written)).absolute()  # noqa: PTH111


def _remember(context: click.Context, option: click.Parameter, value: Path | None) -> None:
    # A flag before the command must not lose to the environment after it.
    key = f"citebag.{option.name}"
    typed = context.get_parameter_source(option.name or "") is click.core.ParameterSource.COMMANDLINE
    if value and (typed or key not in context.meta):
        context.meta[key] = user_path(value)


def location_options(command: C) -> C:
    for name, metavar, meaning in (
        ("store", "DIR", "The archive's folder"),
        ("config", "FILE", "The config file"),
    ):
        variable = f"CITEBAG_{name.upper()}"
        command.params.append(
            click.Option(
                [f"--{name}"],
                type=click.Path(path_type=Path, readable=False),
                metavar=metavar,
                envvar=variable,
                help=f"{meaning} (or {variable}).",
                expose_value=False,
                callback=_remember,
            )
        )
    return command


def store_path() -> Path:
    from citebag.config import default_store

    return click.get_current_context().meta.get("citebag.store") or default_store()


def load_config() -> "Config":
    from citebag.config import load

    return load(click.get_current_context().meta.get("citebag.config"))


def open_archive(*, create: bool = False) -> "Archive":
    from citebag.store.archive import Archive

    return click.get_current_context().with_resource(Archive(store_path(), create=create))


def choose_workspace(name: str | None) -> "WorkspaceChoice":
    from citebag.store.workspaces import WorkspaceChoice

    try:
        return WorkspaceChoice.of(name, Path.cwd())
    except FileNotFoundError:
        raise CitebagError("not_found", "the working folder no longer exists", "Change to another.") from None


def find_session(
    archive: "Archive", wanted: str, workspace: str | None = None, *, elsewhere: bool = True
) -> "Session":
    from citebag.store.sessions import resolve_session
    from citebag.store.workspaces import find_workspace, workspace_names

    here = find_workspace(archive, choose_workspace(workspace))
    session = resolve_session(archive, wanted, here)
    if wanted == "latest" and session.workspace != here:
        if workspace or not elsewhere:
            cause = f"the workspace {workspace or 'of this folder'} has no session"
            raise CitebagError("not_found", cause, "`citebag log` lists the sessions and their workspaces.")
        name = workspace_names(archive).get(session.workspace)
        click.echo(printable(f"This folder has no session; latest is {session.id} of {name}."), err=True)
    return session


def find_record(archive: "Archive", wanted: str, workspace: str | None = None) -> "Record":
    """The record with this id, or the session with this name."""
    if not (archive.entry(wanted) or _RECORD_ID.fullmatch(wanted)):
        wanted = find_session(archive, wanted, workspace).id
    return archive.record(wanted)


def find_sessions(
    archive: "Archive", words: Iterable[str], workspace: str | None = None, since: str | None = None
) -> list["Session"]:
    """The sessions that ids, names, `latest` and `workspace:NAME` stand for; a workspace's oldest first."""
    from citebag.store.sessions import list_sessions
    from citebag.store.workspaces import find_workspace

    found: list[Session] = []
    for word in words:
        if not word.startswith("workspace:"):
            found.append(find_session(archive, word, workspace))
            continue
        chosen = find_workspace(archive, choose_workspace(word.removeprefix("workspace:")))
        sessions = list_sessions(archive, chosen) if chosen else []
        if not (wanted := [each for each in sessions if not each.replays and each.last_at >= (since or "")]):
            cause = f"{word} has no session{f' since {since[:10]}' if since else ''}"
            raise CitebagError("not_found", cause, "`citebag log` lists the sessions and their workspaces.")
        found += reversed(wanted)
    return list({session.id: session for session in found}.values())


def size_text(size: float) -> str:
    for unit in ("bytes", "KB", "MB"):
        if size < 999.5:  # which three digits would round to 1e+03
            return f"{size:.3g} {unit}"
        size /= 1000
    return f"{size:,.1f} GB"


def printable(untrusted: str) -> str:
    """Text that cannot steer a terminal."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], untrusted.replace("\r\n", "\n"))


def say(text: str = "", **style: Any) -> None:
    """`style` is as for `click.style`, and shows only on a terminal."""
    shown = printable(text)
    click.echo(click.style(shown, **style) if style else shown)


def say_json(rows: Iterable[Any]) -> None:
    for row in rows:
        click.echo(json.dumps(row))


def say_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Aligned columns that are never cut, so that an id can always be copied."""
    table = [[_cell(value) for value in row] for row in (header, *rows)]
    widths = [max(map(_columns, cells)) for cells in zip(*table, strict=True)]

    def line(row: list[str]) -> str:
        padded = (cell + " " * (width - _columns(cell)) for cell, width in zip(row, widths, strict=True))
        return "  ".join(padded).rstrip()

    say(line(table[0]), bold=True)
    say("\n".join(map(line, table[1:])))


def _cell(value: object) -> str:
    return "" if value is None else printable(" ".join(str(value).split()))


def _columns(text: str) -> int:
    """How many of a terminal's it takes."""
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)
