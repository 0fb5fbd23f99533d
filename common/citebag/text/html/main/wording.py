"""What a page's words tell: those of its text, of its elements' names and of its links' addresses."""

from dataclasses import dataclass

import numpy as np

from citebag.text.html.main import words
from citebag.text.html.main.arrays import Array, changes, where
from citebag.text.html.main.blocks import BIT, Page

_SAMPLED = 600_000  # characters of a page's text, and of its names, whose words are looked at
_TEXT_CHARS, _NAME_CHARS, _ADDRESS_CHARS = 320, 120, 48
_BUCKET_BITS = 13


@dataclass(frozen=True)
class Bag:
    """Hashed words with their weights, each belonging to one of `size` rows."""

    hashes: Array
    row: Array
    weight: Array
    size: int


class Wording:
    """All strings are split at once: the blocks, the title, the description, the names, the addresses."""

    def __init__(self, page: Page) -> None:
        self._host = page.host
        self._count = count = len(page.texts)
        self._linking, self._addresses = _first_links(page)
        limit, longest = min(_TEXT_CHARS, _SAMPLED // count), min(_NAME_CHARS, _SAMPLED // len(page.names))
        strings = [text if len(text) <= limit else text[: limit - 8] + text[-8:] for text in page.texts]
        strings += [page.title, page.description]
        strings += [name[:longest] for name in page.names]
        self._names = slice(count + 2, len(strings))
        strings += [address[:_ADDRESS_CHARS] for address in self._addresses]
        self._words = split = words.split(strings)
        self._lengths = np.maximum(split.before[1:] - split.before[:-1], 1)
        self._weights = self._lengths.astype(np.float32) ** -0.5
        self._sums = split.sums()
        self._block = split.string[: split.before[count]]  # of each word of the text
        self._buckets = (split.hashes[: split.before[count + 2]] >> 32 - _BUCKET_BITS).astype(np.intp)

        self.shares = split.shares(count)
        self.ends_sentence = split.final(count) == words.STOP
        # Digits hash alike, so the names "post-17" and "post-23" have one style.
        self.styles = self._sums[self._names]

    def overlap_with_title(self) -> Array:
        return self._overlap(self._count)

    def overlap_with_description(self) -> Array:
        return self._overlap(self._count + 1)

    def _overlap(self, string: int) -> Array:
        """The share of each block's words that are in the string, and their number against its length."""
        before, wanted = self._words.before, np.zeros(1 << _BUCKET_BITS, bool)
        wanted[self._buckets[before[string] : before[string + 1]]] = True
        found = wanted.take(self._buckets[: len(self._block)])
        hits = np.bincount(self._block[found], minlength=self._count)
        return np.array([hits / self._lengths[: self._count], np.minimum(hits / self._lengths[string], 1)])

    def topicality(self, is_prose: Array) -> Array:
        """How much of a block's vocabulary the page's other paragraphs use."""
        buckets, own = self._buckets[: len(self._block)], is_prose.take(self._block)
        elsewhere = np.bincount(buckets[own], minlength=1 << _BUCKET_BITS).take(buckets) - own
        used = np.bincount(self._block, np.minimum(elsewhere, 3), self._count)
        share: Array = used / (3 * self._lengths[: self._count])
        return share

    def destinations(self) -> Array:
        """Which blocks link within the page, as a table of contents does, and which to other sites."""
        found = np.zeros((2, self._count), bool)
        found[0, self._linking] = ["#" in each for each in self._addresses]
        found[1, self._linking] = ["//" in each and self._host not in each[:80] for each in self._addresses]
        return found

    def name_words(self) -> Bag:
        split, names = self._words, self._names
        own = slice(split.before[names.start], split.before[names.stop])
        string = split.string[own]
        return Bag(split.hashes[own], string - names.start, self._weights.take(string), len(self.styles))

    def text_words(self) -> Bag:
        """A block's words, its first word, its whole text, and the words that start its link's address."""
        split, count, block = self._words, self._count, self._block
        starts = where(changes(block))
        linked = slice(split.before[self._names.stop], None)
        address = split.string[linked]
        hashes = [
            split.hashes[: len(block)],
            split.hashes[starts] ^ 1,
            self._sums[:count].astype(np.uint32) ^ 2,
            split.hashes[linked] ^ 3,
        ]
        rows = [block, block[starts], np.arange(count), self._linking[address - self._names.stop]]
        weights = [self._weights.take(block), np.full(len(starts) + count, 0.5), self._weights[address] * 0.7]
        return Bag(np.concatenate(hashes), np.concatenate(rows), np.concatenate(weights, dtype="f4"), count)


def _first_links(page: Page) -> tuple[Array, list[str]]:
    """The blocks in which a link starts, and where the first such link of each leads."""
    links = where((page.kind & BIT["link"] != 0) & (page.last > page.first))
    links = links[changes(page.first[links])]
    return page.first[links], [page.elements[link].attr("href") or "" for link in links.tolist()]
