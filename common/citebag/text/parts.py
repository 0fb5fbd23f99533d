"""Long texts in parts, so that a search of many documents ranks only the passages of a few parts."""

from collections.abc import Iterator, Sequence

from citebag.text.ranking import Scan, scan

PART_CHARS = 8_000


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
    whole = Scan([], [], {}, [], [])
    for part in parts:
        own, shift = scan(query, text[part.start : part.stop]), part.start
        whole.spans.extend(
            span._replace(start=span.start + shift, end=span.end + shift) for span in own.spans
        )
        whole.tallies.extend(own.tallies)
        whole.headings.update(own.headings)
        whole.links.extend(own.links)
    return whole
