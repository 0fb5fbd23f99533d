"""Sessions as the history in a request to a provider's API."""

import json
from collections.abc import Iterable, Sequence
from typing import BinaryIO

from citebag.exchange.conversation import conversation
from citebag.exchange.histories import anthropic, gemini, openai
from citebag.exchange.histories.turns import Definition, Dialect, Turns
from citebag.store.archive import Archive
from citebag.store.sessions import Session

DIALECTS: dict[str, Dialect] = {
    "anthropic": anthropic.MESSAGES,
    "openai-responses": openai.RESPONSES,
    "openai-chat": openai.CHAT,
    "gemini": gemini.CONTENTS,
}


def write_history(
    format: str,
    archive: Archive,
    sessions: Sequence[Session],
    out: BinaryIO,
    *,
    tools: Iterable[tuple[str, str, dict[str, object]]] = (),
) -> None:
    """Write one line of JSON, a turn at a time. Each of `tools` is a name, a description and a schema."""
    dialect = DIALECTS[format]
    turns = Turns(archive, map(Definition._make, tools))
    events = (event for session in sessions for event in conversation(archive, session.id))
    out.write(f'{{"{dialect.field}": ['.encode())
    for position, item in enumerate(dialect.items(turns.of(events, dialect.closing))):
        out.write(b", " * bool(position) + json.dumps(item).encode())
    out.write(b"]")
    if turns.definitions:  # some providers refuse an empty list
        out.write(b', "tools": ' + json.dumps(dialect.tools(list(turns.definitions.values()))).encode())
    out.write(b"}\n")
