import pytest

from citebag.config import Config
from citebag.exchange.html import report
from citebag.exchange.selection import select
from citebag.store.archive import Archive
from citebag.web.browser import Browser
from tests.exchange.test_bundle import png
from tests.exchange.test_bundle_import import add_call, start
from tests.support.site import article

HOSTILE = (
    '"></div><script>document.title="ran"</script><img src="{0}/loaded"><link rel=stylesheet href={0}/x>'
)


@pytest.mark.anyio
async def test_the_page_shows_the_evidence_and_nothing_archived_runs_or_loads(bag, site, chromium):
    from citebag.web.rendering.chromium import launched

    hostile = HOSTILE.format(site.origin)
    filler = [f"Paragraph {n} is about the harbour wall and its stones. " * 12 for n in range(40)]
    tides = site.serve("/tides", article("Tides", *filler, "High water is at 06:10."))
    site.searxng(tides, site.origin + "/missing", "javascript:alert(1)")
    async with bag.serve("--session", hostile) as call:
        await call("web_search", query="high water", max_chars=500)
        await call("web_fetch", url=site.serve("/raw", hostile, "text/plain"))
        await call("web_fetch", url=site.serve("/chart.png", png(), "image/png"))
        await call("web_fetch", url=hostile)
    bag.run("export", "latest", "-o", "report.html")

    async with launched(Browser(Config(), None)._find()) as browser:
        page, requests = await browser.new_page(), []
        page.on("request", lambda request: requests.append(request.url))
        await page.goto(address := (bag.cwd / "report.html").as_uri())
        assert [url for url in requests if not url.startswith("data:")] == [address]
        assert await page.locator("script, link, [href]:not([href^='#'])").count() == 0
        assert await page.locator("h1").inner_text() == hostile
        assert await page.locator(".ranking .tag").all_inner_texts() == ["shown", "snippet", "dropped"]
        marked = "".join(await page.locator(".page").first.locator("mark").all_text_contents())
        assert ("06:10" in marked, "Paragraph 20 " in marked) == (True, False)
        assert (await page.locator(".failed .error").inner_text()).startswith("error ")
        assert await page.locator("img").first.evaluate("image => image.naturalWidth") == 40
        backgrounds = set()
        for scheme in ("light", "dark"):
            await page.emulate_media(color_scheme=scheme)
            backgrounds.add(await page.evaluate("getComputedStyle(document.body).backgroundColor"))
        assert len(backgrounds) == 2


def test_a_huge_session_makes_a_bounded_page_that_says_what_it_leaves_out(tmp_path, monkeypatch):
    monkeypatch.setattr(report, "SECTION_BYTES", 100_000)
    with Archive(tmp_path) as archive:
        session = start(archive)
        for number in range(100):
            add_call(archive, session, data=b"<%d>" % number * 20_000)
        page = report.report(archive, select(archive, [session]), in_bundle=False).decode()
    assert len(page) < 120_000
    assert "characters left out" in page
    assert f"leaves out the last {100 - page.count('<li class=')} steps" in page
