"""A chart as plain arrays: panels of lines, which a view zooms, thins and draws."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from tbframe._analysis import Floats, Integers
from tbframe._charts.labels import Groups
from tbframe._query import thin
from tbframe._util.arrays import group_starts


class Line(NamedTuple):
    """One series, or the average of several. Its arrays all have one length."""

    #: Finite. Times are seconds since 1970.
    x: Floats
    y: Floats
    #: The values before smoothing.
    raw: Floats | None = None
    #: For an average, how many runs are finite at each point, and how many are not.
    n: Floats | None = None
    nonfinite: Floats | None = None
    #: The lower and upper edge of each of the chart's bands.
    bands: tuple[tuple[Floats, Floats], ...] = ()
    #: Its place among the chart's ``colours``.
    colour: int = 0
    tag: str = ""
    #: None for an average.
    run: str | None = None
    attempt: int | None = None
    #: Its place among the chart's ``styles``.
    style: int = 0

    def take(self, points: Integers | slice) -> "Line":
        arrays: Any = (None if array is None else array[points] for array in self[:5])
        bands = tuple((low[points], high[points]) for low, high in self.bands)
        return Line._make([*arrays, bands, *self[6:]])

    def within(self, low: float, high: float) -> "Line":
        """The points in a range of x, and one beyond each edge so that the line reaches it."""
        return self.take(self.places_within(low, high))

    def places_within(self, low: float, high: float) -> slice:
        before = np.append(self.x >= low, True).argmax()
        after = np.append(self.x[::-1] <= high, True).argmax()
        return slice(max(before - 1, 0), len(self.x) - after + 1)

    def thinned(self, most: int, logx: bool = False) -> "Line":
        """At most this many points, with the spikes of the line, of ``raw`` and of the band."""
        return self if len(self.x) <= most else self.take(self.thinned_places(most, logx))

    def thinned_places(self, most: int, logx: bool) -> Integers:
        """The positions of the points of ``thinned``."""
        if len(self.x) <= most:
            return np.arange(len(self.x))
        drawn = [a for a in (self.y, self.raw, *next(iter(self.bands), ())) if a is not None]
        kept = np.sort(np.concatenate([_thin(a, max(most // len(drawn), 2), logx) for a in drawn]))
        return np.asarray(kept[group_starts(kept)])  # np.unique takes several times as long.

    def crosses(self, most: int, logy: bool = False) -> tuple[Floats, Floats]:
        """Where a run goes NaN or infinite, at the height the line last had: NaN if it has none."""
        failed = ~np.isfinite(self.y) if self.nonfinite is None else self.nonfinite
        if not failed.any():
            return self.x[:0], self.y[:0]
        places = np.flatnonzero(np.diff(failed.astype(float), prepend=0) > 0)
        places = places[thin(None, np.array([len(places)]), most)]
        visible = np.isfinite(self.y) & ((self.y > 0) | (not logy))
        before = np.maximum(np.cumsum(visible)[places] - 1, 0)
        return self.x[places], np.append(self.y[visible], np.nan)[before]


class Panel(NamedTuple):
    title: str
    lines: list[Line]


@dataclass(frozen=True, slots=True)
class Chart:
    #: "scalars", "histograms" or "pr_curves".
    kind: str
    #: The name and dtype of the column along the x axis.
    x: str
    x_dtype: Any
    panels: list[Panel]
    #: The legend's entries: what the colours stand for, and what the dashes do.
    colours: Groups
    styles: Groups
    #: What each of a line's bands shows, outermost first.
    bands: list[str]


def y_range(
    lines: Sequence[Line], logy: bool = False, robust: bool = False
) -> tuple[float, float] | None:
    """Room for the lines, and only so much more for bands: one from two seeds dwarfs a curve.

    A robust range leaves out what lies far beyond the middle 90% of every line. It needs the lines
    before they are thinned, which favours their outliers.
    """

    def visible(*arrays: Floats | None) -> Floats:
        values = np.concatenate([np.empty(0), *(array for array in arrays if array is not None)])
        values = np.log10(values[values > 0]) if logy else values
        return np.extract(np.isfinite(values), values)

    curves = visible(*(array for line in lines for array in (line.y, line.raw)))
    if not len(curves):
        return None
    if robust:
        middles = np.concatenate([_middle(visible(line.y)) for line in lines])
        if len(middles) and (reach := np.ptp(middles) / 2):
            curves = curves[(curves >= middles.min() - reach) & (curves <= middles.max() + reach)]
    low, high = curves.min(), curves.max()
    edges = visible(*(edge for line in lines for band in line.bands for edge in band))
    beyond = np.array([low - edges.min(initial=low), edges.max(initial=high) - high])
    if span := high - low:  # A band that nearly fits is shown whole.
        beyond = np.where(beyond <= span / 2, beyond, span / 4)
    ends = np.array([low - beyond[0], high + beyond[1]])
    low, high = (10**ends if logy else ends).tolist()
    return low, high


def _middle(values: Floats) -> Floats:
    """The ends of the middle 90%, which from five values on leaves out one at either end."""
    if len(values) < 5:
        return values
    cut = max(len(values) // 20, 1)
    return np.partition(values, [cut, -1 - cut])[[cut, -1 - cut]]


def _thin(y: Floats, most: int, logx: bool) -> Integers:
    """At most this many positions, in any order: the ends, and the extremes of equal buckets."""
    finite = np.isfinite(y)
    if logx or most < 4 or not finite.all():
        # A log axis spreads out the start, so each decade of points gets the same share.
        decades: Any = 10 ** np.arange(1, np.log10(len(y))) if logx and most >= 100 else []
        lengths = np.diff([0, *decades, len(y)])
        # An infinity is not drawn, and must not take the place of a spike that is.
        return thin(np.where(finite, y, np.nan), lengths, most // len(lengths))
    # As the rows of a matrix, buckets are many times quicker to search than in `thin`.
    width = -(-len(y) // (most // 2 - 1))
    whole = len(y) // width * width
    matrix, starts, rest = y[:whole].reshape(-1, width), np.arange(0, whole, width), y[whole:]
    kept = [starts + matrix.argmin(axis=1), starts + matrix.argmax(axis=1), [0, len(y) - 1]]
    if len(rest):
        kept.append([whole + int(rest.argmin()), whole + int(rest.argmax())])
    return np.concatenate(kept)
