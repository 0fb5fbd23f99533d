"""Decoding, and a page's three renderings."""

import re

import turbohtml
import turbohtml.detect

from citebag.model.sources import Format
from citebag.text.document import Document
from citebag.text.formats import OWN_EXTRACTOR
from citebag.text.html import hidden, links, markdown, metadata, obstacles, tree
from citebag.text.html.main import keep_main

TURBOHTML = {"name": "turbohtml", "version": turbohtml.__version__}
# trafilatura takes seconds over a larger tree.
MAX_SECOND_OPINION_CHARS = 1_500_000
RAW_PARSED_BYTES = 2_000_000
NOT_ASCII = re.compile(rb"[\x80-\xff].{0,20000}[\x00-\x7f]", re.DOTALL)


def convert(body: bytes, charset: str | None, url: str, format: Format) -> Document:
    if format == "raw":
        return _raw(body, charset)
    document = tree.parse_page(body, charset)
    title, author, date = metadata.declared(document)
    tree.keep_visible(document, url)
    title = title or metadata.shown_title(document)
    author = author or metadata.shown_author(document)
    date = date or metadata.shown_date(document)
    obstacle = obstacles.recognise(document, title, lambda: tree.parse(body, charset))
    base = links.base(document)
    if format == "full" or obstacle:
        text, extractor = markdown.render(document, base), TURBOHTML
    elif keep_main(document) and (text := markdown.render(document, base)):
        extractor = OWN_EXTRACTOR
    else:
        text, extractor = _ask_again(body, charset, url)
    return Document(text, title, extractor, author, date, obstacle=obstacle)


def decode_text(body: bytes, charset: str | None) -> str:
    """Decode what is not HTML, without the cost of a tree."""
    declared = tree.parse(body[:3], charset)  # a byte-order mark, or else the label
    if declared.encoding_confidence == "certain":
        return tree.decode(body, declared.encoding)
    # Tags are hidden, because a <meta> that a text quotes declares nothing.
    return tree.decode(body, turbohtml.detect.detect(body.replace(b"<", b">")).encoding)


def _raw(body: bytes, charset: str | None) -> Document:
    """Only the start is parsed, so that a page too large for a tree can be read this way."""
    end = body.find(b"<", RAW_PARSED_BYTES)
    sample = body if end < 0 else body[:end]
    if sample.isascii() and (telling := NOT_ASCII.search(body, len(sample))):
        sample += telling[0]  # else nothing would show the encoding
    document = tree.parse(sample, charset)
    title, author, date = metadata.declared(document)
    return Document(tree.decode(body, document.encoding), title, TURBOHTML, author, date)


def _ask_again(body: bytes, charset: str | None, url: str) -> tuple[str, dict[str, str]]:
    """trafilatura's choice, or else the whole page. Parsing again costs less than copying every tree."""
    document = tree.load(body, charset, url)
    extractor = TURBOHTML
    body_has_text = hidden.has_size(document.select_one("body") or document, 1)
    if body_has_text and len(document.html) <= MAX_SECOND_OPINION_CHARS:
        from citebag.text.html import second_opinion

        if second_opinion.keep_main(document):
            extractor = second_opinion.EXTRACTOR
    return markdown.render(document, links.base(document)), extractor
