"""`citebag rerun`."""

import signal
import sys
from collections import Counter
from collections.abc import Callable
from dataclasses import asdict
from textwrap import indent
from typing import TYPE_CHECKING

import click

from citebag.cli.common import (
    find_session,
    json_option,
    load_config,
    open_archive,
    say,
    say_json,
    workspace_option,
)
from citebag.model.errors import CitebagError
from citebag.model.layout import one_line

if TYPE_CHECKING:
    from citebag.code.rerun.comparing import Comparison


@click.command()
@click.argument("session")
@click.option("--yes", is_flag=True, help="Download the session's packages without asking.")
@workspace_option
@json_option
def rerun(session: str, yes: bool, workspace: str | None, as_json: bool) -> None:
    """Run a session's code again, in a copy of its files, and report what differs.

    \b
    citebag rerun latest
    """
    import asyncio
    from contextlib import aclosing

    from citebag.code.rerun.running import rerun as run_again

    archive = open_archive()
    comparisons = run_again(archive, find_session(archive, session, workspace), load_config(), _asking(yes))
    verdicts: Counter[str] = Counter()
    settings: dict[str, None] = {}
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits "ignore"

    async def report() -> None:
        # Stop as for Ctrl-C, so that the copy is removed.
        for name in ("SIGTERM", "SIGHUP") if sys.platform != "win32" else ():
            signal.signal(getattr(signal, name), lambda *_: signal.raise_signal(signal.SIGINT))
        async with aclosing(comparisons):
            async for each in comparisons:
                verdicts[each.verdict] += 1
                settings.update(dict.fromkeys(each.setting))
                if as_json:
                    say_json([asdict(each)])
                else:
                    _say(each)

    asyncio.run(report())
    if not as_json:
        say()
        for setting in settings:
            say(f"note: {one_line(setting)}")
        say(f"{verdicts['same']} of {verdicts['same'] + verdicts['differs']} runs gave the same results.")
    sys.exit(bool(verdicts["differs"]))


def _asking(yes: bool) -> Callable[[list[str]], None]:
    def ask(packages: list[str]) -> None:
        click.echo(f"The session needs {', '.join(packages)}.", err=True)
        if not yes and not (sys.stdin.isatty() and click.confirm("Download them?", err=True)):
            raise CitebagError("cancelled", "nothing was downloaded", "Add --yes to download and go on.")

    return ask


def _say(comparison: "Comparison") -> None:
    say(f"{comparison.call}  {comparison.verdict:7}  {one_line(comparison.code, 70)}")
    for each in comparison.differences:
        say(f"  {one_line(each.path or each.part)} {one_line(each.summary)}")
        if each.diff:
            say(indent(each.diff, "    "))
    for note in comparison.notes:
        say(f"  note: {one_line(note)}")
