"""Choose at most n points of each series, keeping its ends and extremes.

The interior of a series is divided into buckets of equal count, and each gives its lowest and
highest point. A series can be thinned in parts: take the ``candidates`` of each part, then
``choose`` among them all.
"""

import numpy as np

from tbframe._util.arrays import Array, group_starts, ranks_within


def thin(values: Array | None, lengths: Array, n: int) -> Array:
    """Return the positions to keep, of series that lie end to end in step order.

    Without values, the points kept are evenly spaced.
    """
    lengths = np.asarray(lengths, np.int64)
    series = np.arange(len(lengths)).repeat(lengths)
    return choose(values, series, ranks_within(lengths), lengths[series], n)


def candidates(values: Array | None, series: Array, rank: Array, total: Array, n: int) -> Array:
    """The positions that may survive, given each row's series, rank in it, and its length."""
    keep = total <= n
    if keep.all():
        return np.arange(len(keep))
    last = total - 1
    if values is None:
        # The first row to reach each of n marks, counted from the end so that n=1 keeps that.
        from_end, spacing = last - rank, np.maximum(last, 1)
        keep |= (from_end == 0) | (
            from_end * (n - 1) // spacing > (from_end - 1) * (n - 1) // spacing
        )
        return keep.nonzero()[0]

    keep |= (rank == 0) | (rank == last)
    buckets = max(1, (n - 1) // 2)
    # The ends fall outside 0..buckets-1, and so take no interior point's place.
    starts = group_starts(series, (rank - 1) * buckets // np.maximum(total - 2, 1))
    sizes = np.diff(starts, append=len(values))
    missing = np.isnan(values)
    for extreme, side in ((np.fmin, 0), (np.fmax, -1)):
        best = extreme.reduceat(values, starts).repeat(sizes)
        hits = ((values == best) | np.isnan(best) if missing.any() else values == best).nonzero()[0]
        # The first lowest and the last highest: a flat bucket still gives two points.
        keep[hits[hits.searchsorted(starts + sizes if side else starts) + side]] = True
    if len(gaps := missing.nonzero()[0]):
        keep[gaps[group_starts(series[gaps])]] = True
    return keep.nonzero()[0]


def choose(values: Array | None, series: Array, rank: Array, total: Array, n: int) -> Array:
    """Like ``candidates``, but never more than ``n`` for a series."""
    kept = candidates(values, series, rank, total, n)
    if values is None or not len(kept):
        return kept
    starts = group_starts(series[kept])
    sizes = np.diff(starts, append=len(kept))
    if sizes.max() <= n:
        return kept

    # Up to four points too many: the least remarkable go.
    values, rank, total = values[kept], rank[kept], total[kept]
    owner = np.arange(len(starts)).repeat(sizes)
    finite = np.isfinite(values)
    with np.errstate(all="ignore"):
        middle = np.add.reduceat(np.where(finite, values, 0), starts) / sizes
        distance = np.nan_to_num(np.abs(values - middle[owner]), nan=0.0)
    priority = np.zeros(len(kept), np.int8)
    for level, marked in enumerate(
        [
            np.isnan(values),
            values == np.fmin.reduceat(values, starts)[owner],
            values == np.fmax.reduceat(values, starts)[owner],
        ],
        start=1,
    ):
        if len(hits := marked.nonzero()[0]):
            priority[hits[group_starts(owner[hits])]] = level
    priority[rank == 0] = 4
    priority[rank == total - 1] = 5
    by_merit = np.lexsort((-distance, -priority, owner))
    chosen: Array = kept[np.sort(by_merit[ranks_within(sizes) < n])]
    return chosen
