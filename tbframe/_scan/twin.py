"""The kernel's framing and copying in Python. Without the kernel, protobuf decodes every event."""

import re
import struct

import numpy as np
from crc32c import crc32c
from numpy.typing import NDArray

from tbframe._scan.checksums import FRAMING, HEADER, declared_length, mask
from tbframe._util.arrays import Array, to_microseconds

# The top half of a length under 4 GiB, then a checksum that is not zero.
_PLAUSIBLE_HEADER = re.compile(rb"\x00\x00\x00\x00(?!\x00\x00\x00\x00)")
_read_checksum = struct.Struct("<I").unpack_from


def frame(data: memoryview, check: bool, sizes: NDArray[np.int64], /) -> tuple[int, int]:
    """Store the sizes of the leading whole records; return their number and their bytes."""
    found: list[int] = []
    at, end, room = 0, len(data), len(sizes)
    while len(found) < room and end - at >= FRAMING:
        length = declared_length(bytes(data[at : at + HEADER]))
        if length is None or length > end - at - FRAMING:
            break
        stop = at + HEADER + length
        if check and mask(crc32c(data[at + HEADER : stop])) != _read_checksum(data, stop)[0]:
            break
        found.append(length + FRAMING)
        at = stop + 4
    sizes[: len(found)] = found
    return len(found), at


def find_header(data: memoryview, /) -> int:
    """Return the position of the first valid header that declares under 4 GiB, or -1."""
    at = 0
    while match := _PLAUSIBLE_HEADER.search(data, at + 4):
        at = match.start() - 4
        if declared_length(bytes(data[at : at + HEADER])) is not None:
            return at
        at += 1
    return -1


def copy_pieces(sources: list[Array], targets: list[Array], pieces: NDArray[np.int64], /) -> None:
    """Copy rows between columns. A piece is a row of three: its start, length and target row."""
    starts, counts, places = pieces.T
    origin: slice | Array = slice(starts[0], starts[0] + counts[0])
    destination: slice | Array = slice(places[0], places[0] + counts[0])
    if len(pieces) > 1:
        origin = np.arange(counts.sum()) + (starts - counts.cumsum() + counts).repeat(counts)
        destination = origin + (places - starts).repeat(counts)
    for source, target in zip(sources, targets, strict=True):
        is_time = source.dtype.kind == "f" and target.dtype.kind == "i"
        target[destination] = to_microseconds(source[origin]) if is_time else source[origin]
