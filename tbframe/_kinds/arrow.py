"""The values of a frame in the terms of Arrow and JSON."""

import base64
import math
from collections.abc import Callable
from typing import Any

import msgspec
import numpy as np
import pandas as pd
import pyarrow as pa

from tbframe._events import Audio, Image
from tbframe._kinds.embeddings import Embedding
from tbframe._kinds.table import KINDS
from tbframe._util.choices import Kind


def arrow_table(frame: pd.DataFrame, kind: Kind) -> pa.Table:
    """Frames with the same columns and types give the same schema, whatever their rows."""
    arrays = [
        arrow_array(column, kind if name == "value" else None) for name, column in frame.items()
    ]
    return pa.table(arrays, names=list(frame.columns))


def arrow_array(column: pd.Series, kind: Kind | None) -> pa.Array:
    """``kind`` is given for a column of logged values. In any other, NaN stands for a gap."""
    if kind and KINDS[kind].is_media:
        return pa.array([each.read() for each in column], pa.large_binary())
    if isinstance(column.dtype, pd.CategoricalDtype):
        codes = column.cat.codes.to_numpy(np.int32)
        names = pa.array(column.cat.categories.tolist(), pa.string())
        return pa.DictionaryArray.from_arrays(codes, names, mask=codes < 0)
    if column.dtype.kind == "O":
        return texts_of(column, as_text)
    return pa.array(column.to_numpy() if kind else column)


def as_plain(value: Any) -> Any:
    """A value in JSON's terms. Nothing stands for infinity there, so it is spelled out."""
    if isinstance(value, Embedding):
        value = value.to_numpy()
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Image | Audio):
        return base64.b64encode(value.read()).decode()
    if isinstance(value, list | tuple):
        return [as_plain(each) for each in value]
    if isinstance(value, dict):
        return {str(key): as_plain(each) for key, each in value.items()}
    if isinstance(value, complex):
        return [as_plain(value.real), as_plain(value.imag)]
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else "Infinity" if value > 0 else "-Infinity"
    if isinstance(value, pd.Timedelta):
        return value.total_seconds()
    return None if value is pd.NA or value is pd.NaT else value


def as_text(value: Any) -> str | None:
    """Text as it is, and anything else, such as a tensor or a list, as JSON."""
    plain = as_plain(value)
    if plain is None or isinstance(plain, str):
        return plain
    return msgspec.json.format(msgspec.json.encode(plain), indent=0).decode()


def texts_of(values: Any, convert: Callable[[Any], str | None]) -> pa.Array:
    return pa.array([convert(each) for each in values.tolist()], pa.large_string())
