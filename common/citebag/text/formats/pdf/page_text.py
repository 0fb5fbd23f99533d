"""The text of one page of a PDF."""

import re
from contextlib import closing

import pypdfium2 as pdfium

from citebag.text.formats import visible
from citebag.text.formats.pdf import right_to_left, scripts
from citebag.text.formats.pdf.glyphs import LINE_END_HYPHEN, Glyphs

WORD = re.compile(r"[\w\ufffe-]+")
# The number of a glyph is often its ASCII code, as in the bitmap fonts of TeX, and seldom any other.
NOT_ASCII = re.compile(r"[^ -~\r\n\ufffe]")
SAMPLED = 100
GARBLED_SHARE = 0.1


def read(page: pdfium.PdfPage) -> tuple[str, bool]:
    """The text, and whether much of it is in a font that does not name its characters."""
    with closing(page.get_textpage()) as layer:
        glyphs = Glyphs(layer)
        chars = list(glyphs.text)
        right_to_left.reorder(glyphs, chars)
        for found in NOT_ASCII.finditer(glyphs.text):
            if glyphs.is_unknown(found.start()):
                chars[found.start()] = "\ufffd"
        scripts.mark(glyphs, chars)
        sample = range(0, len(chars), len(chars) // SAMPLED + 1)
        is_garbled = sum(map(glyphs.is_unknown, sample)) > GARBLED_SHARE * len(sample)
    text = "".join(chars).encode("utf-16", "surrogatepass").decode("utf-16", "ignore")
    if LINE_END_HYPHEN in text:
        words = set(WORD.findall(text.lower()))
        text = WORD.sub(lambda word: _rejoined(word[0], words), text)
    lines = visible(text.replace("\xad", "")).split("\n")
    return "\n".join(line.rstrip() for line in lines).strip(), is_garbled


def _rejoined(word: str, words: set[str]) -> str:
    """The hyphen stays in COVID-19, in Franco-German, and in a compound that the page has elsewhere."""
    start, mark, rest = word.partition(LINE_END_HYPHEN)
    if not mark:
        return word
    is_compound = rest[:1].isdigit() or (rest[:1].isupper() and not start.isupper())
    return f"{start}-{rest}" if is_compound or f"{start}-{rest}".lower() in words else start + rest
