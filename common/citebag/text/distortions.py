"""The ways in which a source's own words, cut or edited, come to say something else."""

import re

from citebag.text.terms import STOP_WORDS, terms, words
from citebag.text.wording import LETTER, RAISED, VOID, legible

_NEGATION = (
    r"\b(?:not|no|never|none|nor|neither|nobody|nothing|nowhere|cannot|without|hardly|scarcely"
    r"|nicht|nie|niemals|kein(?:e[mnrs]?)?|ohne|ne|pas|jamais|aucune?|sans|non|nunca|ningun[oa]|ningún|não"
    r"|niet|geen|inte|ikke|не|нет|ни|без|никогда|değil|không|tidak|لا|ليس|لم|لن|לא|नहीं|안|못)(?![^\W\d])"
    r"|\Bn['’]t\b|没有|沒有|[不没沒未无無勿]|(?<!南)非(?![常洲])|ない|ません|なかった|않|없|ไม่(?:ได้|ใช่)?"
)
_NEGATES = re.compile(_NEGATION, re.IGNORECASE)
_NUMERAL = "[零〇一二三四五六七八九十百千万萬亿億兆]"
_CUT = "\x01"  # stands where the quotation starts or ends
_IN_NUMBER = (
    rf"\d(?:[.,:/^–-]?{_CUT}|{_CUT}[.,:/^–-])\d|[\d{RAISED}]{_CUT}[\^{RAISED}%‰¼-¾⅐-⅞]|\^-?{_CUT}|{_CUT}\^"
    rf"|(?:[-‐‑‒–−－<>≤≥±][$€£¥]?|(?<![\w.])\.){_CUT}[$€£¥]?\.?\d|{_NUMERAL}{_CUT}{_NUMERAL}"
    rf"|(?<!\d)\d{{1,3}}(?:[ '’]{_CUT}|{_CUT}[ '’])\d{{3}}(?!\d)"
    rf"|\d{_CUT} ?(?:{_NUMERAL}|(?:hundred|thousand|[mb]illion|trillion)\b)"
)
_WORDLIKE = rf"(?:{LETTER}|\d)"
_IN_WORD = (
    rf"{_WORDLIKE}(?:[-‐‑]?{_CUT}|{_CUT}[-‐‑]){_WORDLIKE}|n{_CUT}['’]t\b"
    rf"|{_CUT}[\u0300-\u036f\u093e-\u094d\u0e31\u0e33-\u0e3a\u0e47-\u0e4e\u3099\u309a]"
)
_FLAWS = (
    (re.compile(_IN_NUMBER), "it cuts a number short"),
    (re.compile(_IN_WORD), "it cuts a word short"),
)
_NEGATED_START = re.compile(rf"(?:{_NEGATION}) ?(?:(?:be|been|an?|the|yet|always|very) )?\Z", re.IGNORECASE)
_NEGATED_END = re.compile(r" ?(?:(?:not|nicht|pas)\b|(?:では|じゃ|く|し)?(?:ない|なかった|(?:あり)?ません))")
_SPACES = re.compile(r"\s+")
_REACH = 400  # characters; a link's target may lie between two words
_NUMBER = re.compile(r"\d+(?:[.,]\d+)*")
_UNIT = re.compile(r"(?<=\d) ?([a-zA-Z]{2,3})\b")


def _around(plain: str, at: int) -> tuple[str, str]:
    """What comes just before and after a place, within its paragraph."""
    before = plain[max(at - _REACH, 0) : at].replace(VOID, "").rpartition("\n\n")[2]
    after = plain[at : at + _REACH].replace(VOID, "").partition("\n\n")[0]
    # Two spaces are where a table's bar was, and set numbers apart.
    before, after = (_SPACES.sub(lambda gap: " " * min(len(gap[0]), 2), each) for each in (before, after))
    return before[-30:], after[:30]


def cut_flaw(plain: str, start: int, end: int) -> str | None:
    """What is wrong with quoting an unmarked text from `start` to `end`, if anything."""
    opening, closing = _around(plain, start), _around(plain, end)
    for pattern, flaw in _FLAWS:
        if pattern.search(_CUT.join(opening)) or pattern.search(_CUT.join(closing)):
            return flaw
    if _NEGATED_START.search(opening[0]) or (closing[0][-1:].isalnum() and _NEGATED_END.match(closing[1])):
        return "it leaves out a negation"
    return None


def edit_flaw(omitted: str, inserted: str) -> str | None:
    """What is wrong with an ellipsis (nothing inserted) or with words in brackets, if anything."""
    dropped, added = len(_NEGATES.findall(omitted)), len(_NEGATES.findall(inserted))
    if dropped != added:
        return "it leaves out a negation" if dropped > added else "it adds a negation"
    if not inserted:
        return None
    if _NUMBER.findall(omitted) != _NUMBER.findall(inserted):
        return "its brackets change a number"
    # Brackets may explain a pronoun or bend a word, but nothing here can vouch for a paraphrase.
    replaced = " ".join(word for word in words(omitted) if word not in STOP_WORDS)
    return None if set(terms(replaced)) <= set(terms(inserted)) else "its brackets replace the source's words"


def unit_flaw(source: str, quoted: str) -> str | None:
    """Letter case is typography, except where it tells mW from MW."""
    pairs = zip(_UNIT.findall(legible(source)), _UNIT.findall(legible(quoted)), strict=False)
    changed = any(a != b and a.lower() == b.lower() and a.lower() not in STOP_WORDS for a, b in pairs)
    return "it changes a unit" if changed else None
