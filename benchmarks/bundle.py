"""Peak memory and time of exporting and importing a 1 GB session: python -m benchmarks.bundle [MB]."""

import random
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

import psutil

from benchmarks.harness import scratch
from citebag.model.clock import now
from citebag.model.records import Blob, Json, Record, random_id
from citebag.store.archive import Archive, Place
from citebag.store.workspaces import WorkspaceChoice, ensure_workspace
from tests.support.bag import COMMAND, Bag

LIMIT_MB = 300
PAGE_BYTES = 100_000


def _call(place: Place, result: str, *refs: str, **more: object) -> Record:
    fields: Json = {"id": random_id("c"), "session": place.owner, "tool": "web_fetch", "arguments": {}}
    fields |= {"started_at": now(), "ended_at": now(), "is_error": False, "result": result}
    return Record.new("call", [result, *refs], fields | {"snapshots": [], "details": {}} | more)


def _snapshot(number: int, body: str, text: str) -> Record:
    url = f"https://example.org/{number}"
    fields: Json = {"url": url, "final_url": url, "redirects": [], "fetched_at": now(), "headers": {}}
    fields |= {"body": body, "text": text, "format": "main", "title": f"Page {number}"}
    return Record.new("snapshot", [body, text], fields)


def many_small(archive: Archive, place: Place, size: int) -> None:
    """Fetches of pages whose words are drawn at random, so that they compress about as prose does."""
    chance = random.Random(0)
    words = [chance.randbytes(chance.randint(1, 5)).hex() for _ in range(3_000)]
    prose = " ".join(chance.choices(words, k=1_000_000)).encode()
    for first in range(0, size // PAGE_BYTES, 100):
        with archive.database.transaction():
            for number in range(first, first + 100):
                start = chance.randrange(len(prose) - PAGE_BYTES)
                parts = (PAGE_BYTES * share // 100 for share in (80, 14, 6))
                body, text, result = (Blob(b"%d " % number + prose[start : start + n]) for n in parts)
                snapshot = _snapshot(number, body.hash, text.hash)
                call = _call(place, result.hash, snapshot.hash, snapshots=[snapshot.id])
                archive.append(place, [snapshot, call], [body, text, result])


def one_huge(archive: Archive, place: Place, size: int) -> None:
    def chunks() -> Iterator[bytes]:
        chance = random.Random(0)
        return (chance.randbytes(1_000_000) for _ in range(size // 1_000_000))

    digest, written = archive.objects.write_loose(chunks())
    archive.objects.register(digest, written, None)
    snapshot, result = _snapshot(0, digest, digest), Blob(b"A huge file.")
    call = _call(place, result.hash, snapshot.hash, snapshots=[snapshot.id])
    archive.append(place, [snapshot, call], [result])


def measure(bag: Bag, *arguments: str | Path) -> tuple[float, float]:
    """Seconds, and the most resident megabytes that were seen."""
    started, peak = time.perf_counter(), 0
    process = psutil.Popen([COMMAND, *map(str, arguments)], env=bag.env, stdout=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            peak = max(peak, process.memory_info().rss)
        time.sleep(0.005)
    if process.returncode:
        sys.exit(f"citebag {arguments[0]} failed.")
    return time.perf_counter() - started, peak / 1e6


def run(fill: Callable[[Archive, Place, int], None], size: int) -> float:
    with scratch() as bag:
        with Archive(bag.store) as archive:
            place = Place(random_id("ses"), ensure_workspace(archive, WorkspaceChoice("benchmark")))
            archive.append(place, [Record.new("session", (), {"id": place.owner, "started_at": now()})])
            fill(archive, place, size)
        bundle, elsewhere = bag.cwd / "bundle.zip", ("--store", bag.home / "elsewhere")
        steps = {
            "export": measure(bag, "export", place.owner, "-o", bundle),
            "import": measure(bag, "import", bundle, *elsewhere),
            "import again": measure(bag, "import", bundle, *elsewhere),
        }
        print(f"{fill.__name__.replace('_', ' ')}: a bundle of {bundle.stat().st_size / 1e6:,.0f} MB")
    for name, (seconds, peak) in steps.items():
        print(f"  {name:13}{seconds:6.1f} s{peak:6.0f} MB", flush=True)
    return max(peak for _, peak in steps.values())


if __name__ == "__main__":
    megabytes = int(sys.argv[1]) if sys.argv[1:] else 1_000
    if max(run(fill, megabytes * 1_000_000) for fill in (one_huge, many_small)) > LIMIT_MB:
        sys.exit(f"More than {LIMIT_MB} MB were used.")
