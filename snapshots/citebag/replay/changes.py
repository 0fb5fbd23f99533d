"""How a page differs from an earlier snapshot of it, as plain data."""

import difflib
from collections.abc import Sequence

from citebag.capture.rendering import Renderer, Retrieval
from citebag.model.records import Json, Record
from citebag.model.sources import View
from citebag.replay.seen import Exhibit
from citebag.text.quotes import Span
from citebag.text.wording import wording
from citebag.web.redact import MASK
from citebag.web.urls import loose_key


def text_diff(old: str, new: str) -> list[str]:
    """The lines of a unified diff, without its two file names."""
    return list(difflib.unified_diff(old.split("\n"), new.split("\n"), n=1, lineterm=""))[2:]


def _survival(seen: str, spans: Sequence[Span], old: str, new: str) -> list[Json]:
    """`survives` is None for a passage that today's converter does not make even of the old body."""
    before, after = wording(old), wording(new)
    rows = []
    for start, end in spans:
        words = wording(text := seen[start:end])
        whole_lines = f"\n{text}\n" in f"\n{new}\n"
        survives = (
            True if whole_lines or words in after else False if seen == old or words in before else None
        )
        rows.append({"start": start, "end": end, "text": text, "survives": survives})
    return rows


def _address(snapshot: Record) -> str:
    url = snapshot["final_url"]
    # A signed address is a new one each time.
    return loose_key(url.partition("?")[0] if MASK in url else url)


async def _converted(renderer: Renderer, snapshot: Record, view: View) -> str:
    return (await renderer.convert(Retrieval.of(snapshot, renderer.library), view)).text


async def changes(renderer: Renderer, earlier: Exhibit, new: Record) -> Json:
    """`status` is unchanged, changed or moved; a page that moved may have a diff too."""
    old, before, after = earlier.record, earlier.text, renderer.library.text(new["text"])
    spans = list(earlier.paragraphs_shown())
    async with renderer.deadline(old.id):
        if View.of(new) != View.of(old):
            after = await _converted(renderer, new, View.of(old))
        if before != after and any(old.get(name) != new.get(name) for name in ("citebag", "extractor")):
            before = await _converted(renderer, old, View.of(old))
        if before == after:
            diff = []
            passages = [{"start": a, "end": b, "text": earlier.text[a:b], "survives": True} for a, b in spans]
        else:
            diff = await renderer.workers.run(text_diff, before, after)
            passages = await renderer.workers.run(_survival, earlier.text, spans, before, after)
    status = "moved" if _address(old) != _address(new) else "changed" if diff else "unchanged"
    return {
        "status": status,
        "new": new.id,
        "final_url": new["final_url"],
        "diff": diff,
        "passages": passages,
    }
