"""Brave's Search API."""

import re

from msgspec import Struct

from citebag.model.errors import CitebagError
from citebag.model.sources import Hit, Hits, Query
from citebag.search.engines.base import (
    Reply,
    Request,
    Send,
    decode,
    malformed,
    plain,
    refusal,
    resting,
    sound_rows,
    wrong_key,
)
from citebag.search.engines.fitting import given, hits_wanted, unapplied, with_sites
from citebag.search.engines.places import BRAVE_COUNTRIES, BRAVE_LANGUAGES


class _Row(Struct):
    url: str
    title: str | None = None
    description: str | None = None
    page_age: str | None = None


class _Web(Struct):
    results: list[object] | None = None


class _Results(Struct):
    web: _Web | None = None
    type: str | None = None


class Brave:
    default_url = "https://api.search.brave.com"
    needs_key = True

    async def search(self, query: Query, key: str | None, send: Send) -> Hits:
        text, notes = with_sites("brave", query, 400, 50)
        language = BRAVE_LANGUAGES.get(query.language or "")
        language = BRAVE_LANGUAGES.get(f"{query.language}-{query.country}", language)
        country = query.country if query.country in BRAVE_COUNTRIES else None
        params: dict[str, str | None] = {
            "q": text,
            "count": str(hits_wanted(query, 20)),
            "freshness": query.recency and f"p{query.recency[0]}",
            "search_lang": language,
            "country": country,
            "text_decorations": "false",
            "result_filter": "web,query",
        }
        headers = {"X-Subscription-Token": key or ""}
        reply = await send(Request("GET", "/res/v1/web/search", given(params), headers=headers))
        if reply.status != 200:
            raise _refusal(reply)
        found = decode(reply, _Results)
        # A search that found nothing has no `web`.
        if found.web is None and found.type != "search":
            raise malformed()
        hits = tuple(
            Hit(row.url, plain(row.title), plain(row.description), "brave", row.page_age)
            for row in sound_rows((found.web and found.web.results) or (), _Row)
        )
        notes += unapplied(
            "brave", language=query.language and not language, country=query.country and not country
        )
        return Hits(hits, tuple(notes))


def _refusal(reply: Reply) -> CitebagError:
    if reply.status == 422 and b"SUBSCRIPTION_TOKEN_INVALID" in reply.body:
        return wrong_key(reply.status)
    if reply.status != 429:
        return refusal(reply)
    # Each header has a number for the second and one for the month. A limit of 0 means that there is none.
    limits, left, resets = (
        map(int, re.findall(r"[0-9]{1,9}", reply.headers.get(f"x-ratelimit-{name}", "")))
        for name in ("limit", "remaining", "reset")
    )
    waits = [reset for limit, rest, reset in zip(limits, left, resets, strict=False) if limit and not rest]
    return resting(refusal(reply), max(waits, default=None))
