"""Elements that a reader neither sees nor can open."""

import re
from functools import cached_property
from itertools import accumulate

from turbohtml import Document, Element, Node

from citebag.text.html import styles

MARKED = (
    "[hidden]:not([hidden=until-found i]), dialog:not([open]),"
    " [class]:is(.sr-only, .visually-hidden, .visuallyhidden, .screen-reader-text):not(td *, th *)"
)
OPENABLE = re.compile(
    r"(?<![a-z])(tabs?|panes?|faqs?)(?![a-z])|tab(bed|panel|content|item|pane)|accordion|collaps|expand|toggle"
    r"|spoiler|disclosure|(read|show|see)[-_]?more|carousel|swiper|slide(?!-?(in|out))"
)
# Scripts fade these in as the page loads or scrolls.
ANIMATED = re.compile(
    r"transform|transition|animat|data-(w-id|aos|framer)|x-cloak|v-cloak|fade|reveal|\bwow\b"
)
CONTROL = "button, summary, [aria-expanded], [role=button], [onclick]"
TARGET_ATTRIBUTES = ("aria-controls", "data-target", "data-bs-target", "data-tab", "href")
LOADING_CHARS = 30
PAGE_CHARS = 500


def candidates(document: Document, css: list[str]) -> dict[Element, styles.Hiding]:
    """What is hidden as the page is served."""
    found: dict[Element, styles.Hiding] = dict(styles.hidden_by_rules(document, css))
    for element in document.select("[style]"):
        style = element.attr("style") or ""
        if how := styles.hiding(style):
            found[element] = how
        elif element in found and styles.SHOWING.search(style):
            del found[element]
    found.update(dict.fromkeys(document.select(MARKED), "display"))
    return found


def remove(document: Document, css: list[str], has_scripts: bool, is_whole: bool) -> None:
    """That one element holds all of a document means nothing unless the document is a whole page."""
    page = _Page(document, has_scripts)
    for element, how in candidates(document, css).items():
        if element.tag in ("html", "head", "body", "title") or _is_shown_anyway(element, how):
            continue
        if element.closest("html") is None:  # gone with an ancestor
            continue
        if not _is_blank(element) and (page.can_open(element) or (is_whole and page.is_all_in(element))):
            element.attrs.pop("hidden", None)
            element.attrs.pop("style", None)
        elif how == "visibility":
            element.replace_with(*element.select('[style*="visible"]:not([style*="visible"] *)'))
        else:
            element.extract()


def size(node: Node) -> int:
    return sum(map(len, node.stripped_strings))


def has_size(node: Node, least: int) -> bool:
    """Reads no further than it must."""
    return any(total >= least for total in accumulate(map(len, node.stripped_strings), initial=0))


def _is_blank(element: Element) -> bool:
    """Many hidden elements are empty, and need no judging."""
    return not len(element) and element.tag not in ("img", "input", "br", "hr", "td", "th")


def _is_shown_anyway(element: Element, how: styles.Hiding) -> bool:
    if how == "font":  # a layout trick, where the children set a size of their own
        return element.select_one("[class], [style*=font]") is not None
    if how in ("opacity", "visibility"):
        names = " ".join([*element.attrs, element.attr("style") or "", element.attr("class") or ""])
        return ANIMATED.search(names.replace("text-transform", "")) is not None
    return False


class _Page:
    def __init__(self, document: Document, has_scripts: bool) -> None:
        self._document = document
        self._has_scripts = has_scripts

    def can_open(self, element: Element) -> bool:
        if element.attr("role") == "tabpanel" or OPENABLE.search(_names(element)):
            return True
        if (name := element.attr("id")) and name in self._targets:
            return True
        if element.tag not in ("div", "section", "dd", "ul", "pre", "table"):
            return False
        if (
            isinstance(parent := element.parent, Element)
            and parent.tag != "body"
            and OPENABLE.search(_names(parent))
        ):
            return True
        before = next((node for node in element.previous_siblings if isinstance(node, Element)), None)
        return before is not None and (
            before.matches(CONTROL) or before.select_one(":scope > [aria-expanded]") is not None
        )

    def is_all_in(self, element: Element) -> bool:
        """Whether the page as a whole waits in this element for its scripts to show it."""
        if len(element.text) < LOADING_CHARS:
            return False
        inside = size(element)
        if inside <= PAGE_CHARS and self._is_long:
            return False
        outside = self._size - inside
        is_page = element.matches("main, :has(main, h1, nav, footer)")
        if is_page and inside > max(PAGE_CHARS, 10 * outside):
            return True
        if not self._has_scripts:
            return False
        if inside > PAGE_CHARS and element.matches(":has(article h1)") and self._has_one_title:
            return True
        if element.matches("main, :has(main, h1), [style*=opacity]:has(h2)"):
            return inside > outside
        return outside <= LOADING_CHARS and self._rest_only_waits(element)

    def _rest_only_waits(self, element: Element) -> bool:
        rest = self._body.text.replace(element.text, "").strip().lower()
        return not rest or rest.startswith(("loading", "please wait"))

    @cached_property
    def _body(self) -> Node:
        return self._document.find("body") or self._document

    @cached_property
    def _has_one_title(self) -> bool:
        return len({title.text.strip() for title in self._document.select("h1")}) == 1

    @cached_property
    def _is_long(self) -> bool:
        return has_size(self._body, 2 * PAGE_CHARS)

    @cached_property
    def _size(self) -> int:
        return size(self._body)

    @cached_property
    def _targets(self) -> set[str]:
        """The ids that some control on the page opens."""
        selector = '[aria-controls], [data-target], [data-bs-target], [data-tab], [href^="#"]'
        return {
            name.lstrip("#")
            for control in self._document.select(selector)
            for attribute in TARGET_ATTRIBUTES
            for name in (control.attr(attribute) or "").split()
        }


def _names(element: Element) -> str:
    return f"{element.attr('class', '')} {element.attr('id', '')}".lower()
