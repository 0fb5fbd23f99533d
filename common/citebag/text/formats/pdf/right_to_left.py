"""Arabic and Hebrew in reading order. PDFium leaves some words and ligatures backwards."""

import re
import unicodedata
from itertools import groupby

from citebag.text.formats.pdf.glyphs import Glyphs

LETTERS = "[\u0590-\u065f\u066e-\u06ef\u06fa-\u08ff]+"  # without digits, which run left to right
WORD = re.compile(LETTERS)
PHRASE = re.compile(f"{LETTERS}(?: {LETTERS})*")
# PDFium spells these ligatures out itself, in the right order: lam with alef, and "Allah".
SPELLED_OUT = re.compile("\u0644[\u0622\u0623\u0625\u0627]|\u0627\u0644\u0644\u0647")


def reorder(glyphs: Glyphs, chars: list[str]) -> None:
    """Edit `chars`, which has an entry for each glyph."""
    for phrase in PHRASE.finditer(glyphs.text):
        start, stop = phrase.span()
        words = [_word(glyphs, range(*word.span())) for word in WORD.finditer(glyphs.text, start, stop)]
        words.sort(key=lambda word: -word[0])
        chars[start:stop] = " ".join(text for _, text in words)


def _word(glyphs: Glyphs, places: range) -> tuple[float, str]:
    """Where the word starts, and its letters from right to left."""
    letters: list[tuple[float, str]] = []
    for _, group in groupby(places, glyphs.box):
        ligature = list(group)
        text = glyphs.text[ligature[0] : ligature[-1] + 1]
        is_mark = unicodedata.combining(text[-1])
        if not is_mark and not SPELLED_OUT.fullmatch(text):
            text = text[::-1]
        # A vowel mark stays with the letter before it, wherever it is drawn.
        follows = letters and unicodedata.combining(text[0])
        along = letters[-1][0] if follows else glyphs[ligature[0]].along
        # A ligature that the file spells out has a box for each letter, but one origin.
        if letters and letters[-1][0] == along and SPELLED_OUT.fullmatch(text + letters[-1][1]):
            text += letters.pop()[1]
        letters.append((along, text))
    letters.sort(key=lambda letter: -letter[0])
    return letters[0][0], "".join(text for _, text in letters)
