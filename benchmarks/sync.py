"""Requests, bytes, time and memory of sync on SeaweedFS: python -m benchmarks.sync PAGES.jsonl.zst."""

import asyncio
import sys
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any
from unittest.mock import patch

import obstore

from benchmarks.bundle import measure, one_huge
from benchmarks.harness import scratch, served_pages
from citebag.config import S3, Config
from citebag.exchange.sync.bucket import Bucket
from citebag.exchange.sync.syncing import Sync
from citebag.model.clock import now
from citebag.model.records import Record, random_id
from citebag.store.archive import Archive, Place
from citebag.store.workspaces import WorkspaceChoice, ensure_workspace
from tests.support.bag import Bag
from tests.support.s3 import KEYS, Prefix, seaweedfs

PAGES = 50
LARGE_BYTES = 500_000_000


def requests(bag: Bag, prefix: Prefix, *named: str) -> Counter[str]:
    """Calls of the S3 client. Each is one request, while no listing passes 1,000 keys."""
    made: list[str] = []

    def counting(name: str, real: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any, **options: Any) -> Any:
            made.append(name.upper())
            return real(*arguments, **options)

        return call

    config = Config(s3=S3(prefix.env["AWS_ENDPOINT_URL"], "", *KEYS.values()))
    with ExitStack() as stack, Archive(bag.store) as archive, Bucket(prefix.url, config) as bucket:
        for name in ("list", "get", "put", "delete"):
            stack.enter_context(patch.object(obstore, name, counting(name, getattr(obstore, name))))
        run = Sync(archive, bucket, config, lambda _: None)
        run.run(named)
    for outcome in run.outcomes.values():
        if outcome.error:
            sys.exit(str(outcome.error))
    return Counter(made)


async def fetch(bag: Bag, urls: list[str]) -> None:
    async with bag.serve("--session", "research") as call:
        for url in urls:
            await call("web_fetch", url=url)


def count_requests(writer: Bag, reader: Bag, prefix: Prefix, urls: list[str]) -> None:
    def step(label: str, bag: Bag, *named: str) -> None:
        made = requests(bag, prefix, *named)
        print(
            f"  {label:26}" + "".join(f"{made[name]:6} {name}" for name in ("PUT", "GET", "LIST", "DELETE"))
        )

    asyncio.run(fetch(writer, urls[:-1]))
    step(f"push {PAGES} fetches", writer, writer.show("research")["id"])
    sizes = prefix.sizes()
    print(f"  {'':26}{len(sizes):6} objects of {sum(sizes.values()):,} bytes")
    step("pull them", reader)
    step("the next sync after a push", writer)
    step("nothing has changed", writer)
    asyncio.run(fetch(writer, urls[-1:]))
    step("push one more fetch", writer)
    step("pull it", reader)
    writer.run("forget", "--url", urls[0], "--yes")
    step("push a forgotten page", writer)
    step("pull that", reader)


def time_commands(label: str, writer: Bag, session: str, endpoint: str) -> None:
    prefix = Prefix(endpoint)
    writer.env |= prefix.env
    bundle = writer.home / f"{session}.zip"
    steps = {
        "push": measure(writer, "sync", prefix.url, session, "--yes"),
        "pull": measure(writer, "sync", prefix.url, "--store", writer.home / f"pulled-{session}"),
        "export": measure(writer, "export", session, "-o", bundle),
        "import": measure(writer, "import", bundle, "--store", writer.home / f"imported-{session}"),
    }
    print(label)
    for name, (seconds, peak) in steps.items():
        print(f"  {name:8}{seconds:6.1f} s{peak:6.0f} MB", flush=True)


def main(data: Path) -> None:
    with seaweedfs() as endpoint, scratch() as writer, scratch() as reader:
        with served_pages(data, PAGES + 1) as urls:
            count_requests(writer, reader, Prefix(endpoint), urls)
        time_commands(f"{PAGES} fetches", writer, writer.show("research")["id"], endpoint)
        with Archive(writer.store) as archive:
            place = Place(random_id("ses"), ensure_workspace(archive, WorkspaceChoice("benchmark")))
            archive.append(place, [Record.new("session", (), {"id": place.owner, "started_at": now()})])
            one_huge(archive, place, LARGE_BYTES)
        time_commands(f"One object of {LARGE_BYTES // 1_000_000} MB", writer, place.owner, endpoint)


if __name__ == "__main__":
    main(Path(sys.argv[1])) if sys.argv[1:] else sys.exit(__doc__)
