"""What tools work with: the parse workers and the web, live or frozen."""

from functools import cached_property
from typing import TYPE_CHECKING

from citebag.capture.library import Library
from citebag.capture.live import LivePages
from citebag.capture.rendering import Renderer
from citebag.host.options import Options
from citebag.host.sessions import Seat
from citebag.model.layout import Room
from citebag.model.outcome import Trail
from citebag.model.sources import Finder, Pages
from citebag.replay.frozen import FrozenWeb
from citebag.replay.source import Source
from citebag.store.archive import Archive
from citebag.text.workers import Workers
from citebag.toolkit.context import Context, Progress

if TYPE_CHECKING:
    from citebag.web.http import Http


class Services:
    def __init__(self, options: Options) -> None:
        self._options = options
        self._workers = Workers()

    @cached_property
    def _http(self) -> "Http":
        """Never made in a replay, which therefore cannot open a connection."""
        from citebag.web.http import Http

        return Http(self._options.config, self._options.store / "state")

    @cached_property
    def _live_finder(self) -> Finder:
        from citebag.search.finder import LiveFinder

        return LiveFinder(self._options.config, self._http)

    def warm(self) -> None:
        self._workers.warm()

    def context(
        self,
        archive: Archive,
        seat: Seat,
        source: Source | None,
        trail: Trail,
        room: Room,
        progress: Progress,
    ) -> Context:
        config = self._options.config
        scope = (archive, seat.place.owner, seat.place.workspace)
        library = Library(*scope, source.sessions, source.shows) if source else Library(*scope)
        renderer = Renderer(library, self._workers, config.limits.fetch_s)
        pages: Pages
        finder: Finder
        if source:
            pages = finder = FrozenWeb(source, renderer)
        else:
            pages, finder = LivePages(config, self._http, renderer), self._live_finder
        return Context(config, pages, finder, library, renderer, self._workers, trail, room, progress)

    async def aclose(self) -> None:
        await self._workers.aclose()
        if "_http" in vars(self):
            await self._http.aclose()
