"""What the commands share: where the archive and the config are, and how to print."""

import json
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

if TYPE_CHECKING:
    from citebag.config import Config
    from citebag.store.archive import Archive
    from citebag.store.sessions import Session
    from citebag.store.workspaces import WorkspaceChoice

C = TypeVar("C", bound=click.Command)

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object a line.")
workspace_option = click.option("--workspace", metavar="NAME", help="Use this workspace, not this folder's.")


def _remember(context: click.Context, option: click.Parameter, value: Path | None) -> None:
    # A flag before the command must not lose to the environment after it.
    key = f"citebag.{option.name}"
    typed = context.get_parameter_source(option.name or "") is click.core.ParameterSource.COMMANDLINE
    if value and (typed or key not in context.meta):
        context.meta[key] = value.expanduser().absolute()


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

    return WorkspaceChoice.of(name, Path.cwd())


def find_session(archive: "Archive", wanted: str, workspace: str | None = None) -> "Session":
    from citebag.store.sessions import resolve_session
    from citebag.store.workspaces import find_workspace

    return resolve_session(archive, wanted, find_workspace(archive, choose_workspace(workspace)))


def printable(untrusted: str) -> str:
    """Text that cannot steer a terminal."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], untrusted.replace("\r\n", "\n"))


def say(text: str = "") -> None:
    click.echo(printable(text))


def say_json(rows: Iterable[Any]) -> None:
    for row in rows:
        click.echo(json.dumps(row))


def say_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Aligned columns that are never cut, so that an id can always be copied."""
    table = [list(header), *([" ".join(str("" if c is None else c).split()) for c in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    head, *lines = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in table)
    click.secho(head, bold=True)
    say("\n".join(lines))
