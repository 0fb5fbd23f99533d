"""Every engine, by the name that the config knows it by."""

from citebag.search.engines.base import Engine
from citebag.search.engines.brave import Brave
from citebag.search.engines.exa import Exa
from citebag.search.engines.scraped import SCRAPED
from citebag.search.engines.searxng import Searxng
from citebag.search.engines.serper import Serper
from citebag.search.engines.tavily import Tavily
from citebag.search.engines.wikipedia import Wikipedia

ENGINES: dict[str, Engine] = {
    "tavily": Tavily(),
    **{engine.name: engine for engine in SCRAPED},
    "wikipedia": Wikipedia(),
    "searxng": Searxng(),
    "serper": Serper(),
    "brave": Brave(),
    "exa": Exa(),
}

# These need no key. An engine whose terms restrict storing its results never belongs here.
DEFAULT_CHAIN: tuple[str, ...] = ("tavily", "duckduckgo", "yahoo", "startpage", "wikipedia")
