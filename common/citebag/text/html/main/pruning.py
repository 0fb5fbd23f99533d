"""Taking out of the tree what was not chosen."""

import re

import numpy as np
from turbohtml import Element, Text

from citebag.text.html.main.arrays import Array, running, where
from citebag.text.html.main.blocks import BIT, BLOCKS, Page

_PICTURE_FILE = re.compile(r"\.(?:avif|gif|jpe?g|png|svg|webp)\b", re.IGNORECASE)


def prune(page: Page, keep: Array) -> None:
    """Remove the blocks that are not kept, and the pictures and rules that stand among them."""
    kept = running(keep)
    beside = np.concatenate([[keep[0]], keep, [keep[-1]]])
    textless = page.first == page.last
    stays = kept[page.last] > kept[page.first]
    intact = kept[page.last] - kept[page.first] == page.last - page.first
    # An element without text stays inside kept text, or between two kept blocks.
    stays |= textless & (intact[page.parent] | (beside[page.first] & beside[page.first + 1]))
    among_kept = beside[page.first] | beside[page.first + 1]
    stays[_ornaments(page, stays & among_kept & page.apart & (page.kind == BIT["image"]))] = False
    for number in where(~stays & stays[page.parent]).tolist():
        if (element := page.elements[number]).tag in BLOCKS and _parts_text(element):
            element.replace_with(Element("div"))
        elif element.tag != "br":
            element.extract()
    for number in where(~keep[page.run_block] & stays[page.run_parent]).tolist():
        page.runs[number].extract()


def _ornaments(page: Page, pictures: Array) -> list[int]:
    """Thumbnails that lead to other pages, and pictures whose description repeats what has been said."""
    found, seen = [], {""}
    for number in where(pictures).tolist():
        picture, place = page.elements[number], page.first[number]
        alt = (picture.attr("alt") or "").strip().lower()[:200]
        nearby = (text[:300].lower() for text in page.texts[max(place - 2, 0) : place + 3])
        link = picture.closest("a") if page.within[number] & BIT["link"] else None
        if (
            alt in seen
            or (link is not None and not _PICTURE_FILE.search(link.attr("href") or ""))
            or any(alt in text or (len(text) > len(alt) / 2 and text in alt) for text in nearby)
        ):
            found.append(number)
        seen.add(alt)
    return found


def _parts_text(element: Element) -> bool:
    """Whether words would run together without this block."""
    before = element.previous_sibling
    if isinstance(before, Text) and before.data.isspace():
        before = before.previous_sibling
    return isinstance(before, Text) or (isinstance(before, Element) and before.tag not in BLOCKS)
