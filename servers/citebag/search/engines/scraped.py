"""Engines that have only result pages. ddgs writes the requests and reads the pages; citebag sends them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from types import SimpleNamespace
from typing import Any
from urllib.parse import unquote, urlsplit

from anyio import to_thread

from citebag.model.errors import CitebagError
from citebag.model.sources import Hit, Hits, Query
from citebag.search.engines.base import Reply, Request, Send, refusal
from citebag.search.engines.fitting import unapplied, with_sites
from citebag.search.engines.places import DUCKDUCKGO_SPELLINGS, nearest_region

_MOST_CHARS = 499
_MOST_REQUESTS = 3
_BANG = re.compile(r"(?<!\S)!\S+|\A\\\S+")  # these redirect to another site
_HUMAN_CHECK = re.compile(rb'id="challenge-form"|anomaly-modal|/sp/captcha')
_ADVERTISEMENTS = ("https://duckduckgo.com/y.js?", "https://www.bing.com/aclick?")
_TRANSPORT_HEADERS = ("accept-encoding", "te")  # only the client that reads the reply can promise these
_UPGRADE = "If that persists, upgrade the ddgs package."


@dataclass(frozen=True)
class Scraped:
    name: str
    default_url: str
    nothing_found: bytes  # a pattern for the page that says so
    regional: bool = True
    needs_key = False

    async def search(self, query: Query, key: str | None, send: Send) -> Hits:
        quoted = replace(query, text=_BANG.sub(r'"\g<0>"', query.text))
        text, notes = with_sites(self.name, quoted, _MOST_CHARS)
        country, language = nearest_region(query.country, query.language)
        region = f"{country.lower()}-{language}"
        if self.name == "duckduckgo":
            region = DUCKDUCKGO_SPELLINGS.get(region, region)
        notes += unapplied(
            self.name,
            language=query.language and not (self.regional and query.language == language),
            country=query.country and not (self.regional and query.country == country),
        )

        # No thread waits on the network, so a cancelled search leaves nothing running for long.
        scraper = await to_thread.run_sync(_Scraper, self.name, abandon_on_cancel=True)
        arguments = {"query": text, "region": region, "timelimit": query.recency and query.recency[0]}
        replies: list[Reply] = []
        while isinstance(
            step := await to_thread.run_sync(scraper.step, arguments, replies, abandon_on_cancel=True),
            Request,
        ):
            replies.append(_page(await send(step)))
        if not step:
            self._require_nothing_found(replies[-1].body)
        return Hits(step, tuple(notes))

    def _require_nothing_found(self, page: bytes) -> None:
        if _HUMAN_CHECK.search(page):
            raise _human_check()
        if not re.search(self.nothing_found, page):
            cause = "its page has no results and does not say why, so it may have blocked the request"
            raise CitebagError("blocked", cause, _UPGRADE)


def _page(reply: Reply) -> Reply:
    if 300 <= reply.status < 400:
        if "captcha" in reply.headers.get("location", ""):
            raise _human_check()
        raise CitebagError("blocked", f"it blocked the request with a redirect (HTTP {reply.status})")
    if reply.status != 200:
        raise refusal(reply)
    return reply


def _human_check() -> CitebagError:
    return CitebagError("blocked", "it blocked the request with a CAPTCHA", "Try again later.")


class _Unanswered(BaseException):
    """Stops ddgs at a request that has no reply yet. It must get past any `except Exception` there."""

    def __init__(self, request: Request) -> None:
        self.request = request


class _Scraper:
    """One of ddgs's engines, cut off from the network."""

    def __init__(self, name: str) -> None:
        self._name = name
        try:
            from ddgs.engines import ENGINES

            # Its own result type decodes each URL, which breaks many, and takes "<T>" in a title for a tag.
            self._engine = type(name, (ENGINES["text"][name],), {"result_type": SimpleNamespace})()
            headers = self._engine.http_client.client.headers
        except (ImportError, KeyError):
            raise CitebagError("not_found", "the installed ddgs does not have it", _UPGRADE) from None
        except Exception as fault:
            raise _failed(fault) from None
        self._headers = {field: value for field, value in headers.items() if field not in _TRANSPORT_HEADERS}

    def step(self, arguments: dict[str, Any], replies: Sequence[Reply]) -> Request | tuple[Hit, ...]:
        """Run the search from its start on the replies so far. Gives the next request, or the hits."""
        waiting = iter(replies)

        def request(method: str, url: str, params: Any = None, data: Any = None) -> SimpleNamespace:
            if reply := next(waiting, None):
                return SimpleNamespace(status_code=reply.status, text=reply.body.decode(errors="replace"))
            if len(replies) == _MOST_REQUESTS:
                raise OverflowError
            parts = urlsplit(url)
            origin = f"{parts.scheme}://{parts.netloc}"
            raise _Unanswered(Request(method, parts.path, params or {}, None, self._headers, data, origin))

        self._engine.http_client = SimpleNamespace(request=request)
        try:
            rows = self._engine.search(**arguments) or ()
            hits = [Hit(_target(row.href), row.title, row.body, self._name) for row in rows]
        except _Unanswered as unanswered:
            return unanswered.request
        except Exception as fault:
            raise _failed(fault) from None
        # The selectors are loose enough to match the links of a block page, which have no title or no host.
        return tuple(
            hit
            for hit in hits
            if hit.title and hit.url.startswith("http") and not hit.url.startswith(_ADVERTISEMENTS)
        )


def _target(href: str) -> str:
    """A URL that was cut out of DuckDuckGo's redirect link is still encoded once too often."""
    return unquote(href) if href.lower().startswith(("http%3a", "https%3a")) else href


def _failed(fault: Exception) -> CitebagError:
    return CitebagError("url_not_accessible", f"ddgs failed on it ({type(fault).__name__})", _UPGRADE)


SCRAPED = (
    Scraped("duckduckgo", "https://html.duckduckgo.com", rb"""class=["'][^"'<>]{0,200}\bno-result"""),
    Scraped("yahoo", "https://search.yahoo.com", rb"We did not find results for", regional=False),
    Scraped("startpage", "https://www.startpage.com", rb">\s*Uh-oh, there are no results"),
)
