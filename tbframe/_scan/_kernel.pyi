import numpy as np
from numpy.typing import NDArray

from tbframe._util.arrays import Array

def frame(data: memoryview, check: bool, sizes: NDArray[np.int64], /) -> tuple[int, int]:
    """Store the sizes of the leading whole records; return their number and their bytes."""

def find_header(data: memoryview, /) -> int:
    """Return the position of the first valid header that declares under 4 GiB, or -1."""

def new_tag_table() -> object:
    """Return an empty table for ``add_tag``. One thread may use it at a time."""

def add_tag(tags: object, tag: bytes, plugin: bytes, field: int, label: int, mode: int, /) -> None:
    """From now on, give values with this tag, plugin and value field that label."""

def read_events(
    tags: object, data: memoryview, offset: int, rows: Array, count: int, /
) -> tuple[int, int, tuple[bytes, bytes, int] | None]:
    """Add rows after the first ``count``, up to the first record that it declines.

    Returns the new row count, the bytes taken, and if it stopped at a value that is not in the
    table, its tag, plugin and field.
    """

def skim(
    tags: object,
    file: tuple[int, bool, int, int],
    offset: int,
    stop: int,
    rows: Array,
    count: int,
    /,
) -> tuple[int, int, tuple[bytes, bytes, int] | None, int]:
    """Like ``read_events``, but from a file, jumping over large images while they are frequent.

    ``file`` is its descriptor, whether to check small records, its size, and the size above which
    a record is large. Also returns the bytes read.
    """

def stream_events(
    tags: object,
    descriptor: int,
    check: bool,
    window: memoryview,
    offset: int,
    held: int,
    stop: int,
    rows: Array,
    count: int,
    enough: int,
    /,
) -> tuple[int, int, int]:
    """Like ``read_events``, but from a file, up to ``stop`` or until there are ``enough`` rows.

    The window begins with ``held`` bytes of the file from ``offset`` on. Returns the new row count,
    offset and ``held``.
    """

def pack_rows(rows: Array, ends: Array, labels: Array, /) -> tuple[bytes, ...]:
    """Pack the rows up to each of ``ends``, and return the fields of a ``Packed``.

    ``labels`` has two int32 for each label: its series' place in sorted order, and whether that
    series has ``OTHER_COLUMNS``.
    """

def unpack_numbers(data: bytes, numbers: Array, /) -> int:
    """Fill ``numbers`` with zigzag varints, and return how many there were."""

def unpack_pieces(
    sources: tuple[bytes | memoryview, ...], moves: Array, targets: tuple[Array | None, ...], /
) -> bool:
    """Copy rows of packed pieces into columns, and return whether all the pieces were intact.

    A move is a row of eight: a piece's source, position, bytes, checksum and rows, the first row to
    copy, how many, and where to. There is a target for each of ``OTHER_COLUMNS`` and microseconds.
    """

def read_ranges(descriptor: int, ranges: Array, buffer: memoryview, /) -> bool:
    """Read ranges, each a row of its offset, size and place in the buffer. False if that failed."""

def read_files(
    paths: bytes, sizes: Array, check: bool, buffer: memoryview, records: Array, /
) -> None:
    """Read files end to end into a buffer with a byte to spare. Each path ends in a zero byte.

    Sets how many records each one is: 0 unless all are whole, and -1 if it was not read.
    """

def list_folders(paths: bytes, first: int, words: bytes, /) -> tuple[bytes, bytes]:
    """List subfolders, links, and the files with one of the words in their name.

    Returns their names, and for each six int64: its folder, counted from ``first``, its kind and
    its stamp. Each path, word and name ends in a zero byte.
    """

def copy_values(
    data: memoryview, copies: Array, mode: int, targets: tuple[Array, ...], done: Array, /
) -> None:
    """Copy histograms, PR curves or text from records into columns, and mark those ``done``.

    A copy is a row of six: its record's position, size and checksum, the value's slot and length,
    and where it goes.
    """

def locate_records(
    offsets: Array, end: int, kept: Array, starts: Array, sizes: Array, is_mixed: Array, /
) -> int:
    """Describe each record that is among ``kept``, and return how many there are.

    Both lists are sorted, and have a record's offset once for each of its values. The last record
    stops at ``end``. One ``is_mixed`` if only some of its values are kept.
    """

def gather_ranges(
    data: memoryview, base: int, offsets: Array, sizes: Array, target: memoryview, /
) -> int:
    """Copy ranges of the data, which begins at ``base``, end to end. Returns their bytes, or -1."""

def rename_records(
    data: memoryview,
    sizes: Array,
    numbers: Array,
    tags: bytes,
    bounds: Array,
    target: memoryview,
    /,
) -> int:
    """Copy records, each with the tag of its number unless that is -1. Returns their bytes, or -1.

    Sets the new sizes, and -1 as the number of a record that is not one plain value. Beside its
    tag, each needs 15 bytes to spare in the target.
    """

def release_memory() -> None:
    """Give back what threads have freed. glibc keeps it for each, where no other can use it."""
