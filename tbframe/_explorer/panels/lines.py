"""The lines of a chart model as the page takes them: with a bounded number of points."""

from typing import Any

import numpy as np

from tbframe._analysis import Floats, Integers
from tbframe._charts import Line
from tbframe._explorer.view import Range

_MOST_CROSSES = 5
_SAMPLE_POINTS = 100


def sent(line: Line, kept: Integers | None = None) -> dict[str, Any]:
    """A line with the points at these positions, or with all."""
    crosses = line.crosses(_MOST_CROSSES)
    taken = line if kept is None else line.take(kept)
    names = "x", "y", "raw", "n", "nonfinite", "bands", "run", "attempt"
    return {name: getattr(taken, name) for name in names} | {
        "crosses": crosses if len(crosses[0]) else None,
        "is_thinned": kept is not None,
    }


def points_to_keep(line: Line, most: int, window: Range | None, logx: bool) -> Integers | None:
    """The positions of at most this many points, or None if the line has no more.

    Most lie in the window. The rest cover the whole line, so that a page can zoom out by itself.
    """
    if len(line.x) <= most:
        return None
    if window is None:
        return line.thinned_places(max(most, 2), logx)
    span = line.places_within(*window)
    detail = span.start + line.take(span).thinned_places(max(most - most // 4, 2), logx)
    return np.union1d(line.thinned_places(max(most // 4, 2), logx), detail)


def even_sample(line: Line, window: Range | None) -> tuple[Floats, Floats]:
    """Points from which to judge what is an outlier, since thinning keeps just those."""
    line = line.within(*window) if window else line
    stride = -(-len(line.x) // _SAMPLE_POINTS) or 1
    return line.x[::stride], line.y[::stride]


def stretch_means(line: Line, kept: Integers) -> dict[str, Floats]:
    """For each kept point, the mean and count of the logged values since the one before it.

    From these a page can smooth a thinned line, which its spikes alone would pull askew.
    """
    values = line.y if line.raw is None else line.raw
    finite, starts = np.isfinite(values), np.append(0, kept[:-1] + 1)
    counts = np.add.reduceat(finite.astype(float), starts)
    means = np.add.reduceat(np.where(finite, values, 0), starts) / np.maximum(counts, 1)
    return {"means": np.where(finite[kept], means, np.nan), "counts": counts}
