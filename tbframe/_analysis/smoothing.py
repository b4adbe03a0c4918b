"""Smooth each series. Non-finite values stay in place and touch no other point."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

from tbframe._analysis.columns import (
    SCALAR_COLUMNS,
    Floats,
    check_fraction,
    floats,
    need_columns,
    with_columns,
)
from tbframe._analysis.series import lay_out_series
from tbframe._util.messages import check_choice, check_count

_Smoother = Callable[[Floats], Floats]


def smooth(
    frame: pd.DataFrame, weight: float = 0.6, *, method: str = "ema", window: int | None = None
) -> pd.DataFrame:
    """Return the frame with ``value`` smoothed and the original in ``raw``."""
    weight = check_fraction("weight", weight, zero=True)
    check_choice("method", method, ("ema", "mean", "median", "gaussian"))
    if window is None:
        # The odd number of points whose mean removes about as much noise as this EMA.
        window = round((1 + weight) / (1 - weight)) | 1
    elif method == "ema":
        raise ValueError(
            f"window={window!r} does not apply to method='ema'. "
            "Set weight, or use method='mean', 'median' or 'gaussian'."
        )
    window = check_count("window", window)
    need_columns(frame, SCALAR_COLUMNS, "smooth")

    layout = lay_out_series(frame)
    values = layout.arrange(floats(frame, "value"))
    smoother: _Smoother
    if method == "ema":
        smoother = _ema(weight, longest=int(layout.lengths.max(initial=1)))
    elif method == "median":
        smoother = partial(_median, window=window)
    else:
        smoother = partial(_weighted_mean, window=window, gaussian=method == "gaussian")

    smoothed = np.empty_like(values)
    for part in layout.slices():
        smoothed[part] = _where_finite(smoother, values[part])

    result = with_columns(frame, {"value": layout.restore(smoothed)})
    raw = frame["value"]
    if "raw" in frame.columns:  # It has gaps after a concat with rows that were never smoothed.
        raw = frame["raw"].mask(frame["raw"].isna().to_numpy(), raw.to_numpy())
    result["raw"] = raw  # As a Series, which pandas 3 copies only if one side is written to.
    return result


def moving_average(weight: float, longest: int) -> _Smoother:
    """The default method of ``smooth``, for series in step order of at most this many points."""
    return partial(_where_finite, _ema(weight, longest))


def _where_finite(smoother: _Smoother, series: Floats) -> Floats:
    finite = np.isfinite(series)
    if finite.all():
        return smoother(series)
    smoothed = series.copy()
    if finite.any():
        smoothed[finite] = smoother(series[finite])
    return smoothed


def window_sums(
    values: Floats, window: int, origins: Floats | None = None, power: int = 1
) -> Floats:
    """The sum of each whole window of values, in the order of their first items.

    Cut into blocks of that length, a window is the end of one block and the start of the next.
    So nothing is subtracted from a running sum, which a spike or a NaN would spoil for good.
    With an origin for each block, the windows that start in it sum ``(value - origin) ** power``.
    """
    if len(values) < window:
        return values[:0]
    blocks = np.append(values, np.zeros(window - len(values) % window)).reshape(-1, window)
    ends, starts = blocks[:-1, ::-1], blocks[1:, :-1]
    if origins is not None:
        ends, starts = ((part - origins[:, None]) ** power for part in (ends, starts))
    sums = ends.cumsum(axis=1)[:, ::-1]
    sums[:, 1:] += starts.cumsum(axis=1)
    return sums.ravel()[: len(values) - window + 1]


def _ema(weight: float, longest: int) -> _Smoother:
    """TensorBoard's moving average, corrected for its start at zero."""
    from scipy.linalg.blas import dtbsv

    band = np.full((2, longest), -weight, order="F")

    def average(series: Floats) -> Floats:
        # s[i] - weight * s[i-1] = (1 - weight) * y[i] is a bidiagonal system. Solving it is as
        # quick as scipy.signal.lfilter, which takes four times as long to import.
        solved: Floats = dtbsv(
            1, band[:, : len(series)], (1 - weight) * series, trans=1, diag=1, overwrite_x=1
        )
        return solved

    # 1 - weight**n, by the same recurrence: the same bits however long the series is.
    total_weight = average(np.ones(longest))

    def smoother(series: Floats) -> Floats:
        smoothed = average(series)
        smoothed /= total_weight[: len(series)]
        # Rounding would put a ripple on a series that has not moved yet.
        flat = int((series != series[0]).argmax()) or len(series)
        smoothed[:flat] = series[0]
        return smoothed

    return smoother


def _median(series: Floats, window: int) -> Floats:
    rolling = pd.Series(series).rolling(min(window, 2 * len(series)), center=True, min_periods=1)
    return rolling.median().to_numpy()


def _weighted_mean(series: Floats, window: int, gaussian: bool) -> Floats:
    # Each window is summed afresh: a running sum never recovers its precision after a spike.
    reach = len(series) - 1
    before, after = min(window // 2, reach), min((window - 1) // 2, reach)
    offsets = np.arange(after, -before - 1, -1) + (0.5 if window % 2 == 0 else 0)
    kernel = np.exp(-0.5 * (offsets * 6 / window) ** 2) if gaussian else np.ones(len(offsets))
    kernel /= kernel.sum()
    centred = slice(after, after + len(series))
    total_weight = np.convolve(np.ones(len(series)), kernel)[centred]
    means = np.convolve(series, kernel)[centred] / total_weight
    clipped: Floats = np.clip(means, series.min(), series.max())
    return clipped
