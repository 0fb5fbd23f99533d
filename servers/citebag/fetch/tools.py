from typing import Annotated

from citebag.model.outcome import Outcome
from citebag.model.sources import Format, PageRequest
from citebag.toolkit.context import Context
from citebag.toolkit.reading import read_page
from citebag.toolkit.signature import Arg, MaxChars, Offset, tool


# Not read-only: a URL can carry data out.
@tool("Web fetch", read_only=False, open_world=True, repeatable=True)
async def web_fetch(
    context: Context,
    url: Annotated[str, Arg(minimum=1, maximum=16_000)],
    query: Annotated[str | None, Arg("Return only the passages that best match this", maximum=2_000)] = None,
    offset: Offset = 0,
    max_chars: MaxChars = None,
    format: Annotated[Format, Arg("main content (default), full page, or raw source")] = "main",
) -> Outcome:
    """Read a URL as Markdown and archive it. For a long document give query, or follow the [more:] line."""
    await context.progress(0, 1, "fetching")
    page = await context.pages.open(PageRequest(url, format, continues=offset > 0), context.trail)
    return await read_page(context, page, offset, query)


TOOLS = (web_fetch,)
