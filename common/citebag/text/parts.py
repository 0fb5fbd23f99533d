"""Long texts in parts, so that a search of many documents ranks only the passages of a few parts."""

from collections.abc import Iterator, Mapping, Sequence

from citebag.text.ranking import Scan, rough_scores, scan
from citebag.text.terms import rough_counts
from citebag.text.workers import Workers

PART_CHARS = 8_000
PARTS_AT_ONCE = 250  # in one worker's job
BEST_PARTS = 30
SCANNED_WHOLE = 500_000  # characters


def cut_parts(text: str) -> Iterator[range]:
    start = 0
    while start < len(text):
        end = start + PART_CHARS
        if end + PART_CHARS // 4 >= len(text):
            end = len(text)
        else:
            gaps = (text.rfind(gap, start + PART_CHARS // 2, end) for gap in ("\n\n#", "\n\n", "\n", " "))
            end = next((found for found in gaps if found > 0), end)
        yield range(start, end)
        start = end


def scan_parts(query: str, text: str, parts: Sequence[range]) -> Scan:
    """As `scan`, of only these parts. Offsets still count in the whole text."""
    return _scan_pieces(query, {part.start: text[part.start : part.stop] for part in parts})


async def scan_long(workers: Workers, query: str, text: str) -> Scan:
    """As `scan`, of the parts that match best. However long the text, no worker holds much of it."""
    parts = list(cut_parts(text))
    counts: list[list[int]] = []
    for first in range(0, len(parts), PARTS_AT_ONCE):
        batch = [text[part.start : part.stop] for part in parts[first : first + PARTS_AT_ONCE]]
        counts += await workers.run(rough_counts, query, batch)
    scores = rough_scores(counts)
    best = sorted(range(len(parts)), key=lambda number: -scores[number])[:BEST_PARTS]
    pieces = {parts[number].start: text[parts[number].start : parts[number].stop] for number in sorted(best)}
    return await workers.run(_scan_pieces, query, pieces)


def _scan_pieces(query: str, pieces: Mapping[int, str]) -> Scan:
    whole = Scan([], [], {}, [], [])
    for shift, piece in pieces.items():
        own = scan(query, piece)
        whole.spans.extend(
            span._replace(start=span.start + shift, end=span.end + shift) for span in own.spans
        )
        whole.tallies.extend(own.tallies)
        whole.headings.update(own.headings)
        whole.links.extend(own.links)
    return whole
