"""Gemini's generateContent API."""

from collections.abc import Iterable, Iterator, Sequence
from io import BytesIO

from PIL import Image

from citebag.exchange.conversation import Message
from citebag.exchange.histories.turns import Definition, Dialect, Picture, Turn, Use, merged
from citebag.model.records import Json, present

# Gemini 3 wants its own signature on the first call of a step. Google names this for history from elsewhere.
_UNSIGNED = "skip_thought_signature_validator"
_ROLES = {"user": "user", "assistant": "model"}
_RESULTS = "results"  # they are the user's, but share no turn with the user's words


def _contents(turns: Iterable[Turn]) -> Iterator[Json]:
    for content in merged(_parts(turns), "parts"):
        yield content | {"role": _ROLES.get(content["role"], "user")}


def _parts(turns: Iterable[Turn]) -> Iterator[tuple[str, list[Json]]]:
    for turn in turns:
        if isinstance(turn, Message):
            yield turn.role, [{"text": turn.text}]
        else:
            first, *others = map(_call, turn)
            yield "assistant", [first | {"thoughtSignature": _UNSIGNED}, *others]
            yield _RESULTS, list(map(_response, turn))


def _call(use: Use) -> Json:
    return {"functionCall": {"id": use.id, "name": use.name, "args": use.arguments}}


def _response(use: Use) -> Json:
    images = list(map(_image, use.pictures))
    response = {"error" if use.is_error else "output": use.text}
    return {"functionResponse": present(id=use.id, name=use.name, response=response, parts=images)}


def _image(picture: Picture) -> Json:
    if picture.mime == "image/gif":  # the one type that citebag sends and Gemini does not take
        with Image.open(BytesIO(picture.data), formats=["GIF"]) as image:
            image.save(png := BytesIO(), "PNG")
        picture = Picture("image/png", png.getvalue())
    return {"inlineData": {"mimeType": picture.mime, "data": picture.base64}}


def _tools(tools: Sequence[Definition]) -> list[Json]:
    declared = [
        {"name": name, "description": about, "parametersJsonSchema": schema} for name, about, schema in tools
    ]
    return [{"functionDeclarations": declared}]


CONTENTS = Dialect("contents", _contents, _tools)
