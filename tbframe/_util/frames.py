"""The column types that every frame shares."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api.types import infer_dtype, is_numeric_dtype, pandas_dtype

from tbframe._util.arrays import Array, empty

_UTC_MICROSECONDS = pd.DatetimeTZDtype("us", "UTC")
_LONG_SERIES = 500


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
    dtype = pd.CategoricalDtype(_index_of(categories))
    return pd.Categorical.from_codes(
        codes if counts is None else _repeated(codes, counts), dtype=dtype, validate=False
    )


def _index_of(names: list[str]) -> Any:
    """``pd.Index(names, dtype=str)``, less pyarrow's set-up, which is a third of a small read."""
    dtype: Any = pandas_dtype(str)
    if getattr(dtype, "storage", None) != "pyarrow":
        return pd.Index(names, dtype=str)
    encoded = list(map(str.encode, names))
    ends = np.fromiter(map(len, [b"", *encoded]), np.int64).cumsum()
    buffers = pa.py_buffer(ends), pa.py_buffer(b"".join(encoded))
    return pd.Index(dtype.__from_arrow__(pa.LargeStringArray.from_buffers(len(names), *buffers)))


def _repeated(codes: Array, counts: Array) -> Array:
    """``np.repeat``, which copies byte by byte, and is many times slower for long series."""
    ends = counts.cumsum()
    if not len(codes) or ends[-1] < _LONG_SERIES * len(codes):
        return codes.repeat(counts)
    repeated = empty(ends[-1], codes.dtype)
    for code, (start, end) in zip(codes, pairwise([0, *ends.tolist()]), strict=True):
        repeated[start:end] = code
    return repeated


def timestamps(microseconds: Array) -> Any:
    return pd.DatetimeIndex(microseconds, dtype=_UTC_MICROSECONDS, copy=False).array


def strings(values: Sequence[str]) -> Any:
    return pd.Series(values, dtype=str).array


def objects(values: Sequence[Any]) -> Array:
    """A column of the values themselves, even if they are arrays of one shape."""
    return np.fromiter(values, object, len(values))


def frame_of(columns: dict[str, Any]) -> pd.DataFrame:
    frame = pd.DataFrame(dict(enumerate(columns.values())), copy=False)
    frame.columns = _index_of(list(columns))
    return frame


def holds_numbers(column: pd.Series) -> bool:
    numeric = ("empty", "floating", "integer", "mixed-integer-float", "boolean", "decimal")
    return column.empty or is_numeric_dtype(column) or infer_dtype(column) in numeric
