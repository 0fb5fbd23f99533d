"""A 1 GB file in and out, and a small write among 10,000 files: `python -m benchmarks.files [MB]`."""

import asyncio
import os
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path

import psutil
from blake3 import blake3
from mcp import Client

from benchmarks.harness import Stopwatch, citebag_server, connect, interleave, report, scratch
from tests.support.bag import COMMAND, Bag

ROUNDS = 3
FILES = 10_000


def make_text(path: Path, megabytes: int) -> None:
    block = "".join(f"{os.urandom(24).hex()} señal del día\n" for _ in range(15_000)).encode()
    with path.open("wb") as file:
        while file.tell() + len(block) <= megabytes * 10**6:
            file.write(block)


def copy_hash_and_sync(source: Path, target: Path) -> None:
    hasher = blake3()
    with source.open("rb") as reading, target.open("wb") as writing:
        while chunk := reading.read(1 << 20):
            hasher.update(chunk)
            writing.write(chunk)
        writing.flush()
        os.fsync(writing.fileno())


def level(source: Path, folder: Path) -> None:
    """Give each job no writes left to wait for, and page cache that was just freed.

    In a virtual machine, memory that has lain unused is several times slower to fill.
    """
    for copy in (copies := [folder / "one", folder / "two"]):
        shutil.copyfile(source, copy)
    for copy in copies:
        copy.unlink()
    os.sync()


async def call(client: Client, tool: str, **arguments: object) -> None:
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, result.content


def largest_process() -> int:
    sizes = [0]
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            sizes.append(child.memory_info().rss)
    return max(sizes)


async def watched(job: Awaitable[object], client: Client) -> tuple[float, int, float]:
    """A job's seconds, the most memory of any citebag process, and the longest wait of a small write."""
    watch, task, memory, wait = Stopwatch(), asyncio.ensure_future(job), 0, 0.0
    task.add_done_callback(lambda _: watch.stop())
    while not task.done():
        started = time.perf_counter()
        await call(client, "file_write", path="small", content=str(started))
        wait, memory = max(wait, time.perf_counter() - started), max(memory, largest_process())
        await asyncio.wait([task], timeout=0.05)
    await task
    return watch.stop(), memory, wait


async def command(bag: Bag, *arguments: str) -> None:
    await asyncio.to_thread(
        subprocess.run, [COMMAND, *arguments], env=bag.env, cwd=bag.cwd, check=True, capture_output=True
    )


async def large_round(source: Path) -> dict[str, tuple[float, int, float]]:
    figures = {}
    with scratch() as bag:
        bag.configure("files", read=[str(source.parent)])
        async with connect(citebag_server(bag, "files")) as client:
            await call(client, "file_write", path="small", content="")
            await call(client, "file_read", path="small")
            jobs: dict[str, Callable[[], Awaitable[object]]] = {
                "copy, hash and sync": lambda: asyncio.to_thread(
                    copy_hash_and_sync, source, bag.cwd / "copy"
                ),
                "files add": lambda: command(bag, "files", "add", str(source)),
                "files get": lambda: command(bag, "files", "get", source.name),
                "file_write from_path": lambda: call(
                    client, "file_write", path="again", from_path=str(source)
                ),
                "file_read, first part": lambda: call(client, "file_read", path="again"),
                "file_read, later part": lambda: call(
                    client, "file_read", path="again", offset=source.stat().st_size // 2
                ),
            }
            for name, job in jobs.items():
                level(source, bag.cwd)
                figures[name] = await watched(job(), client)
                for copy in bag.cwd.iterdir():
                    copy.unlink()
        assert len(list((bag.store / "objects").iterdir())) == 1, "it was stored more than once"
    return figures


async def large_file(megabytes: int) -> None:
    with scratch() as holder:
        make_text(source := holder.cwd / "large.txt", megabytes)
        rounds = [await large_round(source) for _ in range(ROUNDS)]
    print(f"{megabytes} MB of text, added twice and stored once (median time of {ROUNDS}; the rest at worst)")
    baseline = statistics.median(each["copy, hash and sync"][0] for each in rounds)
    for name in rounds[0]:
        seconds, memory, waits = zip(*(each[name] for each in rounds), strict=True)
        took = statistics.median(seconds)
        print(
            f"  {name:22} {took:6.2f} s  {baseline / took:6.2f}x the speed  "
            f"largest process {max(memory) / 1e6:4.0f} MB  other calls waited {max(waits) * 1000:4.0f} ms"
        )


async def small_writes() -> None:
    def writing(client: Client) -> Callable[[int, Stopwatch], Awaitable[None]]:
        return lambda n, _: call(client, "file_write", path=f"new-{n % 100}.txt", content=f"note {n}")

    with scratch() as empty, scratch() as full:
        for n in range(FILES):
            (full.cwd / f"{n}.txt").write_text(f"file {n}")
        watch = Stopwatch()
        await command(full, "files", "add", ".", "--to", ".")
        print(f"Adding {FILES:,} files took {watch.stop():.1f} s")
        async with (
            connect(citebag_server(empty, "files")) as few,
            connect(citebag_server(full, "files")) as many,
        ):
            trials = {"empty workspace": writing(few), f"{FILES:,} files": writing(many)}
            await interleave(trials, [-1])
            report("A small write", await interleave(trials, range(200)))


if __name__ == "__main__":
    asyncio.run(large_file(int(sys.argv[1]) if sys.argv[1:] else 1000))
    asyncio.run(small_writes())
