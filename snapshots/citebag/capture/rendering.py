"""Turns a retrieved body into a snapshot, and a snapshot into another rendering of the same retrieval."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

from citebag.capture.library import Library
from citebag.model.errors import CitebagError
from citebag.model.outcome import Trail
from citebag.model.records import Blob, Json, Record, present
from citebag.model.sources import Format, Page
from citebag.text.convert import convert
from citebag.text.workers import Workers

# What a snapshot says of the retrieval, as opposed to the text that was made from it.
_RETRIEVAL = ("url", "final_url", "redirects", "fetched_at", "status", "headers", "connection", "cut")


@dataclass(frozen=True)
class Renderer:
    library: Library
    workers: Workers
    seconds: float

    @asynccontextmanager
    async def deadline(self, subject: str) -> AsyncIterator[None]:
        try:
            async with asyncio.timeout(self.seconds):
                yield
        except TimeoutError:
            cause = f"{subject} was not read within {self.seconds:g} s"
            raise CitebagError("timeout", cause, "Try another source, or raise limits.fetch_s.") from None

    async def snapshot(self, retrieval: Json, body: Blob, format: Format, trail: Trail) -> Page:
        # Hashed and compressed here while the worker converts it there.
        asyncio.get_running_loop().call_soon(lambda: (body.hash, body.packed))
        content_type = retrieval["headers"].get("content-type")
        document = await self.workers.run(convert, body.data, content_type, retrieval["final_url"], format)
        objects = {"body": trail.keep(body), "text": trail.keep(document.text.encode())}
        made = {"format": format, "title": document.title, "extractor": document.extractor}
        known = present(author=document.author, date=document.date)
        snapshot = Record.new("snapshot", objects.values(), retrieval | objects | made | known)
        trail.add(snapshot)
        return Page(snapshot, document.text)

    async def as_format(self, snapshot: Record, format: Format | None, trail: Trail) -> Page:
        """The snapshot itself if it has this format, else a new one from the same bytes."""
        if format is None or format == snapshot["format"]:
            page = self.library.page(snapshot)
            trail.cite(snapshot)
            return page
        retrieval = {name: snapshot[name] for name in _RETRIEVAL if name in snapshot.fields}
        retrieval |= present(
            renders=snapshot.get("renders", snapshot.id), origin=self.library.origin(snapshot)
        )
        body = Blob(self.library.archive.objects.read(snapshot["body"]))
        async with self.deadline(snapshot.id):
            return await self.snapshot(retrieval, body, format, trail)
