"""What is known of each block before any model has looked at the page."""

from dataclasses import dataclass

import numpy as np

from citebag.text.html.main import words
from citebag.text.html.main.arrays import (
    Array,
    follow,
    log,
    running,
    shared_container,
    shifted,
    window,
)
from citebag.text.html.main.blocks import BIT, HEADING, Page

LEVELS = 4
_SAMPLED = 600_000  # characters of a page whose words are looked at
_BUCKETS = 1 << 13
_MARKS = np.array([[bit] for bit in BIT.values() if bit < BIT["bold"]])


@dataclass(frozen=True)
class Bag:
    """Hashed words with their weights, each belonging to one of `size` rows."""

    hashes: Array
    row: Array
    weight: Array
    size: int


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
    groups: list[Array]  # ways to sort blocks into those that are alike
    features: Array  # a row for each feature


def describe(page: Page) -> Layout:
    count = len(page.texts)
    limit = min(400, _SAMPLED // count)
    sample = [text if len(text) <= limit else text[: limit - 8] + text[-8:] for text in page.texts]
    split = words.split([*sample, page.title, page.description])
    shares = split.counts()[:count] / np.maximum(np.diff(split.spaces)[:count, None] - 1, 1)
    final = split.final()[:count]
    size = np.fromiter(map(len, page.texts), float, count) * (1 + 1.7 * shares[:, words.WIDE])
    own = split.string < count
    text_words = _bag(split.hashes[own], split.string[own], count)
    phrases = np.bincount(text_words.row, text_words.hashes, count).astype(np.int64)
    targets = _targets(page)

    name, longest = page.name, min(160, _SAMPLED // len(page.names))
    names = words.split([each[:longest] for each in page.names])
    # Digits hash alike, so the names "post-17" and "post-23" have one style.
    style = np.bincount(names.string, names.hashes, len(page.names)).astype(np.int64)[name]

    linked = _share_in(page, BIT["link"])
    ends_sentence = final == words.STOP
    prose = size * (1 - linked) * np.clip((size - 40) / 80, 0, 1)
    containers = _containers(page)
    heading = page.marked(HEADING)
    groups = [
        _numbered(style[page.holder] * 31 + style[page.parent[page.holder]] + style[containers[0]] * 977),
        _numbered(page.within[page.holder] * 512 + _depths(page)[page.holder]),
        heading.cumsum(),
        _numbered(phrases),
    ]
    in_title, of_title = _overlap(split, count, count)
    headline = int(np.argmax(in_title * of_title + page.marked(BIT["h1"]) * 0.6 + heading * 0.2))
    densest = int(np.argmax(np.bincount(containers[0], prose)[containers[0]] * (prose > 0)))

    columns = [log(size), linked, in_title, of_title, *_overlap(split, count, count + 1), ends_sentence]
    columns += [final == words.COLON, size / size.max(), _topicality(text_words, prose)]
    columns += [np.sqrt(shares[:, kind]) for kind in (words.DIGIT, words.STOP, words.COMMA, words.SIGN)]
    columns += [np.sqrt(shares[:, words.UPPER]), log(np.bincount(page.run_block))]
    columns += [_share_in(page, BIT[kind]) for kind in ("bold", "italic", "time", "code")]
    columns += [*(page.within[page.holder] & _MARKS != 0)]
    columns += [_repeated(page.texts), *_destinations(page, targets), page.undivided]
    columns += _place(page, size, prose, headline, densest)
    for values in (log(size), linked, heading, ends_sentence):
        columns += [shifted(values, 1), shifted(values, -1)]
    columns += [window(values, reach) for values in (log(prose), linked) for reach in (2, 8)]
    for group in groups:
        total = np.bincount(group, size)[group]
        columns += [log(np.bincount(group)[group]), np.sqrt(total / size.sum())]
        columns += [np.bincount(group, values)[group] / total for values in (prose, linked * size)]
    columns += _surroundings(page, containers, style, size, prose, linked, heading)
    overall = [log(size.sum()), log(count), prose.sum() / size.sum(), linked @ size / size.sum()]
    overall += [page.marked(BIT[kind]) @ size / size.sum() for kind in ("main", "article", "p")]
    overall += [
        log(int(np.count_nonzero(page.kind & BIT["article"]))),
        page.type == "article",
        "product" in page.type,
    ]
    features = np.empty((len(columns) + len(overall), count), np.float32)
    features[: len(columns)] = columns
    features[len(columns) :] = np.array(overall)[:, None]
    name_words = _bag(names.hashes, names.string, len(page.names))
    return Layout(
        page.parent,
        page.first,
        page.last,
        page.holder,
        name,
        name_words,
        _clues(text_words, phrases, targets, limit),
        size,
        linked,
        headline,
        containers,
        groups,
        features,
    )


def _bag(hashes: Array, row: Array, size: int) -> Bag:
    return Bag(hashes, row, (np.maximum(np.bincount(row), 1).astype(np.float32) ** -0.5)[row], size)


def _numbered(keys: Array) -> Array:
    """Small numbers that are equal where the keys are."""
    return np.sort(keys).searchsorted(keys)


def _depths(page: Page) -> Array:
    count = len(page.end)
    depths: Array = np.arange(count) - np.bincount(page.end).cumsum()[:count]
    return depths


def _share_in(page: Page, kinds: int) -> Array:
    inside = page.within[page.run_parent] & kinds != 0
    return np.bincount(page.run_block, page.run_length * inside) / np.bincount(
        page.run_block, page.run_length
    )


def _containers(page: Page) -> Array:
    """Wrappers that add no block are passed over, since sites differ freely in them."""
    span = page.last - page.first
    outermost = follow(np.where(span[page.parent] == span, page.parent, np.arange(len(span))))
    larger = page.parent[outermost]
    level = np.where(span[page.holder] > 1, page.holder, larger[page.holder])
    return np.array([level, *(level := larger[level] for _ in range(LEVELS - 1))])


def _overlap(split: words.Words, count: int, string: int) -> tuple[Array, Array]:
    """The share of each block's words that are in the string, and their number against its length."""
    buckets, wanted = split.hashes >> 19, np.zeros(_BUCKETS, bool)
    wanted[buckets[split.string == string]] = True
    lengths = np.maximum(np.bincount(split.string, minlength=count + 2), 1)
    hits = np.bincount(split.string, wanted[buckets], count + 2)[:count]
    return hits / lengths[:count], np.minimum(hits / lengths[string], 1)


def _topicality(bag: Bag, prose: Array) -> Array:
    """How much of a block's vocabulary the page's other paragraphs use."""
    buckets, weight = bag.hashes >> 19, prose[bag.row] > 0
    elsewhere = np.bincount(buckets, weight, _BUCKETS)[buckets] - weight
    return np.bincount(bag.row, np.minimum(elsewhere, 3) / 3 * bag.weight**2, bag.size)


def _repeated(texts: list[str]) -> Array:
    firsts: dict[str, int] = {}
    return np.array([firsts.setdefault(text, number) != number for number, text in enumerate(texts)])


def _targets(page: Page) -> dict[int, str]:
    """Where the first link in or around each block leads."""
    links = np.flatnonzero(page.kind & BIT["link"] != 0)
    links = links[page.last[links] > page.first[links]]
    linking, firsts = np.unique(page.first[links], return_index=True)
    pairs = zip(linking.tolist(), links[firsts].tolist(), strict=True)
    return {block: page.elements[link].attr("href") or "" for block, link in pairs}


def _clues(text_words: Bag, phrases: Array, targets: dict[int, str], limit: int) -> Bag:
    """Beside a block's words: its first word, its whole text, and the words that start its link's address."""
    starts = np.flatnonzero(np.diff(text_words.row, prepend=-1))
    longest = min(limit, 48)
    address = words.split([target[:longest] for target in targets.values()])
    linked = _bag(address.hashes, np.array(list(targets), int)[address.string], text_words.size)
    hashes = [
        text_words.hashes,
        text_words.hashes[starts] ^ 1,
        phrases.astype(np.uint32) ^ 2,
        linked.hashes ^ 3,
    ]
    rows = [text_words.row, text_words.row[starts], np.arange(text_words.size), linked.row]
    weights = [text_words.weight, np.full(len(starts) + text_words.size, 0.5), linked.weight * 0.7]
    return Bag(
        np.concatenate(hashes),
        np.concatenate(rows),
        np.concatenate(weights, dtype=np.float32),
        text_words.size,
    )


def _destinations(page: Page, targets: dict[int, str]) -> list[Array]:
    """Which blocks link within the page, as a table of contents does, and which to other sites."""
    inward, outward = np.zeros((2, len(page.texts)))
    inward[[block for block, target in targets.items() if "#" in target]] = 1
    outward[
        [block for block, target in targets.items() if "//" in target and page.host not in target[:80]]
    ] = 1
    return [inward, outward]


def _place(page: Page, size: Array, prose: Array, headline: int, densest: int) -> list[Array]:
    count = len(size)
    blocks, sizes, proses = np.arange(count), running(size), running(prose) / (prose.sum() + 1)
    depth = _depths(page)[page.holder]
    columns = [blocks / count, sizes[:-1] / sizes[-1], proses[:-1], log(depth)]
    for landmark in (headline, densest):
        start, stop = shared_container(page.first, page.last, landmark, count)
        columns += [np.sign(blocks - landmark), log(abs(blocks - landmark)), proses[:-1] - proses[landmark]]
        columns += [(sizes[stop] - sizes[start]) / sizes[-1], proses[stop] - proses[start]]
        columns += [np.tanh((depth - depth[landmark]) / 5)]
    return columns


def _surroundings(
    page: Page, containers: Array, style: Array, size: Array, prose: Array, linked: Array, heading: Array
) -> list[Array]:
    start, stop, ends = page.first[containers], page.last[containers], page.end[containers]
    spans = stop - start

    def total(values: Array) -> Array:
        sums = running(values)
        totals: Array = sums[stop] - sums[start]
        return totals

    def held(kind: str) -> Array:
        sums = running(page.kind & BIT[kind] != 0)
        per_block: Array = (sums[ends] - sums[containers]) / spans
        return np.sqrt(np.minimum(per_block, 1))

    sizes, proses = total(size), total(prose)
    # Siblings of one style share a bucket, and chance adds few others.
    family = (style + page.parent * 40_503) % (8 * len(style) + 1)
    twins = np.bincount(family)[family]
    alike = np.maximum(twins, twins[page.parent])
    return [
        *log(spans),
        *log(sizes),
        *(proses / sizes),
        *(proses / (prose.sum() + 1)),
        *(total(linked * size) / sizes),
        *(total(heading) / spans)[:3],
        *((np.arange(len(size)) - start) / np.maximum(spans - 1, 1))[:3],
        *log(alike[containers] - 1),
        *held("image")[:2],
        *held("control")[:3],
        *held("time")[:2],
        *(held("h1") > 0)[:3],
    ]
