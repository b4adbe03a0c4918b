"""What a frame's columns hold: checks, conversions to arrays, and the names we reserve."""

from collections.abc import Collection, Hashable, Sequence
from difflib import get_close_matches
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api.types import is_datetime64_any_dtype

from tbframe._util.frames import holds_numbers
from tbframe._util.messages import some
from tbframe._util.names import natural_key

Floats = NDArray[np.float64]
Integers = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]

SCALAR_COLUMNS = ("run", "tag", "step", "value")

#: Never taken for hyperparameters, even where each run has a single row.
OWN_COLUMNS = (*SCALAR_COLUMNS, "attempt", "wall_time", "raw", "elapsed", "active")

_REMEDIES: dict[Hashable, str] = {
    "run": "Pass a long-form frame, as read_tfevents returns.",
    "elapsed": "Add it with df.tb.with_time().",
    "active": "Add it with df.tb.with_time().",
}


def need_columns(frame: pd.DataFrame, names: Sequence[Hashable], caller: str) -> None:
    """Raise unless the frame has each of these columns exactly once."""
    present: list[Hashable] = list(frame.columns)
    if missing := [name for name in names if name not in present]:
        remedy = _REMEDIES.get(missing[0], "")
        if not remedy and missing[0] not in OWN_COLUMNS:
            remedy = _remedy(frame, str(missing[0]))
        noun = "columns" if len(missing) > 1 else "column"
        raise ValueError(
            f"{caller}() needs the {noun} {some(missing)}, but the frame "
            f"has {some(present, 12) or 'none'}. {remedy}".rstrip()
        )
    if repeated := [name for name in names if present.count(name) > 1]:
        raise ValueError(f"{caller}() found the column {repeated[0]!r} twice. Drop or rename one.")


def _remedy(frame: pd.DataFrame, missing: str) -> str:
    """Where a column that is not one of ours may come from."""
    near = get_close_matches(missing, [str(name) for name in frame.columns])
    guess = f"Did you mean {some(near)}? " if near else ""
    if list(frame.columns).count("run") != 1:
        return guess
    runs = equality_codes(frame["run"])[0]
    others = (column for name, column in frame.items() if name not in OWN_COLUMNS)
    if any(pd.Series(equality_codes(c)[0]).groupby(runs).nunique().max() == 1 for c in others):
        return f"{guess}A tag becomes a column with df.tb.with_tag(tag)."
    return f"{guess}Hyperparameters come with hparams=True, a tag with df.tb.with_tag(tag)."


def column_list(argument: str, names: str | Sequence[str] | None) -> list[str]:
    """Read an argument that names no, one or several columns."""
    if names is None:
        return []
    if isinstance(names, str):
        return [names]
    if not isinstance(names, list | tuple | pd.Index) or not all(isinstance(n, str) for n in names):
        raise TypeError(f"{argument}={names!r} is not valid. Use a column name or a list of them.")
    return list(dict.fromkeys(names))


def check_fraction(name: str, value: object, *, zero: bool) -> float:
    """Accept a number below 1 and above 0, or at 0 if ``zero``."""
    remedy = (
        f"{name}={value!r} is not valid. Use a number {'from' if zero else 'above'} 0, below 1."
    )
    if isinstance(value, bool) or not isinstance(value, Real):
        raise TypeError(remedy)
    if not (0 < float(value) < 1 or (zero and value == 0)):
        raise ValueError(remedy)
    return float(value)


def floats(frame: pd.DataFrame, name: str) -> Floats:
    """A column as float64 with NaN for missing values. May be a view: do not write to it."""
    column = frame[name]
    if column.dtype == np.float64:
        return column.to_numpy()
    if isinstance(column.dtype, pd.CategoricalDtype):
        column = column.astype(object)
    if not holds_numbers(column):
        convert = "to_datetime" if name == "wall_time" else "to_numeric"
        raise TypeError(
            f"The column {name!r} must hold numbers, but its dtype is {column.dtype}. "
            f"If it is text, as from a CSV file, convert it with pd.{convert}."
        )
    return column.to_numpy(dtype=np.float64, na_value=np.nan)


