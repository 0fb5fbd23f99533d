"""What 100,000 calls and 20,000 pages add to start-up, a fetch, a replay, a search and forgetting."""

import asyncio
import random
import statistics
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial
from pathlib import Path

import click
from mcp import StdioServerParameters

from benchmarks.harness import Stopwatch, bare_server, citebag_server, connect, interleave, report
from benchmarks.large import LONGEST, WORKSPACE
from benchmarks.scenes import PAGES, QUESTIONS, Scene, answered, data_folder, scene
from benchmarks.startup import start
from benchmarks.targets import at_most, median, print_table, succeeded
from citebag.model.records import Json
from tests.support.bag import Bag, Connection
from tests.support.shared import rows

FLAT = 1.2
SESSION = "fetches"


@asynccontextmanager
async def servers(where: Scene, *arguments: str) -> AsyncIterator[dict[str, Connection]]:
    async with AsyncExitStack() as stack:
        yield {
            name: Connection(await stack.enter_async_context(connect(serving(bag, *arguments))))
            for name, bag in where.bags.items()
        }


def serving(bag: Bag, *arguments: str) -> StdioServerParameters:
    return citebag_server(bag, "--workspace", WORKSPACE, *arguments)


async def start_up(where: Scene, rounds: int) -> None:
    trials = {"bare SDK server": partial(start, bare_server(where.bags["empty"]))}
    trials |= {name: partial(start, serving(bag)) for name, bag in where.bags.items()}
    await interleave(trials, [0])  # fills the bytecode and file caches
    report("Start to tool list", results := await interleave(trials, range(rounds)))
    bare, empty, large = map(median, results.values())
    at_most("start-up, to a bare SDK server's", empty / bare, 1.1)
    at_most("start-up, large archive to empty", large / empty, FLAT)


async def fetches(where: Scene, title: str, urls: list[str], *arguments: str) -> None:
    async def fetch(call: Connection, url: str, _watch: Stopwatch) -> None:
        await call("web_fetch", url=url)  # a page that is refused takes its time too

    async with servers(where, *arguments) as calls:
        trials = {name: partial(fetch, call) for name, call in calls.items()}
        await interleave(trials, urls[:10])
        report(title.capitalize(), results := await interleave(trials, urls[10:]))
        for call in calls.values():
            await answered(call, "web_fetch", url=urls[0])
    at_most(f"{title}, large archive to empty", median(results["large"]) / median(results["empty"]), FLAT)


def queries(data: Path, count: int) -> dict[str, list[str]]:
    chance = random.Random(0)
    questions = [each["q"] for document in rows(data / QUESTIONS) for each in document["questions"]]
    texts = [words for row in rows(data / PAGES) if len(words := row["truth"].get("text", "").split()) > 100]
    return {
        "real questions": chance.sample(questions, count),
        "five running words": [
            " ".join(words[chance.randrange(len(words) - 5) :][:5]) for words in chance.sample(texts, count)
        ],
    }


async def searches(bag: Bag, asked: dict[str, list[str]]) -> None:
    async with connect(serving(bag)) as client:

        async def search(query: str, _watch: Stopwatch) -> None:
            await answered(Connection(client), "evidence_search", query=query)

        await search("the index takes in the latest calls", Stopwatch())
        for kind, each in asked.items():
            times = succeeded((await interleave({kind: search}, each))[kind])
            what = (
                f"evidence_search, {kind} (median {statistics.median(times) * 1000:.0f} ms), 95th percentile"
            )
            at_most(what, statistics.quantiles(times, n=20)[-1] * 1000, 50, " ms")


async def log(bag: Bag, rounds: int) -> None:
    async def run(_round: int, _watch: Stopwatch) -> None:
        bag.run("log")

    at_most("citebag log", median((await interleave({"log": run}, range(rounds)))["log"]), 0.3, " s")


async def forgetting(where: Scene, urls: list[str]) -> None:
    async def forget(bag: Bag, url: str, _watch: Stopwatch) -> None:
        assert "Erased." in bag.run("forget", "--url", url, "--yes").stdout

    async def search(bag: Bag, url: str, watch: Stopwatch) -> None:
        await forget(bag, url, watch)
        bag.run("grep", "--all", "water")

    for bag in where.bags.values():
        bag.run("grep", "--all", "the index takes in the latest calls")
    for title, trial, some in (
        ("Forget a page", forget, urls[::2]),
        ("Forget, then search", search, urls[1::2]),
    ):
        trials = {name: partial(trial, bag) for name, bag in where.bags.items()}
        report(title, await interleave(trials, some))


async def long_session(bag: Bag) -> None:
    calls = [call for call in bag.rows("log", LONGEST) if call["tool"] == "web_fetch"]
    middle, last = (
        " ".join(bag.raw(calls[at]["id"]).decode().split()[40:52]) for at in (len(calls) // 2, -1)
    )
    repeat, reworded = ("web_fetch", calls[0]["arguments"]), ("web_search", {"query": "what does it cost"})
    steps: dict[str, dict[str, tuple[str, Json]]] = {
        "--replay": {"first call": repeat, "next": repeat, "first new search": reworded, "another": reworded},
        "--session": {
            "first call": ("evidence_read", {}),
            "list of sessions": ("evidence_read", {}),
            "brief": ("evidence_read", {"id": calls[0]["session"]}),
            "check_quote, of a recent page": ("check_quote", {"quote": last}),
            "check_quote, of an old page": ("check_quote", {"quote": middle}),
            "check_quote, absent": ("check_quote", {"quote": "The tide tables were printed in green ink."}),
        },
    }
    table = []
    for option, requests in steps.items():
        async with connect(serving(bag, option, LONGEST)) as client:
            for name, (tool, arguments) in requests.items():
                watch = Stopwatch()
                await answered(Connection(client), tool, **arguments)
                table.append([f"serve {option}: {name}", f"{watch.stop() * 1000:.0f}"])
    print_table("The longest session, with a tenth of all calls", ["ms"], table)


async def measure(data: Path, rounds: int) -> None:
    with scene(data) as where:
        urls = [where.web.new_url(page) for page in where.web.pages[: 10 + rounds * 20]]
        await fetches(where, "a fetch", urls, "--session", SESSION)
        await fetches(where, "a replayed call", urls * 3, "--replay", SESSION)
        await start_up(where, rounds)
        await searches(where.bags["large"], queries(data, rounds * 20))
        await log(where.bags["large"], rounds)
        await long_session(where.bags["large"])
        await forgetting(where, urls[: rounds * 2])


@click.command(help=__doc__)
@data_folder
@click.option("--rounds", type=click.IntRange(1, 30), default=9)
def main(data: Path, rounds: int) -> None:
    asyncio.run(measure(data, rounds))


if __name__ == "__main__":
    main()
