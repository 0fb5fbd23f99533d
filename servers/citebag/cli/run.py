"""`citebag run`: a script in the sandbox, recorded like a model's call."""

import importlib.util
from pathlib import Path
from typing import BinaryIO

import click

from citebag.cli.common import workspace_option
from citebag.cli.tools import budget_option, run_tool, session_option
from citebag.code.tools import run_code
from citebag.model.errors import CitebagError

_MOST_BYTES = 4_000_001  # more characters than run_code takes, in any encoding


@budget_option
@session_option
@workspace_option
@click.command()
@click.argument("file", type=click.File("rb"))
@click.option(
    "--language", metavar="python|bash", help="By default, bash for a .sh file or a shell's #! line."
)
@click.option("--timeout-s", metavar="N", help="Stop it after this many seconds.")
@click.option("--packages", metavar="NAME", multiple=True, help="PyPI names to add.")
def run(
    file: BinaryIO,
    language: str | None,
    timeout_s: str | None,
    packages: tuple[str, ...],
    workspace: str | None,
    session: str | None,
    budget: int | None,
) -> None:
    """Run a script (- reads standard input) in the sandbox, on the workspace's files.

    \b
    citebag run analysis.py --packages statsmodels
    """
    try:
        code = importlib.util.decode_source(file.read(_MOST_BYTES))
    except (SyntaxError, UnicodeDecodeError):
        raise CitebagError("invalid_input", f"{file.name} is not UTF-8", "Save it as UTF-8.") from None
    first = code.partition("\n")[0]
    shell = Path(file.name).suffix.lower() in (".sh", ".bash") or (
        first.startswith("#!") and any(word.endswith("sh") for word in first.split())
    )
    arguments = {
        "code": code,
        "language": language or ("bash" if shell else "python"),
        "timeout_s": timeout_s,
        "packages": ",".join(packages),
    }
    run_tool(
        run_code,
        {name: value for name, value in arguments.items() if value or name == "code"},
        workspace,
        session,
        budget,
    )
