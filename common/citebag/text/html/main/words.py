"""Hashed words and character counts of many strings at once, with no Python work for each word."""

import unicodedata
from dataclasses import dataclass

import numpy as np

from citebag.text.html.main.arrays import Array, integers, where

OTHER, LOWER, UPPER, DIGIT, STOP, COMMA, COLON, SIGN, WIDE = range(9)
_TABLE_SIZE = 0x3100  # beyond it lie ideographs, Hangul, full-width forms and emoji


def _class_of(character: str) -> int:
    for members, name in ((".!?。।؟۔։።", STOP), (",;、،", COMMA), (":", COLON), ("|©»›→·•$€£%@#/", SIGN)):
        if character in members:
            return name
    category = unicodedata.category(character)
    return {"Lu": UPPER, "Nd": DIGIT}.get(category, LOWER if category[0] in "LM" else OTHER)


def _entries() -> Array:
    """For each character, its class in the low byte. Above is a scrambled code, if it is part of a word."""
    characters = [chr(code) for code in range(_TABLE_SIZE)]
    classes, folded = np.zeros(0x10000, np.uint8), np.arange(0x10000, dtype=np.uint32)
    classes[:_TABLE_SIZE] = [_class_of(character) for character in characters]
    folded[:_TABLE_SIZE] = [ord(character.lower()[0]) for character in characters]
    classes[0x3040:0xA000] = classes[0xAC00:0xD7A4] = WIDE
    classes[0xFF01:0xFF5F] = classes[0x21:0x7F]
    folded[classes == DIGIT] = ord("0")
    scrambled = folded * np.uint32(0x9E3779B1)
    codes = (scrambled ^ scrambled >> 15) * np.uint32(0x85EBCA6B) >> 8
    entries: Array = codes * np.isin(classes, (LOWER, UPPER, DIGIT, WIDE)) << 8 | classes
    return entries


_ENTRIES = _entries()


@dataclass(frozen=True)
class Words:
    hashes: Array
    string: Array  # the string that each word is from
    before: Array  # how many words come before each string, and before the end
    classes: Array  # of each character, with a space before each string and after the last
    spaces: Array  # where those spaces are

    def shares(self, count: int) -> Array:
        """For each class from UPPER on, its share of the characters of each of the first strings."""
        spaces = self.spaces[: count + 1]
        places = where(self.classes[: spaces[-1]] >= UPPER)
        keys = _owners(places.searchsorted(spaces)) * (WIDE + 1) + self.classes[places]
        counts = np.bincount(keys, minlength=count * (WIDE + 1)).reshape(count, -1)
        shares: Array = counts.T / (spaces[1:] - spaces[:-1])
        return shares

    def final(self, count: int) -> Array:
        """The class of the last character of each of the first strings."""
        final: Array = self.classes[self.spaces[1 : count + 1] - 1]
        return final

    def sums(self) -> Array:
        """A hash of all the words of each string."""
        return np.bincount(self.string, self.hashes, len(self.before) - 1).astype(np.int64)


def split(strings: list[str]) -> Words:
    """A word is a run of letters and digits, or one character of a script written without spaces."""
    points = np.frombuffer(" ".join(["", *strings, ""]).encode("utf-32-le", "replace"), np.uint32)
    entries = _ENTRIES.take(points, mode="clip")
    classes = entries.astype(np.uint8)
    codes = entries >> 8
    inside = codes != 0
    # Capitals start words, so that "postBody" has the words of "post-body".
    breaks = ~inside[:-1] | (classes[1:] == WIDE) | ((classes[1:] == UPPER) & (classes[:-1] == LOWER))
    starts = where(inside[1:] & breaks)
    # A word's hash is the sum over its pairs of neighbouring characters.
    terms = codes[1:] * (codes[:-1] >> 3 | 1)
    terms[starts] = codes[1:].take(starts) * np.uint32(0x9E3779B1)
    spaces = (integers(map(len, ["", *strings])) + 1).cumsum() - 1
    before = starts.searchsorted(spaces)
    return Words(np.add.reduceat(terms, starts, dtype=np.uint32), _owners(before), before, classes, spaces)


def _owners(before: Array) -> Array:
    """The string that each item is from, given how many come before each string."""
    return np.arange(len(before) - 1).repeat(before[1:] - before[:-1])
