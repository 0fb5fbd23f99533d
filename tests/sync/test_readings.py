import pytest

from tests.faults.commands import answers, succeed
from tests.sync.team import assert_nowhere, calls, marker, pages, sync


@pytest.mark.parametrize("other", [0, 0, 0, 1])  # equal forms are told apart by random hashes
def test_two_machines_amend_a_search_and_its_reading_at_once(machines, prefix, site, other):
    a, b, c = machines
    words = [marker() for _ in range(3)]
    site.searxng(*(urls := pages(site, *words)))
    (search,) = answers(a, [("web_search", {"query": "tide"})], session="tides")
    answers(a, [("evidence_read", {"id": search.split()[1]})], session="tides")
    sync(a, prefix, session := a.show("tides")["id"])
    sync(b, prefix)
    succeed(a, "forget", "--url", urls[0], "--yes")
    succeed(b, "forget", "--url", urls[other], "--yes")
    for bag in machines * 2:
        sync(bag, prefix)
    assert calls(a) == calls(b) == calls(c)
    assert other or len(calls(c)[session]) == 2
    assert_nowhere(prefix, machines, words[0], words[other])


def test_a_snippet_that_another_machine_forgot_leaves_this_ones_replays(machines, prefix, site):
    a, b, _ = machines
    word = marker()
    site.searxng(missing := f"{site.origin}/{word}", *pages(site, "low"))
    search = [("web_search", {"query": "tide"})]
    answers(a, search, session="tides")
    sync(a, prefix, session := a.show("tides")["id"])
    sync(b, prefix)
    assert word in answers(b, search, session, session="again")[0]
    answers(b, search, b.show("again")["id"], session="once more")

    succeed(a, "forget", "--url", missing, "--yes")
    for bag in (a, b):
        sync(bag, prefix)
    assert_nowhere(prefix, [a, b], word)
    assert list(map(len, calls(b).values())) == [1, 1, 1]
