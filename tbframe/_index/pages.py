"""A page of rows as bytes: an Arrow IPC record batch, or just its buffers if it is short."""

from collections.abc import Iterable
from functools import cache
from itertools import accumulate
from typing import Any

import numpy as np
import pyarrow as pa

from tbframe._scan.rows import OTHER_COLUMNS, Array

# Below this, a batch's metadata takes longer to make and parse than its rows do to copy.
_BATCH_ROWS = 1024
_TYPE_CODES = {np.dtype(code): ord(code) for code in "BHiqfd"}


def encode_page(columns: list[Array]) -> tuple[Any, bytes]:
    """Return a buffer of the leading ``OTHER_COLUMNS``, and a NumPy type code for each."""
    types, rows = bytes([_TYPE_CODES[column.dtype] for column in columns]), len(columns[0])
    if rows < _BATCH_ROWS:
        return b"".join([column.tobytes() for column in columns]), types
    schema = _schema(types)
    arrays = [
        pa.Array.from_buffers(kind, rows, [None, pa.py_buffer(column)], 0)
        for kind, column in zip(schema.types, columns, strict=True)
    ]
    return pa.RecordBatch.from_arrays(arrays, schema=schema).serialize(), types


def decode_page(data: bytes, types: bytes, rows: int, names: Iterable[str]) -> list[Array]:
    if rows < _BATCH_ROWS:
        layout = _layout(types)
        return [
            np.frombuffer(data, layout[name][0], rows, rows * layout[name][1]) for name in names
        ]
    batch = pa.ipc.read_record_batch(pa.py_buffer(data), _schema(types))
    return [batch.column(name).to_numpy() for name in names]


@cache
def _layout(types: bytes) -> dict[str, tuple[np.dtype[Any], int]]:
    """Each column's type, and the bytes that a row takes in the columns before it."""
    dtypes = [np.dtype(code) for code in types.rstrip(b"\0").decode()]
    widths = accumulate((dtype.itemsize for dtype in dtypes), initial=0)
    return dict(zip(OTHER_COLUMNS, zip(dtypes, widths, strict=False), strict=False))


@cache
def _schema(types: bytes) -> pa.Schema:
    return pa.schema(
        (name, pa.from_numpy_dtype(kind)) for name, (kind, _) in _layout(types).items()
    )
