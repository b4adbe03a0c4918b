"""Statistics over runs, which count the diverged ones instead of losing them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from tbframe._analysis import intervals
from tbframe._analysis.columns import Floats, Integers, check_fraction, need_columns
from tbframe._analysis.series import lay_out
from tbframe._kinds import kind_of
from tbframe._util.messages import check_choice, some

STATISTICS = ("mean", "std", "median", "min", "max", "ci_low", "ci_high", "n", "nonfinite")
_NEVER_KEYS = ("tag", "index", "level_0", *STATISTICS)
#: The columns that follow ``STATISTICS`` once an estimator or a band is chosen.
ESTIMATES = ("center", "low", "high")

ESTIMATORS = {"mean": "mean", "median": "median", "iqm": "IQM"}
BANDS = {
    "ci": "{percent} interval of the mean",
    "std": "± standard deviation",
    "sem": "± standard error",
    "minmax": "min to max",
    "iqr": "quartiles",
    "bootstrap": "{percent} bootstrap interval",
}


@dataclass(frozen=True, slots=True)
class Estimate:
    """What stands for a group of runs: a centre, and a band around it."""

    estimator: str | None = None
    band: str | None = None
    ci: float = 0.95

    def __post_init__(self) -> None:
        check_choice("estimator", self.estimator, (*ESTIMATORS, None))
        check_choice("band", self.band, (*BANDS, None))
        check_fraction("ci", self.ci, zero=False)

    @property
    def is_chosen(self) -> bool:
        return self.estimator is not None or self.band is not None

    @property
    def band_or_default(self) -> str:
        """Student's interval is of the mean alone, so the other estimators get their "own"."""
        return self.band or ("ci" if self.estimator in (None, "mean") else "own")

    @property
    def chosen(self) -> "Estimate":
        """The same, with the defaults spelled out so that ``describe`` gives ``ESTIMATES``."""
        return replace(self, estimator=self.estimator or "mean")

    def __str__(self) -> str:
        centre = ESTIMATORS[self.estimator or "mean"]
        band = BANDS.get(self.band_or_default, "{percent} interval")
        band = band.format(percent=f"{self.ci * 100:g}%")
        if band.endswith(centre):
            return band
        return f"{centre} {band}" if band.startswith("±") else f"{centre} and {band}"


def describe(
    values: Floats, cells: Integers, size: int, estimate: Estimate, tasks: Integers | None = None
) -> pd.DataFrame:
    """Return a row of statistics for each of ``size`` cells, given each value's cell.

    Given each value's task too, intervals take only the spread within a task for chance.
    """
    finite = np.isfinite(values)
    groups = pd.Categorical.from_codes(cells, pd.RangeIndex(size), validate=False)
    table = (
        pd.Series(np.where(finite, values, np.nan))
        .groupby(pd.Series(groups), observed=False)
        .agg(["mean", "std", "median", "min", "max", "count"])
        .reset_index(drop=True)
    )
    n = table.pop("count").to_numpy()
    with np.errstate(all="ignore"):
        if tasks is None:
            scale = intervals.students_t(np.arange(n.max(initial=0) + 1) - 1, estimate.ci)
            margin = table["std"].to_numpy() * scale[n] / np.sqrt(n)
        else:
            tasks = tasks[finite]
            margin = intervals.margins_within(
                values[finite], cells[finite], tasks, size, estimate.ci
            )
        table = table.assign(
            ci_low=table["mean"] - margin,
            ci_high=table["mean"] + margin,
            n=n,
            nonfinite=np.bincount(cells[~finite], minlength=size),
        )
        if not estimate.is_chosen:
            return table
        columns = _estimates(values[finite], cells[finite], tasks, table, estimate)
    return table.assign(**dict(zip(ESTIMATES, columns, strict=True)))


