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
_MAGNITUDE = (
    r"(?i:(?:hundred|thousand|tausend|(?:m|b|tr)illi?[oóa]\w*|mil|mio|mrd|bn|lakhs?|crores?"
    r"|тыс\w*|млн|млрд|(?:милли|трилли)\w+)\b)"
)
_COUNT = r"(?i:\b(?:one|two|three|four|five|six|seven|eight|nine|ten|\w+teen|\w{3,5}ty|hundred|thousand))"
_CUT = "\x01"  # stands where the quotation starts or ends
_IN_NUMBER = (
    rf"\d(?:[.,:/^–-]?{_CUT}|{_CUT}[.,:/^–-])\d|[\d{RAISED}]{_CUT}[\^{RAISED}%‰¼-¾⅐-⅞]|\^-?{_CUT}"
    rf"|(?<![^\W\d]{{3}})(?<![.,;:”\"]){_CUT}\^|\d{_CUT} (?:[¼-¾⅐-⅞]|\d/\d)"
    rf"|(?:(?:[-‐‑‒–−－<>≤≥±]|[<≤≥±] |\w > )[$€£¥]?|(?<![\w.])\.){_CUT}[$€£¥]?\.?\d"
    rf"|{_NUMERAL}{_CUT}{_NUMERAL}"
    rf"|(?<!\d)\d{{1,3}}(?:[ '’]{_CUT}|{_CUT}[ '’])\d{{3}}(?!\d)"
    rf"|(?:\d|{_COUNT}){_CUT} ?(?:{_NUMERAL}|{_MAGNITUDE})|{_COUNT}(?: and)? {_CUT}{_COUNT}\b"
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
# Words that may stand between a negation and what it denies.
_LINKING = r"be|been|being|an?|the|to|yet|ever|even|always|very|so|as|too|quite|at all|longer|(?!only)\w+ly"
_NEGATED_START = re.compile(rf"(?:{_NEGATION}) ?(?:(?:{_LINKING}) ){{0,3}}[\"'“‘„«「]?\Z", re.IGNORECASE)
_NEGATED_END = re.compile(
    r" ?(?:(?:not|nicht|niet|pas|değil\w*)\b|नहीं|(?:ではあり|では|じゃ|く|し|あり)?(?:ない|なかった|ません)"
    r"|(?:하?지 ?)?않)"
)
_SENTENCE_END = re.compile(r"(?:[.!?][\"'’”)]*+(?=\s+[^\sa-z\d]|\s*\Z)|[。！？।]|\n\n|\n(?=[-*+] ))\s*")
_NAME = re.compile(r"\b[A-ZÀ-ÞΑ-ΩА-Я]\w+")
_AMOUNT = re.compile(r"[-−$€£¥]*\d")
_REPLACED = "its brackets replace the source's words"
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
    return before[-40:], after[:40]


def cut_flaw(plain: str, start: int, end: int) -> str | None:
    """What is wrong with quoting an unmarked text from `start` to `end`, if anything."""
    opening, closing = _around(plain, start), _around(plain, end)
    for pattern, flaw in _FLAWS:
        if pattern.search(_CUT.join(opening)) or pattern.search(_CUT.join(closing)):
            return flaw
    if _NEGATED_START.search(opening[0]) or (closing[0][-1:].isalnum() and _NEGATED_END.match(closing[1])):
        return "it leaves out a negation"
    return None


def _telling(text: str) -> set[str]:
    return set(terms(" ".join(word for word in words(text) if word not in STOP_WORDS)))


def edit_flaw(omitted: str, inserted: str) -> str | None:
    """What is wrong with an ellipsis (nothing inserted) or with words in brackets, if anything."""
    sentences = _SENTENCE_END.split(omitted.replace(VOID, ""))
    if len(sentences) > 2:  # one that is left out whole takes its negations with it
        del sentences[1:-1]
    dropped, added = len(_NEGATES.findall(" ".join(sentences))), len(_NEGATES.findall(inserted))
    if dropped != added:
        return "it leaves out a negation" if dropped > added else "it adds a negation"
    if not inserted:
        return None
    omitted = legible(omitted)
    if _NUMBER.findall(omitted) != _NUMBER.findall(inserted):
        return "its brackets change a number"
    # Brackets may explain a pronoun or bend a word, but nothing here can vouch for a paraphrase.
    return None if _telling(omitted) <= set(terms(inserted)) else _REPLACED


def splice_flaw(plain: str, start: int, end: int) -> str | None:
    """What is wrong with joining the words on both sides of an ellipsis from `start` to `end`."""
    # With the next letter, which tells whether a stop ends a sentence.
    rest, resumed = plain[start:end].replace(VOID, ""), legible(plain[end : end + _REACH])
    first, *others = (each.strip(" \n-*+\"'“”‘’") for each in _SENTENCE_END.split(rest + resumed[:1]))
    if others:
        resumes_midway = len(others[-1]) > 1
        return "it joins parts of different sentences" if first and resumes_midway else None
    rest = legible(rest).lstrip("$€£¥")
    if _AMOUNT.match(resumed) and _NUMBER.search(rest):
        return "its ellipsis puts one number in the place of another"
    if _NAME.match(resumed) and _NAME.match(rest):
        return "its ellipsis puts one name in the place of another"
    return None


def edge_flaw(plain: str, start: int, end: int, opening: str, closing: str) -> str | None:
    """Brackets that open or close a quotation stand for the source's word there, if it has one."""
    before = _SENTENCE_END.split(_around(plain, start)[0])[-1].rstrip("\"'“‘").split()
    after = _SENTENCE_END.split(_around(plain, end)[1])[0].split()
    for inserted, neighbours in ((opening, before[::-1]), (closing, after)):
        if inserted and neighbours and (replaced := _telling(neighbours[0])):
            added = _telling(inserted)
            if added.isdisjoint(replaced) and not (added and added <= _telling(" ".join(neighbours))):
                return _REPLACED
    return None


def name_flaw(inserted: str, page: str) -> str | None:
    names = [name for name in _NAME.findall(inserted) if name.lower() not in STOP_WORDS]
    folded = page.casefold() if names else ""
    lacking = any(not re.search(rf"\b{name.casefold()}", folded) for name in names)
    return "its brackets add a name that the source does not have" if lacking else None


def unit_flaw(source: str, quoted: str) -> str | None:
    """Letter case is typography, except where it tells mW from MW."""
    pairs = zip(_UNIT.findall(legible(source)), _UNIT.findall(legible(quoted)), strict=False)
    changed = any(a != b and a.lower() == b.lower() and a.lower() not in STOP_WORDS for a, b in pairs)
    return "it changes a unit" if changed else None
