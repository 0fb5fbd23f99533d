"""The frozen side of the seam: pages and hits from recorded sessions, with no network."""

import difflib
from dataclasses import dataclass

from citebag.capture.rendering import Renderer
from citebag.model.errors import CitebagError
from citebag.model.layout import one_line
from citebag.model.outcome import Trail
from citebag.model.records import Record
from citebag.model.sources import Hit, Hits, Page, PageRequest, Query
from citebag.replay.source import Source
from citebag.text.ranking import rank
from citebag.web.urls import lookup_key


def _urls(snapshot: Record) -> set[str]:
    return {snapshot["url"], snapshot["final_url"], *(hop["url"] for hop in snapshot["redirects"])}


@dataclass(frozen=True)
class FrozenWeb:
    source: Source
    renderer: Renderer

    async def open(self, request: PageRequest, trail: Trail) -> Page:
        key = lookup_key(request.url)
        found = [snapshot for snapshot in reversed(self.source.snapshots) if key in _urls(snapshot)]
        if not found:
            known = {snapshot["final_url"] for snapshot in self.source.snapshots}
            nearest = difflib.get_close_matches(key[:300], known, n=3, cutoff=0)
            remedy = f"The nearest that it did read: {' , '.join(nearest)}" if nearest else "It read no page."
            raise CitebagError("not_in_archive", f"the replayed session never read {one_line(key)}", remedy)
        snapshot = min(found, key=lambda snapshot: snapshot["format"] != request.format)
        if request.admit:
            request.admit(snapshot["final_url"])
        return await self.renderer.as_format(snapshot, request.format, trail)

    async def find(self, query: Query, trail: Trail) -> Hits:
        snapshots = list({snapshot["final_url"]: snapshot for snapshot in self.source.snapshots}.values())
        texts = [self.renderer.library.text(snapshot["text"]) for snapshot in snapshots]
        passages = await self.renderer.workers.run(rank, query.text, texts)
        best = dict.fromkeys(passage.source for passage in passages if passage.score)
        trail.details["engines"] = []
        if not best:
            cause = "no page of the replayed session matches this search"
            raise CitebagError("not_in_archive", cause, "Call evidence_read with no id to see what it did.")
        hits = tuple(Hit(snapshots[n]["final_url"], snapshots[n]["title"], "", "replay") for n in best)
        return Hits(hits, ("Replayed: these passages come from the recorded session's pages.",))
