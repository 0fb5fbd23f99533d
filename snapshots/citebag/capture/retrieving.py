"""Asks a site for a page in its best form: as Markdown, as the plain file, or only if changed."""

import html
import re
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from ada_url import join_url

from citebag.capture.library import Library
from citebag.capture.rendering import Retrieval
from citebag.config import Config
from citebag.model.clock import now
from citebag.model.errors import CitebagError
from citebag.model.outcome import Trail
from citebag.model.records import Blob, Json, Record, present
from citebag.model.sources import PageRequest
from citebag.web.redact import MASK, Redactor
from citebag.web.urls import host_matches, host_of, lookup_key

if TYPE_CHECKING:
    from citebag.web.http import Http
    from citebag.web.response import Response

MARKDOWN_FIRST = "text/markdown, text/html;q=0.9, application/xhtml+xml;q=0.9, */*;q=0.8"
HTML_FIRST = "text/html, application/xhtml+xml, */*;q=0.8"

_BLOB_PAGE = re.compile(r"https?://(?:www\.)?github\.com/([^/?#]+/[^/?#]+)/blob/([^?#]+)")
_STUB_BYTES = 2_500
_INERT = re.compile(r"<!--.*?-->|<(noscript|script)\b.*?</\1", re.IGNORECASE | re.DOTALL)
_REFRESH = re.compile(r"""<meta\s[^>]*http-equiv\s*=\s*["']?refresh\b[^>]*""", re.IGNORECASE)
_SOON_TO = re.compile(
    r"""content\s*=\s*["']?\s*[0-5](?:\.\d*)?\s*[;,]\s*(?:url\s*=\s*)?["']?([^"'\s]+)""", re.I
)
_VALIDATORS = {"etag": "If-None-Match", "last-modified": "If-Modified-Since"}
_OF_THE_BODY = ("content-type", "content-length", "content-encoding")  # a 304 does not change these


def plain_file_url(url: str) -> str | None:
    """Where the file itself is, if `url` is a page that frames one."""
    found = _BLOB_PAGE.match(url)
    return found and f"https://raw.githubusercontent.com/{found[1]}/{found[2]}"


def refresh_target(response: "Response") -> str | None:
    """Where a stub that only sends its reader on leads. A real page may reload itself, and is longer."""
    is_stub = response.status == 200 and len(response.body) < _STUB_BYTES
    if not (is_stub and "html" in response.headers.get("content-type", "")):
        return None
    tag = _REFRESH.search(_INERT.sub("", response.body.decode(errors="replace")))
    if not (tag and (found := _SOON_TO.search(html.unescape(tag[0])))):
        return None
    with suppress(ValueError, CitebagError):
        target = join_url(response.url, found[1])
        return target if lookup_key(target) != lookup_key(response.url) else None
    return None


@dataclass(frozen=True)
class Retriever:
    config: Config
    http: "Http"
    library: Library
    trail: Trail

    async def retrieve(self, url: str, request: PageRequest) -> tuple["Response", Retrieval]:
        accept = MARKDOWN_FIRST if request.view.format == "main" and not request.render else HTML_FIRST
        if earlier := self._revalidable(url, accept):
            known = earlier["headers"]
            conditions = {header: known[name] for name, header in _VALIDATORS.items() if name in known}
            response, facts = await self._get(url, request, accept, conditions)
            if response.status != 304:
                return response, Retrieval(facts, Blob(response.body))
            # The conditions follow redirects, so the 304 may speak of another page.
            if facts["final_url"] == earlier["final_url"]:
                with suppress(CitebagError):  # the copy is damaged, and a whole fetch will heal it
                    return self._unchanged(earlier, response, facts)
        response, facts = await self._get(url, request, accept, {})
        if response.status == 406:
            response, facts = await self._get(url, request, "*/*", {})
        if response.status == 304:
            cause = f"{facts['final_url']} answered HTTP 304 (not modified) to a plain request"
            raise CitebagError("url_not_accessible", cause, "Try another source.")
        return response, Retrieval(facts, Blob(response.body))

    def _revalidable(self, url: str, accept: str) -> Record | None:
        key = lookup_key(url)
        # URLs that differ only in a masked secret share a key, and may be different pages.
        for entry in self.library.snapshots_of(key, limit=1) if MASK not in key else ():
            with suppress(CitebagError):
                earlier = self.library.archive.read(entry)
                headers = earlier["headers"]
                whole = not earlier.get("cut") and "*" not in headers.get("vary", "")
                if whole and earlier.get("accept") == accept and headers.keys() & _VALIDATORS.keys():
                    return earlier
        return None

    def _unchanged(self, earlier: Record, response: "Response", facts: Json) -> tuple["Response", Retrieval]:
        body = self.library.archive.objects.read(earlier["body"])
        renewed = {name: value for name, value in response.headers.items() if name not in _OF_THE_BODY}
        headers = earlier["headers"] | renewed
        first = earlier.get("first_fetched_at", earlier["fetched_at"])
        facts |= {"headers": headers, "revalidates": earlier.id, "first_fetched_at": first}
        return replace(response, status=200, headers=headers, body=body), Retrieval(facts, Blob(body))

    async def _get(
        self, url: str, request: PageRequest, accept: str, conditions: dict[str, str]
    ) -> tuple["Response", Json]:
        web = self.config.web
        robots = web.robots == "always" or (web.robots == "search" and request.automatic)
        via = None if host_matches(host_of(url), web.block_hosts) else plain_file_url(url)
        hops: list[str] = []

        def admit(hop: str) -> None:
            hops.append(hop)
            if request.admit:  # a domain filter judges the plain file by the page that was asked for
                request.admit(url if hop == via else hop)

        try:
            headers = {"Accept": accept} | conditions
            response = await self.http.get(via or url, headers=headers, robots=robots, admit=admit)
            while target := refresh_target(response):
                if len(response.redirects) >= self.config.limits.redirects:
                    cause = f"{lookup_key(url)} redirects more than {self.config.limits.redirects} times"
                    raise CitebagError("url_not_accessible", cause, "Try another source.")
                hop = {
                    "url": lookup_key(response.url),
                    "status": response.status,
                    "headers": response.headers,
                }
                onward = await self.http.get(target, headers=headers, robots=robots, admit=admit)
                response = replace(onward, redirects=[*response.redirects, hop, *onward.redirects])
        except CitebagError as error:
            self.trail.details.setdefault("unanswered", []).append({"hops": hops, "error": error.code})
            raise
        facts = {
            "url": lookup_key(url),
            "final_url": lookup_key(url if response.url == via else response.url),
            "accept": accept,
            "redirects": response.redirects,
            "fetched_at": now(),
            "status": response.status,
            "headers": response.headers,
        }
        facts |= present(via=via, connection=response.connection, cut=response.cut)
        facts, redacted = Redactor(self.config.secrets).json(facts)
        masked = [name for name in ("url", "final_url") if MASK in facts[name]]
        return response, facts | present(redacted=sorted({*redacted, *masked}))
