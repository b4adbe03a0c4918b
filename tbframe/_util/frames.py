"""The column types that every frame shares."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype, is_numeric_dtype

from tbframe._util.arrays import Array

_UTC_MICROSECONDS = pd.DatetimeTZDtype("us", "UTC")


def categorical(names: Sequence[str], codes: Array, counts: Array | None = None) -> Any:
    """Repeat each code ``counts`` times, keeping only the names in use, in their order."""
    in_use = np.zeros(len(names), bool)
    in_use[codes if counts is None else codes[counts > 0]] = True
    categories = [names[at] for at in in_use.nonzero()[0].tolist()]
    # pandas picks the same type, and so takes the array without a copy.
    code_type = (
        np.int8 if len(categories) < 127 else np.int16 if len(categories) < 32767 else np.int32
    )
    codes = (in_use.cumsum() - 1).astype(code_type)[codes]
    dtype = pd.CategoricalDtype(pd.Index(categories, dtype=str))
    return pd.Categorical.from_codes(
        codes if counts is None else codes.repeat(counts), dtype=dtype, validate=False
    )


def timestamps(microseconds: Array) -> Any:
    return pd.DatetimeIndex(microseconds, dtype=_UTC_MICROSECONDS, copy=False).array


def strings(values: Sequence[str]) -> Any:
    return pd.Series(values, dtype=str).array


def objects(values: Sequence[Any]) -> Array:
    """A column of the values themselves, even if they are arrays of one shape."""
    return np.fromiter(values, object, len(values))


def frame_of(columns: dict[str, Any]) -> pd.DataFrame:
    return pd.DataFrame(columns, copy=False)


def holds_numbers(column: pd.Series) -> bool:
    numeric = ("empty", "floating", "integer", "mixed-integer-float", "boolean", "decimal")
    return column.empty or is_numeric_dtype(column) or infer_dtype(column) in numeric
