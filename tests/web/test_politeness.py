import pickle
import sqlite3
import stat
import sys
from contextlib import closing

import anyio
import pytest

from citebag.web.state import SharedState
from tests.web.support import raw, refusal

pytestmark = pytest.mark.anyio

RULES = "\ufeffUser-agent: *\nDisallow: /private\nSitemap: https://CANARY.test/"


async def test_robots_rules_hold_on_every_hop(client, site):
    site.redirect("/robots.txt", "/r.txt")
    site.serve("/r.txt", RULES, "text/plain")
    http, private = client(), site.serve("/private", "secret")
    assert (await http.get(site.serve("/public", "hello"), robots=True)).body == b"hello"
    for url in (private, site.redirect("/door", private)):
        assert "robots.txt" in await refusal(http.get(url, robots=True), "url_not_allowed")
    assert "/private" not in site.paths
    assert (await http.get(private)).body == b"secret"


async def test_unreadable_robots_refuse_and_absent_ones_allow(client, site):
    url = site.serve("/page", "hello")
    site.serve("/robots.txt", "<h1>Down</h1>", status=503, headers={"Retry-After": "0"})
    assert "robots.txt could not be read" in await refusal(client().get(url, robots=True), "url_not_allowed")
    raw(site, "/robots.txt", "Content-Length: 99", [b"User-agent: *\n"])
    assert "robots.txt could not be read" in await refusal(client().get(url, robots=True), "url_not_allowed")
    site.serve("/robots.txt", "<h1>Missing</h1>", status=404)
    assert (await client().get(url, robots=True)).connection["robots"] == "allowed"


async def test_the_start_of_a_huge_robots_file_counts(client, site):
    site.serve("/robots.txt", RULES + "\n# filler" * 100_000)
    assert "disallows" in await refusal(
        client().get(f"{site.origin}/private", robots=True), "url_not_allowed"
    )


async def test_robots_are_fetched_once_and_the_state_names_no_site(client, site, tmp_path):
    site.serve("/robots.txt", RULES, delay=0.05)
    http, url = client(per_host_rps=4), site.serve("/page", "hello")
    async with anyio.create_task_group() as group:
        for _ in range(8):
            group.start_soon(lambda: http.get(url, robots=True))
    await client().get(url, robots=True)
    assert site.paths == ["/robots.txt"] + ["/page"] * 9
    stored = b"".join(path.read_bytes() for path in (tmp_path / "state").rglob("cache*"))
    assert b"/private" in stored and b"CANARY" not in stored and b"127.0.0.1" not in stored


async def test_clients_share_one_allowance_after_a_burst(client, site):
    url = site.serve("/", "hello")
    pair = [client(per_host_rps=0.01), client(per_host_rps=0.01)]
    for http in pair * 5:
        await http.get(url)
    assert "per_host_rps" in await refusal(pair[0].get(url), "too_many_requests")
    assert len(site.requests) == 10
    assert (await client(per_host_rps=0).get(url)).status == 200


async def test_a_host_that_asks_for_a_pause_gets_it_from_every_client(client, site):
    url = site.serve("/", "", status=429, headers={"Retry-After": "600"})
    assert (await client(per_host_rps=4).get(url)).status == 429
    assert "asked for a pause" in await refusal(client(per_host_rps=4).get(url), "too_many_requests")
    assert len(site.requests) == 1


def test_state_is_private_expires_and_survives_damage(tmp_path):
    with closing(SharedState(tmp_path / "state")) as state:
        state.set("kept", {"a": [1]}, 60)
        state.set("gone", 1, -1)
        assert (state.get("kept"), state.get("gone")) == ({"a": [1]}, None)
        if sys.platform != "win32":
            assert {stat.S_IMODE(path.stat().st_mode) for path in tmp_path.rglob("*")} == {0o700, 0o600}
    (database,) = tmp_path.rglob("cache.db")
    with closing(sqlite3.connect(database)) as connection, connection:
        connection.execute("UPDATE Cache SET mode = 4, value = ?", [pickle.dumps('"unpickled"')])
    with closing(SharedState(tmp_path / "state")) as state:
        assert state.get("kept") is None
    database.write_bytes(b"junk" * 1000)
    with closing(SharedState(tmp_path / "state")) as state:
        state.set("kept", 2, 60)
        assert state.get("kept") == 2
    unusable = SharedState(database)
    unusable.set("kept", 3, 60)
    assert unusable.get("kept") is None
