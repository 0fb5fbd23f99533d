"""The clock runs a year fast, and is then put right."""

import os
import time
import zipfile
from contextlib import contextmanager
from datetime import datetime

import pytest

from citebag.model import clock
from tests.faults.commands import answers, assert_whole, succeed, write

YEAR = 365 * 86_400


@contextmanager
def clock_off_by(seconds):
    true_time, true_ns = time.time, time.time_ns

    class Shifted(datetime):
        @classmethod
        def now(cls, tz=None):
            return datetime.fromtimestamp(time.time(), tz)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(time, "time", lambda: true_time() + seconds)
        patch.setattr(time, "time_ns", lambda: true_ns() + int(seconds * 1e9))
        patch.setattr(clock, "datetime", Shifted)
        yield


def fetch(bag, url, *replay, session=None, **options):
    return answers(bag, [("web_fetch", {"url": url} | options)], *replay, session=session)[0]


def test_order_and_latest_go_by_arrival(bag, site):
    url = site.serve("/page", "First.", "text/plain")
    with clock_off_by(YEAR):
        results = [fetch(bag, url, session="long")]
        fetch(bag, url, session="other")
    site.serve("/page", "Second.", "text/plain")
    results.append(fetch(bag, url, session="long"))

    calls = bag.rows("log", "latest")
    assert [call["id"] for call in calls] == [text.split()[1] for text in results]
    assert calls[0]["started_at"] > calls[1]["started_at"]
    assert answers(bag, [("web_fetch", {"url": url})] * 2, calls[0]["session"]) == results
    assert_whole(bag, results)


def test_another_sessions_page_from_the_future_is_not_recent(bag, site):
    url = site.serve("/page", "It was stale.", "text/plain")
    with clock_off_by(YEAR):
        fetch(bag, url)
    site.serve("/page", "It was fresh.", "text/plain")
    assert "fresh" in fetch(bag, url, offset=3)


def test_no_pause_or_cool_down_locks_anyone_out(bag, site):
    bag.configure("web", per_host_rps=1)
    search = [("web_search", {"query": "tide"})]
    for path in ("/page", "/search"):
        site.serve(path, "Wait.", status=429, headers={"Retry-After": "600"})
    with clock_off_by(YEAR):
        answers(bag, search)
        fetch(bag, f"{site.origin}/page")
        site.searxng(url := site.serve("/page", "The tide turns.", "text/plain"))
        assert "asked for a pause" in fetch(bag, url)
        assert "resting" in answers(bag, search)[0]
    assert "The tide turns." in fetch(bag, url)
    assert "The tide turns." in answers(bag, search)[0]


def test_an_edit_that_keeps_a_files_size_and_time_is_found(bag):
    with clock_off_by(YEAR):
        write(bag, "a.md", "One.")
    (file,) = bag.store.glob("workspaces/*/a.md")
    for number, text in enumerate(("Two.", "Six."), 2):
        was = file.stat()
        time.sleep(0.02)
        file.write_text(text)
        os.utime(file, ns=(was.st_atime_ns, was.st_mtime_ns) if number == 2 else (0, 0))
        assert succeed(bag, "files", "get", "a.md", "-o", "-", "--version", number) == text
    assert succeed(bag, "files", "get", "a.md", "-o", "-") == "Six."


@pytest.mark.parametrize("name", ["a.zip", "a.wacz"])
def test_a_clock_reset_to_1970_can_still_export(bag, site, name):
    with clock_off_by(86_400 - time.time()):
        fetch(bag, site.serve("/page", "Text.", "text/plain"))
        succeed(bag, "export", "latest", "-o", name)
    with zipfile.ZipFile(name) as written:
        assert written.testzip() is None
