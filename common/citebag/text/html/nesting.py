"""Past its depth limit the parser puts an element's content after it, so a script would read as text."""

from turbohtml import Document, Text

DEPTH_LIMIT = 512
_RAW_TEXT = ("script", "style", "noscript", "noembed", "iframe")
_END = "\ufdd0"  # a noncharacter, set aside for programs' own use


def has_spilled(document: Document) -> bool:
    return any(
        isinstance(after := element.next_sibling, Text)
        and not len(element)
        and not after.data.isspace()
        and len(list(element.ancestors)) >= DEPTH_LIMIT
        for element in document.iter_elements(_RAW_TEXT)
    )


def mark_ends(source: str) -> str:
    from turbohtml.rewrite import rewrite

    return rewrite(source, elements=[(",".join(_RAW_TEXT), lambda element: element.append(_END))])


def put_back(document: Document) -> None:
    """Return what has spilled to its element, in a tree parsed from `mark_ends`."""
    for element in document.select(",".join(_RAW_TEXT)):
        last = element[-1] if len(element) else element.next_sibling
        if isinstance(last, Text) and _END in last.data:
            inside, _, last.data = last.data.partition(_END)
            element.append(Text(inside))
