"""How a tag's series becomes one number."""

import math
from dataclasses import dataclass
from numbers import Real

import numpy as np

from tbframe import _conventions as conventions
from tbframe._analysis.columns import Floats, Integers, Mask
from tbframe._analysis.series import Layout, changes
from tbframe._analysis.smoothing import window_sums
from tbframe._util.messages import check_choice, check_count, warn
from tbframe.errors import SelectionWarning

THRESHOLD_HOWS = ("above", "below")
#: An area over less than this part of the median run says little about the runs.
_LEAST_SHARED = 0.5


@dataclass(frozen=True, slots=True)
class Measure:
    """How a tag's series becomes a score."""

    tag: str
    how: str = "last"
    window: int = 1
    threshold: float | None = None
    x: str = "step"

    def __post_init__(self) -> None:
        check_choice("how", self.how, ("last", "min", "max", "auc", *THRESHOLD_HOWS))
        check_count("window", self.window)
        if self.how not in THRESHOLD_HOWS and self.threshold is not None:
            raise ValueError(
                f"threshold={self.threshold!r} does not apply to how={self.how!r}. "
                "Use how='above' or 'below'."
            )
        is_number = isinstance(self.threshold, Real) and not math.isnan(self.threshold)
        if self.how in THRESHOLD_HOWS and not is_number:
            raise ValueError(
                f"threshold={self.threshold!r} is not valid. "
                f"how={self.how!r} needs the number to reach."
            )

    @property
    def better_end(self) -> str | None:
        """Whether the "min" or the "max" of the scores is best, if anything tells."""
        if self.how in ("last", "auc"):
            return conventions.better_end(str(self.tag))
        return "max" if self.how == "max" else "min"


def last_means(values: Floats, runs: Layout, window: int) -> list[float]:
    return [values[part][-window:].mean() for part in runs.slices()]


def extremes(values: Floats, runs: Layout, window: int, how: str) -> tuple[Integers, Floats]:
    """Where each run's best whole window first ends, and its mean: NaN if none is finite."""
    find, worst = (np.ndarray.argmin, np.inf) if how == "min" else (np.ndarray.argmax, -np.inf)
    places, found = runs.starts.copy(), np.full(len(runs), np.nan)
    for at, part in enumerate(runs.slices()):
        means = window_sums(values[part], window) / window if window > 1 else values[part]
        finite = np.isfinite(means)
        if finite.any():
            best = find(means if finite.all() else np.where(finite, means, worst))
            places[at], found[at] = part.start + best + window - 1, means[best]
    return places, found


def curves_over(xs: Floats, values: Floats, runs: Layout) -> list[tuple[Floats, Floats]]:
    """Each run's points that have an x, in its order."""
    curves = []
    for part in runs.slices():
        x, y = xs[part], values[part]
        order = np.argsort(x, kind="stable")
        order = order[np.isfinite(x[order])]
        curves.append((x[order], y[order]))
    return curves


def areas(
    curves: list[tuple[Floats, Floats]], runs: list[str], is_counted: Mask, name: str
) -> list[float]:
    """Each curve's mean height over the range of x that the counted runs all cover."""
    low, high = _shared_range(curves, runs, is_counted, name)
    return [_mean_height(x, y, low, high) for x, y in curves]


def reached_at(x: Floats, y: Floats, measure: Measure) -> float:
    assert measure.threshold is not None
    past = y >= measure.threshold if measure.how == "above" else y <= measure.threshold
    held = window_sums((past & np.isfinite(y)).astype(float), measure.window) == measure.window
    return float(x[held.argmax()]) if held.any() else math.nan


def _shared_range(
    curves: list[tuple[Floats, Floats]], runs: list[str], is_counted: Mask, name: str
) -> tuple[float, float]:
    ends = {
        run: (x[0], x[-1])
        for (x, _), run, counts in zip(curves, runs, is_counted, strict=True)
        if len(x) and counts
    }
    if not ends:
        return math.nan, math.nan
    late, early = max(ends, key=lambda run: ends[run][0]), min(ends, key=lambda run: ends[run][1])
    low, high = ends[late][0], ends[early][1]
    if low > high:
        raise ValueError(
            f"how='auc' needs a range of {name!r} that all the runs cover, but {early!r} ends at "
            f"{high:g} and {late!r} begins at {low:g}. Leave one out, or read with join_by= if "
            "they are parts of one training."
        )
    usual = float(np.median([last - first for first, last in ends.values()]))
    if high - low < _LEAST_SHARED * usual:
        shortest = min((early, late), key=lambda run: ends[run][1] - ends[run][0])
        message = (
            f"how='auc' scores every run by {name!r} {low:g} to {high:g} alone, which is all that "
            f"they share, though the median run spans {usual:g}. Leave out {shortest!r} and any "
            "like it, or choose the range with df.tb.select(steps=...)."
        )
        warn(SelectionWarning(message))
    return low, high


def _mean_height(x: Floats, y: Floats, low: float, high: float) -> float:
    if not (len(x) and x[0] <= low <= high <= x[-1]):
        return math.nan
    latest = np.roll(changes(x), -1)  # Of several points at one x.
    x, y = x[latest], y[latest]
    first, last = np.interp([low, high], x, y)
    if low == high:
        return float(first)
    inside = slice(x.searchsorted(low, "right"), x.searchsorted(high))
    x, y = np.concatenate([[low], x[inside], [high]]), np.concatenate([[first], y[inside], [last]])
    return float((np.diff(x) * (y[1:] + y[:-1])).sum() / 2 / (high - low))
