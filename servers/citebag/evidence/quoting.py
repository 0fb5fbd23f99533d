"""Tells a model whether a quotation is in the evidence."""

from citebag.model.errors import CitebagError
from citebag.model.layout import escape, one_line, source_heading
from citebag.replay.quotations import Finding, check_among, check_in_reach
from citebag.store.archive import Entry
from citebag.text.quotes import has_words
from citebag.toolkit.context import Context

_MEANINGS = {
    "exact": "the source has these very characters",
    "normalized": "the source has these words, typography and marked edits aside",
    "near": "the source differs, so correct the quotation",
}
_QUOTED_CHARS = 1_500
_RECENT_CALLS = 20


async def check(context: Context, quote: str, record_id: str | None) -> str:
    if not has_words(quote):
        raise CitebagError("invalid_input", "quote has no words", "Send the words to look for.")
    finding = await _find(context, quote, record_id)
    context.trail.details["verdict"] = finding.match.verdict if finding else "absent"
    if not finding:
        if record_id:
            return f"absent: {record_id} has nothing like it. Without id, all the evidence is searched."
        return "absent: nothing that has been read here is like it. Do not present it as a quotation."
    context.trail.cite(finding.record)
    return _report(context, finding)


async def _find(context: Context, quote: str, record_id: str | None) -> Finding | None:
    """A long session is read whole only if its latest calls and the index leave the answer open."""
    library = context.library
    newest = library.archive.newest(library.session, "call", _RECENT_CALLS)
    if len(newest) == _RECENT_CALLS:
        recent = list(filter(library.visible, reversed(newest)))
        among = _named(context, record_id) if record_id else recent
        finding = await context.workers.run(check_among, library.archive.folder, quote, recent, among)
        if _is_settled(finding) or (record_id and (not finding or finding.match.shown)):
            return finding
        if not record_id:
            finding = await _by_index(context, quote, _calls(context, library.session))
            if _is_settled(finding):
                return finding
    return await _anywhere(context, quote, record_id)


def _is_settled(finding: Finding | None) -> bool:
    return bool(finding and finding.match.passes and finding.match.shown)


async def _anywhere(context: Context, quote: str, record_id: str | None) -> Finding | None:
    own = _calls(context, context.library.session)
    among = _named(context, record_id) if record_id else own
    finding = await context.workers.run(check_among, context.library.archive.folder, quote, own, among)
    if record_id or (finding and finding.match.passes):
        return finding
    wider = await _by_index(context, quote, own)
    return max(filter(None, (finding, wider)), key=lambda each: each.match.merit, default=None)


async def _by_index(context: Context, quote: str, own: list[Entry]) -> Finding | None:
    library = context.library
    await library.index_ready(context.workers)
    return await context.workers.run(check_in_reach, library.archive.folder, quote, own, library.reach)


def _calls(context: Context, session: str) -> list[Entry]:
    return list(filter(context.library.visible, context.library.archive.entries(session, "call")))


def _named(context: Context, record_id: str) -> list[Entry]:
    record = context.library.record(record_id)
    if record.kind == "session":
        return _calls(context, record.id)
    if record.kind in ("snapshot", "call") and (entry := context.library.archive.entry(record.id)):
        return [entry]
    raise CitebagError("not_found", f"{record.id} is not a snapshot, call or session", "Check the id.")


def _report(context: Context, finding: Finding) -> str:
    facts, record, room = finding.facts, finding.record, context.room
    source = facts["source"]
    shown = f"{'shown' if facts['shown'] else 'not shown'} to you in this session"
    place = "its title" if source["part"] == "title" else f"characters {facts['start']}-{facts['end']}"
    if record.kind == "snapshot":
        heading = source_heading(record, room, context.library.origin(record), place)
    else:
        about = f"a search engine's snippet of {source['url']}" if source["url"] else "the call's result"
        title, about = (escape(one_line(each, room.label_chars)) for each in (source["title"], about))
        heading = f"[{record.id}] {title}\n{about} · {place}"
    meaning = facts["flaw"] or _MEANINGS[facts["verdict"]]
    blocks = [
        f"{facts['verdict']}: {meaning}. That place was {shown}.\n{heading}",
        escape(one_line(facts["context"], _QUOTED_CHARS)),
    ]
    if facts["difference"]:
        blocks.append(f"Difference, as [-source-]{{+quotation+}}: {facts['difference']}")
    return "\n\n".join(blocks)
