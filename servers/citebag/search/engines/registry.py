"""Every engine, by the name that the config knows it by."""

from citebag.search.engines.base import Engine
from citebag.search.engines.searxng import Searxng
from citebag.search.engines.tavily import Tavily

ENGINES: dict[str, Engine] = {"searxng": Searxng(), "tavily": Tavily()}

# These need no key. An engine whose terms restrict storing its results never belongs here.
DEFAULT_CHAIN: tuple[str, ...] = ("tavily",)
