"""Every command through the shell, on a small and a large input, on an empty archive and a large one."""

import asyncio
import itertools
import os
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import click

from benchmarks.harness import Stopwatch, interleave
from benchmarks.large import WORKSPACE
from benchmarks.scenes import Scene, answered, data_folder, scene
from benchmarks.targets import print_table, succeeded
from benchmarks.tools import Input, inputs
from citebag.cli.main import citebag
from tests.support.bag import COMMAND, Bag

HERE = f"--workspace {WORKSPACE}"
# {size} is also the name of a session, and {new} is a word that has not been used.
WITH_INPUT = {
    "fetch": f"fetch {{url}} {HERE}",
    "search": f"search prices --max-results {{hits}} {HERE}",
    "run": f"run {{size}}.py {HERE}",
    "add": f"add {{size}}.html --url https://example.org/{{new}} {HERE}",
    "files add": f"files add {{size}}.txt --to {{new}}.txt {HERE}",
    "files get": f"files get {{size}}.txt -o {{new}}.txt {HERE}",
    "log SESSION": f"log {{size}} {HERE}",
    "show": "show {snapshot}",
    "export": f"export {{size}} -o {{new}}.zip {HERE}",
    "export html": f"export {{size}} -o {{new}}.html --format html {HERE}",
    "verify BUNDLE": "verify {size}.zip",
    "import": "import other-{size}.zip",
    "check": f"check answer.md --session {{size}} {HERE}",
    "compare": f"compare {{size}} small {HERE}",
    "audit": f"audit {{size}} {HERE}",
    "refetch": f"refetch {{size}} {HERE}",
    "rerun": f"rerun {{size}} --yes {HERE}",
}
WITHOUT_INPUT = {
    "--version": "--version",
    "--help": "--help",
    "log": "log",
    "grep": f"grep price of delivery {HERE}",
    "files ls": f"files ls {HERE}",
    "files history": f"files history small.txt {HERE}",
    "view": "view --no-browser",
    "install": "install opencode --dry-run",
    "uninstall": "uninstall opencode --dry-run",
    "replay": f"replay small --in opencode {HERE}",
    "continue": f"continue small --in opencode {HERE}",
}
ONCE = {
    "doctor": "doctor",
    "demo": "demo",
    "forget SESSION": f"forget large --yes {HERE}",
    "forget --host": "forget --host site-5.example --host example.org --yes",
    "grep, after forget": f"grep price of delivery {HERE}",
    "verify": "verify",
}
SLOW = {"rebuild": "rebuild rebuilt"}


def stand_in_clients(bag: Bag) -> None:
    """They do nothing, so that only citebag is timed and no real client is started."""
    (folder := bag.home / "programs").mkdir()
    for name in ("claude", "codex", "opencode"):
        program = folder / (f"{name}.cmd" if sys.platform == "win32" else name)
        program.write_text("" if sys.platform == "win32" else "#!/bin/sh\n")
        program.chmod(0o700)
    bag.env["PATH"] = f"{folder}{os.pathsep}{bag.env['PATH']}"


async def record(where: Scene, bag: Bag, size: str, given: Input) -> str:
    """A session named for its size, with files to match. Gives the id of its text's snapshot."""
    (bag.cwd / f"{size}.py").write_text(given.code)
    (bag.cwd / f"{size}.html").write_bytes(given.pages[0])
    (bag.cwd / f"{size}.txt").write_text(given.text, encoding="utf-8")
    (bag.cwd / "answer.md").write_text(f'It says "{" ".join(given.text.split()[20:30])}".', encoding="utf-8")
    async with bag.serve("--workspace", WORKSPACE, "--session", size) as call:
        for page in given.pages[: given.hits**2]:
            await call("web_fetch", url=where.web.new_url(page))
        await answered(call, "run_code", code=given.code)
        await answered(call, "file_write", path=f"{size}.txt", content=given.text)
        url = where.web.site.serve(f"/{size}.txt", given.text, "text/plain; charset=utf-8")
        snapshot: str = (await answered(call, "web_fetch", url=url)).snapshots[0]
    bag.run("export", size, "-o", f"{size}.zip")
    return snapshot


async def run(bag: Bag, lines: Iterator[str], _round: int, watch: Stopwatch) -> None:
    arguments = next(lines).split()
    watch.started = Stopwatch().started
    if arguments[0] != "view":
        bag.run(*arguments, stdin=subprocess.DEVNULL)
        return
    pipe = subprocess.PIPE
    with subprocess.Popen([COMMAND, *arguments], env=bag.env, stdout=pipe, stderr=pipe) as viewer:
        assert viewer.stdout and viewer.stdout.readline().startswith(b"http")
        watch.stop()
        viewer.terminate()


async def row(where: Scene, name: str, lines: dict[str, Iterator[str]], rounds: int) -> list[str]:
    trials = {archive: partial(run, bag, lines[archive]) for archive, bag in where.bags.items()}
    results = await interleave(trials, range(rounds))
    empty, large = (min(succeeded(times)) for times in results.values())
    return [name, f"{empty:.2f}", f"{large:.2f}", f"{large / empty:.2f}x"]


def filled(where: Scene, line: str, size: str, given: Input, snapshot: str) -> Iterator[str]:
    while True:
        where.web.site.searxng(*map(where.web.new_url, given.pages[: given.hits]))
        url = where.web.new_url(given.pages[0])
        yield line.format(size=size, hits=given.hits, snapshot=snapshot, url=url, new=os.urandom(4).hex())


async def measure(data: Path, rounds: int, slow: bool) -> None:
    once, table = ONCE | (SLOW if slow else {}), []
    with scene(data) as where:
        for bag in where.bags.values():
            stand_in_clients(bag)
        for size, given in inputs(where.web, data).items():
            snapshots = {name: await record(where, bag, size, given) for name, bag in where.bags.items()}
            empty, large = (bag.cwd for bag in where.bags.values())
            for own, other in ((empty, large), (large, empty)):
                (own / f"other-{size}.zip").write_bytes((other / f"{size}.zip").read_bytes())
            for name, line in WITH_INPUT.items():
                lines = {each: filled(where, line, size, given, snapshots[each]) for each in where.bags}
                # A second import would find that it has nothing to do.
                table.append(await row(where, f"{name}, {size}", lines, 1 if name == "import" else rounds))
        for name, line in (WITHOUT_INPUT | once).items():
            lines = dict.fromkeys(where.bags, itertools.repeat(line))
            table.append(await row(where, name, lines, 1 if name in once else rounds))
    print_table("Best seconds", ("empty archive", "large archive", "large/empty"), table)
    timed = {line.split()[0] for line in (WITH_INPUT | WITHOUT_INPUT | once).values()}
    untimed = [name for name in citebag.list_commands(click.Context(citebag)) if name not in timed]
    print(f"Not timed here: {', '.join(untimed)}")


@click.command(help=__doc__)
@data_folder
@click.option("--rounds", type=click.IntRange(1), default=2)
@click.option("--slow", is_flag=True, help="Also rebuild the archives, which takes minutes.")
def main(data: Path, rounds: int, slow: bool) -> None:
    asyncio.run(measure(data, rounds, slow))


if __name__ == "__main__":
    main()
