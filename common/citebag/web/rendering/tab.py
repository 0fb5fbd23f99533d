"""One page in the browser: loading it, knowing when it is done, and reading it."""

import time
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

import anyio
from playwright.async_api import BrowserContext, CDPSession, Error

from citebag.model.errors import CitebagError
from citebag.web.rendering.relay import Relay

WATCH = Path(__file__).with_name("watch.js").read_text(encoding="utf-8")
SERIALIZE = Path(__file__).with_name("serialize.js").read_text(encoding="utf-8")
POLL_S = 0.03
QUIET_S = 0.1
STALE_S = 2.5  # longer than any timer that watch.js waits for
STUCK_S = 4
READ_S = 8


class Tab:
    def __init__(self, session: CDPSession, frame: str, relay: Relay) -> None:
        self._session, self._frame, self._relay = session, frame, relay
        self._gone = False

    @classmethod
    async def open(cls, context: BrowserContext, relay: Relay) -> Self:
        page = await context.new_page()
        session = await context.new_cdp_session(page)
        frame = (await session.send("Page.getFrameTree"))["frameTree"]["frame"]["id"]
        tab = cls(session, frame, relay)
        page.on("crash", tab._lose)
        page.on("close", tab._lose)
        await page.add_init_script(WATCH)
        await relay.attach(session, frame)
        await session.send("Page.navigate", {"url": relay.start})
        return tab

    async def settle(self, seconds: float) -> str | None:
        """Wait until the page is done, or only repeats itself. Say why if it may be unfinished."""
        relay = self._relay
        last: dict[str, Any] = {}
        active = grown = time.monotonic()
        with anyio.move_on_after(seconds):
            while True:
                state = await self._state()
                if relay.failure:
                    raise relay.failure
                if self._gone:
                    raise Error("the page crashed")
                if state is None:
                    return "a script of the page did not end"
                now = time.monotonic()
                if relay.busy or state.get("waiting", True) or state != last:
                    active = now
                if relay.expects_news or state.get("size") != last.get("size"):
                    grown = now
                if (
                    now - max(active, relay.last_news) > QUIET_S
                    or now - max(grown, relay.last_news) > STALE_S
                ):
                    return None
                last = state
                await anyio.sleep(POLL_S)
        return f"the page was still loading or changing after {seconds:g} s"

    async def read(self, limit: int) -> tuple[bytes, str]:
        """The page's HTML and URL."""
        self._relay.stop()
        with anyio.move_on_after(READ_S):
            # The last two interrupt a script that spins. Until a navigation is stopped, nothing is answered.
            with suppress(Error):  # refused between two documents
                await self._session.send("Page.stopLoading")
            await self._session.send("Emulation.setScriptExecutionDisabled", {"value": True})
            await self._session.send("Runtime.terminateExecution")
            # In a world of its own, the page's changes to built-in objects do not apply.
            world = await self._session.send("Page.createIsolatedWorld", {"frameId": self._frame})
            html, url = await self._evaluate(f"({SERIALIZE})({limit})", contextId=world["executionContextId"])
            if html is None or len(dom := html.encode(errors="replace")) > limit:
                cause = f"the rendered page is larger than {limit / 1e6:g} MB"
                raise CitebagError("too_large", cause, "Raise limits.body_mb in the config file.")
            if not url.startswith(("http://", "https://")):
                raise CitebagError("url_not_accessible", "the page left the web", "Use another source.")
            return dom, url
        raise CitebagError("timeout", "the rendered page could not be read in time", "Use another source.")

    async def _state(self) -> dict[str, Any] | None:
        """What watch.js reports: nothing between two documents, and None if a script never yields."""
        with anyio.move_on_after(STUCK_S) as scope, suppress(Error):
            return dict(await self._evaluate("__citebagState()"))
        return None if scope.cancelled_caught and not self._relay.navigating else {}

    async def _evaluate(self, expression: str, **options: object) -> Any:
        reply = await self._session.send(
            "Runtime.evaluate", {"expression": expression, "returnByValue": True, **options}
        )
        if "exceptionDetails" in reply:
            raise Error("the script failed")
        return reply["result"].get("value")

    def _lose(self, _: object) -> None:
        self._gone = True
