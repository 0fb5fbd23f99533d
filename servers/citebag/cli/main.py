"""The `citebag` command. Each subcommand's module loads only when it is used, to keep start-up short."""

import importlib
import io
import sys
from typing import TYPE_CHECKING

import click

from citebag.cli.common import location_options, printable
from citebag.model.errors import CitebagError
from citebag.version import __version__

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

_MODULES = {
    "demo": "demo",
    "install": "install",
    "uninstall": "install",
    "serve": "serve",
    "replay": "launch",
    "continue": "launch",
    "search": "tools",
    "fetch": "tools",
    "run": "run",
    "add": "tools",
    "files": "files",
    "log": "log",
    "grep": "grep",
    "show": "show",
    "view": "view",
    "export": "export",
    "import": "importing",
    "sync": "sync",
    "check": "check",
    "refetch": "refetch",
    "compare": "compare",
    "rerun": "rerun",
    "audit": "audit",
    "verify": "verify",
    "rebuild": "rebuild",
    "forget": "forget",
    "doctor": "doctor",
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list["CompletionItem"]:
        """Without the commands' help lines, for which every module would have to load."""
        from click.shell_completion import CompletionItem

        names = [CompletionItem(name) for name in self.list_commands(ctx) if name.startswith(incomplete)]
        return names + click.Command.shell_complete(self, ctx, incomplete)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:
            return None
        module = importlib.import_module(f"citebag.cli.{_MODULES[cmd_name]}")
        commands = {each.name: each for each in vars(module).values() if isinstance(each, click.Command)}
        command = commands[cmd_name]
        return command if "store" in {each.name for each in command.params} else location_options(command)


@location_options
@click.group(
    cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100}
)
@click.version_option(__version__, prog_name="citebag", message="%(prog)s %(version)s")
def citebag() -> None:
    """Tools for models that keep all the evidence, so that any other model can replay it.

    New here? Try `citebag demo`.
    """


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        citebag(prog_name="citebag")
    except CitebagError as error:
        sys.exit(printable(str(error)))
    except OSError as error:
        sys.exit(printable(f"error: {error}"))
