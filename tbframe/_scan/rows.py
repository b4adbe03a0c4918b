"""The row that a summary value becomes, and the shapes that the kernel and its twin share."""

import struct
from typing import Any, NamedTuple

import numpy as np

from tbframe._util.arrays import Array

#: Every row has these. ``offset`` is its record's; ``form`` is one of the constants below.
SCALAR_COLUMNS = ("step", "wall_time", "value", "offset", "form")

#: Rows of other kinds add their record's size and checksum, their place among the record's values,
#: and how many images or clips they hold. For audio, ``value`` is the sample rate. The ``width``
#: of a histogram, a PR curve or a text is its buckets, thresholds or bytes, or 0 if not known.
OTHER_COLUMNS = (*SCALAR_COLUMNS, "size", "crc", "slot", "samples", "width", "height")

#: A column that is ``wall_time`` in whole microseconds, with NaT's code where that is impossible.
MICROSECONDS = "microseconds"

# From here to ROW, all is mirrored in rows.h and tags.h.
FORM_LEGACY, FORM_TENSOR, FORM_WIDE_TENSOR = range(3)
AS_SCALAR, AS_IMAGES, AS_OPAQUE, AS_HISTOGRAM, AS_PR_CURVE, AS_TEXT = range(6)

#: The label of the row that stands for a record without values, or a damaged range. Its ``form``
#: is its place in ``MARKED_EVENTS``, or UNMARKED.
NO_VALUE = 0
UNMARKED, START = -1, 0

#: A row's ``label`` is a number for its series.
ROW = np.dtype(
    [
        ("step", "i8"),
        ("wall_time", "f8"),
        ("value", "f8"),
        ("offset", "i8"),
        ("label", "i4"),
        ("form", "i4"),
        ("size", "u4"),
        ("crc", "u4"),
        ("slot", "i4"),
        ("samples", "i4"),
        ("width", "i4"),
        ("height", "i4"),
    ]
)

#: A line of the table of pieces. ``series`` counts those in use in sorted order, and is -1 for the
#: rows without a value. ``section`` counts the START markers before the piece. Its ``bytes`` lie at
#: ``position`` in the body. ``second_step`` is the second lowest of its ``distinct`` steps, and
#: ``backward`` the lowest that a lower one follows; either is ``min_step`` if there is none. The
#: last three are stored as differences from ``min_step``.
PIECE_COLUMNS = (
    "series",
    "section",
    "position",
    "bytes",
    "checksum",
    "rows",
    "distinct",
    "min_step",
    "second_step",
    "max_step",
    "backward",
)

#: What is known of a range of rows once it is packed. The first four are its bytes in each field of
#: ``Packed``. ``valueless`` rows are labelled NO_VALUE, and are not among its ``rows``. The times
#: are those of the first value or START marker, and of the latest value; NaN if there is none.
PACKED_COLUMNS = (
    "labels",
    "table",
    "marks",
    "body",
    "rows",
    "valueless",
    "pieces",
    "start_markers",
    "first_time",
    "last_time",
)
PACKED = struct.Struct("<8q2d")

#: The fields of a ``Mark``.
MARK = struct.Struct("<5qd")

_FIRST_CAPACITY = 4096
# Well over a segment. Untouched pages cost nothing, and malloc gives back whatever exceeds 32 MiB.
_GROWN_CAPACITY = 530_000


class Packed(NamedTuple):
    """Several ranges of rows, each grouped into pieces and packed. They lie end to end in each."""

    #: The labels in use, as int32 in the order in which they first appear.
    labels: bytes
    table: bytes
    marks: bytes
    body: bytes
    #: A ``PACKED`` for each range.
    facts: bytes

    @classmethod
    def concat(cls, parts: "list[Packed]") -> "Packed":
        return cls(*(b"".join([part[at] for part in parts]) for at in range(len(cls._fields))))


def column_type(name: str) -> type[np.number[Any]]:
    """The type of a column once it is loaded."""
    return np.float64 if name in ("wall_time", "value") else np.int64


class RowBuffer:
    """Rows in file order, which the kernel and protobuf both add to. It serves file after file."""

    def __init__(self) -> None:
        self.rows: Array = np.empty(_FIRST_CAPACITY, ROW)
        self.count = 0

    def reserve(self, more: int) -> None:
        if self.count + more > len(self.rows):
            held = self.rows[: self.count].view(np.uint8)
            self.rows = np.empty(max(_GROWN_CAPACITY, 2 * (self.count + more)), ROW)
            self.rows[: self.count].view(np.uint8)[:] = held

    def extend(self, rows: list[tuple[Any, ...]]) -> None:
        self.reserve(len(rows))
        self.rows[self.count : self.count + len(rows)] = rows
        self.count += len(rows)
