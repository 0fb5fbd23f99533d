"""Checks an answer's quotations and citations against a session, as plain data."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from urllib.parse import unquote

from citebag.model.errors import CitebagError
from citebag.model.records import Json
from citebag.model.sources import snapshot_urls
from citebag.replay.answers import Citation, Quotation, read_answer
from citebag.replay.quotations import Finding, best_findings
from citebag.replay.seen import Exhibit, Seen
from citebag.store.archive import Archive
from citebag.store.sessions import Session
from citebag.text.quotes import is_within
from citebag.web.urls import loose_key


def _key(target: str) -> str:
    with suppress(CitebagError):
        return unquote(loose_key(target))
    return target.lower()


class _Evidence:
    """What a session read; for a replay, also what it could have read."""

    def __init__(self, archive: Archive, session: Session) -> None:
        self.seen = Seen.in_session(archive, session.id)
        sources = [call for each in session.replays for call in Seen.in_session(archive, each).calls]
        whole = Seen(archive, [*self.seen.calls, *sources])
        self.exhibits = list(self.seen.exhibits(whole.snapshots, whole.calls))
        self.by_target: dict[str, list[Exhibit]] = defaultdict(list)
        for exhibit in self.exhibits:
            record = exhibit.record
            names = [record.id, *snapshot_urls(record)] if record.kind == "snapshot" else [exhibit.url]
            for key in {_key(name) for name in names if name}:
                self.by_target[key].append(exhibit)

    def citation(self, citation: Citation) -> Json:
        target = citation.target
        row = {"kind": "citation", "line": citation.line, "target": target}
        if known := self.by_target.get(_key(target)):
            best = max(known, key=lambda each: (each.part == "text", bool(each.shown)))
            verdict = "snippet" if best.part == "snippet" else "read"
            return row | {"ok": True, "verdict": verdict, "source": best.facts, "shown": bool(best.shown)}
        for exhibit in self.exhibits:
            for closing in (")", " ", "\n", ">"):
                if (at := f"{exhibit.text}\n".find(target + closing)) >= 0:
                    shown = is_within((at, at + len(target)), exhibit.shown)
                    return row | {"ok": False, "verdict": "unread", "source": exhibit.facts, "shown": shown}
        return row | {"ok": False, "verdict": "absent", "source": None, "shown": False}

    def quotation(self, quotation: Quotation, finding: Finding | None) -> Json:
        row = {"kind": "quotation", "line": quotation.line, "quote": quotation.text, "cited": quotation.cited}
        misattributed = False
        if finding and quotation.cited:
            cited = [each for target in quotation.cited for each in self.by_target.get(_key(target), ())]
            (there,) = best_findings([quotation.text], cited, self.seen)
            if there and (there.match.passes or not finding.match.passes):
                finding = there
            else:
                misattributed = finding.match.passes
        facts = finding.facts if finding else {"verdict": "absent", "source": None, "shown": False}
        passes = bool(finding and finding.match.passes)
        return row | {"ok": passes and not misattributed, "misattributed": misattributed} | facts


def check_answer(archive: Archive, session: Session, markdown: str) -> Sequence[Json]:
    """A row for each quotation and each citation, in the answer's order."""
    quotations, citations = read_answer(markdown)
    evidence = _Evidence(archive, session)
    findings = best_findings([each.text for each in quotations], evidence.exhibits, evidence.seen)
    rows = [*map(evidence.quotation, quotations, findings), *map(evidence.citation, citations)]
    rows.sort(key=lambda row: row["line"])
    return [{"id": row["source"] and row["source"]["id"]} | row for row in rows]
