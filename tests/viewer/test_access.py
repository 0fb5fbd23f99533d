import sys

import httpx2
import psutil
import pytest

from tests.support.site import article
from tests.support.waiting import wait_until
from tests.viewer.support import Visitor, viewing

pytestmark = pytest.mark.anyio


def status(address, **options):
    return httpx2.get(address, trust_env=False, **options).status_code


def stand_in_browser(bag):
    """Name a browser that notes each link, and prints it too. Returns a function that lists the links."""
    script, noted = bag.cwd.parent / "browser.py", bag.cwd.parent / "links"
    script.write_text(f"import sys; print(sys.argv[1]); print(sys.argv[1], file=open({str(noted)!r}, 'a'))")
    noted.touch()
    bag.env["BROWSER"] = f"'{sys.executable}' '{script}' %s"
    return lambda: noted.read_text().split()


def test_only_the_link_lets_in_and_only_our_forms_act(bag):
    links = stand_in_browser(bag)
    with viewing(bag) as link:
        visitor = Visitor(link)
        origin, root = visitor.origin, str(visitor.base_url)
        assert origin.startswith("http://127.0.0.1:")
        assert [status(each) for each in (origin, root, link + "x", f"{origin}/?token=é")] == [403] * 4
        cookie = {"Cookie": "; ".join(f"{name}={value}" for name, value in visitor.cookies.items())}
        assert (status(root, headers=cookie), status(origin, headers=cookie)) == (200, 403)
        for host in ("rebound.example", "127.0.0.1.example", "localhost:1@x"):
            assert (
                status(root, headers=cookie | {"Host": host}) == status(link, headers={"Host": host}) == 421
            )

        good = {"token": visitor.token}
        for fields, sender in (
            (good, None),
            (good, "null"),
            (good, "http://127.0.0.1:1"),
            ({}, origin),
            ({"token": "é"}, origin),
        ):
            assert (
                visitor.post("verify", data=fields, headers={"Origin": sender} if sender else {}).status_code
                == 403
            )
        assert visitor.get("verify").status_code == 404
        assert "not verified" in visitor.get("").text

        # What a browser's command line shows is worth nothing once the browser has used it.
        (handed,) = wait_until(links)
        assert [status(handed), status(handed), status(link)] == [303, 403, 303]

        taken = bag.run("view", "--port", visitor.base_url.port, check=False)
        assert "cannot listen" in taken.stderr


async def test_the_tool_opens_a_viewer_that_ends_with_the_server_and_tells_no_token(bag, site):
    links = stand_in_browser(bag)
    async with bag.serve() as call:
        fetched = await call("web_fetch", url=site.serve("/a", article("Ferry", "It leaves at nine.")))
        replies = [await call("evidence_view", id=fetched.snapshots[0]), await call("evidence_view")]
        assert all("Opened" in reply.text for reply in replies)
        assert (await call("evidence_view", id="s_0\ns_1")).code == "not_found"
        first, second = wait_until(lambda: len(links()) == 2 and links())
        assert Visitor(first).base_url == Visitor(second).base_url
        assert f"/{fetched.snapshots[0]}?" in first
        (viewer,) = (each for each in psutil.Process().children(True) if "--attached" in each.cmdline())
    wait_until(lambda: not viewer.is_running() or viewer.status() == psutil.STATUS_ZOMBIE)
    for link in (first, second):
        assert link.partition("token=")[2].encode() not in bag.everything()


async def test_in_a_replay_or_without_a_browser_the_tool_names_the_command(bag, site):
    url = site.serve("/a", article("Ferry", "It leaves at nine."))
    bag.env["BROWSER"] = "false"
    async with bag.serve("--session", "first") as call:
        inside = await call("web_fetch", url=url)
        reply = await call("evidence_view", id=inside.call)
        assert "No browser can be opened" in reply.text
        assert f"citebag view {inside.call} --store " in reply.text
        assert not any("--attached" in each.cmdline() for each in psutil.Process().children(True))
    async with bag.serve("--session", "second") as call:
        outside = await call("web_fetch", url=site.serve("/b", article("Bus", "It leaves at ten.")))
    links = stand_in_browser(bag)
    async with bag.serve("--replay", "first") as call:
        assert (await call("evidence_view", id=outside.snapshots[0])).code == "not_in_archive"
        assert "citebag view" in (await call("evidence_view", id=inside.snapshots[0])).text
    assert links() == []