def _estimates(
    values: Floats, cells: Integers, tasks: Integers | None, table: pd.DataFrame, estimate: Estimate
) -> tuple[Floats, Floats, Floats]:
    estimator, band = estimate.estimator or "mean", estimate.band_or_default
    n = table["n"].to_numpy()
    center, low, high = np.full((3, len(table)), np.nan)
    if estimator == "iqm" or band in ("iqr", "bootstrap", "own"):
        for alike, sizes, samples in _samples(values, cells, tasks, len(table)):
            count, ordered = samples.shape[1], np.sort(samples, axis=1)
            cut = intervals.cut_of(estimator, count)
            center[alike] = ordered[:, cut : count - cut].mean(axis=1)
            if band == "iqr":
                low[alike], high[alike] = np.quantile(ordered, [0.25, 0.75], axis=1)
            elif band == "bootstrap" and sizes.max() > 1:
                low[alike], high[alike] = intervals.bootstrap(samples, sizes, cut, estimate.ci)
            elif band == "own" and sizes.max() > 1:
                low[alike], high[alike] = intervals.covering(samples, sizes, estimator, estimate.ci)
    if estimator != "iqm":
        center = table[estimator].to_numpy()
    if band in ("std", "sem"):
        margin = table["std"].to_numpy() / (np.sqrt(n) if band == "sem" else 1)
        low, high = center - margin, center + margin
    elif band in ("ci", "minmax"):
        low, high = table[["ci_low", "ci_high"] if band == "ci" else ["min", "max"]].to_numpy().T
    return center, np.where(n > 1, low, np.nan), np.where(n > 1, high, np.nan)


def _samples(
    values: Floats, cells: Integers, tasks: Integers | None, size: int
) -> Iterator[tuple[Integers, Integers, Floats]]:
    """Sets of cells that have as many values of each task: the cells, those sizes, the values.

    A cell's values are a row, task after task, and rising within each.
    """
    width = 1 if tasks is None else int(tasks.max(initial=0)) + 1
    parts = cells if tasks is None else cells * width + tasks
    sizes = np.bincount(parts, minlength=size * width).reshape(size, width)
    values, totals = values[np.argsort(parts, kind="stable")], sizes.sum(axis=1)
    starts, patterns = totals.cumsum() - totals, pd.DataFrame(sizes)
    for alike in patterns.groupby(list(patterns)).indices.values():
        own = sizes[alike[0]][sizes[alike[0]] > 0]
        if len(own):
            samples = values[starts[alike, None] + np.arange(own.sum())]
            for task in np.split(samples, own.cumsum()[:-1], axis=1):
                task.sort(axis=1)
            yield np.asarray(alike), own, samples


def is_statistics(frame: pd.DataFrame) -> bool:
    """Whether a frame is laid out as ``across_runs`` returns it."""
    names = set(frame.columns)
    lacks_points = "value" not in names and kind_of(frame) == "scalars"
    return lacks_points and names >= {"mean", "ci_low", "ci_high"}


def statistics_keys(
    frame: pd.DataFrame, caller: str, hues: Sequence[str] = ()
) -> tuple[list[str], str]:
    """The columns that tell apart the curves in a frame from ``across_runs``, and its x column."""
    need_columns(frame, ["tag", *hues], caller)
    names = list(frame.columns)
    leading = [name for name in names[: names.index("mean")] if name not in _NEVER_KEYS]
    x = leading[-1] if leading and "step" not in names else "step"
    need_columns(frame, [x], caller)
    keys = list(hues) or _curve_keys(frame, [name for name in leading if name != x], x)
    if _repeats(frame, [*keys, "tag", x]):
        remedy = "Name in hue every column" if hues else "Add a column"
        raise ValueError(
            f"{caller}() found several rows of statistics for one {some([*keys, 'tag', x], 12)}. "
            f"{remedy} that tells the groups apart."
        )
    return keys, x


def _curve_keys(frame: pd.DataFrame, by: list[str], x: str) -> list[str]:
    """``by``, and the later columns that are labels, not numbers derived from the statistics."""
    keys = list(by)
    for name in frame.columns.drop([*_NEVER_KEYS, *ESTIMATES, *by, x], errors="ignore"):
        point = [*keys, "tag", x]
        is_label = frame[name].dtype.kind not in "fb"
        if is_label or _repeats(frame, [*point, name]) < _repeats(frame, point):
            keys.append(name)
    return keys


def _repeats(frame: pd.DataFrame, columns: list[str]) -> int:
    return len(frame) - len(lay_out(frame, columns))


def group_name(frame: pd.DataFrame, keys: Sequence[str], row: int) -> str:
    """Name a row's group, as in ``lr=0.01, optimizer=adam``."""
    return ", ".join(f"{key}={frame[key].iloc[row]}" for key in keys)
