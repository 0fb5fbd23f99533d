"""A page as flat arrays: its elements, and its text cut into blocks that are kept or dropped whole."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import count, pairwise, repeat
from operator import attrgetter
from typing import TypeVar, cast

import numpy as np
from turbohtml import Document, Element, Node, Text

from citebag.text.html import links
from citebag.text.html.main.arrays import Array, along_ancestors, follow

Item = TypeVar("Item")

# What an element is. Each tag or ARIA role stands for its kind's name.
KINDS = {
    "p": "p",
    "h1": "h1",
    "h2": "h2",
    "h3": "h3 h4 h5 h6",
    "item": "li",
    "term": "dt dd",
    "list": "ul ol dl",
    "pre": "pre",
    "table": "table",
    "quote": "blockquote",
    "figure": "figure figcaption",
    "details": "details summary",
    "main": "main",
    "article": "article",
    "section": "section",
    "nav": "nav navigation menu menubar",
    "header": "header banner",
    "footer": "footer contentinfo",
    "aside": "aside complementary",
    "dialog": "dialog alertdialog",
    "form": "form search",
    "control": "button label select textarea input",
    "link": "a",
    "bold": "b strong",
    "italic": "i em small cite",
    "time": "time address",
    "code": "code math",
    "image": "img",
}
BIT = {kind: 1 << number for number, kind in enumerate(KINDS)}
HEADING = BIT["h1"] | BIT["h2"] | BIT["h3"]
_BITS = {name: BIT[kind] for kind, names in KINDS.items() for name in names.split()}
_BLOCK_TAGS = """address article aside blockquote button caption center dd details dialog div dl dt fieldset
    figcaption figure footer form h1 h2 h3 h4 h5 h6 header hgroup legend li main menu nav ol p pre section
    select summary table td textarea th tr ul"""
BLOCKS = frozenset(_BLOCK_TAGS.split())
# Further bits, needed only while the page is read.
_BLOCK, _BREAK, _TABLE, _WHOLE = (1 << len(KINDS) + number for number in range(4))
_LAYOUT = {"br": _BREAK, "table": _TABLE, "pre": _WHOLE, "select": _WHOLE}
_FLAGS = {
    tag: _BITS.get(tag, 0) | _LAYOUT.get(tag, 0) | _BLOCK * (tag in BLOCKS)
    for tag in {*_BITS, *_LAYOUT, *BLOCKS}
}


@dataclass(frozen=True)
class Page:
    """Elements, text runs and blocks are each numbered in document order. Element 0 is the body."""

    title: str
    description: str
    type: str  # Open Graph's
    host: str
    elements: list[Element]
    names: list[str]  # each combination of tag, class, id and schema.org property that holds text
    name: Array  # an element's place in `names`
    parent: Array
    kind: Array
    within: Array  # the kinds of an element and of all its ancestors
    apart: Array  # which elements stand in no line of text
    end: Array  # the first element after its descendants
    first: Array  # an element's blocks are first:last
    last: Array
    runs: list[Text]
    run_parent: Array
    run_block: Array
    run_length: Array
    texts: list[str]
    holder: Array  # the innermost element around all of a block
    undivided: Array  # which blocks are a whole code sample, data table or list of choices

    def marked(self, kinds: int) -> Array:
        """Which blocks lie in an element of one of these kinds."""
        marked: Array = self.within[self.holder] & kinds != 0
        return marked


def read(document: Document, body: Element) -> Page:
    """Nodes are visited by `map` and related by numpy, which takes half the time of a loop over them."""
    nodes: list[Node] = [body, *body.descendants]
    types = _numbers(map({Element: 1, Text: 2}.get, map(type, nodes), repeat(0)))
    element_places, text_places = np.flatnonzero(types == 1), np.flatnonzero(types == 2)
    elements = cast(list[Element], _pick(nodes, element_places))
    data = list(map(attrgetter("data"), _pick(nodes, text_places)))
    lengths = _numbers(map(len, map(str.strip, data)))
    run_places = text_places[lengths > 0]
    runs = cast(list[Text], _pick(nodes, run_places))
    numbers = dict(zip(elements, range(len(elements)), strict=True))
    parent, run_parent = (
        _numbers(map(numbers.get, map(attrgetter("parent"), each), repeat(0))) for each in (elements, runs)
    )
    tags = list(map(attrgetter("tag"), elements))
    flags = _numbers(map(_FLAGS.get, tags, repeat(0)))
    for element in body.select("[role]"):
        if bit := _BITS.get(element.attr("role") or ""):
            flags[numbers[element]] |= bit
    for number in np.flatnonzero(flags & _TABLE).tolist():
        flags[number] |= _WHOLE if _holds_data(elements[number]) else 0
    within = along_ancestors(np.bitwise_or, flags, parent)
    whole, own = within & _WHOLE != 0, np.arange(len(elements))
    # The element whose block an element's own text joins.
    owner = follow(np.where((flags & _BLOCK != 0) & ~whole[parent], own, parent))
    last_child = own.copy()
    np.maximum.at(last_child, parent, own)
    end = follow(last_child) + 1

    breaks = np.diff(element_places[flags & _BREAK != 0].searchsorted(run_places), prepend=0)
    opens = (np.diff(owner[run_parent], prepend=-1) != 0) | ((breaks > 1) & ~whole[run_parent])
    run_block = opens.cumsum() - 1
    pieces = np.full(len(nodes), "", object)
    pieces[element_places[flags & (_BLOCK | _BREAK) != 0]] = " "
    pieces[text_places] = np.fromiter(data, object, len(data))

    before = np.append(0, np.bincount(run_parent, minlength=len(elements)).cumsum())
    held, start = before[end] - before[:-1], run_places.searchsorted(element_places)
    block_at = np.append(run_block, np.count_nonzero(opens))
    names, name = _names(elements, tags, held)
    return Page(
        title=_title(document),
        description=_meta(document, 'meta[name="description" i], meta[property="og:description"]'),
        type=_meta(document, 'meta[property="og:type"]'),
        host=links.base(document).partition("//")[2].partition("/")[0].removeprefix("www."),
        elements=elements,
        names=names,
        name=name,
        parent=parent,
        kind=flags & (_BLOCK - 1),
        within=within & (_BLOCK - 1),
        apart=np.bincount(owner[run_parent], minlength=len(elements))[owner] == 0,
        end=end,
        first=block_at[start],
        last=np.where(held > 0, block_at[start + held - 1] + 1, block_at[start]),
        runs=runs,
        run_parent=run_parent,
        run_block=run_block,
        run_length=lengths[lengths > 0],
        texts=_texts(pieces.tolist(), run_places[opens].tolist()),
        holder=_holders(parent, start + held, run_parent, opens),
        undivided=whole[run_parent[opens]],
    )


def _numbers(values: Iterable[int]) -> Array:
    return np.fromiter(values, np.int64)


def _pick(items: list[Item], places: Array) -> list[Item]:
    return list(map(items.__getitem__, places.tolist()))


def _texts(pieces: list[str], starts: list[int]) -> list[str]:
    texts = ["".join(pieces[a:b]).strip() for a, b in pairwise([*starts, len(pieces)])]
    return [" ".join(text.split()) if "\n" in text or "  " in text else text for text in texts]


def _names(elements: list[Element], tags: list[str], runs: Array) -> tuple[list[str], Array]:
    places = np.flatnonzero(runs)[1:]
    named = _pick(elements, places)
    attributes = (map(Element.attr, named, repeat(each)) for each in ("class", "id", "itemprop"))
    rows: dict[tuple[str | None, ...], int] = defaultdict(count(1).__next__, {(): 0})
    name = np.zeros(len(elements), int)
    name[places] = _numbers(map(rows.__getitem__, zip(_pick(tags, places), *attributes, strict=True)))
    return [" ".join(filter(None, row)) for row in rows], name


def _holders(parent: Array, closes: Array, run_parent: Array, opens: Array) -> Array:
    """Climb from each block's first run to the element that also holds its last."""
    holders: Array = run_parent[opens]
    stops = np.append(np.flatnonzero(opens), len(opens))[1:]
    climbing = np.arange(len(holders))
    while len(climbing := climbing[closes[holders[climbing]] < stops[climbing]]):
        holders[climbing] = parent[holders[climbing]]
    return holders


def _holds_data(table: Element) -> bool:
    """Whether a table is read as a grid, where others only lay a page out."""
    if table.select_one("table, h1, article, nav") is not None:
        return False
    if table.select_one("th") is not None:
        return True
    sizes = [len(" ".join(cell.text.split())) for cell in table.select("td")]
    return len(sizes) > 3 and max(sizes) < max(400, sum(sizes) / 4)


def _title(document: Document) -> str:
    title = document.select_one("title")
    return _meta(document, 'meta[property="og:title"]') or (title.text[:500] if title is not None else "")


def _meta(document: Document, selector: str) -> str:
    element = document.select_one(selector)
    return (element.attr("content") or "")[:500] if element is not None else ""
