"""A page as flat arrays: its elements, and its text cut into blocks that are kept or dropped whole."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from turbohtml import Document, Element, Node, Text

from citebag.text.html import links

Array = NDArray[Any]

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


@dataclass(frozen=True)
class Page:
    """Elements, text runs and blocks are each numbered in document order. Element 0 is the body."""

    title: str
    description: str
    type: str  # Open Graph's
    host: str
    elements: list[Element]
    names: list[str]  # an element's tag, class, id and schema.org property, if it holds text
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
    elements, parents, kinds, within = [body], [0], [0], [0]
    numbers: dict[Node | None, int] = {body: 0}
    owners = [0]  # the element whose block an element's own text joins
    whole = [False]  # whether it is inside something that is never divided
    opens = [0]  # the runs that come before it
    runs: list[Text] = []
    run_parents, run_lengths, run_blocks = [], [], []
    pieces: list[list[str]] = []
    current: list[str] = []
    owner, breaks = -1, 0
    for node in body.descendants:
        if type(node) is Text:
            data = node.data
            if length := len(data.strip()):
                parent = numbers[node.parent]
                if owners[parent] != owner or (breaks > 1 and not whole[parent]):
                    owner = owners[parent]
                    pieces.append(current := [])
                breaks = 0
                runs.append(node)
                run_parents.append(parent)
                run_lengths.append(length)
                run_blocks.append(len(pieces) - 1)
            current.append(data)
        elif type(node) is Element:
            parent, tag = numbers[node.parent], node.tag
            numbers[node] = number = len(elements)
            kind = _BITS.get(tag, 0)
            if role := node.attr("role"):
                kind |= _BITS.get(role, 0)
            if tag in BLOCKS:
                current.append(" ")
                owners.append(owners[parent] if whole[parent] else number)
            else:
                owners.append(owners[parent])
                if tag == "br":
                    current.append(" ")
                    breaks += 1
            whole.append(whole[parent] or tag in ("pre", "select") or (tag == "table" and _holds_data(node)))
            elements.append(node)
            parents.append(parent)
            kinds.append(kind)
            within.append(within[parent] | kind)
            opens.append(len(runs))

    ends = list(range(1, len(elements) + 1))
    for number in range(len(elements) - 1, 0, -1):
        if ends[number] > ends[parents[number]]:
            ends[parents[number]] = ends[number]
    end, run_parent, run_block = np.array(ends), np.array(run_parents, int), np.array(run_blocks, int)
    before = np.append(0, np.bincount(run_parent, minlength=len(elements)).cumsum())
    count, start = before[end] - before[:-1], np.array(opens)
    block_at = np.append(run_block, len(pieces))
    first, owner_of = block_at[start], np.array(owners)
    return Page(
        title=_title(document),
        description=_meta(document, 'meta[name="description" i], meta[property="og:description"]'),
        type=_meta(document, 'meta[property="og:type"]'),
        host=links.base(document).partition("//")[2].partition("/")[0].removeprefix("www."),
        elements=elements,
        names=_names(elements, count),
        parent=np.array(parents),
        kind=np.array(kinds),
        within=np.array(within),
        apart=np.bincount(owner_of[run_parent], minlength=len(elements))[owner_of] == 0,
        end=end,
        first=first,
        last=np.where(count > 0, block_at[start + count - 1] + 1, first),
        runs=runs,
        run_parent=run_parent,
        run_block=run_block,
        run_length=np.array(run_lengths, int),
        texts=[" ".join("".join(piece).split()) for piece in pieces],
        holder=_holders(parents, (start + count).tolist(), run_parent, run_block),
        undivided=np.bincount(run_block, np.array(whole)[run_parent]) > 0,
    )


def _names(elements: list[Element], runs: Array) -> list[str]:
    return [""] + [
        f"{each.tag} {each.attr('class', '')} {each.attr('id', '')} {each.attr('itemprop', '')}" if count else ""
        for each, count in zip(elements[1:], runs[1:].tolist(), strict=True)
    ]


def _holders(parents: list[int], closes: list[int], run_parent: Array, run_block: Array) -> Array:
    starts = np.flatnonzero(np.diff(run_block, prepend=-1))
    holders = []
    for element, stop in zip(
        run_parent[starts].tolist(), [*starts[1:].tolist(), len(run_block)], strict=False
    ):
        while closes[element] < stop:
            element = parents[element]
        holders.append(element)
    return np.array(holders, int)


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
