"""Divide the pieces of a read into lots of bounded size, even within one series."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from tbframe._index import Pieces
from tbframe._query.rows import interleaved, with_series
from tbframe._util.arrays import HIGHEST, LOWEST, Array, group_starts, ranks_within

#: The steps of an interleaved series are sampled this many times for each lot.
_SAMPLES = 8


def lots_of(pieces: Pieces, size: int, most_points: int | None) -> Iterator[Pieces]:
    """Lots of about ``size`` points, in the order of the rows.

    If only ``most_points`` of each series are wanted, choosing them takes the whole series.
    """
    pieces = with_series(pieces)
    series = pieces["series"]
    bounds = np.append(group_starts(series), len(pieces))
    counts = np.bincount(series, pieces["count"]).astype(np.int64)
    counts = np.minimum(counts, most_points) if most_points else counts
    is_long = (counts > size) & (most_points is None)
    lots = group_starts((counts.cumsum() - counts) // size, is_long.cumsum() * is_long)
    for first, stop in pairwise([*lots.tolist(), len(counts)]):
        lot = pieces.take(slice(bounds[first], bounds[stop]))
        if not is_long[first]:
            yield lot
        elif len(interleaved(lot)):
            yield from _by_steps(lot, size)
        else:
            yield from _by_rows(lot, size)


def _by_rows(series: Pieces, size: int) -> Iterator[Pieces]:
    parts = -(-series["count"] // size)
    cut, skipped = series.take(np.arange(len(series)).repeat(parts)), ranks_within(parts) * size
    cut = cut.assign(start=cut["start"] + skipped, count=np.minimum(cut["count"] - skipped, size))
    lots = group_starts((cut["count"].cumsum() - cut["count"]) // size)
    for ends in pairwise([*lots.tolist(), len(cut)]):
        yield cut.take(slice(*ends))


def _by_steps(series: Pieces, size: int) -> Iterator[Pieces]:
    """For parallel writers, whose rows have to be merged."""
    samples: list[Array] = []
    for at in range(len(series)):
        steps = series.take(slice(at, at + 1)).load(["step"])["step"]
        samples.append(steps[:: max(size // _SAMPLES, 1)].copy())
    starts = np.unique(np.sort(np.concatenate(samples))[::_SAMPLES]).tolist()
    for low, after in pairwise([LOWEST, *starts[1:], HIGHEST + 1]):
        yield series.between(low, after - 1)
