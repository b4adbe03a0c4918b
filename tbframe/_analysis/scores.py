"""One number for each run, and its statistics over groups of runs."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from tbframe._analysis.columns import (
    SCALAR_COLUMNS,
    Floats,
    Integers,
    Mask,
    column_list,
    floats,
    need_columns,
    positions,
    rows_of_tag,
    seconds,
    take_rows,
    without_clashes,
)
from tbframe._analysis.pooling import warn_of_pooling
from tbframe._analysis.series import (
    attempts_of,
    changes,
    lay_out,
    lay_out_points,
    need_constants,
    run_constants,
    without_placeholders,
)
from tbframe._analysis.smoothing import window_sums
from tbframe._analysis.statistics import Estimate, describe
from tbframe._analysis.timing import with_x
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


@dataclass(frozen=True, slots=True)
class Scores:
    """The score of each run that logs a tag."""

    measure: Measure
    #: The tag's rows.
    points: pd.DataFrame
    #: A row of the frame for each run, which gives its name and hyperparameters.
    runs: pd.DataFrame
    values: Floats
    #: Whether the run's last point is NaN or infinite.
    diverged: Mask

    @property
    def counted(self) -> Floats:
        """The scores that a group's statistics describe. A diverged run has none."""
        return np.where(self.diverged | np.isinf(self.values), np.nan, self.values)

    def by(self, keys: Sequence[str], estimate: Estimate) -> tuple[pd.DataFrame, Integers]:
        """A row of statistics for each group, and the group of each run."""
        groups = lay_out(self.runs, keys)
        numbers = groups.numbers()
        table = describe(self.counted, numbers, len(groups), estimate)
        if self.measure.how in THRESHOLD_HOWS:
            missed = numbers[np.isnan(self.values) & ~self.diverged]
            table["missed"] = np.bincount(missed, minlength=len(groups))
            table["nonfinite"] -= table["missed"]
        labels = take_rows(self.runs[list(keys)], groups.rows(groups.starts))
        return pd.concat([without_clashes(labels, table.columns), table], axis=1), numbers


def score(
    frame: pd.DataFrame,
    measure: Measure,
    by: str | Sequence[str] | None = None,
    estimate: Estimate | None = None,
) -> pd.DataFrame:
    """Return a row for each run, or with ``by`` or an estimator for each group of runs."""
    keys, estimate = column_list("by", by), estimate or Estimate()
    scores = score_runs(frame, measure, keys, "score")
    if by is not None or estimate.is_chosen:
        warn_of_pooling(scores.points, keys)
        return scores.by(keys, estimate)[0]
    table = scores.runs[["run", *run_constants(frame)]]
    table.insert(1, "value", scores.values)
    return table


def score_runs(frame: pd.DataFrame, measure: Measure, keys: Sequence[str], caller: str) -> Scores:
    """Score the runs, and check that they can be grouped by ``keys``."""
    frame = with_x(frame, measure.x)
    need_columns(frame, [*SCALAR_COLUMNS, measure.x, *keys], caller)
    points = without_placeholders(frame[rows_of_tag(frame, measure.tag)])
    need_constants(points, keys)
    layout = lay_out_points(points, ["run"], attempts_of(points), positions(points, "step"))
    values = layout.arrange(floats(points, "value"))
    runs = take_rows(points, layout.rows(layout.lasts))
    diverged = ~np.isfinite(values[layout.lasts])
    window, how = measure.window, measure.how

    with np.errstate(invalid="ignore", over="ignore"):
        if how == "last":
            scores = [values[part][-window:].mean() for part in layout.slices()]
        elif how in ("min", "max"):
            scores = [_extreme(values[part], window, how) for part in layout.slices()]
        else:
            steps, xs = (layout.arrange(seconds(points, name)) for name in ("step", measure.x))
            columns: Sequence[Any] = layout.arrange(attempts_of(points)), steps, xs, values
            curves = [_curve(*(column[part] for column in columns)) for part in layout.slices()]
            if how == "auc":
                low, high = _shared_range(curves, runs["run"].tolist(), diverged, measure.x)
                scores = [_mean_height(x, y, low, high) for x, y in curves]
            else:
                scores = [_reached_at(x, y, measure) for x, y in curves]
    return Scores(measure, points, runs, np.array(scores, float), diverged)


def _extreme(values: Floats, window: int, how: str) -> float:
    """The finite extreme of the means of whole windows."""
    means = window_sums(values, window) / window if window > 1 else values
    means = means[np.isfinite(means)]
    return float(getattr(means, how)()) if len(means) else math.nan


def _curve(attempts: Integers, steps: Floats, x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """A run's points in the order of x, less those that a later attempt went back over."""
    kept = np.isfinite(x)
    if attempts[0] != attempts[-1]:
        kept &= steps < np.append(np.minimum.accumulate(steps[:0:-1])[::-1], np.inf)
    order = np.argsort(x[kept], kind="stable")
    return x[kept][order], y[kept][order]


def _reached_at(x: Floats, y: Floats, measure: Measure) -> float:
    assert measure.threshold is not None
    past = y >= measure.threshold if measure.how == "above" else y <= measure.threshold
    held = window_sums((past & np.isfinite(y)).astype(float), measure.window) == measure.window
    return float(x[held.argmax()]) if held.any() else math.nan


def _shared_range(
    curves: list[tuple[Floats, Floats]], runs: list[str], diverged: Mask, name: str
) -> tuple[float, float]:
    """The range of x that the runs all cover. One that diverged does not cut the others short."""
    ends = {
        run: (x[0], x[-1])
        for (x, _), run, failed in zip(curves, runs, diverged, strict=True)
        if len(x) and not failed
    }
    if not ends:
        return math.nan, math.nan
    late, early = max(ends, key=lambda run: ends[run][0]), min(ends, key=lambda run: ends[run][1])
    low, high = ends[late][0], ends[early][1]
    if low > high:
        raise ValueError(
            f"how='auc' needs a range of {name!r} that all the runs cover, but {early!r} ends at "
            f"{high:g} and {late!r} begins at {low:g}. Leave one out, or read with join=True if "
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
