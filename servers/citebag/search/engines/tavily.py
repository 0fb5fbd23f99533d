"""Tavily, with a key or without one."""

from msgspec import Struct

from citebag.model.errors import CitebagError
from citebag.model.records import Json
from citebag.model.sources import Hit, Hits, Query
from citebag.search.engines.base import Request, Send, bearer, decode, refusal, sound_rows

_MOST_HITS = 20
_SPARE_HITS = 5  # to take the place of duplicates and filtered hits


class _Row(Struct):
    url: str
    title: str | None = None
    content: str | None = None
    published_date: str | None = None


class _Results(Struct):
    results: list[object]


class Tavily:
    default_url = "https://api.tavily.com"
    needs_key = False
    key_variable = "TAVILY_API_KEY"

    async def search(self, query: Query, key: str | None, send: Send) -> Hits:
        headers = bearer(key) if key else {"X-Tavily-Access-Mode": "keyless"}
        reply = await send(Request("POST", "/search", json=_body(query), headers=headers))
        if not key and reply.status in (401, 402, 403, 429, 432, 433):
            cause = f"it refused a search without a key (HTTP {reply.status}); such searches are rationed"
            remedy = "Try again later, or set key under [engines.tavily]."
            raise CitebagError("too_many_requests", cause, remedy)
        if reply.status in (432, 433):
            cause = f"the key's quota is spent (HTTP {reply.status})"
            raise CitebagError("too_many_requests", cause, "Check the Tavily plan's limits.")
        if reply.status != 200:
            raise refusal(reply.status)
        hits = tuple(
            Hit(row.url, row.title or "", row.content or "", "tavily", row.published_date)
            for row in sound_rows(decode(reply, _Results).results, _Row)
        )
        # Tavily knows countries by English names of its own choosing, and rejects the search over any other.
        return Hits(hits, ("country was not applied on tavily.",) if query.country else ())


def _body(query: Query) -> Json:
    body = {
        "query": query.text,
        "max_results": min(query.count + _SPARE_HITS, _MOST_HITS),
        "include_domains": list(query.allowed_domains),
        "exclude_domains": list(query.blocked_domains),
        "time_range": query.recency,
        "language": query.language,
    }
    return {name: value for name, value in body.items() if value}
