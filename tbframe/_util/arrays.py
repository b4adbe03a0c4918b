"""Columns as NumPy arrays, and groups of consecutive rows in them."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

Array = NDArray[Any]
Columns = dict[str, Array]

#: The range of int64, and so of steps.
LOWEST, HIGHEST = -(2**63), 2**63 - 1

_HUGE_PAGE_BYTES = 2 << 20


def empty(length: int, dtype: DTypeLike) -> Array:
    """``np.empty``, but a large array lies wholly in huge pages, where the system has those.

    Its ends would otherwise take hundreds of page faults, as long as it takes to fill 5 MB.
    """
    size = length * np.dtype(dtype).itemsize
    if size < _HUGE_PAGE_BYTES // 2:
        return np.empty(length, dtype)
    room = np.empty(size + 2 * _HUGE_PAGE_BYTES, np.uint8)
    start = -room.__array_interface__["data"][0] % _HUGE_PAGE_BYTES
    return room[start : start + size].view(dtype)


def take(columns: Columns, chosen: Array | slice) -> Columns:
    return {name: column[chosen] for name, column in columns.items()}


def group_starts(*keys: Array) -> Array:
    """The positions at which any key differs from the row before."""
    opens = np.zeros(len(keys[0]), bool)
    opens[:1] = True
    for key in keys:
        opens[1:] |= key[1:] != key[:-1]
    return opens.nonzero()[0]


def ranks_within(lengths: Array) -> Array:
    """Count 0, 1, 2... through each of several groups of the given lengths."""
    ranks: Array = np.arange(lengths.sum()) - (lengths.cumsum() - lengths).repeat(lengths)
    return ranks


def ranges(starts: Array, lengths: Array) -> Array:
    """The numbers of several ranges, end to end."""
    numbers: Array = (starts - lengths.cumsum() + lengths).repeat(lengths)
    numbers += np.arange(len(numbers))
    return numbers


def mixed(hashes: Array, column: Array) -> Array:
    """Work a column of 64-bit values into each row's hash."""
    hashes = (hashes ^ column.view(np.uint64)) * np.uint64(0x9E3779B97F4A7C15)
    return np.asarray(hashes ^ hashes >> np.uint64(29))


def to_microseconds(seconds: Array) -> Array:
    """Round times to whole microseconds. Those that no timestamp can hold get NaT's code."""
    valid = np.abs(seconds) < 9e12
    rounded = np.rint(np.where(valid, seconds, 0) * 1e6).astype(np.int64)
    return np.where(valid, rounded, LOWEST)
