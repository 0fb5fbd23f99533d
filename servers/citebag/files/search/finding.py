"""Finds the best parts in the index, and lays out their best passages. `find` runs in a worker."""

import sys
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from citebag.files.search.meaning import Near
from citebag.files.search.shelves import Shelf
from citebag.model.layout import Room
from citebag.model.records import Blob, Json, present
from citebag.store.index import Match
from citebag.text.excerpts import GAP, Source, excerpt
from citebag.text.parts import scan_parts
from citebag.text.ranking import Scan, Tally, rank_scans, scan
from citebag.text.terms import query_terms

_MATCHES = 100  # parts that the index offers
_HELD_BYTES = 60_000_000  # of texts in memory
_EXTRA_PARTS = 3  # that are ranked beside the best one of each file
_NEAR_PARTS = 6  # the passages nearest in meaning, whose parts are ranked too
# Being among the nearest 1, 3, 6 and 12 passages in meaning each counts as a term of the query.
_TIERS = (1, 3, 6, 12)


@dataclass
class Hit:
    shelf: Shelf
    path: str
    label: str
    heading: str = ""
    source: str = ""  # the hash of the bytes that the text was made from
    text: str = ""  # the hash of the text
    unarchived: Blob | None = None  # the text, unless the archive has it or will have it as the source
    passages: list[Json] = field(default_factory=list)


@dataclass(frozen=True)
class Found:
    text: str
    hits: list[Hit]
    gaps: dict[str, str]  # files whose text was not searched, with the reason


def find(
    shelves: Sequence[Shelf], query: str, most: int, near: Sequence[Near], changed: set[str], room: Room
) -> Found:
    gaps = {path: reason for shelf in shelves for path, reason in _gaps(shelf).items()}
    hits, sources = list[Hit](), list[Source]()
    named: list[Hit] = []
    held = 0
    for (shelf, path, label), parts in _candidates(shelves, query, most, near).items():
        if path in changed or not shelf.is_current(path, label):
            gaps = {path: "it has just changed"} | gaps
            continue
        hit = Hit(shelf, path, label)
        if kept := _text(shelf, path, label):
            blob, hit.source = kept
            hit.text, text = blob.hash, blob.data.decode()
            if sources and held + sys.getsizeof(text) > _HELD_BYTES:
                gaps = {path: "too many large files match; name it in path"} | gaps
                continue
            held += sys.getsizeof(text)
            hit.heading = shelf.heading(path, label, room, f"best passages of {len(text)} characters")
            ranks = {
                each.start: rank
                for rank, each in enumerate(near)
                if (each.shelf, each.part.key) == (shelf, path)
            }
            scanned = _scan(query, shelf.own_name(path), text, parts, ranks)
            if scanned.spans:
                hits.append(hit)
                sources.append(Source(hit.heading, text, scanned))
                continue
        if len(named) < most:
            hit.heading, hit.text = shelf.heading(path, label, room, None), ""
            named.append(hit)
    ranked = rank_scans([source.scanned for source in sources if source.scanned])
    order = list(dict.fromkeys(passage.source for passage in ranked if passage.score))
    named = named[: max(most - len(order), 1)]
    while named and room.after(GAP.join(hit.heading for hit in named) * 2).overfull:
        named.pop()
    order, names = order[: max(most - len(named), 1)], [hit.heading for hit in named]
    hits, sources = [hits[number] for number in order], [sources[number] for number in order]
    found = excerpt(query, sources, room.after("".join(GAP + name for name in names)), matches_only=True)
    pages = [_page_starts(source.text) for source in sources]
    for passage in found.passages:
        if passage.shown:
            place = {"start": passage.start, "end": passage.end, "score": passage.score, "shown": True}
            page = bisect_right(pages[passage.source], passage.start)
            hits[passage.source].passages.append(place | present(page=page))
    for hit, source in zip(hits, sources, strict=True):
        if hit.passages and hit.text != hit.source and hit.shelf.archive.objects.size(hit.text) is None:
            hit.unarchived = Blob(source.text.encode())
    shown = [hit for hit in hits if hit.passages] + named
    return Found(GAP.join(filter(None, (found.text, *names))), shown, gaps)


def _gaps(shelf: Shelf) -> dict[str, str]:
    return shelf.within(lambda scope: scope.gaps(shelf.below))


def _text(shelf: Shelf, path: str, label: str) -> tuple[Blob, str] | None:
    return shelf.within(lambda scope: scope.text(path, label))


def _candidates(
    shelves: Sequence[Shelf], query: str, most: int, near: Sequence[Near]
) -> dict[tuple[Shelf, str, str], set[range]]:
    """Each shelf offers its own best, since its scores rest on its own statistics."""
    wanted = query_terms(query)

    def best(shelf: Shelf) -> Iterator[Match]:
        files, extra = set[str](), _EXTRA_PARTS
        matches = shelf.within(lambda scope: scope.search(wanted, _MATCHES, below=shelf.below))
        for place, match in enumerate(matches):
            if match.key not in files and len(files) < most:
                files.add(match.key)
                yield match
            elif extra and place < most + _EXTRA_PARTS:
                extra -= 1
                yield match

    chosen = [(shelf, match) for shelf in shelves for match in best(shelf)]
    parts = defaultdict(set)
    for shelf, match in chosen + [(each.shelf, each.part) for each in near[:_NEAR_PARTS]]:
        parts[shelf, match.key, match.label].add(range(match.start, match.end))
    return parts


def _page_starts(text: str) -> list[int]:
    """Those of a PDF's text; for any other, none."""
    starts = [0] if text.startswith("[page 1]\n") else []
    while starts and (gap := text.find(f"\n\n[page {len(starts) + 1}]\n", starts[-1])) > 0:
        starts.append(gap + 2)
    return starts


def _scan(query: str, name: str, text: str, parts: set[range], ranks: dict[int, int]) -> Scan:
    """`ranks` has the places, by meaning, of the passages at some offsets. None crosses a page break."""
    pages = _page_starts(text)
    pieces = [
        range(*ends)
        for part in sorted(parts, key=lambda part: part.start)
        for ends in pairwise([part.start, *(page for page in pages if page in part[1:]), part.stop])
    ]
    scanned = scan_parts(query, text, pieces)
    spans, tallies = scanned.spans, scanned.tallies
    if pages:
        spans[:] = [
            span._replace(heading=f"page {bisect_right(pages, span.start)}", opens_section=False)
            for span in spans
        ]
    if spans and not pieces[0].start:  # a file's name counts as a part of its first passage
        for named in scan(query, name).tallies:
            tallies[0] = Tally(
                tallies[0].length, named.times | tallies[0].times, named.in_phrase | tallies[0].in_phrase
            )
    for span, tally in zip(spans, tallies, strict=True):
        for start, rank in ranks.items():
            if span.start <= start < span.end:
                tally.times.update({-1 - tier: 1 for tier in _TIERS if rank < tier})
    # The ranker shows a text's opening even if it does not match, which in a file is seldom of use.
    first = next((place for place, tally in enumerate(tallies) if tally.times), 0)
    first -= bool(first and spans[first - 1].heading == spans[first].heading)
    return scanned._replace(spans=spans[first:], tallies=tallies[first:], links=scanned.links[first:])
