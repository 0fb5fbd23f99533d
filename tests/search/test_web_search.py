import json
import threading

import anyio
import pytest

from citebag.search.result import RANKED_CHARS
from tests.support.site import Site, article

pytestmark = pytest.mark.anyio

ANSWER = "The spring tide at Dover peaks at 06:10 on Tuesday."


def filler(topic, count):
    return [
        f"Paragraph {n} on {topic} goes on about matters of no use to a sailor. " * 4 for n in range(count)
    ]


def fates(bag, reply):
    hits = bag.show(reply.call)["details"]["hits"]
    return [(hit["shown"], bool(hit["snapshot"]), hit["dropped"]) for hit in hits]


async def test_the_best_passage_is_returned_and_traces_to_the_archive(bag, site):
    site.searxng(
        site.serve("/cheese", article("Cheese", *filler("cheese", 60))),
        site.serve("/tides", article("Tides", *filler("ports", 60), ANSWER, *filler("ships", 60))),
        site.serve("/wine", article("Wine", *filler("wine", 60))),
    )
    async with bag.serve() as call:
        reply = await call("web_search", query="spring tide Dover")

    assert ANSWER in reply.text and len(reply.text.encode()) <= 9_500
    details = bag.show(reply.call)["details"]
    assert sorted(hit["snapshot"] for hit in details["hits"]) == sorted(reply.snapshots)
    assert len(json.loads(bag.raw(details["engines"][0]["reply"]))["results"]) == 3
    texts = {name: bag.raw(name).decode() for name in {each["text"] for each in details["passages"]}}
    assert {each["shown"] for each in details["passages"]} == {True, False}
    for each in details["passages"]:
        assert set(each) == {"snapshot", "text", "start", "end", "score", "shown"}
        assert not each["shown"] or texts[each["text"]][each["start"] : each["end"]].strip() in reply.text


async def test_every_hit_is_accounted_for(bag, site):
    tides = site.serve("/tides", article("Tides", ANSWER))
    site.searxng(
        tides,
        tides + "#top",
        site.redirect("/old", "/tides"),
        site.serve("/mirror", article("Tides", ANSWER)),
        "javascript:alert(1)",
        site.origin + "/gone",
        site.origin + "/spare",
    )
    async with bag.serve() as call:
        reply = await call("web_search", query="tide", max_results="4")

    assert reply.text.count(ANSWER) == 1 and "/spare" not in site.paths
    assert reply.text.endswith(
        f"[snippet] Hit 6\n{site.origin}/gone · snippet from searxng; page not read: url_not_accessible"
        "\n\nSnippet 6."
    )
    *first, (shown, snapshot, reason), last = fates(bag, reply)
    assert first == [
        (True, True, None),
        (False, False, "same URL as hit 1"),
        (False, True, "same final URL as hit 1"),
        (False, True, "same text as hit 1"),
        (False, False, "not a web URL"),
    ]
    assert shown and not snapshot and reason.startswith("url_not_accessible: ")
    assert last == (False, False, "beyond max_results")


async def test_domain_filters_hold_on_hits_and_redirects(bag, site):
    bag.configure("web", allow_hosts=["127.0.0.1", "localhost"])
    with Site() as other:
        other.serve("/secret", article("Secret", "The excluded tide."))
        excluded = f"http://localhost:{other.port}/secret"
        site.searxng(excluded, site.redirect("/hop", excluded), site.serve("/t", article("Tides", ANSWER)))
        async with bag.serve() as call:
            for filters in ({"blocked_domains": "https://LocalHost/x"}, {"allowed_domains": ["127.0.0.1"]}):
                reply = await call("web_search", query="tide", **filters)
                assert ANSWER in reply.text and "[snippet]" not in reply.text
                assert [shown for shown, *_ in fates(bag, reply)] == [False, False, True]
            nothing = await call("web_search", query="tide", allowed_domains=["example.test"])
        assert other.requests == []
    assert not nothing.is_error and "excluded domains" in nothing.text


async def test_pages_open_together_and_a_slow_one_stands_as_its_snippet(bag, site):
    together, release = threading.Barrier(3), threading.Event()

    def meet(handler):
        together.wait(10)
        if handler.path == "/2":
            release.wait(20)
        handler.reply(f"The tide of page {handler.path}.", "text/plain")

    bag.configure("limits", search_wait_s=3)
    site.searxng(*(site.route(f"/{n}", meet) for n in range(3)))
    steps = []

    async def progress(done, total, message):
        steps.append(done)

    async with bag.serve() as call:
        await call("web_fetch", url=site.serve("/warm", "Starts a worker.", "text/plain"))
        result = await call.client.call_tool("web_search", {"query": "tide"}, progress_callback=progress)
    release.set()

    text = result.content[0].text
    assert "page /0" in text and "page /1" in text and "page not read: timeout\n\nSnippet 3." in text
    assert steps == [0, 1, 2]


async def test_a_failed_search_is_recorded_and_the_server_goes_on(bag, site):
    site.serve("/search", "{oops", "application/json")
    async with bag.serve() as call:
        failed = await call("web_search", query="tide")
        site.searxng()
        empty = await call("web_search", query="tide")
        blank = await call("web_search", query="  ")

    assert (failed.code, blank.code) == ("engines_unavailable", "invalid_input")
    assert not empty.is_error and "No results" in empty.text
    details = bag.show(failed.call)["details"]
    assert bag.raw(details["engines"][0]["reply"]) == b"{oops"
    assert details["hits"] == details["passages"] == []


async def test_a_cancelled_search_keeps_its_hits(bag, site):
    site.searxng(site.serve("/slow", "late", delay=4))
    async with bag.serve() as call:
        async with anyio.create_task_group() as group:
            group.start_soon(lambda: call("web_search", query="tide"))
            with anyio.fail_after(20):
                while "/slow" not in site.paths:
                    await anyio.sleep(0.02)
            group.cancel_scope.cancel()
        await call("evidence_read")

    (row,) = (row for row in bag.rows("log", "latest") if row["tool"] == "web_search")
    (hit,) = bag.show(row["id"])["details"]["hits"]
    assert (hit["url"], hit["shown"], hit["dropped"]) == (
        site.origin + "/slow",
        False,
        "the call ended first",
    )


async def test_a_huge_page_is_ranked_in_part_and_the_cut_is_recorded(bag, site):
    bag.configure("limits", search_wait_s=20)
    site.searxng(site.serve("/big", "\n\n".join(filler("tide", 1500)), "text/plain"))
    async with bag.serve() as call:
        reply = await call("web_search", query="tide")
    details = bag.show(reply.call)["details"]
    (cut,) = details["cuts"]
    assert (
        max(each["end"] for each in details["passages"]) <= cut["ranked_chars"] == RANKED_CHARS < cut["chars"]
    )
