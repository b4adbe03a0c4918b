"""What the page is sent, as bytes: the length of some JSON, the JSON, then the arrays it names.

Jupyter is slow with thousands of buffers, and its own JSON takes no name that is not valid Unicode.
wire.js reads this.
"""

import json
from typing import Any

import numpy as np

from tbframe._analysis.columns import Floats

_ALIGNMENT = 8
#: By the size of an item.
_TYPES = {1: "uint8", 4: "float32", 8: "float64"}


def pack(value: Any) -> bytes:
    """Arrays of numbers and bytes become typed arrays. Equal ones are stored once."""
    offsets: dict[bytes, int] = {}
    size = 0

    def reference(array: Any) -> Any:
        nonlocal size
        if isinstance(array, np.generic):
            return array.item()
        if isinstance(array, bytes):
            array = np.frombuffer(array, np.uint8)
        else:
            array = array.astype("<f4" if fits_float32(array) else "<f8", copy=False)
        data = _padded(array.tobytes(), b"\0")
        if data not in offsets:
            offsets[data], size = size, size + len(data)
        return {"$array": (_TYPES[array.itemsize], offsets[data], len(array))}

    text = json.dumps(value, default=reference, allow_nan=False, separators=(",", ":"))
    head = _padded(text.encode(), b" ")
    return b"".join([len(head).to_bytes(_ALIGNMENT, "little"), head, *offsets])


def fits_float32(values: Floats) -> bool:
    with np.errstate(over="ignore"):
        return bool(((values.astype(np.float32) == values) | (values != values)).all())


def _padded(data: bytes, filler: bytes) -> bytes:
    return data + filler * (-len(data) % _ALIGNMENT)
