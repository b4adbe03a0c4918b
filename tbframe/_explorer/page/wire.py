"""What the page is sent, as bytes: the length of some JSON, the JSON, then the arrays it names.

Jupyter is slow with thousands of buffers, and its own JSON takes no name that is not valid Unicode.
wire.js reads this.
"""

import json
from typing import Any

import numpy as np

from tbframe._util.arrays import Array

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
        array = np.frombuffer(array, np.uint8) if isinstance(array, bytes) else narrowest(array)
        data = _padded(array.tobytes(), b"\0")
        if data not in offsets:
            offsets[data], size = size, size + len(data)
        return {"$array": (_TYPES[array.itemsize], offsets[data], len(array))}

    text = json.dumps(value, default=reference, allow_nan=False, separators=(",", ":"))
    head = _padded(text.encode(), b" ")
    return b"".join([len(head).to_bytes(_ALIGNMENT, "little"), head, *offsets])


def narrowest(values: Array) -> Array:
    """As float32 if that is exact, as for most logged values and steps, and else as float64."""
    # One value is enough to rule out a smoothed line.
    if len(values) and abs(last := float(values[-1])) < 1e38 and float(np.float32(last)) != last:
        return values.astype("<f8", copy=False)
    with np.errstate(over="ignore"):
        single = values.astype("<f4")
    is_exact = (single == values).all() or np.array_equal(single, values, equal_nan=True)
    return single if is_exact else values.astype("<f8", copy=False)


def _padded(data: bytes, filler: bytes) -> bytes:
    return data + filler * (-len(data) % _ALIGNMENT)
