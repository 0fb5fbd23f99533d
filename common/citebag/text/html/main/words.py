"""Hashed words and character counts of many strings at once, with no Python work for each word."""

import unicodedata
from dataclasses import dataclass

import numpy as np

from citebag.text.html.main.arrays import (
    Array,
)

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
_IN_WORD = np.isin(_CLASSES, (LOWER, UPPER, DIGIT, WIDE))
_PLACES = np.cumprod(np.full(32, 0x01000193, np.uint32), dtype=np.uint32)


@dataclass(frozen=True)
class Words:
    hashes: Array
    string: Array  # the string that each word is from
    counts: Array  # for each string, its characters of each class
    final: Array  # the class of each string's last character


def split(strings: list[str]) -> Words:
    """A word is a run of letters and digits, or one character of a script written without spaces."""
    points = np.frombuffer(" ".join(["", *strings, ""]).encode("utf-32-le", "replace"), np.uint32)
    points = np.minimum(points, 0xFFFF).astype(np.intp)
    lengths = np.fromiter(map(len, strings), int, len(strings)) + 1
    classes, inside = _CLASSES.take(points), _IN_WORD.take(points)
    string = np.repeat(np.arange(len(strings)), lengths)
    counts = np.bincount(string * (WIDE + 1) + classes[1:], minlength=len(strings) * (WIDE + 1))
    # Capitals start words, so that "postBody" has the words of "post-body".
    breaks = ~inside[:-1] | (classes[1:] == WIDE) | ((classes[1:] == UPPER) & (classes[:-1] == LOWER))
    starts = np.flatnonzero(inside[1:] & breaks)
    places = np.arange(len(points) - 1) - np.repeat(
        np.append(0, starts), np.diff(starts, prepend=0, append=len(points) - 1)
    )
    terms = _CODES.take(points[1:]) * _PLACES.take(places & 31) * inside[1:]
    hashes = np.add.reduceat(terms, starts, dtype=np.uint32)
    return Words(hashes, string[starts], counts.reshape(-1, WIDE + 1), classes[lengths.cumsum() - 1])
