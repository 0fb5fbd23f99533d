"""Calls and pages as plain values of a bounded size, ready to be drawn."""

import base64
import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import islice, pairwise
from typing import NamedTuple

from citebag.model.layout import one_line
from citebag.model.records import Json, Record
from citebag.store.archive import Archive

Span = tuple[int, int]

_READ_CHUNKS = 8
_MOST_ROWS = 100
_MOST_IMAGES = 20
_MOST_SPANS = 500
_ARGUMENT_CHARS = 4_000
_IMAGE_BYTES = 2_000_000
_INERT_IMAGES = ("image/png", "image/jpeg", "image/gif", "image/webp")  # an SVG can hold a script
_SUBJECTS = ("query", "url", "path", "quote", "id", "code")


class Stretch(NamedTuple):
    text: str
    shown: bool = False
    left_out: int = 0  # the characters after it that there is no room for


class Text(NamedTuple):
    object: str
    stretches: list[Stretch]
    whole: bool


class Picture(NamedTuple):
    object: str
    mime: str
    uri: str | None  # None if it is too large, or not safe to show


@dataclass(frozen=True)
class CallView:
    record: Record
    subject: str
    arguments: dict[str, str]
    failure: str | None
    engines: list[Json]
    hits: list[Json]
    more_hits: int
    result: Text
    pictures: list[Picture]


@dataclass(frozen=True)
class PageView:
    record: Record
    origin: str | None
    text: Text
    shown: bool
    pictures: list[Picture]


def shown_spans(calls: Iterable[Record]) -> dict[str, set[Span]]:
    """What the calls showed of each snapshot, by its id."""
    spans = defaultdict(set)
    for call in calls:
        for passage in call["details"].get("passages", ()):
            if passage["shown"] and call.get("error") != "cancelled":
                spans[passage.get("snapshot")].add((passage["start"], passage["end"]))
    return dict(spans)


def _merged(spans: Iterable[Span], size: int) -> list[Span]:
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(merged[-1][1], min(end, size))
        elif start < min(end, size):
            merged.append((start, min(end, size)))
    return merged[:_MOST_SPANS]


def _stretches(text: str, spans: Iterable[Span], chars: int) -> Iterator[Stretch]:
    """Where not all of it fits, the shown passages come first."""
    merged = _merged(spans, len(text))
    marked = min(sum(end - start for start, end in merged), chars)
    room = {True: marked, False: chars - marked}
    edges = [0, *(edge for span in merged for edge in span), len(text)]
    for number, (start, end) in enumerate(pairwise(edges)):
        shown = number % 2 == 1
        kept = min(end - start, room[shown])
        room[shown] -= kept
        if start < end:
            yield Stretch(text[start : start + kept], shown, end - start - kept)


@dataclass
class Views:
    archive: Archive
    image_bytes: int  # what images may still take

    def text(self, digest: str, chars: int, spans: Iterable[Span] = ()) -> Text:
        with closing(each for each in self.archive.objects.stream(digest)) as chunks:
            head = b"".join(islice(chunks, _READ_CHUNKS))
        stretches = list(_stretches(head.decode(errors="replace"), spans, chars))
        whole = len(head) == self.archive.objects.size(digest) and not any(s.left_out for s in stretches)
        return Text(digest, stretches, whole)

    def pictures(self, images: list[Json]) -> list[Picture]:
        return [self._picture(image["object"], image["mime"]) for image in images[:_MOST_IMAGES]]

    def _picture(self, digest: str, mime: str) -> Picture:
        size = self.archive.objects.size(digest) or 0
        if mime not in _INERT_IMAGES or size > min(self.image_bytes, _IMAGE_BYTES):
            return Picture(digest, mime, None)
        self.image_bytes -= size
        data = base64.b64encode(self.archive.objects.read(digest)).decode()
        return Picture(digest, mime, f"data:{mime};base64,{data}")

    def call(self, call: Record, chars: int) -> CallView:
        arguments = {name: _written(value) for name, value in islice(call["arguments"].items(), _MOST_ROWS)}
        subject = next((arguments[name] for name in _SUBJECTS if name in arguments), "")
        result, hits = self.text(call["result"], chars), call["details"].get("hits", [])
        lines = result.stretches[0].text.split("\n", 2) if result.stretches else []
        failure = next((line for line in lines[:2] if line.startswith("error ")), call.get("error", "failed"))
        return CallView(
            call,
            one_line(subject),
            {name: value for name, value in arguments.items() if value != one_line(subject)},
            one_line(failure, 600) if call["is_error"] else None,
            call["details"].get("engines", [])[:_MOST_ROWS],
            [hit | {"fate": _fate(hit)} for hit in hits[:_MOST_ROWS]],
            max(len(hits) - _MOST_ROWS, 0),
            result,
            self.pictures(call.get("images", [])),
        )

    def page(self, snapshot: Record, spans: set[Span], chars: int) -> PageView:
        entry = self.archive.entry(snapshot.id)
        text = self.text(snapshot["text"], chars, spans)
        pictures = self.pictures(snapshot.get("pictures", []))
        return PageView(snapshot, entry and entry.origin, text, bool(spans), pictures)


def _written(value: object) -> str:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return text if len(text) <= _ARGUMENT_CHARS else f"{text[:_ARGUMENT_CHARS]}…"


def _fate(hit: Json) -> str:
    if hit["shown"]:
        return "shown" if hit["snapshot"] else "snippet"
    return "forgotten" if hit["dropped"] == "forgotten" else "dropped"
