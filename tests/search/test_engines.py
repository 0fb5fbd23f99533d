"""One contract for every engine, then what is particular to each."""

import json
from contextlib import aclosing
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import parse_qs, urlsplit

import pytest

from citebag.config import Config, Engine, Search
from citebag.model.errors import CitebagError
from citebag.model.outcome import Trail
from citebag.model.sources import Query
from citebag.search.finder import ENGINES, LiveFinder
from citebag.web.http import Http
from tests.support.site import Site

pytestmark = pytest.mark.anyio

KEY = "CANARY-0123456789"
TIDES = Query("tides")
ROW = {"url": "https://example.org/t", "title": "Tides", "content": "High water"}


@dataclass
class Wire:
    path: str
    reply: object  # rows -> body
    words: object  # request -> the query as the engine reads it


def params(request):
    return {name: value for name, (value,) in parse_qs(urlsplit(request.path).query).items()}


def results(rows):
    return json.dumps({"results": rows})


WIRES = {
    "searxng": Wire("/search", results, lambda request: params(request)["q"]),
    "tavily": Wire("/search", results, lambda request: json.loads(request.body)["query"]),
}
every_engine = pytest.mark.parametrize("name", ENGINES)


async def find(engines, query=TIDES, trail=None, chain=None):
    config = Config(search=Search(tuple(engines) if chain is None else chain), engines=engines)
    with TemporaryDirectory() as state:
        async with aclosing(Http(config, Path(state))) as http:
            return await LiveFinder(config, http).find(query, trail or Trail())


async def failure(*arguments, **options):
    with pytest.raises(CitebagError) as caught:
        await find(*arguments, **options)
    return caught.value


def answering(site, name, body, status=200, key=None):
    site.serve(WIRES[name].path, body, "application/json", status)
    return {name: Engine(site.origin + "/", key)}


@every_engine
async def test_hits_keep_their_order_and_the_reply_is_kept(site, name):
    body = WIRES[name].reply([ROW, ROW | {"url": "https://example.org/u"}])
    words, trail = 'a&b=c #1 + "Gezeiten" 潮', Trail()
    found = await find(answering(site, name, body), Query(words), trail)

    assert [(hit.url[-1], hit.title, hit.snippet, hit.engine) for hit in found.hits] == [
        ("t", "Tides", "High water", name),
        ("u", "Tides", "High water", name),
    ]
    assert WIRES[name].words(site.requests[0]) == words
    (attempt,), (blob,) = trail.details["engines"], trail.blobs
    assert (attempt["status"], attempt["error"], attempt["redacted"]) == (200, None, [])
    assert (attempt["reply"], blob.data) == (blob.hash, body.encode())


@every_engine
async def test_junk_rows_do_not_spoil_the_others(site, name):
    rows = [None, 7, {"title": "no url"}, {"url": []}, ROW | {"title": None, "content": "cut \ud83d"}, ROW]
    found = await find(answering(site, name, WIRES[name].reply(rows)))
    assert [hit.title for hit in found.hits] == ["", "Tides"]
    assert found.hits[0].snippet.encode().startswith(b"cut ")


@every_engine
async def test_an_empty_list_is_no_results(site, name):
    assert (await find(answering(site, name, WIRES[name].reply([])))).hits == ()


@every_engine
@pytest.mark.parametrize(
    ("status", "body", "reason"),
    [
        (200, "<html>Are you human?</html>", "blocked"),
        (200, "", "malformed"),
        (200, "{}", "malformed"),
        (200, '{"results": [{"url"', "malformed"),
        (200, '{"results": [1, 2]}', "malformed"),
        (200, b"\xff\xfe\xfd", "malformed"),
        pytest.param(200, "[" * 100_000, "malformed", id="deep"),
        (202, '{"results": []}', "rate limited"),
        (429, "slow down", "HTTP 429"),
        (500, '{"results": []}', "HTTP 500"),
    ],
)
async def test_a_failure_is_never_no_results(site, name, status, body, reason):
    trail = Trail()
    error = await failure(answering(site, name, body, status), trail=trail)
    (attempt,) = trail.details["engines"]
    assert error.code == "engines_unavailable"
    assert f"{name}: " in error.cause and reason in error.cause and reason in attempt["error"]
    assert (attempt["status"], attempt["reply"]) == (status, trail.blobs[0].hash)


