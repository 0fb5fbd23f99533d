"""A file's text: documents converted, and all that can be edited exactly as written. It runs in a worker."""

import codecs
import re
from bisect import bisect_right
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from citebag.capture.indexing import opened
from citebag.model.errors import CitebagError
from citebag.model.layout import MAX_CHARS
from citebag.model.records import hash_of
from citebag.store.objects import CHUNK_BYTES, damaged
from citebag.text.convert import convert
from citebag.text.document import Document, Picture
from citebag.text.formats import OWN_EXTRACTOR
from citebag.text.media import Media, identify

_STRETCH_CHARS = MAX_CHARS + 1_000  # more than any result shows
_SOUND_PER_BROKEN = 5  # text in another encoding seldom has even one
_MARKS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
# Python's codecs, since turbohtml's neither encode nor stream. These differ from the web's names for them.
_CODECS = {
    "shift_jis": "cp932",
    "euc-kr": "cp949",
    "gbk": "gb18030",
    "big5": "big5hkscs",
    "windows-874": "cp874",
    "x-mac-cyrillic": "mac-cyrillic",
    "iso-8859-8-i": "iso-8859-8",
}
_META = re.compile(rb"""<meta[^<>]{0,100}charset=["']?([\w-]{1,40})""", re.IGNORECASE)
_UNMARKED_UTF16 = re.compile(rb"\0?(?:[^\0]\0){3}")
_TEXT_NAMES = (".txt", ".log", ".md", ".csv", ".tsv", ".json")
_NOT_TEXT = ("pdf", "office", "image", "binary")


class Encoding(NamedTuple):
    codec: str
    mark: bytes = b""


@dataclass(frozen=True)
class Stretch:
    """Part or all of a text of `size` characters."""

    text: str
    start: int
    size: int
    extractor: dict[str, str]
    pictures: tuple[Picture, ...] = ()


def encoding_of(body: bytes, name: str, *, whole: bool = True) -> Encoding | None:
    """None if it is not text."""
    for mark, codec in _MARKS.items():
        if body.startswith(mark) and not body.startswith(b"%PDF-", len(mark)):
            return Encoding(codec, mark)
    named_as_text = name.lower().endswith(_TEXT_NAMES)
    if named_as_text and _UNMARKED_UTF16.match(body):
        return Encoding("utf-16-le" if body[0] else "utf-16-be")
    # Under a text's name, a stray control character does not make it binary.
    media = identify(body, "text/plain" if named_as_text else None, name)
    return None if media.kind in _NOT_TEXT else Encoding(_codec(body, media, whole))


def _codec(body: bytes, media: Media, whole: bool) -> str:
    from turbohtml.detect import detect

    if not body.isascii() and _is_utf8(body, whole):
        return "utf-8"
    meta = _META.search(body[:1024]) if media.kind == "html" else None
    if label := media.charset or (meta and meta[1].decode().lower()):
        with suppress(LookupError, UnicodeError):
            if "<a>".encode(codec := _CODECS.get(label, label)) == b"<a>":
                return codec
    if body.isascii():
        return "utf-8"
    # Tags are hidden, because a <meta> that a text quotes declares nothing.
    label = (detect(body.replace(b"<", b">")).encoding or "utf-8").lower()
    return _CODECS.get(label, label)


def _is_utf8(body: bytes, whole: bool) -> bool:
    """A few broken characters, as in a log that was cut, do not make it another encoding."""
    text, used = codecs.utf_8_decode(body, "ignore", whole)
    broken = used - len(text.encode())
    return len(text) - len(text.encode("ascii", "ignore")) >= _SOUND_PER_BROKEN * broken


def file_document(body: bytes, name: str, pages: str | None = None) -> Document:
    """The text that offsets into a file count in."""
    encoding = encoding_of(body, name)
    if pages or not encoding or name.lower().endswith(".ipynb"):
        return convert(body, None, name, "main", pages)
    return Document(body[len(encoding.mark) :].decode(encoding.codec, "replace"), "", OWN_EXTRACTOR)


_recent_document = lru_cache(maxsize=1)(file_document)  # the next part of a PDF needs no second conversion


def stretch_of(body: bytes, name: str, pages: str | None, offset: int | None) -> Stretch:
    """From `offset` on, or with None all of it."""
    document = _recent_document(body, name, pages)
    text = document.text if offset is None else document.text[offset : offset + _STRETCH_CHARS]
    return Stretch(text, offset or 0, len(document.text), document.extractor, document.pictures)


class _Piece(NamedTuple):
    """Enough to check and decode one chunk of a large text by itself."""

    start: int  # in characters
    codec: str
    state: tuple[bytes, int]
    hash: str


def stretch_of_large(
    store: Path, digest: str, name: str, pages: str | None, offset: int | None, limit: int
) -> Stretch:
    """For a loose object. Text is never whole in memory, and a document is converted up to `limit` bytes."""
    objects = opened(store).objects
    size = objects.size(digest) or 0
    head = next(objects.unchecked_until_end(digest))
    encoding = encoding_of(head, name, whole=False)
    if size <= limit and (pages or not encoding or name.lower().endswith(".ipynb")):
        return stretch_of(objects.read(digest), name, pages, offset)
    if not encoding:
        cause = f"it has {size:,} bytes and is not text, and at most {limit:,} are converted"
        raise CitebagError("too_large", cause, "Open it with run_code, or raise limits.body_mb.")
    pieces, characters = _pieces(store, digest, encoding)
    start = offset or 0
    first = bisect_right(pieces, start, key=lambda piece: piece.start) - 1
    skip, text = start - pieces[first].start, ""
    with objects.path(digest).open("rb") as file:
        file.seek(first * CHUNK_BYTES)
        for number, piece in enumerate(pieces[first : first + 2], first):
            if hash_of(chunk := file.read(CHUNK_BYTES)) != piece.hash:
                raise damaged(digest, "does not match its hash")
            decoder = codecs.getincrementaldecoder(piece.codec)("replace")
            decoder.setstate(piece.state)
            text += decoder.decode(chunk[0 if number else len(encoding.mark) :], number == len(pieces) - 1)
    return Stretch(text[skip : skip + _STRETCH_CHARS], start, characters, OWN_EXTRACTOR)


@lru_cache(maxsize=8)
def _pieces(store: Path, digest: str, encoding: Encoding) -> tuple[list[_Piece], int]:
    """One pass checks the whole object and counts its characters."""
    codec, settled = encoding.codec, encoding != Encoding("utf-8")
    decoder = codecs.getincrementaldecoder(codec)("replace")
    pieces: list[_Piece] = []
    count = 0
    for chunk in opened(store).objects.unchecked_until_end(digest):
        if not settled and not chunk.isascii():  # only now can its encoding be told
            codec, settled = _codec(chunk, Media("text", "", "", None), whole=False), True
            decoder = codecs.getincrementaldecoder(codec)("replace")
        state = decoder.getstate()
        text = decoder.decode(chunk[0 if pieces else len(encoding.mark) :])
        pieces.append(_Piece(count, codec, state, hash_of(chunk)))
        count += len(text)
    return pieces, count + len(decoder.decode(b"", True))
