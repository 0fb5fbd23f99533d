"""`citebag doctor`. A check is a function that yields findings; `_CHECKS` lists them."""

import asyncio
import sys
from collections.abc import Callable, Iterator
from contextlib import aclosing
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import click

from citebag.cli.common import json_option, load_config, say, say_json, store_path
from citebag.model.errors import CitebagError

if TYPE_CHECKING:
    from citebag.config import Config
    from citebag.web.http import Http

TRIAL_QUERY = "ocean tides"  # every engine has hits for it, so none means that the reply was misread


@dataclass(frozen=True)
class Finding:
    id: str
    status: Literal["ok", "warning", "failed"]  # "failed" makes the command fail
    detail: str
    fix: str = ""


@dataclass(frozen=True)
class Setup:
    config: "Config"
    store: Path
    ask_engines: bool


def check_engines(setup: Setup) -> Iterator[Finding]:
    from citebag.search.chain import engine_names

    names = engine_names(setup.config)
    findings = asyncio.run(_examine_engines(names, setup))
    yield from findings
    if not (sound := sum(finding.status == "ok" for finding in findings)):
        yield Finding(
            "search", "failed", "no engine works", "Mend one, or list others under [search] in the config."
        )
    elif setup.ask_engines:
        yield Finding("search", "ok", f"engines that work: {sound} of {len(names)}")
    else:
        yield Finding("search", "ok", "no engine was asked; `citebag doctor --engines` tries each")


async def _examine_engines(names: list[str], setup: Setup) -> list[Finding]:
    from citebag.web.http import Http

    async with aclosing(Http(setup.config, setup.store / "state")) as http:
        return await asyncio.gather(*(_examine_engine(name, setup, http) for name in names))


async def _examine_engine(name: str, setup: Setup, http: "Http") -> Finding:
    from citebag.model.sources import Query
    from citebag.search.chain import configure
    from citebag.search.finder import try_engine

    try:
        engine = configure(name, setup.config)
        if not setup.ask_engines:
            return Finding(name, "ok", "set up with a key" if engine.key else "set up")
        found, seconds = await try_engine(engine, Query(TRIAL_QUERY), setup.config, http)
    except CitebagError as error:
        return Finding(
            name, "warning", error.cause, error.remedy or "Try again later, or use another engine."
        )
    if not found.hits:
        return Finding(
            name, "warning", f'no hits for "{TRIAL_QUERY}"', "Check its settings, or update citebag."
        )
    return Finding(name, "ok", f"{len(found.hits)} hits in {seconds * 1000:,.0f} ms")


_CHECKS: tuple[Callable[[Setup], Iterator[Finding]], ...] = (check_engines,)


@click.command()
@click.option("--engines", is_flag=True, help=f'Send each search engine the query "{TRIAL_QUERY}".')
@json_option
def doctor(engines: bool, as_json: bool) -> None:
    """Check the set-up, and say how to mend what is wrong."""
    setup = Setup(load_config(), store_path(), engines)
    failed = []
    for check in _CHECKS:
        for finding in check(setup):
            if as_json:
                say_json([asdict(finding)])
            else:
                say(f"{finding.status:8} {finding.id:11} {finding.detail}")
                if finding.fix:
                    say(f"{'':20} {finding.fix}")
            failed += [finding.id] * (finding.status == "failed")
    if failed:
        sys.exit(f"error: these checks failed: {', '.join(failed)}.")
