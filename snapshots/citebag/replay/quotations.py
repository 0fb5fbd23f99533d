"""Checks quotations against the evidence. These jobs run in a worker."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from citebag.capture.indexing import find_pages, opened
from citebag.capture.library import Reach
from citebag.model.records import Json, Record
from citebag.replay.seen import Exhibit, Reread, Seen
from citebag.store.archive import Entry
from citebag.text.quotes import Match, find_quotes

_CONTEXT_CHARS = 100
_PAGES_TRIED = 30


@dataclass(frozen=True)
class Finding:
    record: Record
    match: Match
    facts: Json  # plain data: the verdict, the source and the place


def _finding(exhibit: Exhibit, match: Match) -> Finding:
    text, start, end = exhibit.text, match.start, match.end
    facts = {
        "verdict": match.verdict,
        "source": exhibit.facts,
        "start": exhibit.offset + start,
        "end": exhibit.offset + end,
        "shown": match.shown,
        "context": text[max(start - _CONTEXT_CHARS, 0) : end + _CONTEXT_CHARS],
        "flaw": match.flaw,
        "difference": match.difference,
    }
    return Finding(exhibit.record, match, facts)


def best_findings(quotes: Sequence[str], exhibits: Iterable[Exhibit], seen: Seen) -> list[Finding | None]:
    best: list[Finding | None] = [None] * len(quotes)
    waiting = list(range(len(quotes)))
    for exhibit in exhibits:
        matches = find_quotes([quotes[number] for number in waiting], exhibit.text, exhibit.shown)
        for number, match in zip(waiting, matches, strict=True):
            if match and not match.shown:
                match = replace(match, shown=all(seen.retold(exhibit.text[a:b]) for a, b in match.spans))
            if match and (not (held := best[number]) or match.merit > held.match.merit):
                best[number] = _finding(exhibit, match)
        waiting = [n for n in waiting if not ((held := best[n]) and held.match.passes and held.match.shown)]
        if not waiting:
            break
    return best


def check_among(folder: Path, quote: str, own: Sequence[Entry], among: Sequence[Entry]) -> Finding | None:
    """Look in some snapshots and calls. `own` are the calls that say what was shown."""
    archive = opened(folder)
    seen = Seen(archive, Reread(archive, own))
    calls = Reread(archive, [entry for entry in among if entry.kind == "call"])
    snapshots = archive.undamaged(entry for entry in among if entry.kind == "snapshot")
    snapshots += (seen if calls == seen.calls else Seen(archive, calls)).snapshots
    return best_findings([quote], seen.exhibits(snapshots, calls), seen)[0]


def check_in_reach(folder: Path, quote: str, own: Sequence[Entry], reach: Reach) -> Finding | None:
    """Look in the pages that the index finds for the quotation's words."""
    archive = opened(folder)
    seen = Seen(archive, Reread(archive, own))
    snapshots = [
        page.snapshot for page in find_pages(folder, reach.workspaces, quote, _PAGES_TRIED, reach.texts)
    ]
    return best_findings([quote], seen.exhibits(snapshots, ()), seen)[0]
