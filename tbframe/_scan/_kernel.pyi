import numpy as np
from numpy.typing import NDArray

from tbframe._util.arrays import Array

def frame(data: memoryview, check: bool, sizes: NDArray[np.int64], /) -> tuple[int, int]:
    """Store the sizes of the leading whole records; return their number and their bytes."""

def find_header(data: memoryview, /) -> int:
    """Return the position of the first valid header that declares under 4 GiB, or -1."""

def new_tag_table() -> object:
    """Return an empty table for ``add_tag``. One thread may use it at a time."""

def add_tag(tags: object, tag: bytes, plugin: bytes, field: int, series: int, mode: int, /) -> None:
    """From now on, file values with this tag, plugin and value field under ``series``."""

def read_events(
    tags: object, data: memoryview, offset: int, cells: NDArray[np.int64], count: int, /
) -> tuple[int, int]:
    """Add rows after the first ``count``, up to the first record that it declines.

    Returns the new row count and the bytes taken.
    """

def copy_pieces(sources: list[Array], targets: list[Array], pieces: NDArray[np.int64], /) -> None:
    """Copy rows between columns. A piece is a row of three: its start, length and target row.

    A float column that goes to an integer one is turned from seconds into microseconds.
    """
