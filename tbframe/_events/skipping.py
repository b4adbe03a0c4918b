"""Seek past the payloads of large images and clips, where nothing suggests that more is in them."""

from tbframe._events.collector import Collector
from tbframe._events.schema import Undecodable
from tbframe._scan import FRAMING, HEADER, LargeRecord, Window, declared_length, kernel_or_twin
from tbframe._storage import Reader

_TAIL_BYTES = 1024  # Mirrored in skimming.h.
LEAST_SKIPPED_BYTES = 32 << 10


def skip_above(reader: Reader) -> int:
    """The size past which a record is worth a seek, or a request."""
    return max(LEAST_SKIPPED_BYTES, 4 * reader.seek_cost_bytes)


class Skipper:
    """The ``skip`` of a walk. ``check`` says whether the records that it reads are checked."""

    def __init__(self, reader: Reader, window: Window, collector: Collector, check: bool) -> None:
        self._reader, self._window, self._collector, self._check = reader, window, collector, check
        self._above = skip_above(reader)
        self._ahead = max(4 * _TAIL_BYTES, reader.seek_cost_bytes // 4)
        window.ahead = min(self._above, window.chunk_size)

    def __call__(self, offset: int, size: int) -> int:
        if size <= self._above:
            return 0
        reader, window = self._reader, self._window
        if reader.descriptor is not None:
            file = reader.descriptor, self._check, window.size, self._above
            taken, read = self._collector.skim(file, offset, window.stop)
            reader.count(read)
            if taken:
                window.ahead = min(self._ahead, window.chunk_size)
                return taken
        ahead = window.ahead
        window.jump(offset, offset + size - _TAIL_BYTES, self._ahead)
        if self._ends_cleanly(offset + size) and self._add(LargeRecord(offset, size)):
            return size
        window.ahead = ahead
        return 0

    def _ends_cleanly(self, end: int) -> bool:
        """Whether a record or the end of the file follows, and no other record ends here too.

        If one does, this record may be a torn one, whose declared length covers later records.
        """
        around = memoryview(self._window.peek(end - _TAIL_BYTES, _TAIL_BYTES + HEADER))
        following = bytes(around[_TAIL_BYTES:])
        if following and declared_length(following) is None:
            return False
        tail, find_header = around[:_TAIL_BYTES], kernel_or_twin().find_header
        while (at := find_header(tail)) >= 0:
            if declared_length(bytes(tail[at : at + HEADER])) == len(tail) - at - FRAMING:
                return False
            tail = tail[at + 1 :]
        return True

    def _add(self, record: LargeRecord) -> bool:
        spent = 0

        def peek(offset: int, length: int) -> bytes:
            nonlocal spent
            if _TAIL_BYTES - length < offset - record.offset < record.size - _TAIL_BYTES:
                spent += self._reader.seek_cost_bytes
                if spent > record.size:
                    raise Undecodable("so many parts that it is cheaper to read them all")
            return self._window.peek(offset, length)

        return self._collector.add_media(record, peek)
