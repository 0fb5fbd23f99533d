from typing import Annotated

from citebag.evidence.listings import recent_sessions, session_calls
from citebag.model.clock import to_the_second
from citebag.model.errors import CitebagError
from citebag.model.layout import one_line
from citebag.model.outcome import Outcome
from citebag.model.records import Record
from citebag.model.sources import Format
from citebag.toolkit.calls import call_summary
from citebag.toolkit.context import Context
from citebag.toolkit.reading import read_page, read_text
from citebag.toolkit.signature import Arg, MaxChars, Offset, tool


@tool("Read evidence", read_only=True, open_world=False, repeatable=True)
async def evidence_read(
    context: Context,
    id: Annotated[str | None, Arg("s_, c_ or ses_ id; omit to list recent sessions", maximum=200)] = None,
    query: Annotated[str | None, Arg("Return only the best passages", maximum=2_000)] = None,
    offset: Offset = 0,
    max_chars: MaxChars = None,
    format: Format | None = None,
) -> Outcome:
    """Read an archived snapshot, call or session, or continue from a [more:] line. Never uses the network."""
    if id is None:
        return Outcome(recent_sessions(context.library))
    record = context.library.record(id.strip("[] \n").lower())
    if record.kind == "snapshot":
        page = await context.renderer.as_format(record, format, context.trail)
        return await read_page(context, page, offset, query)
    title, digest, text = _text_of(context, record)

    def heading(part: str) -> str:
        title_line = f"[{record.id}] {one_line(title, context.room.label_chars)}"
        return f"{title_line}\nstarted {to_the_second(record['started_at'])} · {part}"

    return Outcome(await read_text(context, record.id, heading, text, digest, offset, query))


def _text_of(context: Context, record: Record) -> tuple[str, str, str]:
    """The title, text object and text of a call or a session."""
    if record.kind == "call":
        context.trail.cite(record)
        digest = record.get("whole") or record["result"]
        return call_summary(record), digest, context.library.text(digest)
    if record.kind == "session":
        text = session_calls(context.library, record.id)
        return f"Session {record.get('name', '')}", context.trail.keep(text.encode()), text
    raise CitebagError("not_found", f"{record.id} is not a snapshot, call or session", "Check the id.")


EVERYWHERE = (evidence_read,)  # every server offers it, since every [more:] line names it
TOOLS = ()
