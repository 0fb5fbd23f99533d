"""Each formula once, as TeX between dollar signs."""

import re

from turbohtml import Document, Element, Text

SCRIPTS = 'script[type^="math/tex"]'
SOURCES = ("math", SCRIPTS, "img:is(.latex, .tex, .math, .mwe-math-fallback-image-inline)[alt]")
# These hold a formula's source beside a drawing of it.
WRAPPERS = ".katex, .mwe-math-element, mjx-container"
DRAWINGS = ".MathJax_Preview, .MathJax, .MathJax_Display, .MathJax_SVG, .MathJax_SVG_Display, .MathJax_CHTML"
STYLE_WRAPPER = re.compile(r"\{\\(?:display|text)style (.*)\}")
MAX_DEPTH = 60
PATTERNS = {
    "mfrac": r"\frac{{{0}}}{{{1}}}",
    "mroot": r"\sqrt[{1}]{{{0}}}",
    "msup": "{0}^{1}",
    "msub": "{0}_{1}",
    "msubsup": "{0}_{1}^{2}",
    "mover": "{0}^{1}",
    "munder": "{0}_{1}",
    "munderover": "{0}_{1}^{2}",
}
ACCENTS = {
    "^": "hat",
    "ˆ": "hat",
    "¯": "bar",
    "‾": "bar",
    "→": "vec",
    "\u20d7": "vec",
    "~": "tilde",
    "˙": "dot",
}
# U+2061 to U+2064 are operators that print nothing.
SYMBOLS = str.maketrans(
    {mark: f"\\{mark}" for mark in "{}%$#&"} | dict.fromkeys("\u2061\u2062\u2063\u2064", "")
)


def write_as_tex(document: Document) -> None:
    if document.select_one(SCRIPTS) is not None:
        document.remove(DRAWINGS)
    sources = [source for selector in SOURCES for source in document.select(selector)]
    done = set()
    for source in sources:
        place = source.closest(WRAPPERS) or source
        if place in done or source.matches("math *"):
            continue
        done.add(place)
        tex = " ".join(_source(source).split())
        if styled := STYLE_WRAPPER.fullmatch(tex):
            tex = styled[1].strip()
        is_block = source.matches('[display=block], [type*="mode=display"], .katex-display *')
        mark = "$$" if is_block else "$"
        place.replace_with(Element("div" if is_block else "span", None, [Text(tex and mark + tex + mark)]))


def _source(element: Element) -> str:
    if element.tag == "script":
        return element.text
    if given := element.attr("alttext") or element.attr("alt"):
        return given.strip("$")
    annotation = element.select_one('annotation[encoding*="tex" i]:not([encoding^="text/" i])')
    return annotation.text if annotation is not None else _tex(element, 0)


def _tex(element: Element, depth: int) -> str:
    """Presentation MathML as TeX, with its symbols left in Unicode."""
    tag = element.tag
    if tag in ("annotation", "annotation-xml", "mphantom"):
        return ""
    if element.select_one("*") is None or depth > MAX_DEPTH:
        text = element.text.translate(SYMBOLS)
        if tag == "mtext" and text.strip():
            return rf"\text{{{text}}}"
        return f" {text} " if tag == "mspace" or (len(text) > 1 and text.isalpha()) else text.strip()
    parts = [
        _tex(child, depth + 1) if isinstance(child, Element) else child.text
        for child in element
        if isinstance(child, Element) or (isinstance(child, Text) and child.data.strip())
    ]
    if tag == "mover" and parts[-1] in ACCENTS:
        return rf"\{ACCENTS[parts[-1]]}{{{parts[0]}}}"
    if tag in PATTERNS and len(parts) == (3 if tag in ("msubsup", "munderover") else 2):
        parts = [part.strip() for part in parts]
        if tag == "mfrac" and element.attr("linethickness") in ("0", "0px"):
            return rf"{{{parts[0]} \atop {parts[1]}}}"
        if tag not in ("mfrac", "mroot"):
            parts = [part if len(part) == 1 else f"{{{part}}}" for part in parts]
        return PATTERNS[tag].format(*parts)
    if tag == "msqrt":
        return rf"\sqrt{{{''.join(parts)}}}"
    if tag == "mtable":
        return r"\begin{matrix}" + r" \\ ".join(parts) + r"\end{matrix}"
    if tag == "mfenced":
        return f"{element.attr('open', '(')}{','.join(parts)}{element.attr('close', ')')}"
    return (" & " if tag in ("mtr", "mlabeledtr") else "").join(parts)
