"""Tools as shell commands. Their options come from the tools' signatures, and they are recorded alike."""

import asyncio
import sys
from typing import Any

import click

from citebag.cli.common import choose_workspace, load_config, printable, store_path, workspace_option
from citebag.host.catalog import GROUPS, tools_of
from citebag.host.host import Host
from citebag.host.options import Caller, Options
from citebag.model.layout import MIN_BUDGET
from citebag.model.outcome import Outcome
from citebag.model.records import Json
from citebag.toolkit.signature import Parameter
from citebag.version import __version__

session_option = click.option(
    "--session", metavar="NAME", envvar="CITEBAG_SESSION", help="Record into the session with this name."
)
budget_option = click.option(
    "--budget", type=click.IntRange(MIN_BUDGET), metavar="CHARS", help="Cap every result, for small models."
)


async def _no_progress(*_: object) -> None:
    pass


async def _call(options: Options, name: str, arguments: Json) -> Outcome:
    async with Host(options) as host:
        host.warm()
        return await host.call(name, arguments, Caller("shell", __version__), _no_progress)


def run_tool(
    name: str, arguments: Json, workspace: str | None, session: str | None, budget: int | None
) -> None:
    options = Options(
        store_path(), load_config(), choose_workspace(workspace), tuple(GROUPS), session, budget
    )
    result = asyncio.run(_call(options, name, arguments))
    stream = sys.stderr if result.is_error else sys.stdout
    print(printable(result.text) if stream.isatty() else result.text, file=stream)
    if result.is_error:
        sys.exit(1)


def _option(parameter: Parameter) -> click.Option:
    flag = f"--{parameter.name.replace('_', '-')}"
    if parameter.type is bool:
        return click.Option([flag], is_flag=True, default=None, help=parameter.about.help)
    metavar = "|".join(parameter.choices) or ("N" if parameter.type in (int, float) else "TEXT")
    return click.Option([flag], metavar=metavar, multiple=parameter.type is list, help=parameter.about.help)


def tool_command(command: str, name: str, help: str) -> click.Command:
    """The first parameter is the command's argument, and the others are options."""
    first, *others = tools_of(GROUPS)[name].parameters.values()

    def run(workspace: str | None, session: str | None, budget: int | None, **given: Any) -> None:
        arguments = {
            key: ",".join(value) if isinstance(value, tuple) else value for key, value in given.items()
        }
        arguments[first.name] = " ".join(given[first.name])
        run_tool(name, {key: value for key, value in arguments.items() if value}, workspace, session, budget)

    parameters = [click.Argument([first.name], nargs=-1, required=True, metavar=first.name.upper())]
    built = click.Command(command, callback=run, params=[*parameters, *map(_option, others)], help=help)
    return budget_option(session_option(workspace_option(built)))


search = tool_command(
    "search",
    "web_search",
    """Search the web, open the top hits and print their best passages.

    \b
    citebag search "sqlite wal checkpoint starvation" --allowed-domains sqlite.org
    """,
)
fetch = tool_command(
    "fetch",
    "web_fetch",
    """Read a URL as Markdown, and archive it.

    \b
    citebag fetch https://sqlite.org/wal.html --query "checkpoint starvation"
    """,
)
