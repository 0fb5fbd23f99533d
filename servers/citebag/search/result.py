"""A search's result: notes, the pages' best passages, then what stands in for the other hits."""

from collections.abc import Sequence
from dataclasses import astuple, replace

from citebag.model.layout import UNLIMITED, Room, escape, one_line, source_heading
from citebag.model.sources import Page
from citebag.search.candidates import Candidate
from citebag.text.excerpts import GAP, Source, excerpt
from citebag.toolkit.context import Context
from citebag.web.redact import mask_url

RANKED_CHARS = 300_000  # of each page, so that one huge hit cannot stall a search
_SHORTEST_SNIPPET = 160  # when room is scarce, a few readable snippets beat many stubs
_NO_ROOM = "no room in the result"


async def compose(query: str, usable: Sequence[Candidate], notes: Sequence[str], context: Context) -> str:
    pages = [(candidate, candidate.page) for candidate in usable if candidate.page]
    unread = [candidate for candidate in usable if not candidate.page]
    opening = _notes(notes, _share(context.room, 0.4) if usable else context.room)
    room = context.room.after(opening + GAP + _left_out(len(usable)) + GAP)

    # A page is better evidence than a snippet, so it counts double when the room is shared out.
    snippets = _snippets(unread, _share(room, len(unread) / max(len(unread) + 2 * len(pages), 1)))
    for heading, text in snippets.values():
        room = room.after(heading + GAP * 2).after(text, evidence=True)
    blocks = [opening, *await _passages(query, pages, room, context)] if pages else [opening]
    blocks += [part for snippet in snippets.values() for part in snippet]

    for candidate in usable:
        candidate.shown |= candidate.rank in snippets
        if not candidate.shown:
            candidate.dropped = f"{candidate.dropped}; {_NO_ROOM}" if candidate.dropped else _NO_ROOM
    if missing := sum(not candidate.shown for candidate in usable):
        blocks.append(_left_out(missing))
    return GAP.join(filter(None, blocks))


def _left_out(count: int) -> str:
    return f"Hits that did not fit: {count}."


def _share(room: Room, fraction: float) -> Room:
    return Room(*(int(amount * fraction) for amount in astuple(room)))


def _clip(untrusted: str, room: Room) -> str:
    """As much as fits, escaped and on one line, with a mark if it was cut."""
    line = " ".join(untrusted.split())
    if room.after(shown := escape(line), evidence=True).overfull:
        shown = escape(line[: room.after("…", evidence=True).fit(line)]).rstrip() + "…"
    return "" if room.after(shown, evidence=True).overfull else shown


def _notes(notes: Sequence[str], room: Room) -> str:
    return _clip(" ".join(notes), replace(room, evidence=UNLIMITED))


def _snippets(unread: Sequence[Candidate], room: Room) -> dict[int, tuple[str, str]]:
    """The source lines and the text of each snippet that fits, by rank."""
    placed = {}
    for position, candidate in enumerate(unread):
        heading = _snippet_heading(candidate, room)
        if (left := room.after(heading + GAP * 2)).overfull:
            continue
        fair = _share(room, 1 / (len(unread) - position)).after(heading + GAP * 2)
        text = _clip(candidate.hit.snippet, fair)
        if len(text) < _SHORTEST_SNIPPET:
            text = _clip(one_line(candidate.hit.snippet, _SHORTEST_SNIPPET), left)
        placed[candidate.rank] = heading, text
        room = left.after(text, evidence=True)
    return placed


def _snippet_heading(candidate: Candidate, room: Room) -> str:
    hit = candidate.hit
    title = one_line(hit.title, min(room.label_chars, 200)) or "Untitled"
    url = escape(one_line(mask_url(hit.url), room.label_chars))
    return f"[snippet] {title}\n{url} · snippet from {hit.engine}; page not read: {candidate.unread}"


async def _passages(
    query: str, pages: Sequence[tuple[Candidate, Page]], room: Room, context: Context
) -> list[str]:
    """The best passages, then the source lines of the pages that won none."""
    details = context.trail.details
    sources = [Source(source_heading(page.snapshot, room), page.text[:RANKED_CHARS]) for _, page in pages]
    if cuts := [_cut(page) for _, page in pages if len(page.text) > RANKED_CHARS]:
        details["cuts"] = cuts

    # Passages fill whatever they are given, so some room is held back for the source lines of the rest.
    held = GAP.join(source.heading for source in sources[1:]) + GAP
    held = held[: min(room.chars, room.bytes) // 16]
    found = await context.workers.run(excerpt, query, sources, room.after(held), engine_order=True)

    snapshots = [page.snapshot for _, page in pages]
    details["passages"] = [
        {
            "snapshot": snapshots[passage.source].id,
            "text": snapshots[passage.source]["text"],
            "start": passage.start,
            "end": passage.end,
            "score": passage.score,
            "shown": passage.shown,
        }
        for passage in found.passages
    ]
    winners = {passage.source for passage in found.passages if passage.shown}
    blocks, left = [found.text], room.after(found.text)
    for number, (candidate, _) in enumerate(pages):
        if number in winners:
            candidate.shown = True
        elif not (after := left.after(GAP + sources[number].heading)).overfull:
            blocks.append(sources[number].heading)
            candidate.shown, left = True, after
    return blocks


def _cut(page: Page) -> dict[str, str | int]:
    return {"snapshot": page.snapshot.id, "ranked_chars": RANKED_CHARS, "chars": len(page.text)}
