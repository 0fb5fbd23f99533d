"""What a data set's pages take on disk, what a repeated fetch adds, and how fast `verify` reads them."""

import asyncio
from contextlib import closing
from pathlib import Path

import apsw
import click
from blake3 import blake3

from benchmarks.harness import Stopwatch, citebag_server, connect, interleave, report
from benchmarks.scenes import Web, answered, data_folder, scratch_for
from benchmarks.targets import at_least, at_most, median
from citebag.model.records import zstd
from citebag.store.archive import Archive
from citebag.store.database import FILE_NAME
from citebag.store.verify import verify
from tests.support.bag import Bag, Connection
from tests.support.site import Site

REPEATED = 100


async def size_after(bag: Bag, urls: list[str]) -> int:
    """Of every file in the store, once the pages are indexed and the server has ended."""
    async with connect(citebag_server(bag)) as client:
        call, waiting = Connection(client), iter(urls)

        async def fetch() -> None:
            for url in waiting:
                await call("web_fetch", url=url)

        await asyncio.gather(fetch(), fetch())
        await answered(call, "evidence_search", query="the index takes in the latest calls")
    for path in bag.store.glob("*.db"):  # a log that a worker left is spare room, which does not grow
        with closing(apsw.Connection(str(path))) as database:
            database.pragma("wal_checkpoint", "TRUNCATE")
    return sum(path.stat().st_size for path in bag.store.rglob("*") if path.is_file())


async def verify_speed(bag: Bag) -> None:
    async def floor(_round: int, _watch: Stopwatch) -> None:
        with closing(apsw.Connection(str(bag.store / FILE_NAME))) as database:
            for (packed,) in database.execute("SELECT data FROM objects WHERE data IS NOT NULL"):
                blake3(zstd.decompress(packed)).hexdigest()

    async def check(_round: int, _watch: Stopwatch) -> None:
        with Archive(bag.store) as archive:
            assert not verify(archive).faults

    async def command(_round: int, _watch: Stopwatch) -> None:
        bag.run("verify")

    trials = {"decompress and hash": floor, "verify": check, "the command, with its start-up": command}
    report("Verify", results := await interleave(trials, range(5)))
    plain, ours, _ = map(median, results.values())
    at_least("verify's speed, to decompressing and hashing", plain / ours, 0.5)


async def measure(data: Path, pages: int | None) -> None:
    with Site() as site, scratch_for(site) as bag:
        bodies = Web(site, data).pages[:pages]
        urls = [site.serve(f"/{number}", body, "text/html") for number, body in enumerate(bodies)]
        size, raw = await size_after(bag, urls), sum(map(len, bodies))
        at_most(f"the archive of {len(urls):,} pages, to their {raw / 1e6:.0f} MB", size / raw, 0.3)
        added = await size_after(bag, again := urls[:REPEATED]) - size
        at_most("fetching an unchanged page again adds", added / len(again) / 1000, 8, " KB")
        await verify_speed(bag)


@click.command(help=__doc__)
@data_folder
@click.option("--pages", type=click.IntRange(1), help="Take only this many.")
def main(data: Path, pages: int | None) -> None:
    asyncio.run(measure(data, pages))


if __name__ == "__main__":
    main()
