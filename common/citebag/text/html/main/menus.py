"""A site's menus hold a quarter of a typical page's elements, and need no model to judge them."""

from turbohtml import Element

_CANDIDATES = "nav, [role=navigation], :is(header, footer) ul, ul:is([class*=menu i], [class*=nav i])"
_CONTENT = "main, article, [role=main]"
_MOSTLY = 0.8


def empty(body: Element) -> None:
    """Empty what is marked as a menu and is mostly links, unless the page has little else."""
    menus = [each for each in body.select(_CANDIDATES) if _stands_alone(each) and _is_links(each)]
    if menus and sum(len(menu.text) for menu in menus) < _MOSTLY * len(body.text):
        for menu in menus:
            menu.clear()


def _stands_alone(element: Element) -> bool:
    """Whether it is outside the content and outside other menus."""
    parent = element.parent
    return isinstance(parent, Element) and parent.closest(f"{_CONTENT}, {_CANDIDATES}") is None


def _is_links(element: Element) -> bool:
    if element.select_one(f"h1, {_CONTENT}") is not None:
        return False
    links = "".join([link.text for link in element.iter_elements(("a", "button"))])
    return _letters(links) >= _MOSTLY * _letters(element.text)


def _letters(text: str) -> int:
    return len("".join(text.split()))
