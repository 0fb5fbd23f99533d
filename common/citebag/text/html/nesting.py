"""Past its depth limit the parser puts an element's content after it, so hidden text would show."""

from collections import Counter
from collections.abc import Iterator

from turbohtml import Comment, Document, Element, Node, TokenType, tokenize

# The limit is 512 open elements, and a few of those may be no ancestors of what is put in them.
_NEAR_LIMIT = 500
_END = "\ufdd0"  # a noncharacter, set aside for programs' own use
_VOID = {"area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta", "source", "track", "wbr"}
# The start tags that end an element which was left open.
_ENDED_BY = {
    "p": {"p", "div", "ul", "ol", "dl", "li", "pre", "table", "tr", "td", "h1", "h2", "h3", "blockquote"},
    "li": {"li"},
    "dt": {"dt", "dd"},
    "dd": {"dt", "dd"},
    "td": {"td", "th", "tr"},
    "th": {"td", "th", "tr"},
    "tr": {"tr"},
    "option": {"option"},
}
# Content that is hidden this many times over is dropped, so that the tree stays shallow.
_MOST_LEVELS = 32


def may_have_spilled(document: Document) -> bool:
    return all(
        document.xpath("/*" * depth) for depth in (80, _NEAR_LIMIT)
    )  # the first is quicker to rule out


def mark_ends(source: str) -> str:
    """Follow each end tag with a comment that names it."""
    return "".join(_marked(source))


def _marked(source: str) -> Iterator[str]:
    for token in tokenize(source, capture_source=True, resolve_references=False):
        yield token.source or token.data or ""
        if token.type == TokenType.END_TAG or (token.tag == "svg" and token.self_closing):
            yield f"<!--{_END}{token.tag}-->"


def put_back(document: Document, elements: set[Element]) -> None:
    """Return to these elements what has spilled from them, in a tree parsed from `mark_ends`."""
    for holder in {each.parent for each in elements if _may_be_emptied(each)}:
        if holder is not None and len(list(holder.ancestors)) >= _NEAR_LIMIT:
            _refill(list(holder), elements)


def _may_be_emptied(element: Element) -> bool:
    """A template always has one child, which holds its content."""
    return element.tag == "template" or (not len(element) and element.tag not in _VOID)


def _refill(siblings: list[Node], elements: set[Element]) -> None:
    stack: list[Element] = []
    counts: Counter[str] = Counter()
    filling: list[Element] = []  # those of the stack that take their content back

    def close() -> str:
        element = stack.pop()
        counts[element.tag] -= 1
        if filling and filling[-1] == element:
            filling.pop()
        return element.tag

    for node in siblings:
        if isinstance(node, Comment) and node.data.startswith(_END):
            while counts[node.data[1:]] and close() != node.data[1:]:
                pass
        while isinstance(node, Element) and stack and node.tag in _ENDED_BY.get(stack[-1].tag, ()):
            close()
        if len(filling) > _MOST_LEVELS:
            node.extract()
        elif filling:
            filling[-1].append(node)
        if isinstance(node, Element) and _may_be_emptied(node):
            stack.append(node)
            counts[node.tag] += 1
            if node in elements:
                filling.append(node)
