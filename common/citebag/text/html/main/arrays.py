"""Sums, windows and walks up a tree, over whole arrays."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def integers(values: Iterable[int]) -> Array:
    return np.fromiter(values, np.int64)


def where(values: Array) -> Array:
    """As `np.flatnonzero`, whose layers of Python take longer than its work on a page's arrays."""
    return values.nonzero()[0]


def changes(values: Array) -> Array:
    """Which values differ from the one before. The first does."""
    changed = np.empty(len(values), bool)
    changed[:1] = True
    changed[1:] = values[1:] != values[:-1]
    return changed


def log(values: Array) -> Array:
    """Counts and sizes, brought near the range of the other features."""
    scaled: Array = np.log1p(values) / 8
    return scaled


def running(values: Array) -> Array:
    """Along each row, the sum of all values before each position, the end included."""
    sums = np.zeros((*values.shape[:-1], values.shape[-1] + 1))
    sums[..., 1:] = values
    return np.add.accumulate(sums, axis=-1, out=sums)


def between(sums: Array, start: Array, stop: Array) -> Array:
    """Totals over ranges, from running sums. A range may reach past either end."""
    totals: Array = sums.take(stop, -1, mode="clip") - sums.take(start, -1, mode="clip")
    return totals


def neighbours(values: Array) -> Array:
    """Along each row, the value before each position and the value after it."""
    moved = np.zeros((2, *values.shape))
    moved[0, ..., 1:], moved[1, ..., :-1] = values[..., :-1], values[..., 1:]
    return moved


def stacked(parts: list[Array], length: int) -> Array:
    """One table of all the rows of these arrays, whatever their shapes."""
    return np.concatenate(parts, axis=None, dtype=np.float32).reshape(-1, length)


def along_ancestors(combine: np.ufunc, values: Array, parent: Array) -> Array:
    """Combine each element's value with its ancestors', doubling the reach at each step.

    The body's value is combined many times, so it should be neutral.
    """
    while np.count_nonzero(parent):
        values, parent = combine(values, values[parent]), parent[parent]
    return values


def shared_container(first: Array, last: Array, block: int, count: int) -> tuple[Array, Array]:
    """For each block, the range of the smallest element that holds both it and `block`."""
    around = where((first <= block) & (last > block))  # from the outside in
    starts, stops, blocks = first[around], last[around], np.arange(count)
    level = np.minimum(starts.searchsorted(blocks, "right"), (-stops).searchsorted(-blocks)) - 1
    return starts[level], stops[level]


def follow(pointers: Array) -> Array:
    """Where each chain of pointers ends, at an entry that points to itself."""
    while np.count_nonzero((further := pointers[pointers]) != pointers):
        pointers = further
    return pointers
