"""Sessions and their calls, listed for a model."""

from citebag.capture.library import Library
from citebag.model.clock import to_the_second
from citebag.model.layout import one_line
from citebag.model.outcome import Trail
from citebag.toolkit.calls import call_summary

_RECENT = 20


def recent_sessions(library: Library, trail: Trail) -> str:
    lines = []
    for session in library.recent_sessions(_RECENT):
        opening = library.archive.undamaged(library.archive.entries(session.id, "call")[:1])
        trail.mentions.update([session.id, *(call.id for call in opening)])
        facts = [
            session.name,
            to_the_second(session.started_at),
            session.client,
            f"{session.calls} calls",
            "this session" if session.id == library.session else None,
            *(f"began with {call_summary(call)}" for call in opening),
        ]
        lines.append(f"[{session.id}] {' · '.join(one_line(fact, 120) for fact in facts if fact)}")
    if not lines:
        return "This workspace has no recorded sessions yet."
    return "\n".join(["Recent sessions, newest first. Give one's id to see its calls.", *lines])


def session_calls(library: Library, session: str, trail: Trail) -> str:
    lines = []
    trail.mentions.add(session)
    for call in library.calls(session):
        trail.mentions.update([call.id, *call["snapshots"]])
        failure = f" (failed: {call['error']})" if call["is_error"] else ""
        lines.append(f"- {call.id} {call_summary(call)}{failure}")
        pages = map(library.record, call["snapshots"])
        lines += (f"  - {page.id} {one_line(page['title'], 100)} {page['final_url']}" for page in pages)
    return "\n".join(lines)
