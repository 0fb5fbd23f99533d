"""`citebag serve`."""

import asyncio
import gc
from collections.abc import Sequence
from pathlib import Path

import click

from citebag.cli.common import (
    choose_workspace,
    find_sessions,
    load_config,
    open_archive,
    since_option,
    store_path,
    workspace_option,
)
from citebag.cli.tools import budget_option, session_option
from citebag.host.catalog import GROUPS
from citebag.host.options import Options


@click.command()
@click.argument("words", nargs=-1, metavar=f"[{'] ['.join(GROUPS)}]")
@workspace_option
@session_option
@budget_option
@click.option("--replay", multiple=True, metavar="SESSION|BUNDLE", help="Freeze the web at these sessions.")
@since_option
@click.option("--then-live", is_flag=True, help="In a replay, use the live web for what was not recorded.")
def serve(
    words: tuple[str, ...],
    workspace: str | None,
    session: str | None,
    budget: int | None,
    replay: tuple[str, ...],
    since: str | None,
    then_live: bool,
) -> None:
    """Run the MCP server on stdio, with all tool groups or the named ones.

    \b
    citebag serve search fetch
    citebag serve --replay latest
    citebag serve --replay research.zip --then-live
    """
    groups = tuple(word.lower() for word in words if word.lower() in GROUPS)
    others = [word for word in words if word.lower() not in GROUPS]  # as in `--replay one two`
    if others and not replay:
        raise click.UsageError(f"{others[0]} is not a tool group. They are {', '.join(GROUPS)}.")
    if (then_live or since) and not replay:
        raise click.UsageError("--then-live and --since go with --replay.")
    sources = replayed_sessions([*replay, *others], workspace, since)
    where = (store_path(), load_config(), choose_workspace(workspace))
    options = Options(*where, groups or tuple(GROUPS), session, budget, sources, then_live)
    # Importing the SDK makes many objects and no garbage; collecting meanwhile costs a tenth of start-up.
    gc.disable()
    from citebag.host.stdio import serve_stdio

    gc.freeze()
    gc.enable()
    asyncio.run(serve_stdio(options))


def replayed_sessions(words: Sequence[str], workspace: str | None, since: str | None) -> tuple[str, ...]:
    """A bundle is imported first, because the replay's own records refer to what it holds."""
    ids: list[str] = []
    for word in words:
        path = Path(word).expanduser()
        if path.suffix.lower() == ".zip" or (word != "latest" and path.is_file()):
            from citebag.exchange.bundle.importing import import_bundle

            ids += import_bundle(open_archive(create=True), path).sessions
        else:
            ids += (session.id for session in find_sessions(open_archive(), [word], workspace, since))
    return tuple(dict.fromkeys(ids))
