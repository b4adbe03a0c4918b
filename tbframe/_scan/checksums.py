"""The record format: a length, its checksum, a payload and its checksum."""

import struct
from functools import cache, lru_cache
from typing import Literal

from crc32c import crc32c

#: Which payloads are checked: all, all but those of large media, or none.
Checksum = bool | Literal["lazy"]

HEADER = 12
FRAMING = 16

#: Protobuf cannot hold a larger message, so no writer makes a larger record.
MAX_RECORD_BYTES = 2**31 - 1

_POLYNOMIAL = 0x82F63B78


def mask(crc: int) -> int:
    return ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF


@lru_cache(maxsize=4096)
def declared_length(header: bytes) -> int | None:
    """Return the payload length in a header, or None if it is short or fails its checksum."""
    if len(header) < HEADER:
        return None
    length, stored = struct.unpack("<QI", header)
    return length if mask(crc32c(header[:8])) == stored else None


def stored_checksum(record: bytes | memoryview) -> int:
    return int.from_bytes(record[-4:], "little")


def payload_of(record: memoryview) -> memoryview | None:
    """Return the payload if these bytes are exactly one record whose checksums hold."""
    payload = record[HEADER:-4]
    if declared_length(bytes(record[:HEADER])) != len(record) - FRAMING:
        return None
    return payload if mask(crc32c(payload)) == stored_checksum(record) else None


def framed(payload: bytes) -> bytes:
    length = struct.pack("<Q", len(payload))
    header = length + struct.pack("<I", mask(crc32c(length)))
    return header + payload + struct.pack("<I", mask(crc32c(payload)))


def crc_of_suffix(prefix_crc: int, whole_crc: int, suffix_length: int) -> int:
    """Given the CRCs of A and of A + B, return that of B without reading it."""
    for bit in range(suffix_length.bit_length()):
        if suffix_length >> bit & 1:
            prefix_crc = _multiply(prefix_crc, _zero_run(bit))
    return prefix_crc ^ whole_crc


def _multiply(a: int, b: int) -> int:
    """Multiply two polynomials modulo the CRC's, highest bit first."""
    product = 0
    while a:
        if a & 0x80000000:
            product ^= b
        a = a << 1 & 0xFFFFFFFF
        b = b >> 1 ^ _POLYNOMIAL if b & 1 else b >> 1
    return product


@cache
def _zero_run(power: int) -> int:
    """The polynomial that advances a CRC over 2**power zero bytes."""
    return 1 << 23 if power == 0 else _multiply(_zero_run(power - 1), _zero_run(power - 1))
