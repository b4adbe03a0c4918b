"""The reader's filters, on a frame."""

import numpy as np
import pandas as pd

from tbframe._analysis.columns import (
    Integers,
    Mask,
    equality_codes,
    floats,
    need_columns,
    positions,
    take_rows,
)
from tbframe._analysis.series import Layout, lay_out_series, split_into_points
from tbframe._kinds import kind_of
from tbframe._query import Steps, parse_steps, thin
from tbframe._util.messages import check_count
from tbframe._util.names import Selection, match_names


def select(
    frame: pd.DataFrame, runs: Selection = None, tags: Selection = None, steps: Steps = None
) -> pd.DataFrame:
    """Return the rows that the reader would give for these filters, in the frame's order."""
    step_filter = parse_steps(steps)
    kept = _named_rows(frame, "run", runs) & _named_rows(frame, "tag", tags)
    if step_filter is not None and step_filter.last:
        need_columns(frame, ("run", "tag", "step"), "select")
        points, counts = split_into_points(frame, lay_out_series(frame))
        kept &= _rows_of_points(points, np.cumsum(counts) - 1)
    elif step_filter is not None:
        need_columns(frame, ("step",), "select")
        kept &= step_filter.mask(positions(frame, "step"))
    return take_rows(frame, np.flatnonzero(kept))


def _named_rows(frame: pd.DataFrame, what: str, wanted: Selection) -> Mask:
    """The rows whose run, or tag, is among the wanted names and patterns."""
    if wanted is not None:
        need_columns(frame, (what,), "select")
    if wanted is None or len(frame) == 0:
        return np.ones(len(frame), bool)
    codes, distinct = equality_codes(frame[what])
    names = [str(name) for name in distinct]
    matched = set(match_names(names, wanted, what))
    return np.array([*(name in matched for name in names), False])[codes]


def downsample(frame: pd.DataFrame, n: int) -> pd.DataFrame:
    """Return at most ``n`` points of each series, with its ends and extremes among them."""
    n = check_count("n", n)
    need_columns(frame, ("run", "tag", "step"), "downsample")
    points, counts = split_into_points(frame, lay_out_series(frame))
    has_values = "value" in frame.columns and kind_of(frame) == "scalars"
    values = points.arrange(floats(frame, "value")) if has_values else None
    chosen = thin(values, counts, n)
    return take_rows(frame, np.flatnonzero(_rows_of_points(points, chosen)))


def _rows_of_points(points: Layout, chosen: Integers) -> Mask:
    is_chosen = np.zeros(len(points), bool)
    is_chosen[chosen] = True
    return points.restore(np.repeat(is_chosen, points.lengths))
