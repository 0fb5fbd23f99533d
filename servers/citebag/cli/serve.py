"""`citebag serve`."""

import asyncio
import gc
import re
from collections.abc import Sequence
from pathlib import Path

import click
from msgspec.structs import replace

from citebag.cli.common import (
    choose_workspace,
    find_session,
    find_sessions,
    load_config,
    open_archive,
    since_option,
    store_path,
    user_path,
    workspace_option,
)
from citebag.cli.tools import budget_option, session_option
from citebag.host.catalog import GROUPS
from citebag.host.options import Options


def _address(_context: click.Context, _option: click.Parameter, value: str | None) -> tuple[str, int] | None:
    if value is None:
        return None
    found = re.fullmatch(r"(?:(?:\[([^\]]+)\]|([^:/\s]*)):)?([0-9]{1,5})", value.strip())
    if not found or int(found[3]) > 65_535:
        raise click.BadParameter(f"{value} is not like 8765, localhost:8765, 0.0.0.0:8765 or [::1]:8765.")
    return found[1] or found[2] or "127.0.0.1", int(found[3])


@click.command()
@click.argument(
    "words",
    nargs=-1,
    metavar=f"[{'] ['.join(GROUPS)}]",
    shell_complete=lambda _context, _argument, typed: [each for each in GROUPS if each.startswith(typed)],
)
@workspace_option
@session_option
@budget_option
@click.option("--replay", multiple=True, metavar="SESSION|BUNDLE", help="Freeze the web at these sessions.")
@since_option
@click.option("--then-live", is_flag=True, help="In a replay, use the live web for what was not recorded.")
@click.option("--continue", "earlier", metavar="SESSION", help="Give the model this session's brief.")
@click.option(
    "--read",
    multiple=True,
    type=click.Path(path_type=Path, readable=False),
    metavar="FOLDER",
    help="Let models read this folder too.",
)
@click.option(
    "--http",
    callback=_address,
    metavar="[HOST:]PORT",
    help="Serve HTTP at /mcp, on loopback by default. The bearer token is CITEBAG_TOKEN, or is made up.",
)
@click.option("--allow-host", multiple=True, metavar="NAME", help="Another name that HTTP clients may use.")
def serve(
    words: tuple[str, ...],
    workspace: str | None,
    session: str | None,
    budget: int | None,
    replay: tuple[str, ...],
    since: str | None,
    then_live: bool,
    earlier: str | None,
    read: tuple[Path, ...],
    http: tuple[str, int] | None,
    allow_host: tuple[str, ...],
) -> None:
    """Run the MCP server on stdio or HTTP, with all tool groups or the named ones.

    \b
    citebag serve search fetch
    citebag serve --replay latest
    citebag serve --replay research.zip --then-live
    citebag serve --http 8765
    """
    groups = tuple(word.lower() for word in words if word.lower() in GROUPS)
    others = [word for word in words if word.lower() not in GROUPS]  # as in `--replay one two`
    if others and not replay:
        raise click.UsageError(f"{others[0]} is not a tool group. They are {', '.join(GROUPS)}.")
    if (then_live or since) and not replay:
        raise click.UsageError("--then-live and --since go with --replay.")
    if allow_host and not http:
        raise click.UsageError("--allow-host goes with --http.")
    sources = replayed_sessions([*replay, *others], workspace, since)
    config = load_config()
    granted = (*config.files.read, *(str(user_path(folder)) for folder in read))
    config = replace(config, files=replace(config.files, read=granted))
    brief, continues = _handoff(earlier, workspace, budget) if earlier else ("", None)
    options = Options(
        store_path(),
        config,
        choose_workspace(workspace),
        groups or tuple(GROUPS),
        session=session,
        budget=budget,
        replay=sources,
        then_live=then_live,
        brief=brief,
        continues=continues,
    )
    # Importing the SDK makes many objects and no garbage; collecting meanwhile costs a tenth of start-up.
    gc.disable()
    from citebag.host.stdio import serve_stdio

    gc.freeze()
    gc.enable()
    if http:
        from citebag.host.http import serve_http

        asyncio.run(serve_http(options, *http, allow_host))
    else:
        asyncio.run(serve_stdio(options))


def _handoff(word: str, workspace: str | None, budget: int | None) -> tuple[str, str]:
    """The brief of the session to continue, and its id."""
    from citebag.clients.handoff import opening_brief

    archive = open_archive()
    session = find_session(archive, word, workspace)
    return opening_brief(archive, session, budget), session.id


def _is_bucket(word: str) -> bool:
    return word.lower().startswith("s3://")


def is_outside(word: str) -> bool:
    """Whether it names a bucket's session or a bundle, and not a session of the archive."""
    is_file = word != "latest" and user_path(word).is_file()
    return _is_bucket(word) or word.lower().endswith(".zip") or is_file


def replayed_sessions(words: Sequence[str], workspace: str | None, since: str | None) -> tuple[str, ...]:
    """A bundle or a bucket's session is taken in first, because the replay's own records refer to it."""
    ids: list[str] = []
    for word in words:
        if _is_bucket(word):
            from citebag.exchange.sync.syncing import pull_session

            ids.append(pull_session(open_archive(create=True), word, load_config()))
        elif is_outside(word):
            from citebag.exchange.bundle.importing import import_bundle

            ids += import_bundle(open_archive(create=True), user_path(word)).sessions
        else:
            ids += (session.id for session in find_sessions(open_archive(), [word], workspace, since))
    return tuple(dict.fromkeys(ids))
