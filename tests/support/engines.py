"""Each search engine as a mock on loopback. Replies are invented, in the shapes that vendors' code reads."""

import json
from contextlib import aclosing
from dataclasses import dataclass
from html import escape
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import parse_qsl, quote, urlsplit

from citebag.config import Config, Engine, Search, Web
from citebag.model.outcome import Trail
from citebag.model.sources import Query
from citebag.search.engines.registry import ENGINES
from citebag.search.finder import LiveFinder
from citebag.web.http import Http

KEY = "CANARY-0123456789"
TIDES = Query("tides")
ROW = ("https://example.org/t", "Tides", "High water")
STARTPAGE_HOME = '<form id="search"><input name="sc" value="token-7"></form>'


@dataclass
class Wire:
    path: str
    words: str  # the field that holds the query
    reply: object  # rows of URL, title and snippet -> body
    key_header: str | None = None
    page: bool = False  # it answers in HTML


def as_json(wrap, row):
    """Anything but a tuple is junk, and goes into the list as it is."""
    return lambda rows: json.dumps(wrap([row(*one) if isinstance(one, tuple) else one for one in rows]))


def as_page(row, nothing):
    def reply(rows):
        items = "".join(row(url, escape(title), escape(text)) for url, title, text in rows)
        return f'<!doctype html><html><body><div class="page-body">{items or nothing}</div></body></html>'

    return reply


def duckduckgo_row(url, title, text):
    link = f"//duckduckgo.com/l/?uddg={quote(url, safe='')}&amp;rut=1f"
    return f'<div class="result__body"><h2><a href="{link}">{title}</a></h2><a href="{link}">{text}</a></div>'


def yahoo_row(url, title, text):
    link = f"https://r.search.yahoo.com/_ylt=A/RV=2/RU={quote(url, safe='')}/RK=2/RS=x-"
    return f'<div><div class="compTitle"><a href="{link}"><h3>{title}</h3></a></div><div>{text}</div></div>'


def startpage_row(url, title, text):
    return f'<div class="result css-1"><a href="{escape(url)}"><h2>{title}</h2></a><p>{text}</p></div>'


def listed(rows):
    return {"results": rows}


def row_with(link, snippet):
    return lambda url, title, text: {link: url, "title": title, snippet: text}


WIRES = {
    "tavily": Wire("/search", "query", as_json(listed, row_with("url", "content")), "Authorization"),
    "searxng": Wire("/search", "q", as_json(listed, row_with("url", "content")), "Authorization"),
    "serper": Wire(
        "/search",
        "q",
        as_json(
            lambda rows: {"searchParameters": {}} | ({"organic": rows} if rows else {}),
            row_with("link", "snippet"),
        ),
        "X-API-KEY",
    ),
    "brave": Wire(
        "/res/v1/web/search",
        "q",
        as_json(
            lambda rows: {"type": "search"} | ({"web": listed(rows)} if rows else {}),
            row_with("url", "description"),
        ),
        "X-Subscription-Token",
    ),
    "exa": Wire(
        "/search",
        "query",
        as_json(
            listed, lambda url, title, text: {"id": url, "url": url, "title": title, "highlights": [text]}
        ),
        "x-api-key",
    ),
    "wikipedia": Wire(
        "/w/api.php",
        "srsearch",
        as_json(
            lambda rows: {"query": {"search": rows}}, lambda _, title, text: {"title": title, "snippet": text}
        ),
    ),
    "duckduckgo": Wire(
        "/html/", "q", as_page(duckduckgo_row, '<span class="no-results">None</span>'), page=True
    ),
    "yahoo": Wire("/search", "p", as_page(yahoo_row, "<p>We did not find results for: x</p>"), page=True),
    "startpage": Wire(
        "/sp/search",
        "query",
        as_page(startpage_row, "<h2>Uh-oh, there are no results for this search.</h2>"),
        page=True,
    ),
}


class Routes(dict):
    """Yahoo's path ends in random `;` parameters."""

    def get(self, path):
        return super().get(path.partition(";")[0])


def answering(site, name, body, status=200, key=None, headers=()):
    """Have `site` answer as the engine `name`, and return the config's engines for it."""
    site.routes = Routes(site.routes)
    site.serve("/", STARTPAGE_HOME)
    content_type = "text/html; charset=utf-8" if WIRES[name].page else "application/json"
    site.serve(WIRES[name].path, body, content_type, status, headers)
    return {name: Engine(site.origin + "/", key or (KEY if ENGINES[name].needs_key else None))}


def finding(site, name, *rows, key=None):
    return answering(site, name, WIRES[name].reply(rows), key=key)


def fields(request):
    """What a request asks, from its JSON, its form or its URL."""
    if "json" in request.headers.get("Content-Type", ""):
        return json.loads(request.body)
    return dict(parse_qsl(request.body.decode() or urlsplit(request.path).query, keep_blank_values=True))


async def find(engines, query=TIDES, trail=None, chain=None, **web):
    config = Config(Web(**web), Search(tuple(engines) if chain is None else chain), engines)
    with TemporaryDirectory() as state:
        async with aclosing(Http(config, Path(state))) as http:
            return await LiveFinder(config, http).find(query, trail or Trail())
