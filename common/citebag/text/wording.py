"""The wording of a text: its words, numbers and punctuation, without typography or Markdown marks."""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache

# Marks are overwritten, not removed, so that every offset stays that of the text.
VOID = "\0"

DASHES = "-‐‑‒–—―−﹣－"
UNSPACED = (
    "\u0e01-\u0e4e\u0e81-\u0ece\u1000-\u103f\u1780-\u17d3\u3005-\u3007\u3041-\u30fa\u30fc-\u30ff"
    "\u3400-\u9fff\uf900-\ufaff\uff66-\uff9f\U00020000-\U000323af"
)
RAISED = "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻ⁿ"
_LOWERED_OR_FRACTION = "₀-₉¼-¾⅐-⅞"
_COMBINING = (
    "\u0300-\u036f\u0591-\u05bd\u064b-\u065f\u0900-\u0963\u0981-\u09e3\u0a01-\u0dff\u0e31\u0e33-\u0e3a"
    "\u0e47-\u0e4e\u0eb1\u0eb3-\u0ebc\u0ec8-\u0ece\u102b-\u103e\u17b6-\u17d3\u3099\u309a\uff9e\uff9f"
)
LETTER = rf"[^\W\d_{UNSPACED}{RAISED}{_LOWERED_OR_FRACTION}]"

_TARGET = r"\((?:[^()\s]|\([^()\s]{0,200}\)){0,2000}+(?: \"[^\"\n]{0,300}\")?\)"
_LINK = re.compile(rf"(!?\[)((?:[^\[\]]|\[[^\[\]]{{0,200}}\]){{0,1000}}+)(\]{_TARGET})")
_INVISIBLE = re.compile(
    r"[\xad\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufe00-\ufe0f\ufeff`]+|~~+|\\(?=[!-/:-@\[-`{-~\n])"
    # A star between numbers or spaces multiplies, and an underscore inside a name belongs to it.
    r"|(?<![\d*])\*{2,}|\*++(?![\d\s])|(?<![\s*])\*++(?!\d)|(?<![\d*])\*(?=\d)|(?<![\w\\])_++|(?<!_)_++(?!\w)"
)
_LAYOUT = re.compile(
    r"^\[page \d+\]$|^[ \t]*+(?:#{1,6}(?= )|[-=|:][-=|: \t]{2,}+$|```[\w+-]*+$)|[|•◦▪]", re.MULTILINE
)
_SCRIPT = re.compile(r"\^[^\s^]{1,40}(\^)|(?<=\w)(~)[^\s~]{1,40}(~)")
_BULLET = r"^(?:[ \t]*+(?:>|[-*+:](?= )(?: \[[ x]\])?))++"
_BULLETS = re.compile(_BULLET, re.MULTILINE)
# Quoters drop these, but a quotation that has one must have it right.
_OPTIONAL = re.compile(
    rf"(?:{_BULLET}|^)[ \t]*+\d{{1,3}}[.)](?= )|{_BULLET}"
    r"|\[(?:\^?\d{1,3}(?:[,–-] ?\d{1,3}){0,9}|note \d+|citation needed)\]|(?<=[.,;])\^[\d,–-]{1,20}",
    re.MULTILINE,
)
_BROKEN_WORD = re.compile(r"(?<=[a-z])-\r?\n(?=[a-z])")
_TOKEN = re.compile(
    rf"{LETTER}++(?:[{_COMBINING}]++|\0*+{LETTER}++)*+"
    rf"|(?:(?<![^\s(\[=\0])[-‐‑‒–−－]\0*+[$€£¥]?)?(?:(?<![\w.\0)\]])\.)?\d++(?:[.,．٫]\d++)*+"
    rf"|[{RAISED}]+|[₀-₉]+|[{DASHES}]+|[^\s\0][{_COMBINING}]*+"
)
_PLAIN = str.maketrans(
    dict.fromkeys('"‘’‚‛“”„‟«»‹›「」『』′ʼ＂', "'")
    | dict.fromkeys(DASHES, "-")
    | {"。": ".", "、": ",", VOID: ""}
)
_PIECE = re.compile(r"\d+|\S")


def _void(found: re.Match[str]) -> str:
    return VOID * len(found[0])


def _blank(found: re.Match[str]) -> str:
    return " " * len(found[0])


def _unlink(link: re.Match[str]) -> str:
    return VOID * len(link[1]) + link[2] + VOID * len(link[3])


def _unscript(found: re.Match[str]) -> str:
    return f"{found[0][:-1]}{VOID}" if found[1] else f"{VOID}{found[0][1:-1]}{VOID}"


def unmarked(markdown: str) -> str:
    """The text, at the same length, with its Markdown marks and invisible characters overwritten."""
    text = _LINK.sub(_unlink, _LAYOUT.sub(_blank, markdown))
    return _SCRIPT.sub(_unscript, _INVISIBLE.sub(_void, text))


def without_bullets(plain: str) -> str:
    return _BULLETS.sub(_blank, plain)


def without_optional(plain: str) -> str:
    """An unmarked text without list markers, footnote marks and the hyphens of line breaks."""
    return _BROKEN_WORD.sub(_void, _OPTIONAL.sub(_blank, plain))


@lru_cache(maxsize=1 << 15)
def _keys(token: str) -> tuple[str, ...]:
    key = unicodedata.normalize("NFKC", token.translate(_PLAIN)).translate(_PLAIN).replace("⁄", "/")
    if token[0] in RAISED:  # or 10³ would be 103
        return ("^", *_PIECE.findall(key))
    if len(token) == 1 and not key.isalpha():  # such as … and ½
        return tuple(_PIECE.findall(key))
    return (key.casefold() if key.strip("-") else "-",)


def tokens(plain: str) -> Iterator[tuple[str, int, int]]:
    """Each token of an unmarked text, in the form in which it is compared, with its start and end."""
    for found in _TOKEN.finditer(plain):
        start, end = found.span()
        for key in _keys(found[0]):
            yield key, start, end


def wording(markdown: str) -> str:
    """One text has another's wording in it if this is a substring of the other's."""
    return f" {' '.join(key for key, _, _ in tokens(without_bullets(unmarked(markdown))))} "


def legible(plain: str) -> str:
    return " ".join(plain.replace(VOID, "").split())
