"""Confidence intervals for the mean, the median and the interquartile mean of a few runs.

``samples`` have a row for each interval wanted. A row holds ``sizes`` values of each task in turn,
rising within each task.
"""

import numpy as np

from tbframe._analysis.columns import Floats, Integers
from tbframe._util.arrays import Array

_RESAMPLES = 2000
_VALUES_AT_ONCE = 2_000_000


def cut_of(estimator: str, count: int) -> int:
    """Each estimator is the mean of what is left after cutting this many from either end."""
    return {"mean": 0, "iqm": count // 4, "median": (count - 1) // 2}[estimator]


def students_t(freedom: Array | float, ci: float) -> Floats:
    """How many standard errors an interval reaches either way. NaN without any freedom."""
    from scipy.special import stdtrit

    return np.asarray(stdtrit(freedom, (1 + ci) / 2))


def trimmed_variance(samples: Floats, cut: int) -> tuple[Floats, int]:
    """The variance of each sorted row's trimmed mean, and its degrees of freedom, after Yuen."""
    count, kept = samples.shape[-1], samples.shape[-1] - 2 * cut
    squares = _winsorized(samples, cut).var(axis=-1) * count
    return squares / (kept * (kept - 1)), kept - 1


def margins_within(
    values: Floats, cells: Integers, tasks: Integers, size: int, ci: float
) -> Floats:
    """How far the interval of each cell's mean reaches, by the spread within its tasks."""
    width = int(tasks.max(initial=0)) + 1
    parts = cells * width + tasks
    sizes = np.bincount(parts, minlength=size * width)
    deviations = values - (np.bincount(parts, values, len(sizes)) / sizes)[parts]
    squares = np.bincount(parts, deviations**2, len(sizes))
    variance, freedom = _variance_of_sum(squares.reshape(size, width), sizes.reshape(size, width))
    return students_t(freedom, ci) * np.sqrt(variance) / np.bincount(cells, minlength=size)


def bootstrap(samples: Floats, sizes: Integers, cut: int, ci: float) -> Floats:
    """The ends of the percentile interval of a trimmed mean, with runs drawn within each task.

    Runs are drawn by their rank, which leaves the interval's distribution as it is. With one task,
    or nothing cut, that makes each resample's estimate a fixed weighted sum of the row.
    """
    count, rng = samples.shape[1], np.random.default_rng(0)
    draws = rng.integers(sizes.repeat(sizes), size=(_RESAMPLES, count))
    draws = np.sort(draws + (sizes.cumsum() - sizes).repeat(sizes), axis=1)
    middle = slice(cut, count - cut)
    is_linear = len(sizes) == 1 or cut == 0
    weights = np.zeros((count, _RESAMPLES))
    np.add.at(weights, (draws[:, middle], np.arange(_RESAMPLES)[:, None]), 1)
    weights /= count - 2 * cut

    ends = []
    height = max(_VALUES_AT_ONCE // (_RESAMPLES if is_linear else draws.size), 1)
    for part in np.split(samples, range(height, len(samples), height)):
        if is_linear:
            estimates = part @ weights
        else:
            estimates = np.sort(part.take(draws, axis=1), axis=2)[:, :, middle].mean(axis=2)
        ends.append(np.quantile(estimates, [(1 - ci) / 2, (1 + ci) / 2], axis=1))
    return np.concatenate(ends, axis=1).clip(samples.min(axis=1), samples.max(axis=1))


def covering(samples: Floats, sizes: Integers, estimator: str, ci: float) -> Floats:
    """The ends of an interval of the median or the IQM that holds its level with few runs."""
    from scipy.special import bdtr, ndtri

    count = samples.shape[1]
    cut = cut_of(estimator, count)
    center = np.sort(samples, axis=1)[:, cut : count - cut].mean(axis=1)
    either_way = np.array([[-1.0], [1.0]])
    if len(sizes) > 1:
        # The bootstrap takes a spread measured on few runs for the true one, and underrates it
        # too. Its interval is widened as Student's is wider than the normal one.
        tasks = np.split(_winsorized(samples, count // 4), sizes.cumsum()[:-1], axis=1)
        squares = np.column_stack([task.var(axis=1) for task in tasks]) * sizes
        variance, freedom = _variance_of_sum(squares, sizes)
        wider = np.sqrt(variance / squares.sum(axis=1))
        wider *= students_t(freedom, ci) / ndtri((1 + ci) / 2)
        reach = bootstrap(samples, sizes, cut, ci) - center
        return np.asarray(center + reach * np.nan_to_num(wider, nan=1.0))
    if estimator == "iqm":
        variance, kept = trimmed_variance(samples, cut)
        return np.asarray(center + either_way * students_t(kept, ci) * np.sqrt(variance))
    # Two of the runs bound the median, whatever their distribution, once there are enough.
    if outside := np.count_nonzero(2 * bdtr(np.arange(count), count, 0.5) <= 1 - ci):
        return samples[:, [outside - 1, -outside]].T
    error = samples.std(axis=1, ddof=1) * np.sqrt(np.pi / 2 / count)  # That of normal scores.
    return np.asarray(center + either_way * students_t(count - 1, ci) * error)


def _winsorized(samples: Floats, cut: int) -> Floats:
    ordered = np.sort(samples, axis=-1)
    return samples.clip(ordered[..., [cut]], ordered[..., [-1 - cut]])


def _variance_of_sum(squares: Array, sizes: Integers) -> tuple[Floats, Floats]:
    """From each task's sum of squared deviations: with Satterthwaite's degrees of freedom.

    A task with one run shows no spread, and is taken to have that of the others.
    """
    freedoms = np.maximum(sizes - 1, 1)
    terms = squares * sizes / freedoms
    total = terms.sum(axis=-1)
    freedom = np.where(total > 0, total**2 / (terms**2 / freedoms).sum(axis=-1), 1)
    return total * sizes.sum(axis=-1) / np.where(sizes > 1, sizes, 0).sum(axis=-1), freedom
