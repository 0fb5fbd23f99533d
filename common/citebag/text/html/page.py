"""Decoding, and a page's three renderings."""

import turbohtml
import turbohtml.detect

from citebag.model.sources import Format
from citebag.text.document import Document, Obstacle
from citebag.text.formats import OWN_EXTRACTOR
from citebag.text.html import hidden, large, links, markdown, metadata, obstacles, styles, tree
from citebag.text.html.main import SET_APART, keep_main

TURBOHTML = {"name": "turbohtml", "version": turbohtml.__version__}
# trafilatura takes seconds over a larger tree.
MAX_SECOND_OPINION_CHARS = 1_500_000


def convert(body: bytes, charset: str | None, url: str, format: Format) -> Document:
    if format == "raw":
        return _raw(body, charset)
    if large.is_large(body):
        return _in_parts(body, charset, url, format)
    document = tree.parse_page(body, charset)
    title, author, date, types = metadata.declared(document)
    tree.keep_visible(document, url)
    title = title or metadata.shown_title(document)
    author = author or metadata.shown_author(document)
    date = date or metadata.shown_date(document)
    obstacle = obstacles.recognise(document, title, lambda: tree.parse(body, charset))
    base = links.base(document)
    if format == "full" or obstacle:
        text, extractor = markdown.render(document, base), TURBOHTML
    elif keep_main(document, types) and (text := markdown.render(document, base)):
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
    start = large.parse_start(body, charset)
    title, author, date, _ = metadata.declared(start)
    return Document(tree.decode(body, start.encoding), title, TURBOHTML, author, date)


def _in_parts(body: bytes, charset: str | None, url: str, format: Format) -> Document:
    start = large.parse_start(body, charset)
    title, author, date, _ = metadata.declared(start)
    links.set_base(start, url)
    base, encoding = links.base(start), start.encoding
    del start
    body = large.as_utf8(body, encoding)
    css: list[str] = []
    for part in large.parts(body):
        if sum(map(len, css)) <= styles.MAX_CSS_CHARS:
            css += styles.sheets(part)
    text = bytearray()  # as UTF-8, it takes as little as a quarter of the memory
    for part in large.parts(body):
        tree.keep_visible(part, base, css)
        if format == "main":
            part.remove(SET_APART)
        if written := markdown.render(part, base):
            text += b"\n\n" * bool(text) + written.encode()
    obstacle: Obstacle | None = None if text else "script"
    return Document(text.decode(), title, TURBOHTML, author, date, obstacle=obstacle)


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
