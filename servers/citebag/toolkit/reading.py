"""Shows part of a long text: a window at an offset, or the best passages for a query."""

from collections.abc import Callable

from citebag.model.errors import CitebagError
from citebag.model.layout import Room, escape, more_line, source_heading
from citebag.model.outcome import Outcome
from citebag.model.sources import Page
from citebag.text.excerpts import Source, excerpt
from citebag.toolkit.context import Context

Heading = Callable[[str], str]  # a source's two lines, given the fact that says which part follows

_UNSHOWN_RECORDED = 200  # a book has thousands of candidates, and the ranker can list them again


def window(record_id: str, heading: Heading, text: str, offset: int, room: Room) -> str:
    size = len(text)
    if offset and offset >= size:
        cause = f"offset {offset} is past the end of {record_id}, which has {size} characters"
        raise CitebagError("invalid_input", cause, "There is nothing more to read.")
    room = room.after(f"{heading(f'characters {offset}-{size} of {size}')}\n\n")
    more = "\n\n" + more_line(record_id, size)
    end = size if room.fit(text, offset) == size else room.after(more).fit(text, offset)
    parts = [heading(f"characters {offset}-{end} of {size}"), escape(text[offset:end])]
    return "\n\n".join(parts + [more_line(record_id, end)] * (end < size))


async def best_passages(
    context: Context, record_id: str, heading: Heading, text: str, digest: str, query: str
) -> str:
    closing = "\n\n" + more_line(record_id, 0)
    source = Source(heading(f"best passages of {len(text)} characters"), text)
    found = await context.workers.run(excerpt, query, [source], context.room.after(closing))
    if not found.matched:
        return window(
            record_id, lambda part: heading(f"{part} · nothing matches the query"), text, 0, context.room
        )
    subject = {"snapshot" if record_id.startswith("s_") else "record": record_id, "text": digest}
    context.trail.details["candidates"] = len(found.passages)
    context.trail.details["passages"] = [
        subject | {"start": each.start, "end": each.end, "score": each.score, "shown": each.shown}
        for place, each in enumerate(found.passages)
        if each.shown or place < _UNSHOWN_RECORDED
    ]
    return found.text + closing


async def read_text(
    context: Context, record_id: str, heading: Heading, text: str, digest: str, offset: int, query: str | None
) -> str:
    """An offset wins over a query, since it is what a `[more:` line or a passage's marker offers."""
    if query and text and not offset:
        return await best_passages(context, record_id, heading, text, digest, query)
    return window(record_id, heading, text, offset, context.room)


async def read_page(context: Context, page: Page, offset: int, query: str | None) -> Outcome:
    snapshot = page.snapshot
    cut, origin = snapshot.get("cut"), context.library.origin(snapshot)
    facts = [fact for fact in (cut and f"incomplete: {cut}", origin and f"from {origin}") if fact]

    def heading(part: str) -> str:
        return source_heading(snapshot, context.room, *facts, part)

    return Outcome(await read_text(context, snapshot.id, heading, page.text, snapshot["text"], offset, query))
