"""Time from process start to the tool list, beside a bare SDK server. The target is at most 1.1x."""

import argparse
import asyncio
from functools import partial

from mcp import StdioServerParameters

from benchmarks.harness import Stopwatch, bare_server, citebag_server, connect, interleave, report, scratch


async def start(server: StdioServerParameters, _round: int, watch: Stopwatch) -> None:
    async with connect(server) as client:
        listed = await client.list_tools()
        watch.stop()
    if not listed.tools:
        raise RuntimeError("no tools were listed")


async def main(rounds: int) -> None:
    with scratch() as bag:
        trials = {
            "bare SDK server": partial(start, bare_server(bag)),
            "citebag": partial(start, citebag_server(bag)),
        }
        await interleave(trials, [0])  # fills the bytecode and file caches
        report("Start to tool list", await interleave(trials, range(rounds)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=20)
    asyncio.run(main(parser.parse_args().rounds))
