"""A page of rows as bytes: the body of an Arrow record batch, whose schema is in the header.

The columns have fixed widths and no nulls, so each is one buffer, padded to 8 bytes. Arrow's IPC
metadata is left out, since making and parsing it took longer than copying the rows.
"""

from collections.abc import Iterable
from functools import lru_cache
from typing import Any

import numpy as np

from tbframe._scan.rows import OTHER_COLUMNS
from tbframe._util.arrays import Array

_TYPE_CODES = {np.dtype(code): ord(code) for code in "BHiqfd"}


def encode_page(columns: list[Array]) -> tuple[bytes, bytes]:
    """Return the bytes of the leading ``OTHER_COLUMNS``, and a NumPy type code for each."""
    parts: list[Any] = []
    for column in columns:
        parts += column, bytes(-column.nbytes % 8)
    return b"".join(parts), bytes([_TYPE_CODES[column.dtype] for column in columns])


def decode_page(data: bytes, types: bytes, rows: int, names: Iterable[str]) -> list[Array]:
    layout = _layout(types, rows)
    return [np.frombuffer(data, *layout[name]) for name in names]


@lru_cache(maxsize=256)
def _layout(types: bytes, rows: int) -> dict[str, tuple[np.dtype[Any], int, int]]:
    """The type, length and position of each column."""
    layout, position = {}, 0
    for name, code in zip(OTHER_COLUMNS, types.rstrip(b"\0").decode(), strict=False):
        layout[name] = np.dtype(code), rows, position
        position += (rows * layout[name][0].itemsize + 7) // 8 * 8
    return layout
