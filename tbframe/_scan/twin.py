"""The kernel's framing and packing in Python. Without the kernel, protobuf decodes every event."""

import re
import struct

import numpy as np
from crc32c import crc32c
from numpy.typing import NDArray

from tbframe._scan.blocks import unpack_numbers, unpack_pieces
from tbframe._scan.checksums import FRAMING, HEADER, declared_length, mask
from tbframe._scan.gathering import gather_ranges, locate_records
from tbframe._scan.grouping import pack_rows

__all__ = [
    "find_header",
    "frame",
    "gather_ranges",
    "locate_records",
    "pack_rows",
    "unpack_numbers",
    "unpack_pieces",
]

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
