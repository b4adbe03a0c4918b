"""The twin of blocks.h: pack the columns of a few hundred rows, and unpack pieces of them."""

import numpy as np
from crc32c import crc32c

from tbframe._scan.checksums import mask
from tbframe._scan.rows import MICROSECONDS, OTHER_COLUMNS, SCALAR_COLUMNS, column_type
from tbframe._util.arrays import Array, to_microseconds

BLOCK_ROWS = 256

_HAS_OTHER_COLUMNS, _HAS_FLOAT32 = 1, 2
_WORD = np.dtype("<u8")
_ALL_BITS = 2**64 - 1
_COUNTING = np.arange(BLOCK_ROWS, dtype=np.uint64)


def pack_number(number: int) -> bytes:
    """Write a number, wrapped to 64 signed bits, as a zigzag varint."""
    number &= _ALL_BITS
    rest, packed = (number << 1 ^ -(number >> 63)) & _ALL_BITS, bytearray()
    while rest >= 0x80:
        packed.append(rest & 0x7F | 0x80)
        rest >>= 7
    return bytes([*packed, rest])


def unpack_numbers(data: bytes, numbers: Array, /) -> int:
    """Fill ``numbers`` with zigzag varints, and return how many there were."""
    octets = np.frombuffer(data, np.uint8)
    ends = (octets < 0x80).nonzero()[0][: len(numbers)] + 1
    if len(ends):
        lengths = np.diff(ends, prepend=0)
        shifts = 7 * (np.arange(ends[-1]) - (ends - lengths).repeat(lengths))
        parts = (octets[: ends[-1]] & 0x7F).astype(np.uint64) << shifts.astype(np.uint64)
        zigzag = np.bitwise_or.reduceat(parts, ends - lengths)
        numbers[: len(ends)] = (zigzag >> 1).view(np.int64) ^ -(zigzag & 1).view(np.int64)
    return len(ends)


def pack_block(rows: Array, has_other_columns: bool) -> bytes:
    with np.errstate(all="ignore"):
        narrow = rows["value"].astype(np.float32)
        is_exact = narrow.astype(np.float64).tobytes() == rows["value"].tobytes()
    flags = (_HAS_OTHER_COLUMNS if has_other_columns else 0) | (_HAS_FLOAT32 if is_exact else 0)
    parts = [bytes([flags])]
    for name in OTHER_COLUMNS if has_other_columns else SCALAR_COLUMNS:
        if name == "value" and is_exact:
            parts.append(_pack_column(narrow.view(np.uint32).astype(np.int64)))
        else:
            parts.append(_pack_column(rows[name].astype(column_type(name)).view(np.int64)))
    return b"".join(parts)


def unpack_pieces(
    sources: tuple[bytes | memoryview, ...], moves: Array, targets: tuple[Array | None, ...], /
) -> bool:
    """Copy rows of packed pieces into columns, and return whether all the pieces were intact."""
    names = (*OTHER_COLUMNS, MICROSECONDS)
    wanted = {name: each for name, each in zip(names, targets, strict=True) if each is not None}
    stored = {"wall_time" if name == MICROSECONDS else name for name in wanted}
    for source, position, size, checksum, rows, start, count, target in moves.tolist():
        piece = bytes(sources[source][position : position + size])
        if len(piece) != size or mask(crc32c(piece)) != checksum:
            return False
        blocks, at, padded = [], 0, piece + bytes(8)
        for first in range(0, start + count, BLOCK_ROWS):
            needed = stored if first + BLOCK_ROWS > start else set()
            block, at = _unpack_block(padded, at, min(BLOCK_ROWS, rows - first), needed)
            blocks.append(block)
        for name, cells in wanted.items() if count else ():
            key = "wall_time" if name == MICROSECONDS else name
            column = np.concatenate([block[key] for block in blocks[start // BLOCK_ROWS :]])
            column = column[start % BLOCK_ROWS :][:count]
            cells[target : target + count] = column if key == name else to_microseconds(column)
    return True


def _pack_column(numbers: Array) -> bytes:
    first = pack_number(int(numbers[0]))
    if len(numbers) == 1:
        return first
    differences = numbers[1:] - numbers[:-1]
    least = int(differences.min())
    width = (int(differences.max()) - least).bit_length()
    width = 64 if width > 56 else width
    head = first + pack_number(least) + bytes([width])
    if not width:
        return head
    octets = (differences - least).astype(_WORD).view(np.uint8).reshape(-1, 8)
    bits = np.unpackbits(octets, axis=1, count=width, bitorder="little")
    return head + np.packbits(bits, bitorder="little").tobytes()


def _read_number(data: bytes, at: int) -> tuple[int, int]:
    """Return a number as its 64 bits, and where it ends."""
    zigzag = shift = 0
    while True:
        zigzag |= (data[at] & 0x7F) << shift
        at, shift = at + 1, shift + 7
        if data[at - 1] < 0x80:
            return (zigzag >> 1 ^ -(zigzag & 1)) & _ALL_BITS, at


def _unpack_block(data: bytes, at: int, rows: int, names: set[str]) -> tuple[dict[str, Array], int]:
    flags, at, columns = data[at], at + 1, {}
    for name in OTHER_COLUMNS if flags & _HAS_OTHER_COLUMNS else SCALAR_COLUMNS:
        (first, at), least, width = _read_number(data, at), 0, 0
        if rows > 1:
            least, at = _read_number(data, at)
            width, at = data[at], at + 1
        size = ((rows - 1) * width + 7) // 8
        if name in names:
            numbers = _COUNTING[:rows] * np.uint64(least) + np.uint64(first)
            if width:
                bits = _COUNTING[: rows - 1] * width
                words = np.ndarray(size, _WORD, data, at, (1,))[bits >> 3]
                numbers[1:] += (words >> (bits & 7) & np.uint64(2**width - 1)).cumsum()
            is_narrow = name == "value" and flags & _HAS_FLOAT32
            columns[name] = (
                numbers.astype(np.uint32).view(np.float32)
                if is_narrow
                else numbers.view(column_type(name))
            )
        at += size
    return columns | {name: np.zeros(rows, np.int64) for name in names - columns.keys()}, at
