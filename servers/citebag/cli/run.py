"""`citebag run`: a script in the sandbox, recorded like a model's call."""

import importlib.util
import re
import sys
from pathlib import Path
from typing import BinaryIO

import click

from citebag.cli.common import workspace_option
from citebag.cli.tools import budget_option, run_tool, session_option
from citebag.code.tools import Script
from citebag.model.errors import CitebagError
from citebag.model.records import present

_MOST_BYTES = 4_000_001  # more characters than run_code takes, in any encoding
_SHELL_LINE = re.compile(r"#!.*sh(?!\S)")


@budget_option
@session_option
@workspace_option
@click.command()
@click.argument("file", type=click.File("rb"))
@click.argument("args", nargs=-1, metavar="[-- ARGUMENTS]")
@click.option(
    "--language", metavar="python|bash", help="By default, bash for a .sh file or a shell's #! line."
)
@click.option("--timeout-s", metavar="N", help="Stop it after this many seconds.")
@click.option("--packages", metavar="NAME", multiple=True, help="PyPI names to add.")
def run(
    file: BinaryIO,
    args: tuple[str, ...],
    language: str | None,
    timeout_s: str | None,
    packages: tuple[str, ...],
    workspace: str | None,
    session: str | None,
    budget: int | None,
) -> None:
    """Run a script (- reads standard input) in the sandbox, on the workspace's files. Exits with its status.

    \b
    citebag run analysis.py --packages statsmodels
    citebag run count.sh -- sales.csv --header
    """
    if file.name.lower().endswith(".ipynb"):  # its JSON may pass for Python
        raise CitebagError("invalid_input", f"{file.name} is a notebook", "Export it as a script.")
    try:
        code = importlib.util.decode_source(file.read(_MOST_BYTES))
    except (SyntaxError, UnicodeDecodeError):
        raise CitebagError("invalid_input", f"{file.name} is not UTF-8", "Save it as UTF-8.") from None
    script = Script(("stdin" if file.name == "<stdin>" else Path(file.name).name, *args))
    options = present(timeout_s=timeout_s, packages=",".join(packages))
    arguments = {"code": code, "language": language or _language(file.name, code)} | options
    try:
        run_tool(script.tool, arguments, workspace, session, budget)
    except SystemExit as failure:
        sys.exit(script.status or failure.code)


def _language(name: str, code: str) -> str:
    shell = Path(name).suffix.lower() in (".sh", ".bash") or _SHELL_LINE.match(code)
    return "bash" if shell else "python"
