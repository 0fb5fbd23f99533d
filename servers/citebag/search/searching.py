"""One search from end to end: find hits, open the best at once, and account for every one."""

from collections.abc import Sequence

import anyio

from citebag.model.errors import CitebagError
from citebag.model.sources import PageRequest, Query
from citebag.search.candidates import Candidate, DomainFilter, choose, fold_copies
from citebag.search.result import compose
from citebag.toolkit.context import Context


async def search(query: Query, context: Context) -> str:
    details = context.trail.details
    details.update(engines=[], hits=[], passages=[])
    await context.progress(0, None, "Searching")
    found = await context.finder.find(query, context.trail)
    candidates = [Candidate(rank, hit) for rank, hit in enumerate(found.hits, 1)]
    try:
        domains = DomainFilter(query, context.config.web.block_hosts)
        chosen = choose(candidates, domains, query.count)
        await _open_all(chosen, domains, context)
        fold_copies(chosen)
        usable = [candidate for candidate in chosen if candidate.unread or not candidate.dropped]
        notes = found.notes if usable else (*found.notes, _nothing(len(candidates)))
        return await compose(query.text, usable, notes, context)
    finally:
        details["hits"] = [candidate.record for candidate in candidates]


def _nothing(offered: int) -> str:
    if not offered:
        return "No results. Try other words or fewer filters."
    return f"No results: the engine's hits ({offered}) were all on excluded domains or not web pages."


async def _open_all(chosen: Sequence[Candidate], domains: DomainFilter, context: Context) -> None:
    wait = context.config.limits.search_wait_s
    waiting = {candidate.rank: candidate for candidate in chosen}

    async def open_one(candidate: Candidate) -> None:
        await _open(candidate, domains, context)
        del waiting[candidate.rank]
        done = len(chosen) - len(waiting)
        await context.progress(done, len(chosen), f"Opened {done} of {len(chosen)} pages")

    with anyio.move_on_after(wait):
        async with anyio.create_task_group() as group:
            for candidate in chosen:
                group.start_soon(open_one, candidate)
    for candidate in waiting.values():
        candidate.fail("timeout", f"not read within {wait:g} s")


async def _open(candidate: Candidate, domains: DomainFilter, context: Context) -> None:
    def admit(url: str) -> None:
        if objection := domains.objection(url):
            candidate.dropped = f"redirects to a host {objection}"
            raise CitebagError("url_not_allowed", candidate.dropped)

    try:
        page = await context.pages.open(
            PageRequest(candidate.hit.url, automatic=True, admit=admit), context.trail
        )
        admit(page.snapshot["final_url"])  # a page from the archive makes no hops
    except CitebagError as error:
        # The snippet of an excluded page is that page's text too, so it does not stand in.
        if not candidate.dropped:
            candidate.fail(error.code, error.cause)
    except Exception as error:  # a fault on one page must not cost the others
        candidate.fail("internal", type(error).__name__)
    else:
        candidate.page = page
        if not page.text.strip():
            candidate.fail("unsupported_content_type", "the page has no text")
