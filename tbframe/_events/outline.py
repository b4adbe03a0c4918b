"""Shorten a large event to what the index needs, without touching its payload."""

from collections.abc import Callable

from tbframe._events.schema import EVENTS, Undecodable, fields_of

#: Events up to this size are handed to protobuf whole.
OUTLINE_ABOVE = 1 << 16

#: Far more values, or strings in a tensor, than any writer puts in one event.
MAX_FIELDS = 1 << 18

_KEPT_BYTES = 256  # Enough for a WAV header.
_WHOLE = {"tag", "node_name", "plugin_name"}
_FIXED_SIZES = {1: 8, 5: 4}
_FIELDS = {
    message: {number: (name, kind.rstrip("?")) for number, name, kind in fields_of(EVENTS, message)}
    for message in EVENTS
}

Peek = Callable[[int, int], bytes]


def outline(peek: Peek, start: int, end: int, message: str = "Event") -> bytes:
    """Return the message in a range with its long byte strings and number lists cut short.

    ``peek(offset, length)`` supplies bytes. Recursion is bounded, as the schema has no cycles.
    """
    parts: list[bytes] = []
    while start < end:
        if len(parts) >= MAX_FIELDS:
            raise Undecodable(f"a message of over {MAX_FIELDS:,} fields, which is the limit")
        head = peek(start, min(20, end - start))
        key, key_size = _read_varint(head, 0)
        if key & 7 == 2:
            length, head_size = _read_varint(head, key_size)
        elif key & 7 == 0:
            length, head_size = 0, _read_varint(head, key_size)[1]
        elif key & 7 in _FIXED_SIZES:
            length, head_size = 0, key_size + _FIXED_SIZES[key & 7]
        else:
            raise _invalid()
        body, start = start + head_size, start + head_size + length
        if start > end or key < 8:
            raise _invalid()
        name, kind = _FIELDS[message].get(key >> 3, ("", "bytes"))
        if length <= _KEPT_BYTES or name in _WHOLE:
            parts.append(head[:head_size] + peek(body, length))
            continue
        if kind.rstrip("[]") in EVENTS:
            kept = outline(peek, body, start, kind.rstrip("[]"))
        else:
            # The odd bytes stay, so that a ragged list of floats is still refused.
            kept = peek(body, _KEPT_BYTES + length % 8)
            if not kind.startswith(("bytes", "float", "double")):
                kept = kept.rstrip(bytes(range(0x80, 0x100)))
        parts.append(head[:key_size] + _varint(len(kept)) + kept)
    return b"".join(parts)


def _invalid() -> Undecodable:
    return Undecodable("a record that is not valid protobuf")


def _read_varint(data: bytes, at: int) -> tuple[int, int]:
    value = 0
    for place, byte in enumerate(data[at : at + 10]):
        value |= (byte & 0x7F) << 7 * place
        if byte < 0x80:
            return value, at + place + 1
    raise _invalid()


def _varint(value: int) -> bytes:
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + _varint(value >> 7)
