"""trafilatura's choice of a page's main content.

Its own Markdown loses code and tables, so its text only tells which blocks of the tree to keep.
"""

import re

import trafilatura
from turbohtml import Document, Element, Text

EXTRACTOR = {"name": "trafilatura", "version": trafilatura.__version__}
# Unclosed tags nest deeply, and trafilatura's parser silently drops all that follows level 256.
TOO_DEEP = "/*" * 250
WHOLE = "pre, tr:not(:has(table, p, div))"
BLOCKS = (
    "p, div, li, dt, dd, td, th, h1, h2, h3, h4, h5, h6, blockquote, figcaption, caption, summary, section,"
    " article, main, header, footer, nav, aside, form, body"
)
NOT_LETTERS = re.compile(r"\W+")
# A block this long that occurs in the chosen text does not do so by chance.
TELLING_CHARS = 30


def keep_main(document: Document) -> bool:
    """Prune the document to its main content, or leave it whole and return False."""
    if document.xpath(TOO_DEEP):
        return False
    chosen = trafilatura.extract(document.html, include_tables=True) or ""
    letters, lines = _letters(chosen), set(map(_letters, chosen.splitlines()))
    blocks = _blocks(document)
    keys = {block: _letters("".join(node.data for node in nodes)) for block, nodes in blocks.items()}
    order = list(blocks)
    sure = {
        block
        for block, key in keys.items()
        if len(key) >= TELLING_CHARS and key[:TELLING_CHARS] in letters and key[-TELLING_CHARS:] in letters
    }
    places = [place for place, block in enumerate(order) if block in sure and block.closest("a, nav") is None]
    if not places:
        return False
    kept = set()
    for place, block in enumerate(order):
        key = keys[block]
        if places[0] <= place <= places[-1]:
            is_kept = block in sure or block.tag in ("pre", "tr") or key[:TELLING_CHARS] in letters
        else:
            is_kept = (key in lines and min(abs(place - places[0]), abs(place - places[-1])) < 12) or (
                place < places[0] and _is_lead(block)
            )
        if is_kept and block.closest("nav") is None:
            kept.add(block)
    for block, nodes in blocks.items():
        for node in nodes if block not in kept else ():
            node.extract()
    for image in document.select("img"):
        if image.closest(BLOCKS) not in kept and image.closest("tr") not in kept:
            image.extract()
    _remove_emptied(document)
    return True


def _letters(text: str) -> str:
    return NOT_LETTERS.sub("", text)


def _blocks(document: Document) -> dict[Element, list[Text]]:
    """Each block's own text, in the order of the page."""
    wholes = {
        inner: whole
        for whole in reversed(document.select(WHOLE))
        for inner in whole.iter_elements(include_self=True)
    }
    blocks: dict[Element, list[Text]] = {}
    for node in document.descendants:
        if isinstance(node, Text) and node.data.strip() and isinstance(parent := node.parent, Element):
            block = wholes.get(parent) or parent.closest(BLOCKS)
            if block is not None:
                blocks.setdefault(block, []).append(node)
    return blocks


def _is_lead(block: Element) -> bool:
    """trafilatura starts at the article, and misses what the page's main part says above it."""
    return block.matches("main :is(h1, p):not(:is(aside, form) *)") and block.select_one("a") is None


def _remove_emptied(document: Document) -> None:
    for element in document.select("li, hr, blockquote"):
        if not element.text.strip():
            element.extract()
