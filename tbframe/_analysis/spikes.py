"""Points that jump far above those before them."""

import math
from numbers import Real

import numpy as np
import pandas as pd

from tbframe._analysis.columns import (
    SCALAR_COLUMNS,
    Floats,
    floats,
    need_columns,
    rows_of_tag,
    take_rows,
    without_clashes,
)
from tbframe._analysis.series import lay_out_series
from tbframe._analysis.smoothing import window_sums
from tbframe._util.messages import check_count, plural, warn
from tbframe.errors import SelectionWarning


def spikes(frame: pd.DataFrame, tag: str, *, window: int = 128, sigma: float = 6) -> pd.DataFrame:
    """Return the rows more than ``sigma`` deviations above the ``window`` finite points before."""
    window = check_count("window", window, least=2)
    if isinstance(sigma, bool) or not isinstance(sigma, Real) or not 0 <= sigma < math.inf:
        raise ValueError(f"sigma={sigma!r} is not valid. Use a number of deviations, such as 6.")
    need_columns(frame, SCALAR_COLUMNS, "spikes")
    points = frame[rows_of_tag(frame, tag)]
    layout = lay_out_series(points)
    if 0 < (longest := int(layout.lengths.max(initial=0))) <= window:
        message = (
            f"spikes() could judge no point: {tag!r} has at most {plural(longest, 'point')} in a "
            f"run, and each needs window={window} before it. Use a smaller window."
        )
        warn(SelectionWarning(message))

    values, z = layout.arrange(floats(points, "value")), np.full(len(points), np.nan)
    for part in layout.slices():
        finite = np.isfinite(values[part])
        z[part][finite] = _z_scores(values[part][finite], window)
        if not finite.all():
            z[part][np.isposinf(values[part]) & (finite.cumsum() >= window)] = np.inf
    found = np.flatnonzero(z > sigma)
    return without_clashes(take_rows(points, layout.rows(found)), ["z"]).assign(z=z[found])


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
