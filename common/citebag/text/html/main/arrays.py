"""Sums, windows and walks up a tree, over whole arrays."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def log(values: Array | float) -> Array:
    """Counts and sizes, brought near the range of the other features."""
    scaled: Array = np.log1p(values) / 8
    return scaled


def running(values: Array) -> Array:
    """The sum of all values before each position, the end included."""
    sums = np.zeros(len(values) + 1)
    sums[1:] = values
    np.add.accumulate(sums, out=sums)
    return sums


def shifted(values: Array, by: int) -> Array:
    moved = np.zeros(len(values))
    if by > 0:
        moved[by:] = values[:-by]
    else:
        moved[:by] = values[-by:]
    return moved


def window(values: Array, reach: int) -> Array:
    return np.convolve(values, np.full(2 * reach + 1, 1 / (2 * reach + 1)))[reach:-reach]


def along_ancestors(combine: np.ufunc, values: Array, parent: Array) -> Array:
    """Combine each element's value with its ancestors', doubling the reach at each step.

    The body's value is combined many times, so it should be neutral.
    """
    while np.count_nonzero(parent):
        values, parent = combine(values, values[parent]), parent[parent]
    return values


def shared_container(first: Array, last: Array, block: int, count: int) -> tuple[Array, Array]:
    """For each block, the range of the smallest element that holds both it and `block`."""
    around = np.flatnonzero((first <= block) & (last > block))  # from the outside in
    starts, stops, blocks = first[around], last[around], np.arange(count)
    level = np.minimum(starts.searchsorted(blocks, "right"), (-stops).searchsorted(-blocks)) - 1
    return starts[level], stops[level]


def follow(pointers: Array) -> Array:
    """Where each chain of pointers ends, at an entry that points to itself."""
    while np.count_nonzero((further := pointers[pointers]) != pointers):
        pointers = further
    return pointers
