"""The live side of the seam: pages from the web."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from citebag.capture.rendering import Renderer
from citebag.config import Config
from citebag.model.clock import now, seconds_since
from citebag.model.errors import CitebagError
from citebag.model.outcome import Trail
from citebag.model.records import Blob, Record, present
from citebag.model.sources import Page, PageRequest
from citebag.store.sessions import IDLE_SECONDS
from citebag.web.redact import MASK
from citebag.web.urls import lookup_key, normalize

if TYPE_CHECKING:
    from citebag.web.http import Http


@dataclass(frozen=True)
class LivePages:
    config: Config
    http: "Http"
    renderer: Renderer

    async def open(self, request: PageRequest, trail: Trail) -> Page:
        url = normalize(request.url)
        if request.continues and (begun := self._begun(lookup_key(url), request)):
            return await self.renderer.as_format(begun, request.format, trail)
        async with self.renderer.deadline(lookup_key(url)):
            return await self._retrieve(url, request, trail)

    def _begun(self, key: str, request: PageRequest) -> Record | None:
        """The snapshot that an offset counts in: this session's, else a recent one of the workspace."""
        library = self.renderer.library
        entries = library.snapshots_of(key)
        own = [entry for entry in entries if entry.owner == library.session]
        recent = [entry for entry in entries if seconds_since(entry.at) < IDLE_SECONDS]
        # URLs that differ only in a masked secret share a key, and may be different pages.
        snapshots = [library.archive.read(entry) for entry in (own if own or MASK in key else recent)]
        return min(snapshots, key=lambda snapshot: snapshot["format"] != request.format, default=None)

    async def _retrieve(self, url: str, request: PageRequest, trail: Trail) -> Page:
        policy = self.config.web.robots
        robots = policy == "always" or (policy == "search" and request.automatic)
        response = await self.http.get(url, robots=robots, admit=request.admit)
        retrieval = {
            "url": lookup_key(url),
            "final_url": lookup_key(response.url),
            "redirects": response.redirects,
            "fetched_at": now(),
            "status": response.status,
            "headers": response.headers,
        } | present(connection=response.connection, cut=response.cut)
        body = Blob(response.body)
        try:
            if failure := response.failure():
                raise failure
            return await self.renderer.snapshot(retrieval, body, request.format, trail)
        except CitebagError as error:
            # No snapshot, since it is not the page; but what the site sent is evidence too.
            refused = retrieval | {"body": trail.keep(body), "error": error.code}
            trail.details.setdefault("responses", []).append(refused)
            raise
