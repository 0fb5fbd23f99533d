"""An empty archive beside a large one, and real inputs, for the benchmarks that compare the two."""

import itertools
import os
import random
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import click

from benchmarks.harness import scratch
from benchmarks.large import large_store
from tests.support.bag import Bag, Connection, Reply
from tests.support.shared import rows
from tests.support.site import Site

PAGES, QUESTIONS = "extraction/wcxb-dev.jsonl.zst", "passages/dev.jsonl.zst"

data_folder = click.argument(
    "data", type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path)
)


class Web:
    """A data set's pages on loopback: all in a fixed shuffled order, and the smallest and largest tenths."""

    def __init__(self, site: Site, data: Path) -> None:
        self.site = site
        self.pages: list[bytes] = [row["html"] for row in rows(data / PAGES)]
        random.Random(0).shuffle(self.pages)
        sizes = sorted(map(len, self.pages))
        self.small = [page for page in self.pages if len(page) <= sizes[len(sizes) // 10]]
        self.large = [page for page in self.pages if len(page) >= sizes[-len(sizes) // 10]]
        self._numbers = itertools.count()

    def new_url(self, page: bytes) -> str:
        """At a new address and with new bytes, so that no earlier work can answer for it."""
        number = next(self._numbers)
        return str(self.site.serve(f"/{number}", page + b"<!-- %d -->" % number, "text/html"))


@dataclass
class Scene:
    web: Web
    bags: dict[str, Bag]  # "empty" and "large"


@contextmanager
def scratch_for(site: Site) -> Iterator[Bag]:
    with scratch(site.origin) as bag:
        yield bag


@contextmanager
def scene(data: Path) -> Iterator[Scene]:
    with Site() as site, scratch_for(site) as empty, scratch_for(site) as large:
        shutil.copytree(large_store(data / PAGES), large.store)
        if sys.platform != "win32":
            os.sync()  # or the first commits would wait for the copy
        for bag in (empty, large):
            bag.env["BROWSER"] = f"'{sys.executable}' -c '' %s"
        yield Scene(Web(site, data), {"empty": empty, "large": large})


async def answered(call: Connection, tool: str, /, **arguments: object) -> Reply:
    reply = await call(tool, **arguments)
    if reply.is_error:
        raise RuntimeError(reply.text)
    return reply
