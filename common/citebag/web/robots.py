"""robots.txt, as RFC 9309 reads it."""

import re
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

import anyio
from ada_url import URL
from protego import Protego

from citebag.model.errors import CitebagError
from citebag.web.response import Response
from citebag.web.state import SharedState
from citebag.web.transport import AGENT

MAX_BYTES = 512 << 10
KEEP_S = 23 * 3600  # with the time in memory, within the RFC's 24 hours
KEEP_IN_MEMORY_S = 3600
KEEP_FAILURE_S = 30
MAX_SITES = 256
RULE = re.compile(r"\s*(?:user[ -]?agent|allow|dis+al+ow|crawl-delay)\b", re.IGNORECASE)
REMEDY = "Use another source. The user decides through web.robots in the config file."


@dataclass
class Site:
    rules: Protego | CitebagError | None = None
    expires: float = 0
    lock: anyio.Lock = field(default_factory=anyio.Lock)


class Robots:
    def __init__(self, fetch: Callable[[str, float], Awaitable[Response]], state: SharedState) -> None:
        self._fetch = fetch
        self._state = state
        self._sites: dict[str, Site] = {}

    async def check(self, url: URL, deadline: float) -> None:
        """Raise unless the site lets citebag read `url`."""
        origin = url.origin
        site = self._sites[origin] = self._sites.pop(origin, Site())  # the latest used goes last
        if len(self._sites) > MAX_SITES:
            del self._sites[next(iter(self._sites))]
        async with site.lock:  # whoever comes first fetches for all
            if site.rules is None or site.expires < time.monotonic():
                try:
                    site.rules, keep = await self._load(url, deadline), KEEP_IN_MEMORY_S
                except CitebagError as error:
                    site.rules, keep = error, KEEP_FAILURE_S
                site.expires = time.monotonic() + keep
            rules = site.rules
        if isinstance(rules, CitebagError):
            raise CitebagError(rules.code, f"robots.txt could not be read: {rules.cause}", rules.remedy)
        if not await anyio.to_thread.run_sync(rules.can_fetch, origin + url.pathname + url.search, AGENT):
            raise CitebagError("url_not_allowed", f"the robots.txt of {url.host} disallows this page", REMEDY)

    async def _load(self, url: URL, deadline: float) -> Protego:
        key = f"robots {url.origin}"
        text = await anyio.to_thread.run_sync(self._state.get, key)
        if text is None:
            text = _rules(await self._fetch(f"{url.origin}/robots.txt", deadline), url.host)
            await anyio.to_thread.run_sync(self._state.set, key, text, KEEP_S)
        return await anyio.to_thread.run_sync(Protego.parse, text)


def _rules(response: Response, host: str) -> str:
    if response.status == 429 and (failure := response.failure()):
        raise failure
    if response.status >= 500:
        raise CitebagError("url_not_allowed", f"{host} answered HTTP {response.status}", REMEDY)
    if response.status >= 300:
        return ""
    if response.cut and len(response.body) < MAX_BYTES:
        raise CitebagError("url_not_allowed", response.cut, REMEDY)
    lines = response.body.decode("utf-8-sig", "replace").splitlines()
    # Half a rule says something else than the whole. Sitemaps and comments would name the site on disk.
    whole = lines[:-1] if response.cut else lines
    return "\n".join(line.partition("#")[0] for line in whole if RULE.match(line))
