"""Features made of earlier scores: those of words, and those that the first pass gave to other blocks."""

import numpy as np

from citebag.text.html.main.arrays import (
    Array,
    along_ancestors,
    log,
    running,
    shared_container,
    shifted,
    window,
)
from citebag.text.html.main.features import Layout


def of_words(layout: Layout, name_scores: Array, text_scores: Array) -> Array:
    own = name_scores[layout.name]
    own[0] = 0
    totals, least, most = (
        along_ancestors(each, own, layout.parent) for each in (np.add, np.minimum, np.maximum)
    )
    total, least, most = totals[layout.holder], least[layout.holder], most[layout.holder]
    typical = total @ layout.size / layout.size.sum()
    near = total - totals[layout.containers[1]]
    columns = [total, total - typical, total - total.max(), least, most, near, own[layout.holder]]
    columns += [own[layout.containers[0]], text_scores, shifted(text_scores, 1), shifted(text_scores, -1)]
    sums, start, stop = (
        running(text_scores),
        layout.first[layout.containers[:2]],
        layout.last[layout.containers[:2]],
    )
    # What opens a container, such as "Related posts", speaks for all of it.
    columns += [*((sums[stop] - sums[start]) / (stop - start)), *text_scores[start]]
    columns += [text_scores[layout.groups[2].searchsorted(layout.groups[2])]]
    return np.tanh(np.array(columns, np.float32) / 3)


def of_chances(layout: Layout, chance: Array) -> Array:
    size, count = layout.size, len(chance)
    gain = chance * size
    gains, sizes, chances = running(gain), running(size), running(chance)
    expected = gains[-1] + 1e-6
    blocks = np.arange(count)
    columns = [chance, chance / (chance.max() + 1e-6), gains[:-1] / expected, 1 - gains[1:] / expected]
    columns += [shifted(chance, by) for by in (1, -1, 2, -2)]
    columns += [window(chance, 4), np.full(count, log(expected)), np.full(count, expected / sizes[-1])]
    columns += [np.full(count, gain @ chance / expected)]
    for reach in (3, 12):
        for start, stop in (
            (np.maximum(blocks - reach, 0), blocks),
            (blocks + 1, np.minimum(blocks + reach + 1, count)),
        ):
            columns.append((gains[stop] - gains[start]) / (sizes[stop] - sizes[start] + 10))

    start, stop = layout.first[layout.containers], layout.last[layout.containers]
    inside = gains[stop] - gains[start]
    columns += [
        *((inside - gain + 5 * chance) / (sizes[stop] - sizes[start] - size + 5)),
        *(inside / expected),
    ]
    columns += [*((chances[stop] - chances[start]) / (stop - start))[:2]]
    for group in layout.groups:
        inside = np.bincount(group, gain)[group]
        columns += [inside / np.bincount(group, size)[group], inside / expected]

    # The one element, and the one stretch of blocks, that best match the expected content.
    match = (gains[layout.last] - gains[layout.first]) / (expected + sizes[layout.last] - sizes[layout.first])
    best = int(match.argmax())
    columns += [
        (blocks >= layout.first[best]) & (blocks < layout.last[best]),
        np.full(count, 2 * match[best]),
    ]
    profit = gains - sizes / 2
    finish = int((profit - np.minimum.accumulate(profit)).argmax())
    begin = int(profit[: finish + 1].argmin())
    columns += [np.tanh((blocks - begin + 0.5) / 4), np.tanh((finish - blocks - 0.5) / 4)]
    middle = min(int(gains[1:].searchsorted(expected / 2)), count - 1)
    start, stop = shared_container(layout.first, layout.last, middle, count)
    inside = gains[stop] - gains[start]
    columns += [inside / expected, inside / (sizes[stop] - sizes[start])]
    return np.array(columns, np.float32)
