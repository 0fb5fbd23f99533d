"""One self-contained page for a selection, small enough to open however large the sessions are."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

from markupsafe import Markup

from citebag.exchange.html.drawing import content_policy, environment, stylesheet
from citebag.exchange.html.views import Views, shown_spans
from citebag.exchange.selection import Selection
from citebag.model.clock import now
from citebag.store.archive import Archive, Entry
from citebag.version import __version__

SECTION_BYTES = 6_000_000  # each of calls, pages and images
_FEWEST_CHARS = 1_500
_MOST_CHARS = 250_000


def report(archive: Archive, selection: Selection, *, in_bundle: bool) -> bytes:
    macros: Any = environment().get_template("macros.html").module
    views, sessions = Views(archive, SECTION_BYTES), set(selection.sessions)
    calls = [entry for entry in selection.entries if entry.kind == "call"]
    spans = shown_spans(map(archive.read, calls))

    def page(entry: Entry, chars: int) -> Markup:
        view = views.page(archive.read(entry), spans.get(entry.id, set()), chars)
        return Markup(macros.page(view))

    snapshots = [entry for entry in selection.entries if entry.kind == "snapshot"]
    pages = _as_many_as_fit(snapshots, page)
    links = {entry.id: f"#{entry.id}" for entry in pages}

    def step(entry: Entry, chars: int) -> Markup:
        record = archive.read(entry)
        is_call = entry.kind == "call"
        return Markup(macros.call(views.call(record, chars), links) if is_call else macros.gap(record))

    steps = [e for e in selection.entries if e.owner in sessions and e.kind in ("call", "tombstone")]
    drawn = _as_many_as_fit(steps, step)
    timelines = defaultdict(list)
    for entry, markup in drawn.items():
        timelines[entry.owner].append(markup)
    for record in selection.added:
        owner = next(link.owner for link in selection.links if link.record == record.hash)
        timelines[owner].append(macros.gap(record))
    html = environment().get_template("report.html")
    return html.render(
        sessions=[(archive.record(each), timelines[each]) for each in selection.sessions],
        calls=sum(entry.owner in sessions for entry in calls),
        snapshots=len(snapshots),
        pages=list(pages.values()),
        steps_left_out=len(steps) - len(drawn),
        in_bundle=in_bundle,
        exported_at=now(),
        version=__version__,
        policy=content_policy(),
        stylesheet=Markup(stylesheet()),
    ).encode()


def _as_many_as_fit(entries: Sequence[Entry], draw: Callable[[Entry, int], Markup]) -> dict[Entry, Markup]:
    """While room is ample each may take more than its share, since most need less."""
    drawn, room = {}, SECTION_BYTES
    for number, entry in enumerate(entries):
        if room <= 0:
            break
        share = room // (len(entries) - number)
        chars = min(max(share * 3 if share > 20_000 else share // 2, _FEWEST_CHARS), _MOST_CHARS)
        drawn[entry] = draw(entry, chars)
        room -= len(drawn[entry].encode())
    return drawn
