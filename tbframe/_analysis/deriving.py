"""New tags, computed from those of a run's wide frame."""

from collections.abc import Callable, Mapping
from contextvars import ContextVar
from typing import Any

import numpy as np
import pandas as pd

from tbframe._analysis.columns import SCALAR_COLUMNS, Floats, need_columns
from tbframe._analysis.reshaping import pivot
from tbframe._util.messages import warn
from tbframe._util.names import suggest
from tbframe.errors import SelectionWarning

#: The columns with gaps that the function being called has compared with something.
_UNDECIDED: ContextVar[list[pd.Series]] = ContextVar("undecided")


def _noting(comparison: str) -> Callable[..., Any]:
    def compare(self: pd.Series, other: Any, *rest: Any, **options: Any) -> Any:
        result = getattr(pd.Series, comparison)(self, other, *rest, **options)
        for side in (self, other):
            if isinstance(side, pd.Series) and side.hasnans:
                _UNDECIDED.get([]).append(side)
        return result

    return compare


class _Column(pd.Series):
    """A Series that notes where it compares a NaN, which gives False for "not logged here"."""

    @property
    def _constructor(self) -> type["_Column"]:
        return _Column

    __lt__, __le__, __gt__, __ge__ = map(_noting, ("__lt__", "__le__", "__gt__", "__ge__"))
    __eq__, __ne__ = map(_noting, ("__eq__", "__ne__"))
    lt, le, gt, ge, eq, ne = map(_noting, ("lt", "le", "gt", "ge", "eq", "ne"))
    isin = _noting("isin")


class _Run(pd.DataFrame):
    _constructor_sliced = _Column

    @property
    def _constructor(self) -> type["_Run"]:
        return _Run


def derive(frame: pd.DataFrame, functions: Mapping[str, Callable[[Any], Any]]) -> pd.DataFrame:
    """Return the frame, then the rows of a new tag for each function of a run's wide frame."""
    for name, function in functions.items():
        if not callable(function):
            raise TypeError(
                f"{name}={function!r} is not valid. Use a function of a run's wide frame, such as "
                "lambda run: run['val/loss'] - run['train/loss']."
            )
    need_columns(frame, SCALAR_COLUMNS, "derive")
    if not len(frame) or not functions:
        return frame.reset_index(drop=True)
    table, runs = pivot(frame, None)
    # Laid out alike, the row of the frame that each value comes from.
    numbered = frame.filter(["run", "tag", "step", "attempt"]).assign(value=np.arange(len(frame)))
    sources = pivot(numbered, "last")[0].to_numpy()
    nonfinite = ~np.isfinite(table.iloc[:, : sources.shape[1]]) & ~np.isnan(sources)
    constants = table.columns[sources.shape[1] :]

    added = []
    for name, function in functions.items():
        values, kept = np.empty(len(table)), np.empty(len(table), bool)
        for part in runs.slices():
            run, failed = table.iloc[part], nonfinite.iloc[part]
            values[part] = _call(name, function, run, constants)
            kept[part] = ~np.isnan(values[part])
            # A NaN where a tag was not logged is no point. One that comes of a logged NaN or
            # infinity is, and shows by giving a number once those are replaced.
            if failed.to_numpy().any():
                mended = run.assign()
                mended[failed.columns] = run[failed.columns].mask(failed, 1.0)
                kept[part] |= ~np.isnan(_call(name, function, mended, constants))
        if not kept.any():
            message = (
                f"derive() gave {name!r} no point: its function returned NaN at every step. A tag "
                "is NaN at the steps where only others were logged, so use run[tag].ffill() to "
                "combine tags, and run[tag].dropna() before diff() or rolling()."
            )
            warn(SelectionWarning(message))
        table[name], nonfinite[name] = values, kept & ~np.isfinite(values)
        # The other columns, such as the time and the hyperparameters, are those of the same step.
        rows = frame.take(np.fmax.reduce(sources[kept], axis=1).astype(np.intp))
        added.append(rows.drop(columns="raw", errors="ignore").assign(tag=name, value=values[kept]))

    replaced = frame["tag"].isin(list(functions)).to_numpy()
    parts = [frame[~replaced] if replaced.any() else frame, *added]
    if isinstance(frame["tag"].dtype, pd.CategoricalDtype):
        tags = list(dict.fromkeys([*frame["tag"].cat.categories, *functions]))
        parts = [p.assign(tag=p["tag"].astype("category").cat.set_categories(tags)) for p in parts]
    return pd.concat(parts, ignore_index=True)


def _call(
    name: str, function: Callable[[Any], Any], run: pd.DataFrame, constants: pd.Index
) -> Floats:
    """What a function of ``derive`` gives at each step of a run, or NaN if it compared a gap."""
    compared: list[pd.Series] = []
    token = _UNDECIDED.set(compared)
    try:
        result = function(_Run(run.copy()))
    except KeyError as error:
        if error.args and isinstance(error.args[0], str) and error.args[0] not in run.columns:
            hint = suggest(error.args[0], list(map(str, run.columns)), "column")
            error.add_note(f"The function for {name!r} asked for {error.args[0]!r}. {hint}")
        raise
    finally:
        _UNDECIDED.reset(token)
    values = _numbers(name, result, run)
    # A hyperparameter that the run lacks is no gap: it just equals nothing.
    for column in compared:
        if column.name not in constants and column.index.names == run.index.names:
            values = np.where(run.index.isin(column.index[column.isna()]), np.nan, values)
    return values


def _numbers(name: str, result: Any, run: pd.DataFrame) -> Floats:
    try:
        if isinstance(result, pd.Series):
            if not result.index.equals(run.index):
                by_step = result.set_axis(result.index.get_level_values("step"))
                result = by_step.reindex(run.index.get_level_values("step"))
            result = result.to_numpy(float, na_value=np.nan)
        return np.broadcast_to(np.asarray(result).astype(float, casting="same_kind"), len(run))
    except (KeyError, TypeError, ValueError) as error:
        raise TypeError(
            f"The function for {name!r} must return a number for each step of the frame that it "
            f"is given, or a Series with part of its index. It returned a {type(result).__name__} "
            "that is neither."
        ) from error
