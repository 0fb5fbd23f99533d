from typing import Annotated

from citebag.model.outcome import Outcome
from citebag.toolkit.context import Context
from citebag.toolkit.signature import Arg, tool


@tool("Search files", read_only=True, open_world=False)
async def file_search(
    context: Context,
    query: Annotated[str, Arg(minimum=1, maximum=2_000)],
    path: Annotated[str | None, Arg(maximum=4_096)] = None,
    max_results: Annotated[int, Arg(minimum=1, maximum=20)] = 5,
) -> Outcome:
    """Best passages in workspace and granted files."""
    from citebag.files.search.searching import search

    return await search(context, query, path, max_results)
