"""Hashed words and character counts of many strings at once, with no Python work for each word."""

import unicodedata
from dataclasses import dataclass

import numpy as np

from citebag.text.html.main.arrays import Array

OTHER, LOWER, UPPER, DIGIT, STOP, COMMA, COLON, SIGN, WIDE = range(9)
_TABLE_SIZE = 0x3100  # beyond it lie ideographs, Hangul, full-width forms and emoji


def _class_of(character: str) -> int:
    for members, name in ((".!?。।؟۔։።", STOP), (",;、،", COMMA), (":", COLON), ("|©»›→·•$€£%@#/", SIGN)):
        if character in members:
            return name
    category = unicodedata.category(character)
    return {"Lu": UPPER, "Nd": DIGIT}.get(category, LOWER if category[0] in "LM" else OTHER)


def _tables() -> tuple[Array, Array]:
    characters = [chr(code) for code in range(_TABLE_SIZE)]
    classes, folded = np.zeros(0x10000, np.uint8), np.arange(0x10000, dtype=np.uint32)
    classes[:_TABLE_SIZE] = [_class_of(character) for character in characters]
    folded[:_TABLE_SIZE] = [ord(character.lower()[0]) for character in characters]
    classes[0x3040:0xA000] = classes[0xAC00:0xD7A4] = WIDE
    classes[0xFF01:0xFF5F] = classes[0x21:0x7F]
    folded[classes == DIGIT] = ord("0")
    scrambled = folded * np.uint32(0x9E3779B1)
    return classes, (scrambled ^ scrambled >> 15) * np.uint32(0x85EBCA6B)


_CLASSES, _CODES = _tables()
_CODES *= np.isin(_CLASSES, (LOWER, UPPER, DIGIT, WIDE))  # zero for what is no part of a word


@dataclass(frozen=True)
class Words:
    hashes: Array
    string: Array  # the string that each word is from
    classes: Array  # of each character, with a space before each string and after the last
    spaces: Array  # where those spaces are

    def counts(self) -> Array:
        """For each string, its characters of each class from UPPER on."""
        places = np.flatnonzero(self.classes >= UPPER)
        keys = _owners(places, self.spaces) * (WIDE + 1) + self.classes[places]
        return np.bincount(keys, minlength=(len(self.spaces) - 1) * (WIDE + 1)).reshape(-1, WIDE + 1)

    def final(self) -> Array:
        """The class of each string's last character."""
        final: Array = self.classes[self.spaces[1:] - 1]
        return final


def split(strings: list[str]) -> Words:
    """A word is a run of letters and digits, or one character of a script written without spaces."""
    points = np.frombuffer(" ".join(["", *strings, ""]).encode("utf-32-le", "replace"), np.uint32)
    points = points.astype(np.intp)
    classes, codes = _CLASSES.take(points, mode="clip"), _CODES.take(points, mode="clip")
    inside = codes != 0
    # Capitals start words, so that "postBody" has the words of "post-body".
    breaks = ~inside[:-1] | (classes[1:] == WIDE) | ((classes[1:] == UPPER) & (classes[:-1] == LOWER))
    starts = np.flatnonzero(inside[1:] & breaks)
    # A word's hash is the sum over its pairs of neighbouring characters.
    terms = codes[1:] * (codes[:-1] >> 7 | 1)
    terms[starts] = codes[1:][starts]
    spaces = (np.fromiter(map(len, ["", *strings]), int) + 1).cumsum() - 1
    return Words(np.add.reduceat(terms, starts, dtype=np.uint32), _owners(starts, spaces), classes, spaces)


def _owners(places: Array, spaces: Array) -> Array:
    """The string at each place."""
    before = places.searchsorted(spaces)
    return np.arange(len(spaces) - 1).repeat(before[1:] - before[:-1])
