"""The buffer of decoded values that the kernel and protobuf both add to."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Columns = dict[str, Array]

#: Every row has these. ``offset`` is its record's; ``form`` is one of the constants below.
SCALAR_COLUMNS = ("step", "wall_time", "value", "offset", "form")

#: Rows of other kinds add their record's size and checksum, their place among the record's values,
#: and how many images or clips they hold. For audio, ``value`` is the sample rate.
OTHER_COLUMNS = (*SCALAR_COLUMNS, "size", "crc", "slot", "samples", "width", "height")

# These three groups are mirrored in summaries.h.
FORM_LEGACY, FORM_TENSOR, FORM_WIDE_TENSOR = range(3)
AS_SCALAR, AS_IMAGES, AS_OPAQUE = range(3)
_NAMES = ("series", *OTHER_COLUMNS)

_REAL = ("wall_time", "value")
_ROW = np.dtype([(name, "f8" if name in _REAL else "i8") for name in _NAMES])


def column_type(name: str) -> np.dtype[Any]:
    return _ROW[name]


class RowBuffer:
    """Rows in file order, stored by column and reused from file to file."""

    def __init__(self) -> None:
        # Not a power of two, so that the columns fall in different cache sets.
        self.cells = np.empty((len(_NAMES), 5000), np.int64)
        self.count = 0

    def reserve(self, more: int) -> None:
        if self.count + more > self.cells.shape[1]:
            grown = np.empty((len(_NAMES), 2 * (self.count + more)), np.int64)
            grown[:, : self.count] = self.cells[:, : self.count]
            self.cells = grown

    def extend(self, rows: list[tuple[Any, ...]]) -> None:
        """Add rows of a series number followed by ``OTHER_COLUMNS``."""
        self.reserve(len(rows))
        cells = np.array(rows, _ROW).view(np.int64).reshape(len(rows), len(_NAMES))
        self.cells[:, self.count : self.count + len(rows)] = cells.T
        self.count += len(rows)

    def drain(self) -> Columns:
        """Empty the buffer and return its rows, as views that last until the next addition."""
        columns = dict(zip(_NAMES, self.cells[:, : self.count], strict=True))
        for name in _REAL:
            columns[name] = columns[name].view(np.float64)
        self.count = 0
        return columns
