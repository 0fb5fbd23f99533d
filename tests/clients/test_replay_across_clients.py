"""The main job, with the real clients: evidence gathered in one reaches another's model unchanged."""

import pytest

from tests.support.bag import Reply
from tests.support.clients import claude, codex, opencode
from tests.support.namespace import loopback_only
from tests.support.site import article


@pytest.fixture
def steps(site):
    """A search, a page that it found, and a page that fills a result."""
    tides = article(
        "Tide table",
        "High water at the north quay is at 06:10 on Monday, and the tide stands 4.2 m above chart datum.",
        'Boards say “marée haute”, 満潮 and "high water" 🌊; the sill dries at &lt;1 m &amp; 12 °C is usual.',
    )
    ferry = article("Ferry", "The ferry leaves the north quay one hour before high water on every weekday.")
    log = article("Log", *(f"Day {n}: the gauge read {n * 7} cm at noon — a calm sea." for n in range(400)))
    urls = [site.serve("/tides", tides), site.serve("/ferry", ferry)]
    site.searxng(*urls)
    return [
        ("web_search", {"query": "high water at the north quay"}),
        ("web_fetch", {"url": urls[0]}),
        ("web_fetch", {"url": site.serve("/log", log)}),
    ]


def reply(result):
    return Reply(result, is_error=False, images=[])


@loopback_only
def test_other_clients_receive_what_codex_was_sent_after_the_site_is_gone(bag, site, steps):
    sent = codex(bag, steps).results
    found, page, long_page = sent
    assert "06:10" in found and "one hour before high water" in found
    assert "“marée haute”, 満潮" in page
    assert reply(long_page).more
    assert [bag.raw(reply(result).call) for result in sent] == [result.encode() for result in sent]

    site.stop()
    assert opencode(bag, steps, serve=["--replay", "latest"]).results == sent
    assert claude(bag, steps, serve=["--replay", "latest"]).results == sent
    bag.run("verify")


@loopback_only
def test_a_codex_conversation_is_one_session_with_its_client_and_model(bag, steps):
    model = codex(bag, [*steps, ("evidence_read", lambda results: reply(results[-1]).more)])

    [session] = bag.rows("log")
    calls = bag.rows("log", session["id"])
    assert [call["id"] for call in calls] == [reply(result).call for result in model.results]
    assert [call["tool"] for call in calls] == ["web_search", "web_fetch", "web_fetch", "evidence_read"]
    assert not any(call["is_error"] for call in calls)
    assert session["client"].startswith("codex-mcp-client")
    assert session["model"] == model.prompts[0]["model"] == "scripted"
