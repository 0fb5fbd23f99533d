"""The search server's tool."""

from typing import Annotated

from citebag.model.outcome import Outcome
from citebag.model.sources import Recency
from citebag.toolkit.context import Context
from citebag.toolkit.signature import Arg, MaxChars, tool


@tool("Web search", read_only=True, open_world=True, repeatable=True)
async def web_search(
    context: Context,
    query: Annotated[str, Arg(minimum=1, maximum=2000)],
    max_results: Annotated[int, Arg("Pages to open; best left out, which gives 5", 1, 20)] = 5,
    allowed_domains: Annotated[list[str] | None, Arg(maximum=100)] = None,
    blocked_domains: Annotated[list[str] | None, Arg(maximum=100)] = None,
    recency: Recency | None = None,
    language: Annotated[str | None, Arg("As in en")] = None,
    country: Annotated[str | None, Arg("As in US")] = None,
    max_chars: MaxChars = None,
) -> Outcome:
    """Search the web. Opens the top hits and returns their best passages, with snapshot ids."""
    from citebag.search.queries import read_query
    from citebag.search.searching import search

    asked = read_query(query, max_results, allowed_domains, blocked_domains, recency, language, country)
    return Outcome(await search(asked, context))


TOOLS = (web_search,)
