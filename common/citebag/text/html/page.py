"""Decoding, and a page's three renderings."""

import turbohtml
import turbohtml.detect  # also registers the whatwg-* codecs

from citebag.model.sources import Format
from citebag.text.document import Document
from citebag.text.formats import OWN_EXTRACTOR
from citebag.text.html import links, markdown, metadata, obstacles, tree
from citebag.text.html.main import keep_main

TURBOHTML = {"name": "turbohtml", "version": turbohtml.__version__}
# trafilatura takes seconds over a larger tree.
MAX_SECOND_OPINION_CHARS = 1_500_000


def convert(body: bytes, charset: str | None, url: str, format: Format) -> Document:
    document = tree.parse(body, charset)
    title, author, date = metadata.declared(document)
    if format == "raw":
        return Document(_decode(body, document.encoding), title, TURBOHTML, author, date)
    signs = obstacles.signs(document)
    tree.keep_visible(document, url)
    title = title or metadata.shown_title(document)
    author = author or metadata.shown_author(document)
    date = date or metadata.shown_date(document)
    obstacle = obstacles.recognise(document, title, signs)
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
        return _decode(body, declared.encoding)
    # Tags are hidden, because a <meta> that a text quotes declares nothing.
    return _decode(body, turbohtml.detect.detect(body.replace(b"<", b">")).encoding)


def _ask_again(body: bytes, charset: str | None, url: str) -> tuple[str, dict[str, str]]:
    """trafilatura's choice, or else the whole page. Parsing again costs less than copying every tree."""
    document = tree.load(body, charset, url)
    extractor = TURBOHTML
    if len(document.html) <= MAX_SECOND_OPINION_CHARS:
        from citebag.text.html import second_opinion

        if second_opinion.keep_main(document):
            extractor = second_opinion.EXTRACTOR
    return markdown.render(document, links.base(document)), extractor


def _decode(body: bytes, encoding: str | None) -> str:
    return body.decode(f"whatwg-{encoding or 'utf-8'}").removeprefix("\ufeff").replace("\0", "\ufffd")
