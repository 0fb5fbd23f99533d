"""An API user's messages: a JSON list, a request body that holds one, or one message a line."""

import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from citebag.exchange.transcripts.items import (
    Item,
    Thread,
    Transcript,
    json_lines,
    modified_at,
    not_a_transcript,
)
from citebag.exchange.transcripts.providers import read_message, read_response_item
from citebag.model.records import Json

CLIENT = "messages"
_STATE = ("previous_response_id", "conversation", "container")


def open_file(path: Path) -> Transcript:
    """A list has no id, so the session that it is imported into stands for one."""
    return Transcript(CLIENT, "", path, modified_at(path), partial(_read, path))


def _read(path: Path, notes: set[str]) -> Iterator[Item]:
    body = _body(path, notes)
    thread = Thread(model=body.get("model"))
    if prompt := body.get("system") or body.get("instructions"):
        yield from thread.take(
            "system", None, {"role": "system", "content": prompt}, partial(read_message, thread)
        )
    for name in _STATE:
        if isinstance(value := body.get(name), str):
            kept = [Item("sealed", name=f"stored {name}", provider_ids=[value])]
            yield from thread.take(name, None, kept, iter)
    listed = body.get("messages") or body["input"]
    for n, raw in enumerate([{"role": "user", "content": listed}] if isinstance(listed, str) else listed):
        if n == 0 and not (isinstance(raw, dict) and raw.keys() & {"role", "call_id", "id"}):
            raise not_a_transcript(path, "a list of messages")
        yield from thread.take(n, None, raw, partial(read_response_item, thread))
    yield from thread.unanswered()


def _body(path: Path, notes: set[str]) -> Json:
    if path.suffix.lower() in (".jsonl", ".ndjson"):
        return {"messages": (raw for _, raw in json_lines(path, notes))}
    try:
        value: Any = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise not_a_transcript(path, f"JSON ({error})") from error
    body = value if isinstance(value, dict) else {"messages": value}
    if not (listed := body.get("messages") or body.get("input")) or not isinstance(listed, list | str):
        raise not_a_transcript(path, "a list of messages, or a request with `messages` or `input`")
    return body
