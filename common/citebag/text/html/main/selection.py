"""From each block's chance to the blocks that are kept, so that the result reads as a whole."""

import re

import numpy as np

from citebag.text.html.main.arrays import Array, along_ancestors, running, where
from citebag.text.html.main.blocks import BIT, HEADING, Page
from citebag.text.html.main.features import Layout

MENUS = BIT["nav"] | BIT["dialog"]
MARGINS = BIT["header"] | BIT["footer"] | BIT["aside"]
CONTENT = BIT["main"] | BIT["article"]
_PLAIN_NAMES = 14
_LINE_CHARS = 12  # a short line counts for more than its length
# Set into the running text, these are part of it, however little they look like it.
_INSETS = "details, dl, [role=tabpanel], [role=note], .admonition, .callout, .warning, .caution, .note, .tip"
_INSET_DEPTH = 3
_FURNITURE = re.compile(
    r"(?<![a-z])(?:ads?|advert\w*|breadcrumbs?|consent|cookies?|footer|menu|nav|navbar|navigation|newsletter"
    r"|related|share|sidebar)(?![a-z])",
    re.IGNORECASE,
)


def _by_markup(page: Page) -> Array:
    """All but what the page's own tags set apart."""
    margin = page.marked(MARGINS) & ~page.marked(CONTENT | BIT["h1"])
    keep = ~(page.marked(MENUS) | margin)
    return keep if keep.any() else ~keep


def is_plain(layout: Layout) -> bool:
    """Whether the page has too few kinds of element to be a site's template, which is all the model knows."""
    return layout.name_words.size <= _PLAIN_NAMES


def of_plain_page(page: Page, layout: Layout) -> Array:
    keep = _by_markup(page)
    named = np.array([bool(_FURNITURE.search(name.partition(" ")[2])) for name in page.names])[page.name]
    sizes = running(layout.size * (1 - layout.linked))
    # A wrapper such as "has-sidebar" holds the content too.
    named &= sizes[page.last] - sizes[page.first] <= 0.8 * sizes[-1]
    keep &= ~along_ancestors(np.logical_or, named, page.parent)[page.holder]
    own_text = keep & ((layout.linked < 0.7) | page.marked(HEADING | BIT["table"] | BIT["pre"]))
    opening = int(own_text.argmax())
    if layout.size @ own_text > layout.size[:opening] @ keep[:opening]:
        keep[:opening] = False  # links above the first words are a menu
    return keep if keep.any() else _by_markup(page)


def by_chance(page: Page, layout: Layout, chance: Array) -> tuple[Array, float]:
    """The blocks to keep, and the F1 score that is expected of them."""
    order = (-chance).argsort()
    sizes = layout.size[order] + _LINE_CHARS
    gains = (chance[order] * sizes).cumsum()
    expected = float(2 * (gains / (sizes.cumsum() + gains[-1])).max())
    # A block raises the expected F1 exactly when its chance is over half of that score.
    keep = chance >= min(expected / 2, chance.max())
    keep |= _holes(page, layout, chance, keep)
    keep |= _lead(page, layout, keep)
    keep |= _headings(page, layout, chance, keep)
    keep[_headline(page, layout, keep)] = True
    return keep, expected


def _holes(page: Page, layout: Layout, chance: Array, keep: Array) -> Array:
    blocks = np.arange(len(keep))
    before = np.maximum.accumulate(np.where(keep, blocks, 0))
    after = np.minimum.accumulate(np.where(keep, blocks, len(keep) - 1)[::-1])[::-1]
    between = keep[before] & keep[after] & ~page.marked(MENUS | BIT["control"])
    # Paragraphs and items that stand in one row with kept ones on both sides.
    whole = np.where(page.kind[page.holder] == BIT["link"], page.parent[page.holder], page.holder)
    row, name = page.parent[whole], layout.name[whole]
    follows = (row == row[before]) & (name == name[before])
    prose = (
        follows & (row == row[after]) & ((layout.linked < 0.5) | page.marked(BIT["item"])) & (chance > 0.1)
    )
    prose |= follows & page.marked(BIT["p"]) & (chance > 0.25)
    data = page.marked(BIT["pre"] | BIT["table"]) & page.undivided
    holes: Array = (between & (prose | (data & (chance > 0.05)))) | (data & (chance > 0.25))
    holes[_insets(page, row, keep, between & ~keep & (layout.linked < 0.5))] = True
    return holes


def _insets(page: Page, row: Array, keep: Array, doubtful: Array) -> list[int]:
    """The doubtful blocks of a note, tab or folded section that has kept siblings on both sides."""
    kept, blocks = where(keep), where(doubtful)
    first, last = np.full(len(page.parent), len(keep)), np.full(len(page.parent), -1)
    first[row[kept[::-1]]], last[row[kept]] = kept[::-1], kept
    found, element = [], page.holder[blocks]
    for _ in range(_INSET_DEPTH):
        parent = page.parent[element]
        amid = (first[parent] < blocks) & (blocks < last[parent])
        pairs = zip(blocks[amid].tolist(), element[amid].tolist(), strict=True)
        found += [block for block, sibling in pairs if page.elements[sibling].matches(_INSETS)]
        element = parent
    return found


def _lead(page: Page, layout: Layout, keep: Array) -> Array:
    """A few plain sentences that open the page's main part, such as a deadline above an article."""
    kept = (layout.size * keep * ~page.marked(HEADING)).cumsum()
    lead = (kept == 0) & page.marked(BIT["main"]) & page.marked(BIT["p"]) & (layout.linked == 0)
    lead &= ~page.marked(MENUS | MARGINS | BIT["article"] | BIT["figure"] | BIT["form"] | BIT["item"])
    lead[[block for block in where(lead) if not page.texts[block].endswith((".", "!", "。"))]] = False
    few: Array = lead & (np.count_nonzero(lead) <= 2)
    return few


def _headings(page: Page, layout: Layout, chance: Array, keep: Array) -> Array:
    """Headings that a kept block, or the heading of one, follows."""
    heading = page.marked(HEADING) & ~page.marked(MENUS) & (chance > 0.03)
    wanted = keep.copy()
    for block in where((heading & ~keep)[:-1])[::-1].tolist():
        wanted[block] = wanted[block + 1]
    return wanted


def _headline(page: Page, layout: Layout, keep: Array) -> list[int]:
    """The last h1 above the middle of the content: earlier ones tend to name the site."""
    kept = (layout.size * keep).cumsum()
    found = page.marked(BIT["h1"]) & ~page.marked(MENUS) & (kept <= kept[-1] / 2)
    if (found & keep).any():
        return []
    return [layout.headline] if found[layout.headline] else where(found)[-1:].tolist()
