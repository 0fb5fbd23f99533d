"""The live side of a search: the configured engines, tried in order until one answers."""

import difflib
from dataclasses import dataclass, replace
from urllib.parse import parse_qsl, unquote, urlsplit

from citebag import config as settings
from citebag.model.clock import now
from citebag.model.errors import CitebagError
from citebag.model.layout import one_line
from citebag.model.outcome import Trail
from citebag.model.records import Json
from citebag.model.sources import Hits, Query
from citebag.search.engines.base import Engine, Reply, Request
from citebag.search.engines.searxng import Searxng
from citebag.search.engines.tavily import Tavily
from citebag.web.http import Http
from citebag.web.redact import Redactor, mask_url

ENGINES: dict[str, Engine] = {"searxng": Searxng(), "tavily": Tavily()}
DEFAULT_CHAIN = ("tavily",)


@dataclass(frozen=True)
class _Configured:
    name: str
    engine: Engine
    url: str
    key: str | None
    trusted: bool  # the user wrote the URL


class LiveFinder:
    def __init__(self, config: settings.Config, http: Http) -> None:
        self._config = config
        self._http = http

    async def find(self, query: Query, trail: Trail) -> Hits:
        attempts: list[Json] = trail.details.setdefault("engines", [])
        failures: list[str] = []
        remedies: list[str] = []
        for configured in _chain(self._config):
            # The error is settled when the attempt ends, which a cancelled one never does.
            entry: Json = {"engine": configured.name, "started_at": now(), "error": "cancelled"}
            entry |= {"request": None, "status": None, "reply": None, "redacted": []}
            attempts.append(entry)
            try:
                found = await self._ask(configured, query, entry, trail)
            except CitebagError as error:
                entry["error"] = f"{error.code}: {error.cause}"
                failures.append(f"{configured.name}: {error.cause.rstrip('. ')}")
                remedies.append(error.remedy)
                continue
            entry["error"] = None
            notes = [f"{configured.name} answered after {one_line('; '.join(failures))}."] if failures else []
            return replace(found, notes=(*notes, *found.notes))
        remedies.append("More engines can be listed under [search] in citebag's config.")
        cause = f"no engine answered ({'; '.join(failures)})"
        raise CitebagError("engines_unavailable", cause, " ".join(dict.fromkeys(remedies)))

    async def _ask(self, configured: _Configured, query: Query, entry: Json, trail: Trail) -> Hits:
        base = urlsplit(configured.url)
        redactor = Redactor([*self._config.secrets, *_credentials(configured.url)])

        async def send(request: Request) -> Reply:
            url = base._replace(path=base.path.rstrip("/") + request.path).geturl()
            sent = {"method": request.method, "url": url, "params": request.params, "json": request.json}
            entry["request"], changed = redactor.json(sent)
            entry["redacted"] = [f"request.{path}" for path in changed]
            response = await self._http.api(
                request.method,
                url,
                headers={"Accept": "application/json", **request.headers},
                params=request.params,
                json=request.json,
                trusted=configured.trusted,
            )
            body = redactor.data(response.body)
            entry.update(status=response.status, reply=trail.keep(body))
            if body != response.body:
                entry["redacted"].append("reply")
            return Reply(response.status, body)

        try:
            return await configured.engine.search(query, configured.key, send)
        except CitebagError as error:
            raise CitebagError(error.code, redactor.text(error.cause), redactor.text(error.remedy)) from None


def _credentials(url: str) -> list[str]:
    """The secrets in an engine's URL, where a gateway in front of it may want them."""
    parts, masked = urlsplit(url), parse_qsl(urlsplit(mask_url(url)).query)
    values = [value for name, value in parse_qsl(parts.query) if (name, value) not in masked]
    return [unquote(parts.password or ""), *values]


def _chain(config: settings.Config) -> list[_Configured]:
    for name in (*config.search.engines, *config.engines):
        if name not in ENGINES:
            nearest = difflib.get_close_matches(name.lower(), ENGINES, n=1, cutoff=0)[0]
            cause = f"the config names an unknown engine, {one_line(name, 60)}"
            remedy = f"Did you mean {nearest}? The engines are {', '.join(ENGINES)}."
            raise CitebagError("invalid_input", cause, remedy)
    names = dict.fromkeys(config.search.engines or DEFAULT_CHAIN)
    return [_configure(name, config.engines.get(name, settings.Engine())) for name in names]


def _configure(name: str, written: settings.Engine) -> _Configured:
    url = (written.url or ENGINES[name].default_url or "").strip()
    if not _is_web_url(url):
        cause = f"the url of {name} is not an http or https URL" if url else f"the engine {name} has no url"
        remedy = f'Under [engines.{name}] in the config, set url to its base URL, as in "http://HOST:PORT".'
        raise CitebagError("invalid_input", cause, remedy)
    key = (written.key or "").strip()
    if not (key.isascii() and key.isprintable()):
        cause = f"the key of {name} holds a character that no key has"
        raise CitebagError("invalid_input", cause, f"Copy it again into [engines.{name}] in the config.")
    return _Configured(name, ENGINES[name], url, key or None, trusted=bool(written.url))


def _is_web_url(url: str) -> bool:
    try:
        parts = urlsplit(url)
    except ValueError:
        return False
    return parts.scheme in ("http", "https") and bool(parts.hostname)
