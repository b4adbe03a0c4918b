"""Call trees as arrays of parent positions. Nothing here recurses, so any depth will do."""

from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

Integers = NDArray[np.int64]
Number = TypeVar("Number", np.int64, np.float64)

ROOT = -1


def nest(lane: Integers, start: Integers, end: Integers) -> Integers:
    """Find the innermost span around each span of a lane, in one ordered sweep.

    An instant is a span of no length: it lies in the spans with ``start <= time < end``. Of two
    spans with the same ends, the one listed first is the parent. Rounded clocks let
    spans overlap, so a span counts as inside another if its middle is.
    """
    order = np.lexsort((-end, start, lane))
    middle = start + (end - start) // 2
    parents = []
    for members in np.split(order, np.flatnonzero(np.diff(lane[order])) + 1):
        stack: list[tuple[int, int]] = []
        top, top_end = ROOT, np.iinfo(np.int64).max
        for span, span_middle, span_end in zip(
            members.tolist(), middle[members].tolist(), end[members].tolist(), strict=True
        ):
            while top_end <= span_middle:
                top, top_end = stack.pop()
            parents.append(top)
            stack.append((top, top_end))
            top, top_end = span, span_end
    parent = np.empty(len(order), dtype=np.int64)
    parent[order] = parents
    return parent


def depths(parent: Integers) -> Integers:
    """Count each span's ancestors, doubling the stride in every round."""
    depth: Integers = (parent != ROOT).astype(np.int64)
    above = parent.copy()
    while len(climbing := np.flatnonzero(above != ROOT)):
        depth[climbing] += depth[above[climbing]]
        above[climbing] = above[above[climbing]]
    return depth


def nearest(span: Integers, parent: Integers, wanted: NDArray[np.bool_]) -> Integers:
    """Replace each span by the closest wanted one among itself and its ancestors."""
    step = np.append(np.where(wanted, np.arange(len(parent)), parent), ROOT)
    while not np.array_equal(further := step[step], step):
        step = further
    found: Integers = step[span]
    return found


def _levels(depth: Integers) -> list[Integers]:
    return np.split(np.argsort(depth, kind="stable"), np.cumsum(np.bincount(depth))[:-1])


def sum_upward(own: NDArray[Number], parent: Integers, depth: Integers) -> NDArray[Number]:
    """Add to each span's amounts those of all its descendants."""
    total = own.copy()
    for level in _levels(depth)[:0:-1]:
        np.add.at(total, parent[level], total[level])
    return total


def uncovered(start: Integers, end: Integers, parent: Integers) -> Integers:
    """Measure the part of each span that none of its children covers."""
    child = np.flatnonzero(parent != ROOT)
    child = child[np.lexsort((start[child], parent[child]))]
    above = parent[child]
    length = end - start
    # With the parents laid end to end, one running maximum finds the overlaps of all siblings.
    shift = (np.cumsum(length) - end)[above]
    left = np.clip(start[child], start[above], end[above]) + shift
    right = np.maximum.accumulate(np.clip(end[child], start[above], end[above]) + shift)
    left[1:] = np.maximum(left[1:], right[:-1])
    np.subtract.at(length, above, right - left)
    return length