@every_engine
@pytest.mark.parametrize("place", ["key", "query", "password"])
async def test_a_key_that_the_engine_repeats_is_not_kept(site, name, place):
    site.serve(WIRES[name].path, f"bad key in /search?api_key={KEY}", status=401)
    engine = {
        "key": Engine(site.origin, KEY),
        "query": Engine(f"{site.origin}/?api_key={KEY}"),
        "password": Engine(site.origin.replace("//", f"//me:{KEY}@")),
    }[place]
    trail = Trail()
    error = await failure({name: engine}, trail=trail)

    (request,) = site.requests
    assert KEY in request.path or request.headers["Authorization"]
    assert KEY not in f"{error} {trail.details} {trail.blobs}"
    assert "reply" in trail.details["engines"][0]["redacted"]


async def test_the_chain_moves_on_and_names_every_failure(site):
    with Site() as first:
        engines = answering(first, "searxng", "Forbidden", 403) | answering(site, "tavily", results([ROW]))
        found = await find(engines, trail=(trail := Trail()))
        assert found.hits[0].engine == "tavily" and "searxng" in found.notes[0]
        assert [attempt["status"] for attempt in trail.details["engines"]] == [403, 200]

        site.stop()
        error = await failure(engines)
    assert "searxng: " in error.cause and "tavily: " in error.cause
    assert "Add json to search.formats" in error.remedy


async def test_searxng_with_failed_engines_and_no_hits_has_failed(site):
    body = json.dumps({"results": [], "unresponsive_engines": [["bing", "timeout"]]})
    assert "bing: timeout" in (await failure(answering(site, "searxng", body))).cause


async def test_searxng_gets_filters_and_no_commands(site):
    query = Query("!!g !important :fr <3 a:b x != y", 5, ("a.test",), (), "week", "de", "AT")
    await find(answering(site, "searxng", results([])), query)
    assert params(site.requests[0]) == {
        "q": '"!!g" "!important" ":fr" "<3" a:b x "!=" y site:a.test',
        "format": "json",
        "time_range": "week",
        "language": "de-AT",
    }


async def test_tavily_is_the_default_and_is_keyless_only_without_a_key(site):
    query = Query("tides", 20, ("a.test",), ("b.test",), "day", "de", "AT")
    found = await find(answering(site, "tavily", results([])), query, chain=())
    await find(answering(site, "tavily", results([]), key=KEY))

    assert [
        (sent.headers["X-Tavily-Access-Mode"], sent.headers["Authorization"]) for sent in site.requests
    ] == [
        ("keyless", None),
        (None, f"Bearer {KEY}"),
    ]
    assert json.loads(site.requests[0].body) == {
        "query": "tides",
        "max_results": 20,
        "include_domains": ["a.test"],
        "exclude_domains": ["b.test"],
        "time_range": "day",
        "language": "de",
    }
    assert found.notes == ("country was not applied on tavily.",)


async def test_a_keyless_refusal_gives_the_way_out_without_the_sales_pitch(site):
    body = json.dumps({"error": {"code": "daily_cap_reached", "message": "Pay us now"}})
    error = str(await failure(answering(site, "tavily", body, 429)))
    assert "[engines.tavily]" in error and "Pay us" not in error


@pytest.mark.parametrize(
    ("engines", "advice"),
    [
        ({"SearchXNG": Engine()}, "Did you mean searxng?"),
        ({"searxng": Engine()}, "has no url"),
        ({"searxng": Engine("localhost:8888")}, "not an http or https URL"),
    ],
)
async def test_a_faulty_config_is_explained(engines, advice):
    error = await failure(engines)
    assert error.code == "invalid_input" and advice in str(error)
