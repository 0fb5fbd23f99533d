"""Every tool, on a small and a large input, over stdio and HTTP, on an empty archive and a large one."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import click

from benchmarks.harness import Stopwatch, citebag_server, connect, interleave
from benchmarks.large import WORKSPACE
from benchmarks.scenes import QUESTIONS, Web, answered, data_folder, scene
from benchmarks.targets import median, print_table
from citebag.model.records import Json
from tests.support.bag import Connection
from tests.support.http import HttpServer
from tests.support.shared import rows


@dataclass
class Input:
    pages: list[bytes]
    text: str
    hits: int
    code: str


@dataclass
class Requests:
    """One client's arguments for each tool. They run in this order, and build on one another."""

    web: Web
    given: Input
    call: Connection
    folder: str
    snapshot: str = ""

    async def prepare(self) -> None:
        url = self.web.site.serve(f"/{self.folder}.txt", self.given.text, "text/plain; charset=utf-8")
        (self.snapshot,) = (await answered(self.call, "web_fetch", url=url)).snapshots

    def _words(self, number: int) -> str:
        words = self.given.text.split()
        return " ".join(words[number * 7_919 % (len(words) - 8) :][:8])

    def _url(self, number: int) -> str:
        return self.web.new_url(self.given.pages[number % len(self.given.pages)])

    def arguments(self, tool: str, number: int) -> Json:
        given, words, path = self.given, self._words(number), f"{self.folder}/{number}.md"
        match tool:
            case "web_fetch":
                return {"url": self._url(number)}
            case "web_search":
                self.web.site.searxng(*(self._url(number * given.hits + hit) for hit in range(given.hits)))
                return {"query": words, "max_results": given.hits}
        others: dict[str, Json] = {
            "evidence_read": {"id": self.snapshot, "query": words},
            "evidence_search": {"query": words, "max_results": given.hits},
            "check_quote": {"quote": words},
            "evidence_view": {"id": self.snapshot},
            "run_code": {"code": given.code},
            "file_write": {"path": path, "content": f"Draft of {path}\n{given.text}"},
            "file_read": {"path": path},
            "file_edit": {"path": path, "old": f"Draft of {path}", "new": f"Final {path}"},
            "file_search": {"query": words, "path": self.folder},
            "file_move": {"path": path, "to": f"{path}.old"},
            "file_delete": {"path": f"{path}.old"},
        }
        return others[tool]

    async def time(self, tool: str, number: int, watch: Stopwatch) -> None:
        arguments = self.arguments(tool, number)
        watch.started = Stopwatch().started
        reply = await self.call(tool, **arguments)
        # Some real pages are walls or need a browser, and saying so is an answer.
        if reply.is_error and reply.code not in ("blocked", "unsupported_content_type"):
            raise RuntimeError(reply.text)


ORDER = (
    *("web_fetch", "web_search", "evidence_read", "evidence_search", "check_quote", "evidence_view"),
    *("run_code", "file_write", "file_read", "file_edit", "file_search", "file_move", "file_delete"),
)


def inputs(web: Web, data: Path) -> dict[str, Input]:
    prose = "\n\n".join(document["text"] for document in rows(data / QUESTIONS))
    return {
        "small": Input(web.small, prose[:2_000], 1, "6 * 7"),
        "large": Input(web.large, prose[:500_000], 5, "for n in range(20_000): print(n, n * n)"),
    }


async def measure(data: Path, rounds: int) -> None:
    with scene(data) as where:
        async with AsyncExitStack() as stack:
            calls = {}
            for name, bag in where.bags.items():
                client = await stack.enter_async_context(
                    connect(citebag_server(bag, "--workspace", WORKSPACE))
                )
                calls[f"stdio-{name}"] = Connection(client)
                server = stack.enter_context(HttpServer(bag, "--workspace", WORKSPACE, "--session", "http"))
                calls[f"http-{name}"] = await stack.enter_async_context(server.connect())
            if untimed := {tool.name for tool in (await client.list_tools()).tools}.difference(ORDER):
                raise click.ClickException(f"There is no request for {', '.join(untimed)}.")
            table = []
            for size, given in inputs(where.web, data).items():
                clients = {
                    name: Requests(where.web, given, call, f"{name}-{size}") for name, call in calls.items()
                }
                for requests in clients.values():
                    await requests.prepare()
                for tool in ORDER:
                    trials: dict[str, Callable[[int, Stopwatch], Awaitable[None]]]
                    trials = {name: partial(requests.time, tool) for name, requests in clients.items()}
                    await interleave(trials, [rounds])  # loads the tool
                    results = await interleave(trials, range(rounds))
                    table.append(_row(f"{tool}, {size}", *map(median, results.values())))
    headings = ("stdio", "HTTP", "stdio, large archive", "HTTP, large archive", "HTTP/stdio", "large/empty")
    print_table("Median ms", headings, table)


def _row(name: str, stdio: float, http: float, stdio_large: float, http_large: float) -> list[str]:
    times = [f"{seconds * 1000:.1f}" for seconds in (stdio, http, stdio_large, http_large)]
    ratios = (http + http_large) / (stdio + stdio_large), (stdio_large + http_large) / (stdio + http)
    return [name, *times, *(f"{ratio:.2f}x" for ratio in ratios)]


@click.command(help=__doc__)
@data_folder
@click.option("--rounds", type=click.IntRange(1), default=7)
def main(data: Path, rounds: int) -> None:
    asyncio.run(measure(data, rounds))


if __name__ == "__main__":
    main()
