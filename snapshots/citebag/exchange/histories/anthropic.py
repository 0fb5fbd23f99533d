"""Anthropic's Messages API."""

from collections.abc import Iterable, Iterator, Sequence

from citebag.exchange.conversation import Message
from citebag.exchange.histories.turns import Definition, Dialect, Turn, Use, merged
from citebag.model.records import Json


def _messages(turns: Iterable[Turn]) -> Iterator[Json]:
    return merged(_blocks(turns), "content")


def _blocks(turns: Iterable[Turn]) -> Iterator[tuple[str, list[Json]]]:
    for turn in turns:
        if isinstance(turn, Message):
            yield turn.role, [{"type": "text", "text": turn.text}]
        else:
            yield "assistant", list(map(_call, turn))
            yield "user", list(map(_result, turn))


def _call(use: Use) -> Json:
    return {"type": "tool_use", "id": use.id, "name": use.name, "input": use.arguments}


def _result(use: Use) -> Json:
    text: list[Json] = [{"type": "text", "text": use.text}]
    images: list[Json] = [
        {"type": "image", "source": {"type": "base64", "media_type": each.mime, "data": each.base64}}
        for each in use.pictures
    ]
    result: Json = {"type": "tool_result", "tool_use_id": use.id, "is_error": use.is_error}
    if use.is_error and images:  # a failure may hold only text
        text.append({"type": "text", "text": f"Images left out: {len(images)}."})
        images = []
    return result | {"content": text + images}


def _tools(tools: Sequence[Definition]) -> list[Json]:
    return [{"name": name, "description": about, "input_schema": schema} for name, about, schema in tools]


MESSAGES = Dialect("messages", _messages, _tools)
