"""Decoding, and a page's three renderings."""

import ada_url
import turbohtml
import turbohtml.detect  # also registers the whatwg-* codecs
from turbohtml import Element, Markdown

from citebag.model.sources import Format
from citebag.text.document import Document
from citebag.text.html import main_content

TURBOHTML = {"name": "turbohtml", "version": turbohtml.__version__}


def convert(body: bytes, charset: str | None, url: str, format: Format) -> Document:
    tree = _parse(body, charset)
    title = _title(tree)
    if format == "raw":
        return Document(_decode(body, tree.encoding), title, TURBOHTML)
    _resolve_links(tree, url)
    if format == "main" and (text := main_content.extract(tree)):
        return Document(text, title, main_content.EXTRACTOR)
    return Document(tree.to_markdown(WHOLE_PAGE), title, TURBOHTML)


def decode_text(body: bytes, charset: str | None) -> str:
    """Decode what is not HTML, without the cost of a tree."""
    declared = _parse(body[:3], charset)  # a byte-order mark, or else the label
    if declared.encoding_confidence == "certain":
        return _decode(body, declared.encoding)
    # Tags are hidden, because a <meta> that a text quotes declares nothing.
    return _decode(body, turbohtml.detect.detect(body.replace(b"<", b">")).encoding)


def _parse(body: bytes, charset: str | None) -> turbohtml.Document:
    try:
        return turbohtml.parse(body, encoding=charset, detect_encoding=True, positions=False)
    except LookupError:  # browsers ignore a label that they do not know
        return turbohtml.parse(body, detect_encoding=True, positions=False)


def _decode(body: bytes, encoding: str | None) -> str:
    return body.decode(f"whatwg-{encoding or 'utf-8'}").removeprefix("\ufeff").replace("\0", "\ufffd")


def _resolve_links(tree: turbohtml.Document, url: str) -> None:
    """Make links absolute. turbohtml's own resolver gives up on the page at one malformed link."""
    if (base := tree.select_one("base[href]")) is not None:
        url = _join(url, str(base.attrs["href"] or "")) or url
    tree.rewrite_links(lambda link: _join(url, link))


def _join(base: str, link: str) -> str | None:
    try:
        return ada_url.join_url(base, link)
    except ValueError:
        return None


def _title(tree: turbohtml.Document) -> str:
    for selector in ("title:not(svg title)", "h1"):
        if (element := tree.select_one(selector)) is not None and (words := element.text.split()):
            return " ".join(words)
    return ""


def _formula(element: Element, text: str) -> str:
    source = element.attrs.get("alttext")
    return f"${source}$" if source else text


WHOLE_PAGE = Markdown(
    inline=Markdown.Inline(sup="^", sub="~"),
    images=Markdown.Images(mode="alt"),
    tables=Markdown.Tables(cell_blocks="text"),
    converters={"math": _formula},
)
