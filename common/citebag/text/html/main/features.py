"""What is known of each block before any model has looked at the page."""

import math
from dataclasses import dataclass

import numpy as np

from citebag.text.html.main import words
from citebag.text.html.main.arrays import (
    Array,
    between,
    follow,
    integers,
    log,
    neighbours,
    running,
    shared_container,
    stacked,
)
from citebag.text.html.main.blocks import BIT, HEADING, Page
from citebag.text.html.main.wording import Bag, Wording

LEVELS = 4
_MARKS = np.array([[bit] for bit in BIT.values() if bit < BIT["bold"]])
_INLINE = np.array([[BIT[kind]] for kind in ("link", "bold", "italic", "time", "code")])
_HELD = np.array([[BIT[kind]] for kind in ("image", "control", "time", "h1")])
_REACHES = np.array([[2], [8]])


@dataclass(frozen=True)
class Layout:
    """The page's numbers, without its nodes or text."""

    parent: Array
    first: Array
    last: Array
    holder: Array
    name: Array  # each element's row in `name_words`
    name_words: Bag
    text_words: Bag
    size: Array  # of a block, in Latin characters or their like
    linked: Array  # the share of a block that is links
    headline: int  # the block most like the page's title
    containers: Array  # for each level, the next larger element around each block
    section: Array  # the heading that each block stands under
    groups: Array  # ways to sort blocks into those that are alike; no two ways share a number
    features: Array  # a row for each feature


def describe(page: Page, genre: list[float]) -> Layout:
    count = len(page.texts)
    blocks = np.arange(count)
    wording = Wording(page)
    size = integers(map(len, page.texts)) * (1 + 1.7 * wording.shares[words.WIDE])
    inline = _inline_shares(page)
    linked, heading = inline[0], page.marked(HEADING)
    prose = size * (1 - linked) * ((size - 40) / 80).clip(0, 1)
    amounts = np.array([size, prose, linked * size, heading])
    sums = running(amounts)
    total_size, total_prose, total_linked, _ = sums[:, -1]

    containers = _containers(page)
    style = wording.styles[page.name]
    styled = style[page.holder] * 31 + style[page.parent[page.holder]] + style[containers[0]] * 977
    section = np.maximum.accumulate(heading * blocks)
    original = _first_equal(page.texts)
    depth = page.holder - np.bincount(page.end, minlength=len(page.end)).cumsum()[page.holder]
    groups = np.array([_numbered(styled), _numbered(page.around * 1024 + depth), section, original])
    groups += np.arange(len(groups))[:, None] * count

    in_title, of_title = like_title = wording.overlap_with_title()
    headline = int((in_title * of_title + page.marked(BIT["h1"]) * 0.6 + heading * 0.2).argmax())
    densest = int((np.bincount(containers[0], prose)[containers[0]] * (prose > 0)).argmax())

    traits = np.array([log(size), linked, heading, wording.ends_sentence])
    nearby = running(np.array([log(prose), linked]))
    overall = [
        math.log1p(total_size) / 8,
        math.log1p(count) / 8,
        math.log1p(np.count_nonzero(page.kind & BIT["article"])) / 8,
        total_prose / total_size,
        total_linked / total_size,
        *(page.marked(BIT[kind]) @ size / total_size for kind in ("main", "article", "p")),
        *genre,
    ]
    features = [
        traits,
        neighbours(traits),
        between(nearby, blocks - _REACHES, blocks + _REACHES + 1) / (2 * _REACHES + 1),
        inline[1:],
        log(np.bincount(page.run_block)),
        page.around & _MARKS != 0,
        page.undivided,
        size / size.max(),
        original != blocks,
        like_title,
        wording.overlap_with_description(),
        wording.topicality(prose > 0),
        wording.destinations(),
        np.sqrt(wording.shares[words.UPPER : words.WIDE]),
        *_place(page, depth, sums, headline, densest),
        *_peers(groups, amounts, total_size),
        *_surroundings(page, containers, style, sums),
        np.array(overall).repeat(count),
    ]
    return Layout(
        page.parent,
        page.first,
        page.last,
        page.holder,
        page.name,
        wording.name_words(),
        wording.text_words(),
        size,
        linked,
        headline,
        containers,
        section,
        groups,
        stacked(features, count),
    )


def group_totals(groups: Array, values: Array) -> Array:
    """For each way of grouping, the total over each block's group."""
    totals: Array = np.bincount(groups.ravel(), np.concatenate([values] * len(groups)))[groups]
    return totals


def _numbered(keys: Array) -> Array:
    """Small numbers that are equal where the keys are."""
    return np.sort(keys).searchsorted(keys)


def _inline_shares(page: Page) -> Array:
    inside = page.within[page.run_parent] & _INLINE != 0
    lengths = np.add.reduceat(inside * page.run_length, page.first_run, axis=1)
    shares: Array = lengths / np.add.reduceat(page.run_length, page.first_run)
    return shares


def _containers(page: Page) -> Array:
    """Wrappers that add no block are passed over, since sites differ freely in them."""
    span = page.last - page.first
    outermost = follow(np.where(span[page.parent] == span, page.parent, np.arange(len(span))))
    larger = page.parent[outermost]
    level = np.where(span[page.holder] > 1, page.holder, larger[page.holder])
    return np.array([level, *(level := larger[level] for _ in range(LEVELS - 1))])


def _first_equal(texts: list[str]) -> Array:
    firsts: dict[str, int] = {}
    return integers(map(firsts.setdefault, texts, range(len(texts))))


def _place(page: Page, depth: Array, sums: Array, headline: int, densest: int) -> list[Array]:
    """Where each block lies in the page, and how far from two landmarks."""
    count = len(page.texts)
    blocks = np.arange(count)
    progress = sums[:2] / (sums[:2, -1:] + 1)  # through the text, and through the prose
    landmarks = np.array([[headline], [densest]])
    distance = blocks - landmarks
    return [
        blocks / count,
        progress[:, :-1],
        log(depth),
        np.sign(distance),
        log(abs(distance)),
        progress[1, :-1] - progress[1, landmarks],
        np.tanh((depth - depth[landmarks]) / 5),
        between(progress, *shared_container(page.first, page.last, headline, count)),
        between(progress, *shared_container(page.first, page.last, densest, count)),
    ]


def _peers(groups: Array, amounts: Array, total_size: float) -> list[Array]:
    size, prose, linked = (group_totals(groups, values) for values in amounts[:3])
    members = np.bincount(groups.ravel())[groups]
    return [log(members), np.sqrt(size / total_size), prose / size, linked / size]


def _surroundings(page: Page, containers: Array, style: Array, sums: Array) -> list[Array]:
    start, stop = page.first[containers], page.last[containers]
    spans = stop - start
    size, prose, linked, headings = between(sums, start, stop)
    inner = containers[:3]
    held = between(running(page.kind & _HELD != 0), inner, page.end[inner])
    # Siblings of one style share a bucket, and chance adds few others.
    family = (style + page.parent * 40_503) % (8 * len(style) + 1)
    twins = np.bincount(family)[family]
    alike = np.maximum(twins[containers], twins[page.parent[containers]])
    return [
        log(np.array([spans, size, alike - 1])),
        prose / size,
        prose / (sums[1, -1] + 1),
        linked / size,
        headings[:3] / spans[:3],
        (np.arange(spans.shape[1]) - start[:3]) / np.maximum(spans[:3] - 1, 1),
        np.sqrt(np.minimum(held[:3] / spans[:3], 1)),
        held[3] > 0,
    ]
