"""A page whose tree would not fit in memory, as a series of trees.

Each part starts with the tags that were open where the one before ended, so what is hidden stays hidden.
"""

import re
from collections.abc import Iterator
from html import escape
from typing import cast

from turbohtml import Comment, Document, Element

from citebag.text.html import tree

PART_BYTES = 1_000_000
# Converting takes up to 20 bytes of memory for a byte of the page, and a tag counts as this many bytes.
_TAG_BYTES = 30
_WHOLE_BYTES = 10_000_000
# Each match ends at a place to cut, the best kind first.
_CUTS = (
    re.compile(rb"<(tr|li|p|h[1-6]|div)(\s[^<>]*)?>", re.IGNORECASE),
    re.compile(rb"(?=<)"),
    re.compile(rb"\n"),
    re.compile(rb" "),
    re.compile(rb"(?=[^\x80-\xbf])"),  # the start of any character
)
# Put after a part, it shows where the parser stood.
_PROBE = "\ufdd1"
_PROBE_COMMENT = f"<!--{_PROBE}-->"
_NOT_ASCII = re.compile(rb"[\x80-\xff].{0,20000}[\x00-\x7f]", re.DOTALL)
_RAW_TEXT = "script, style, noscript, iframe, noembed, noframes, textarea, title, xmp, plaintext"


def is_large(body: bytes) -> bool:
    return len(body) > 2 * PART_BYTES and len(body) + _TAG_BYTES * body.count(b"<") > _WHOLE_BYTES


def parse_start(body: bytes, charset: str | None) -> Document:
    """Enough of a page to tell its encoding and metadata."""
    sample = body[: cut(body, PART_BYTES)]
    if sample.isascii() and (telling := _NOT_ASCII.search(body, len(sample))):
        sample += telling[0]  # else nothing would show the encoding
    return tree.parse(sample, charset)


def as_utf8(body: bytes, encoding: str | None) -> bytes:
    is_already = encoding == "UTF-8" or (encoding == "windows-1252" and body.isascii())
    return body if is_already else tree.decode(body, encoding).encode()


def parts(utf8: bytes) -> Iterator[Document]:
    start, size, opening = 0, PART_BYTES, ""
    while (stop := cut(utf8, start + size)) < len(utf8):
        document = tree.parse_page(opening.encode() + utf8[start:stop] + _PROBE_COMMENT.encode(), "utf-8")
        if (still_open := _take_probe(document)) is None:  # the cut is inside a tag or a template
            size *= 2
            del document
        else:
            start, size, opening = stop, PART_BYTES, still_open
            yield document
    yield tree.parse_page(opening.encode() + utf8[start:], "utf-8")


def cut(utf8: bytes, place: int) -> int:
    """The best place to cut soon after this one."""
    found = (pattern.search(utf8, place, place + PART_BYTES // 10) for pattern in _CUTS)
    return next((each.end() for each in found if each), place)


def _take_probe(document: Document) -> str | None:
    """Remove the probe, and give the markup that leads a parser back to where it lay."""
    for comment in reversed(cast(list[Comment], document.xpath("/descendant::comment()"))):
        if comment.data.endswith(_PROBE):
            holder = comment.parent
            opening = _start_tags(holder) + ("" if comment.data == _PROBE else "<!--")
            (holder if holder is not None and len(holder) == 1 else comment).extract()
            return opening
    for element in reversed(document.select(_RAW_TEXT)):
        if (text := element.text).endswith(_PROBE_COMMENT):
            element.text = text.removesuffix(_PROBE_COMMENT)
            return _start_tags(element)
    return None


def _start_tags(innermost: object) -> str:
    if not isinstance(innermost, Element):
        return ""
    elements = [innermost, *(each for each in innermost.ancestors if isinstance(each, Element))]
    tags = []
    for inner, element in zip([None, *elements], elements, strict=False):
        attributes = {name: element.attr(name) or "" for name in element.attrs}
        if element.tag == "ol":
            first = int(start) if (start := attributes.get("start", "")[:9]).isdecimal() else 1
            is_in_item = inner is not None and inner.tag == "li"
            attributes["start"] = str(first + len(element.select(":scope > li")) - is_in_item)
        pairs = "".join(f' {name}="{escape(value)}"' for name, value in attributes.items())
        tags.append(f"<{element.tag}{pairs}>")
    return "<!doctype html>" + "".join(reversed(tags))
