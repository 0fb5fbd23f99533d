"""Features made of earlier scores: those of words, and those that the first pass gave to other blocks."""

import math

import numpy as np

from citebag.text.html.main.arrays import Array, between, neighbours, running, shared_container, stacked
from citebag.text.html.main.features import Layout, group_totals

# The stretches of 3 and of 12 blocks before a block and after it.
_NEARBY = np.array([[-3, -12, 1, 1], [0, 0, 4, 13]])[..., None]


def of_words(layout: Layout, name_scores: Array, text_scores: Array) -> Array:
    own = name_scores[layout.name]
    own[0] = 0
    totals, least, most = _over_ancestors(own, layout.parent)
    total = totals[layout.holder]
    start, stop = layout.first[layout.containers[:2]], layout.last[layout.containers[:2]]
    rows = [
        total,
        total - total @ layout.size / layout.size.sum(),
        total - total.max(),
        total - totals[layout.containers[1]],
        least[layout.holder],
        most[layout.holder],
        own[layout.holder],
        own[layout.containers[0]],
        text_scores,
        neighbours(text_scores),
        between(running(text_scores), start, stop) / (stop - start),
        # What opens a container or a section, such as "Related posts", speaks for all of it.
        text_scores[start],
        text_scores[layout.section],
    ]
    return np.tanh(stacked(rows, len(total)) / 3)


def _over_ancestors(values: Array, parent: Array) -> tuple[Array, Array, Array]:
    """The sum, the least and the most, found as `along_ancestors` finds one."""
    totals = least = most = values
    while np.count_nonzero(parent):
        totals = totals + totals[parent]
        least, most = np.minimum(least, least[parent]), np.maximum(most, most[parent])
        parent = parent[parent]
    return totals, least, most


def of_chances(layout: Layout, chance: Array) -> Array:
    size, count = layout.size, len(chance)
    blocks, gain = np.arange(count), chance * size
    gains, sizes = sums = running(np.array([gain, size]))
    expected = gains[-1] + 1e-6
    near_gain, near_size = between(sums, *(blocks + _NEARBY))
    held_gain, held_size = between(sums, layout.first[layout.containers], layout.last[layout.containers])
    peer_gain = group_totals(layout.groups, gain)
    middle = min(int(gains[1:].searchsorted(expected / 2)), count - 1)
    shared_gain, shared_size = between(sums, *shared_container(layout.first, layout.last, middle, count))

    # The one element, and the one stretch of blocks, that best match the expected content.
    element_gain, element_size = between(sums, layout.first, layout.last)
    match = element_gain / (expected + element_size)
    best = int(match.argmax())
    profit = gains - sizes / 2
    finish = int((profit - np.minimum.accumulate(profit)).argmax())
    begin = int(profit[: finish + 1].argmin())

    overall = [math.log1p(expected) / 8, expected / sizes[-1], gain @ chance / expected, 2 * match[best]]
    rows = [
        chance,
        chance / (chance.max() + 1e-6),
        neighbours(chance),
        gains[:-1] / expected,
        near_gain / (near_size + 10),
        (held_gain - gain + 5 * chance) / (held_size - size + 5),
        held_gain / expected,
        peer_gain / group_totals(layout.groups, size),
        peer_gain / expected,
        shared_gain / shared_size,
        shared_gain / expected,
        (blocks >= layout.first[best]) & (blocks < layout.last[best]),
        np.tanh(np.array([blocks - (begin - 0.5), (finish - 0.5) - blocks]) / 4),
        np.array(overall).repeat(count),
    ]
    return stacked(rows, count)
