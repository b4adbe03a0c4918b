"""The buffer of decoded values that the kernel and protobuf both add to."""

from typing import Any

import numpy as np

from tbframe._util.arrays import Columns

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
        self._allocate(5000)
        self.count = 0

    def _allocate(self, capacity: int) -> None:
        self.cells = np.empty((len(_NAMES), capacity), np.int64)
        self._columns = {name: self.cells[at].view(_ROW[name]) for at, name in enumerate(_NAMES)}

    def reserve(self, more: int) -> None:
        if self.count + more > self.cells.shape[1]:
            held = self.cells[:, : self.count]
            self._allocate(2 * (self.count + more))
            self.cells[:, : self.count] = held

    def extend(self, rows: list[tuple[Any, ...]]) -> None:
        """Add rows of a series number followed by ``OTHER_COLUMNS``."""
        self.reserve(len(rows))
        cells = np.array(rows, _ROW).view(np.int64).reshape(len(rows), len(_NAMES))
        self.cells[:, self.count : self.count + len(rows)] = cells.T
        self.count += len(rows)

    def drain(self) -> Columns:
        """Empty the buffer and return its rows, as views that last until the next addition."""
        columns = {name: column[: self.count] for name, column in self._columns.items()}
        self.count = 0
        return columns
