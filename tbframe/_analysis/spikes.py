"""Points that jump far above those before them."""

import math
from itertools import pairwise
from numbers import Real

import numpy as np
import pandas as pd

from tbframe._analysis.columns import (
    SCALAR_COLUMNS,
    Floats,
    floats,
    need_columns,
    positions,
    rows_of_tag,
    take_rows,
    without_clashes,
)
from tbframe._analysis.points import without_evaluations
from tbframe._analysis.series import attempts_of, lay_out_points
from tbframe._analysis.smoothing import window_sums
from tbframe._util.arrays import group_starts
from tbframe._util.messages import check_count, plural, warn
from tbframe.errors import SelectionWarning


def spikes(frame: pd.DataFrame, tag: str, *, window: int = 128, sigma: float = 6) -> pd.DataFrame:
    """Return the rows more than ``sigma`` deviations above the ``window`` finite points before."""
    window = check_count("window", window, least=2)
    if isinstance(sigma, bool) or not isinstance(sigma, Real) or not 0 <= sigma < math.inf:
        raise ValueError(f"sigma={sigma!r} is not valid. Use a number of deviations, such as 6.")
    need_columns(frame, SCALAR_COLUMNS, "spikes")
    frame = without_evaluations(frame)
    points = frame[rows_of_tag(frame, tag)]
    attempts, steps = attempts_of(points), positions(points, "step")
    layout = lay_out_points(points, ["run"], attempts, steps)
    if 0 < (longest := int(layout.lengths.max(initial=0))) <= window:
        message = (
            f"spikes() could judge no point: {tag!r} has at most {plural(longest, 'point')} in a "
            f"run, and each needs window={window} before it. Use a smaller window."
        )
        warn(SelectionWarning(message))

    attempts, steps = layout.arrange(attempts), layout.arrange(steps)
    values, z = layout.arrange(floats(points, "value")), np.full(len(points), np.nan)
    for run in layout.slices():
        starts = run.start + group_starts(attempts[run])
        history = np.arange(0)
        for start, stop in pairwise([*starts.tolist(), run.stop]):
            # A resume goes on from the points before its first step.
            history = history[steps[history] < steps[start]]
            z[start:stop] = _z_after(values[history], values[start:stop], window)
            if stop < run.stop:
                history = np.append(history, np.arange(start, stop))
    found = np.flatnonzero(z > sigma)
    return without_clashes(take_rows(points, layout.rows(found)), ["z"]).assign(z=z[found])


def _z_after(history: Floats, own: Floats, window: int) -> Floats:
    """How far each of ``own`` lies above the finite points before it. Infinity is far."""
    values = np.append(history, own)
    finite, z = np.isfinite(values), np.full(len(values), np.nan)
    z[finite] = _z_scores(values[finite], window)
    if not finite.all():
        z[np.isposinf(values) & (finite.cumsum() >= window)] = np.inf
    return z[len(history) :]


def _z_scores(values: Floats, window: int) -> Floats:
    z = np.full(len(values), np.nan)
    if len(values) <= window:
        return z
    # Each window is measured from a value within it, so that a large mean cannot swamp the spread.
    origins = values[window - 1 :: window]
    with np.errstate(all="ignore"):
        sums, squares = (window_sums(values, window, origins, power)[:-1] for power in (1, 2))
        means = sums / window
        deviations = np.sqrt((squares - sums * means) / (window - 1))
        z[window:] = (values[window:] - origins.repeat(window)[: len(sums)] - means) / deviations
    return z
