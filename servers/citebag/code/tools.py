"""The code server's tool."""

from typing import TYPE_CHECKING, Annotated, Literal

from citebag.config import Config
from citebag.model.outcome import Outcome
from citebag.replay.frozen import FrozenWeb
from citebag.toolkit.context import Context
from citebag.toolkit.desk import note_effects
from citebag.toolkit.signature import Arg, tool

if TYPE_CHECKING:
    from citebag.code.interpreter import Ran

_MONTY = (
    "Run a subset of Python in citebag's workspace, not the project folder. Variables persist; the last "
    "expression is shown. No bash, packages, numpy, pandas, plots or network, and few standard modules "
    "(json, re, math, datetime, pathlib)."
)


# Not read-only: it changes files, and a package's name can carry data out.
@tool("Run code", read_only=False, open_world=True)
async def run_code(
    context: Context,
    code: Annotated[str, Arg(minimum=0, maximum=1_000_000, verbatim=True)],
    language: Literal["python", "bash"] = "python",
    timeout_s: Annotated[float | None, Arg(minimum=1, maximum=3_600)] = None,
    packages: Annotated[list[str] | None, Arg("PyPI names to add", maximum=30)] = None,
    reset: Annotated[bool, Arg("Drop all variables first")] = False,
) -> Outcome:
    """Run Python or bash in citebag's workspace, not the project folder, with no network. Variables and
    files persist. Shows the last expression and figures. Has numpy, pandas, matplotlib, scipy, openpyxl."""
    from citebag.code.interpreter import Interpreter
    from citebag.code.report import report
    from citebag.code.runs import Request

    def note(ran: "Ran") -> None:
        context.trail.details |= ran.details | {"output": context.trail.keep(ran.comparable.encode())}
        note_effects(context, ran.effects)

    config, tracker = context.config, await context.desk.tracker()
    store, frozen = context.library.archive.folder, isinstance(context.pages, FrozenWeb)
    loss = "the server closed the last one while it was idle" * (Interpreter in context.desk.lost)
    interpreter = context.desk.kept(
        Interpreter, lambda: Interpreter(config, store, tracker, frozen=frozen, loss=loss)
    )
    request = Request(code, language, timeout_s or config.limits.code_s, tuple(packages or ()), reset)
    ran = await interpreter.run(request, context.library.session, context.progress, note=note)
    return await report(ran, tracker.workspace.folder, context.room, context.call_id)


def describe(config: Config) -> str:
    """What `run_code` can do on this machine."""
    from citebag.code.sandbox import likely_available

    limited = config.code.sandbox == "monty" or (
        config.code.sandbox == "auto" and not likely_available(config)
    )
    return _MONTY if limited else run_code.description


TOOLS = (run_code,)
