"""Which of a series' rows stand for a step: the mean of samples, and the attempt that trained."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from tbframe._analysis.columns import Floats, Mask, floats, positions
from tbframe._analysis.series import Layout, attempts_of, changes, lay_out, lay_out_series
from tbframe._util.arrays import Array


def step_means(
    layout: Layout, stamps: Sequence[Array], *columns: Floats
) -> tuple[Layout, list[Floats]]:
    """Make one point of the values that a series has at one step: their mean, on the last row.

    The arrays are in the layout's order. ``stamps`` are the steps, then anything else that tells
    points apart. A series with one step only is left as it is, in the order written.
    """
    opens = changes(*stamps)
    opens[layout.starts] = True
    if opens.all():
        return layout, list(columns)
    steps = stamps[0]
    has_one_step = np.minimum.reduceat(steps, layout.starts) == np.maximum.reduceat(
        steps, layout.starts
    )
    starts = np.flatnonzero(opens | has_one_step.repeat(layout.lengths))
    lengths = np.diff(starts, append=len(steps))
    with np.errstate(invalid="ignore", over="ignore"):
        means = [np.add.reduceat(column, starts) / lengths for column in columns]
    return Layout(layout.rows(starts + lengths - 1), starts.searchsorted(layout.bounds)), means


def final_points(frame: pd.DataFrame) -> pd.DataFrame:
    """Each series' last row, with the value that stands for its step."""
    layout = lay_out_series(frame)
    steps, values = map(layout.arrange, (positions(frame, "step"), floats(frame, "value")))
    layout, [values] = step_means(layout, [steps], values)
    return frame.take(layout.rows(layout.lasts)).assign(value=values[layout.lasts])


def without_evaluations(frame: pd.DataFrame) -> pd.DataFrame:
    """Drop what an attempt that only evaluated logged under a curve's tag, unless it extends it."""
    if not _has_attempts(frame):
        return frame
    layout, pieces = _pieces(frame)
    is_curve = pieces["last"] > pieces["first"]
    trains = is_curve.groupby([pieces["run"], pieces["attempt"]]).transform("any")
    end = pieces["last"].where(is_curve).groupby(pieces["series"]).transform("max")
    is_dropped = (~trains & (pieces["first"] <= end + 1)).to_numpy()
    return _rows(frame, layout, ~is_dropped.repeat(layout.lengths))


def without_abandoned(frame: pd.DataFrame) -> pd.DataFrame:
    """Drop the points that a later attempt went back over."""
    if not _has_attempts(frame):
        return frame
    layout, pieces = _pieces(frame)
    backward = pieces[::-1]
    later = backward["first"].groupby(backward["series"]).cummin()
    limit = later.groupby(backward["series"]).shift(fill_value=np.inf).to_numpy()[::-1]
    steps = layout.arrange(positions(frame, "step"))
    return _rows(frame, layout, steps < limit.repeat(layout.lengths))


def _has_attempts(frame: pd.DataFrame) -> bool:
    return "attempt" in frame.columns and bool(attempts_of(frame).any())


def _pieces(frame: pd.DataFrame) -> tuple[Layout, pd.DataFrame]:
    """A group and a row for each attempt at each series, in order."""
    attempts = frame.assign(attempt=attempts_of(frame))
    layout = lay_out_series(attempts)
    heads, steps = layout.heads(attempts), positions(frame, "step")
    return layout, pd.DataFrame(
        {
            "run": lay_out(heads, ["run"]).numbers(),
            "series": lay_out(heads, ["run", "tag"]).numbers(),
            "attempt": heads["attempt"].to_numpy(),
            "first": steps[layout.rows(layout.starts)].astype(float),
            "last": steps[layout.rows(layout.lasts)].astype(float),
        }
    )


def _rows(frame: pd.DataFrame, layout: Layout, kept: Mask) -> pd.DataFrame:
    return frame if kept.all() else frame[layout.restore(kept)]
