"""XML from strangers, parsed without expanding any entity that it declares."""

from html import unescape
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat


def parse(source: str | bytes) -> Element | None:
    """The root, with tags as `namespace}name`. None if the text is malformed or declares entities."""
    builder = TreeBuilder()
    parser = expat.ParserCreate(namespace_separator="}")
    parser.buffer_text = True
    parser.StartElementHandler = builder.start
    parser.EndElementHandler = builder.end
    parser.CharacterDataHandler = builder.data
    parser.EntityDeclHandler = _refuse
    # Feeds use HTML's entities undeclared. This lets them pass, and loads nothing.
    parser.UseForeignDTD(True)
    parser.SkippedEntityHandler = lambda name, _: builder.data(unescape(f"&{name};"))
    try:
        parser.Parse(source, True)
    except (expat.ExpatError, ValueError, LookupError):
        return None
    return builder.close()


def local_name(element: Element) -> str:
    return element.tag.rpartition("}")[2]


def _refuse(*_: object) -> None:
    raise ValueError("the document declares an entity")
