"""The little CSS that certainly hides an element."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Literal

from turbohtml import Document, Element

Hiding = Literal["display", "visibility", "opacity", "font", "box"]

# Larger sheets are frameworks, whose rules override each other and take milliseconds to read.
MAX_CSS_CHARS = 20_000
MAX_SELECTORS = 100
SUSPECT = re.compile(r"none|hidden|collapse|opacity|transparent|clip|scale|font-size|:\s*-\d{3}")
SHOWING = re.compile(
    r"display\s*:(?!\s*none)|visibility\s*:\s*visible|opacity\s*:\s*(1|0?\.[1-9])|animation|max-height\s*:\s*[1-9n]",
    re.IGNORECASE,
)
COMMENT = re.compile(r"/\*.*?(\*/|\Z)", re.DOTALL)
NOTHING = re.compile(r"(0+(\.0*)?|0*\.0\d+)([a-z]*|%)|0?\.\d+p[xt]|1px")
FAR = re.compile(r"-(\d{4,}|9\d\d)(\.\d+)?[a-z]+|-\d{3}(r?em|v[wh])")
OFFSETS = ("left", "top", "right", "margin-left", "margin-top", "text-indent")
CLIPPED = re.compile(r"rect\(([01](px)?[ ,]*){4}\)|inset\((50|100)%\)")
SIMPLE_SELECTOR = re.compile(r"([a-z][a-z0-9]*)?([.#][a-z_][\w-]*)", re.IGNORECASE | re.ASCII)
NAME = re.compile(r"[.#][\w-]+")
# Utility classes that show an element on wider screens, such as md:block and d-lg-flex.
RESPONSIVE = re.compile(r":(block|flex|grid|inline|table|contents)|\bd-(sm|md|lg|xl)-(?!none)")


def sheets(document: Document) -> list[str]:
    return [style.text for style in document.select("style:not([media*=print], [media*=width])")]


@lru_cache(maxsize=256)  # pages repeat their inline styles
def hiding(declarations: str) -> Hiding | None:
    declarations = declarations.lower()
    if not SUSPECT.search(declarations):
        return None
    pairs = (part.partition(":") for part in COMMENT.sub("", declarations).split(";"))
    style = {name.strip(): value.partition("!")[0].strip() for name, _, value in pairs}
    if style.get("display") == "none":
        return "display"
    if style.get("visibility") in ("hidden", "collapse"):
        return "visibility"
    if NOTHING.fullmatch(style.get("opacity", "")):
        return "opacity"
    if _has_no_box(style):
        return "box"
    return "font" if NOTHING.fullmatch(style.get("font-size", "")) else None


def _has_no_box(style: dict[str, str]) -> bool:
    if style.get("transform") == "scale(0)":
        return "transition" not in style
    if CLIPPED.fullmatch(style.get("clip") or style.get("clip-path", "")):
        return True
    if any(FAR.fullmatch(style[side]) for side in OFFSETS if side in style):
        return True
    # Padding gives a box of no height its room: the usual way to fix an aspect ratio.
    return (
        style.get("overflow") in ("hidden", "clip")
        and any(
            NOTHING.fullmatch(style.get(side, "")) for side in ("width", "height", "max-width", "max-height")
        )
        and not any(name.startswith("padding") and value[:1] != "0" for name, value in style.items())
    )


def hidden_by_rules(document: Document, css: list[str]) -> Iterator[tuple[Element, Hiding]]:
    """Elements hidden by one class or id, where no other rule could show them again."""
    if sum(map(len, css)) > MAX_CSS_CHARS:
        return
    hides: list[tuple[str, str, Hiding]] = []
    shown: set[str] = set()
    for selectors, declarations, is_nested in _rules("\n".join(css)):
        if how := hiding(declarations):
            simple = (SIMPLE_SELECTOR.fullmatch(selector.strip()) for selector in selectors.split(","))
            if (
                not is_nested
                and "(" not in selectors
                and not (how == "opacity" and "transition" in declarations)
            ):
                hides += [(found[0], found[2], how) for found in simple if found]
        if how != "display" and SHOWING.search(declarations) and (not how or "animation" in declarations):
            shown.update(NAME.findall(selectors))
    for kind in sorted({how for _, _, how in hides}):
        certain = [selector for selector, name, how in hides if how == kind and name not in shown]
        for element in document.select(",".join(certain[:MAX_SELECTORS])) if certain else ():
            classes = element.attr("class") or ""
            names = [f"#{element.attr('id')}", *(f".{name}" for name in classes.split())]
            if shown.isdisjoint(names) and not RESPONSIVE.search(classes):
                yield element, kind


def _rules(css: str) -> Iterator[tuple[str, str, bool]]:
    """Each rule's selectors and declarations, and whether it stands inside another, such as @media."""
    depth = 0
    for piece in COMMENT.sub("", css).split("}"):
        *heads, declarations = piece.split("{")
        depth += len(heads)
        if heads:
            yield heads[-1].rpartition(";")[2], declarations, depth > 1
        depth = max(depth - 1, 0)
