"""`citebag serve`."""

import asyncio
import gc

import click

from citebag.cli.common import (
    choose_workspace,
    find_session,
    load_config,
    open_archive,
    store_path,
    workspace_option,
)
from citebag.cli.tools import budget_option, session_option
from citebag.host.catalog import GROUPS
from citebag.host.options import Options


@click.command()
@click.argument("groups", nargs=-1, type=click.Choice(list(GROUPS), case_sensitive=False))
@workspace_option
@session_option
@budget_option
@click.option("--replay", multiple=True, metavar="SESSION", help="Freeze the web at this session.")
def serve(
    groups: tuple[str, ...],
    workspace: str | None,
    session: str | None,
    budget: int | None,
    replay: tuple[str, ...],
) -> None:
    """Run the MCP server on stdio, with all tool groups or the named ones.

    \b
    citebag serve search fetch
    citebag serve --replay latest
    """
    sources = tuple(dict.fromkeys(find_session(open_archive(), each, workspace).id for each in replay))
    options = Options(
        store_path(),
        load_config(),
        choose_workspace(workspace),
        groups or tuple(GROUPS),
        session,
        budget,
        sources,
    )
    # Importing the SDK makes many objects and no garbage; collecting meanwhile costs a tenth of start-up.
    gc.disable()
    from citebag.host.stdio import serve_stdio

    gc.freeze()
    gc.enable()
    asyncio.run(serve_stdio(options))
