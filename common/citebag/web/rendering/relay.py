"""Answers one page's requests through `Http`.

This speaks the DevTools protocol, because Playwright's own routes never see the later hops of a redirect.
"""

import asyncio
import time
from base64 import b64decode, b64encode
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from ada_url import URL
from playwright.async_api import CDPSession

from citebag.config import Config
from citebag.model.errors import CitebagError
from citebag.web.http import REDIRECTS, Fields, Http, Response
from citebag.web.redact import Redactor, mask_url

MAX_REQUESTS = 400
MAX_LOGGED = 200
LOGGED_URL_CHARS = 500
AT_ONCE = 6
PART_BYTES = 20_000_000
WANTED = ("Document", "Script", "Stylesheet", "XHR", "Fetch", "Preflight", "Other")
# These describe the browser or a connection, and `Http` has its own.
NOT_SENT = ("sec-ch-", "proxy-", "user-agent", "accept-encoding", "content-length", "connection", "host")
NOT_RETURNED = (b"content-encoding", b"content-length", b"transfer-encoding", b"content-disposition")


class Relay:
    def __init__(
        self, config: Config, http: Http, page: Response, admit: Callable[[str], None] | None
    ) -> None:
        self.log: list[dict[str, Any]] = []
        self.cut: str | None = None
        self.failure: CitebagError | None = None  # why the page could not go where it sent itself
        self.navigating = False
        self.last_news = time.monotonic()  # when an address was last answered for the first time
        self._http, self._admit, self._limits = http, admit, config.limits
        self._redactor = Redactor(config.secrets)
        self._page: Response | None = page
        self._home, start = URL(page.url), URL(page.url)
        # Scripts must not see a password, and cannot fetch relative to a URL that has one.
        start.username = start.password = ""
        self.start = start.href
        self._origin = start.origin
        self._navigations = self._requests = 0
        self._bytes_left = config.limits.body_bytes
        self._turns = asyncio.Semaphore(AT_ONCE)
        self._tasks: dict[asyncio.Task[None], bool] = {}  # each with whether its address is new
        self._seen: set[str] = set()
        self._stopped = False

    @property
    def busy(self) -> bool:
        return bool(self._tasks)

    @property
    def expects_news(self) -> bool:
        return any(self._tasks.values())

    async def attach(self, session: CDPSession, main_frame: str) -> None:
        def paused(event: dict[str, Any]) -> None:
            if not self._stopped:
                address = event["request"]["url"].partition("?")[0][:LOGGED_URL_CHARS]
                task = asyncio.create_task(self._answer(session, event, event["frameId"] == main_frame))
                self._tasks[task] = address not in self._seen
                if len(self._seen) < MAX_REQUESTS:
                    self._seen.add(address)
                task.add_done_callback(self._answered)

        session.on("Fetch.requestPaused", paused)
        await session.send("Fetch.enable")

    def stop(self) -> None:
        self._stopped = True
        for task in self._tasks:
            task.cancel()

    def _answered(self, task: asyncio.Task[None]) -> None:
        if self._tasks.pop(task):
            self.last_news = time.monotonic()

    async def _answer(self, session: CDPSession, event: dict[str, Any], top: bool) -> None:
        request, kind = event["request"], event["resourceType"]
        navigates = top and kind == "Document"
        answer = None
        if navigates and (page := self._page):
            self._page = None
            headers = {"content-type": "text/html"} | page.headers
            kept = [name for name in ("content-type", "refresh") if name in headers]
            answer = _reply(200, [(name.encode(), headers[name].encode()) for name in kept], page.body)
        elif self._is_wanted(request, kind, navigates):
            self.navigating |= navigates
            try:
                answer = await self._fetch(request, navigates)
            except CitebagError as error:
                self._note(request, refused=self._redactor.text(f"{error.code}: {error.cause}"))
                if navigates:
                    self.failure = error
            self.navigating &= not navigates
        command = "Fetch.fulfillRequest" if answer else "Fetch.failRequest"
        with suppress(Exception):  # the page may have dropped the request, or be gone
            await session.send(
                command, {"requestId": event["requestId"], **(answer or {"errorReason": "Aborted"})}
            )

    def _is_wanted(self, request: dict[str, Any], kind: str, navigates: bool) -> bool:
        if kind == "Document" and not navigates:  # another origin's frame could not be read
            return bool(request["url"].startswith(f"{self._origin}/"))
        accepted = request["headers"].get("Accept", "")
        return kind in WANTED and not accepted.startswith(("image/", "text/event-stream"))

    async def _fetch(self, request: dict[str, Any], navigates: bool) -> dict[str, Any] | None:
        self._count(navigates)
        try:
            url = URL(request["url"])
        except ValueError:
            raise CitebagError(
                "url_not_accessible", "the page asked for something that is not a URL"
            ) from None
        if self._admit:
            self._admit(url.href)
        if url.origin == self._home.origin and not url.username:
            url.username, url.password = self._home.username, self._home.password
        headers = {
            name: value for name, value in request["headers"].items() if not name.lower().startswith(NOT_SENT)
        }
        content = b"".join(b64decode(part.get("bytes", "")) for part in request.get("postDataEntries", ()))
        async with self._turns:
            self._bytes_left -= len(content)
            if (limit := min(self._bytes_left, PART_BYTES)) <= 0:
                raise self._over(f"the page loads more than {self._limits.body_mb:g} MB")
            try:
                response, fields = await self._http.relay(
                    request["method"], url.href, headers, content or None, limit=limit, paced=navigates
                )
            except CitebagError as error:
                if error.code != "too_large":
                    raise
                self._bytes_left -= limit
                raise self._over("a part of the page is too large") from None
            self._bytes_left -= len(response.body)
        if response.cut and response.status < 300:
            self.cut = f"a part of the page was cut short: {response.cut}"
            raise CitebagError("url_not_accessible", response.cut, "Try again, or use another source.")
        self._note(request, status=response.status)
        if navigates and response.status not in REDIRECTS:
            self.failure = response.failure()
            if "html" not in response.headers.get("content-type", "html").lower():
                return None  # a download: the page that started it stays
            self._origin = url.origin
        return _reply(response.status, fields, response.body)

    def _count(self, navigates: bool) -> None:
        self._requests += 1
        self._navigations += navigates
        if self._requests > MAX_REQUESTS:
            raise self._over(f"the page makes more than {MAX_REQUESTS} requests")
        if navigates and self._navigations > self._limits.redirects:
            cause = f"the page redirects more than {self._limits.redirects} times"
            raise CitebagError("url_not_accessible", cause, "Use another source.")

    def _over(self, cause: str) -> CitebagError:
        self.cut = cause
        return CitebagError("too_large", cause, "Use another source.")

    def _note(self, request: dict[str, Any], **outcome: object) -> None:
        if len(self.log) < MAX_LOGGED:
            url = self._redactor.text(mask_url(request["url"]))[:LOGGED_URL_CHARS]
            self.log.append({"method": request["method"][:20], "url": url, **outcome})


def _reply(status: int, fields: Fields, body: bytes) -> dict[str, Any]:
    lines = b"\0".join(name + b": " + value for name, value in fields if name.lower() not in NOT_RETURNED)
    return {
        "responseCode": status,
        "responsePhrase": "OK" if status == 200 else "Status",  # Chromium has none for unusual codes
        "binaryResponseHeaders": b64encode(lines).decode(),
        "body": b64encode(body).decode(),
    }
