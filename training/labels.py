"""How much of each block is main content, worked out from a page's true text or its snippets."""

import re
from collections import Counter

import numpy as np

from citebag.text.html.main.arrays import Array

_WORD = re.compile(r"\w+")
_RUN = 4


def _words(text: str) -> list[str]:
    return _WORD.findall(text.lower())


def _runs(words: list[str], length: int) -> list[tuple[str, ...]]:
    return list(zip(*(words[start:] for start in range(length)), strict=False))


def from_text(texts: list[str], truth: str) -> Array:
    """Each part of the truth is given to one block: of equal ones, that with the best neighbours."""
    blocks, true_words = [_words(text) for text in texts], _words(truth)
    unused = Counter(run for length in range(1, _RUN + 1) for run in _runs(true_words, length))
    lines = {tuple(_words(line)) for line in truth.splitlines()}
    stream = [word for block in blocks for word in block]
    found = np.array([False] * (_RUN - 1) + [run in unused for run in _runs(stream, _RUN)] + [False] * _RUN)
    stops = np.cumsum([len(block) for block in blocks])
    fit, near = np.zeros(len(blocks)), np.zeros(len(blocks))
    for number, (block, stop) in enumerate(zip(blocks, stops, strict=True)):
        if block:
            start = stop - len(block)
            fit[number] = found[start : stop + _RUN - 1].mean()
            near[number] = found[max(start - 25, 0) : stop + 25].mean()
    labels = np.zeros(len(blocks))
    for number in np.argsort(-fit - near / 2, kind="stable"):
        block = blocks[number]
        if not block:
            labels[number] = np.nan
        elif len(block) >= _RUN or fit[number] > 0 or tuple(block) in lines:
            length = min(len(block), _RUN)
            covered = np.zeros(len(block), bool)
            hits = [(start, run) for start, run in enumerate(_runs(block, length)) if unused[run] > 0]
            for start, _ in hits:
                covered[start : start + length] = True
            labels[number] = np.clip((covered.mean() - 0.2) / 0.6, 0, 1)
            if labels[number] > 0.5:
                unused.subtract(run for _, run in hits)
    return labels


def from_snippets(texts: list[str], wanted: list[str], unwanted: list[str]) -> Array:
    """NaN for the blocks of which the snippets say nothing."""
    blocks = ["".join(_words(text)) for text in texts]
    labels = np.full(len(texts), np.nan)
    for snippets, label in ((unwanted, 0), (wanted, 1)):
        for key in filter(None, ("".join(_words(snippet)) for snippet in snippets)):
            holders = [number for number, block in enumerate(blocks) if key in block]
            if label == 0 or len(holders) == 1:
                labels[holders] = label
    return labels