def positions(frame: pd.DataFrame, name: str) -> NDArray[Any]:
    """A column that orders points: integers stay exact, times become microseconds since 1970."""
    column = frame[name]
    if is_datetime64_any_dtype(column):
        times = column.to_numpy(dtype="datetime64[us]")
        return np.where(np.isnat(times), np.nan, times.view(np.int64))
    if column.dtype == np.int64 or (column.dtype.kind in "iu" and not column.hasnans):
        return column.to_numpy(dtype=np.int64)
    return floats(frame, name)


def seconds(frame: pd.DataFrame, name: str = "wall_time") -> Floats:
    """Like ``floats``, but times become seconds since 1970."""
    if is_datetime64_any_dtype(frame[name]):
        return np.asarray(positions(frame, name) / 1e6)
    return floats(frame, name)


def equality_codes(column: pd.Series) -> tuple[Integers, list[Any]]:
    """Number a column's distinct values; missing ones get -1."""
    try:
        codes, distinct = pd.factorize(column)
    except TypeError:  # Lists and dicts, which hyperparameters can be, have no hash.
        codes, distinct = pd.factorize(column.map(repr, na_action="ignore"))
    return codes, list(distinct)


def ordered_codes(column: pd.Series) -> Integers:
    """Codes that sort as people expect: numbers by size, names naturally, missing values last."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        codes: Integers = column.array.codes
        if len(codes) and codes.min() < 0:
            return np.where(codes < 0, len(column.cat.categories), codes)
        return codes
    codes, distinct = equality_codes(column)
    keys = [(0, v) if isinstance(v, Real) else (1, natural_key(str(v))) for v in distinct]
    ranks = np.full(len(keys) + 1, len(keys))
    ranks[sorted(range(len(keys)), key=keys.__getitem__)] = np.arange(len(keys))
    return ranks[codes]


def rows_of_tag(frame: pd.DataFrame, tag: str) -> Mask:
    """The rows of one tag, which a frame that has any rows must hold."""
    if not isinstance(tag, str):
        raise TypeError(f"tag={tag!r} is not valid. Use the name of one tag.")
    rows = (frame["tag"] == tag).to_numpy(dtype=bool, na_value=False)
    if len(frame) and not rows.any():
        known = [str(name) for name in frame["tag"].unique()]
        near = get_close_matches(tag, known)
        hint = f"Did you mean {some(near)}?" if near else f"It has {some(known)}."
        raise ValueError(f"The frame has no tag {tag!r}. {hint}")
    return rows


def free_name(name: Hashable, prefix: str, taken: Collection[Hashable]) -> Any:
    """Prefix a name until it clashes with nothing."""
    while name in taken:
        name = f"{prefix}_{name}"
    return name


def without_clashes(hparams: pd.DataFrame, taken: Collection[Hashable]) -> pd.DataFrame:
    """Rename the hyperparameters whose names are taken to ``hparam_<name>``."""
    everything = {*taken, *hparams.columns}
    clashing = [name for name in hparams.columns if name in taken]
    return hparams.rename(columns={n: free_name(n, "hparam", everything) for n in clashing})


def take_rows(frame: pd.DataFrame, rows: Integers) -> pd.DataFrame:
    """Some rows as a frame like the reader's: a RangeIndex, and only the names in use."""
    taken = frame.take(rows)
    taken.index = pd.RangeIndex(len(taken))
    for name in ("run", "tag"):
        if name in taken.columns and isinstance(taken[name].dtype, pd.CategoricalDtype):
            known = taken[name].cat.categories
            used = np.bincount(ordered_codes(taken[name]), minlength=len(known))[: len(known)]
            taken[name] = taken[name].cat.set_categories(known[used > 0])
    return taken


def with_columns(frame: pd.DataFrame, columns: dict[str, Floats]) -> pd.DataFrame:
    """A new frame with these columns set. It takes over the arrays."""
    result = frame.assign()  # Copies lazily where pandas can, and eagerly where it must.
    for name, values in columns.items():
        result[name] = pd.Series(values, index=result.index, copy=False)
    return result
