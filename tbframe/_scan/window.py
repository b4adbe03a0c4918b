"""A sliding view of a file, on one reused buffer."""

from collections.abc import Callable, Iterator

import numpy as np

from tbframe._storage import Reader

_OPENING_BYTES = 1024


class Window:
    """Serves a reader's bytes, fetching each only once while the caller moves forward."""

    def __init__(self, reader: Reader, chunk_size: int, on_chunk: Callable[[], None]) -> None:
        self.size = reader.size
        self.chunk_size = chunk_size
        #: How much to read at the next move. After a jump it is little, and grows with each move.
        self.ahead = chunk_size
        #: Where reading ahead stops, since another thread has the rest.
        self.stop = self.size
        self._reader = reader
        self._on_chunk = on_chunk
        self._buffer = np.empty(min(chunk_size, self.size), np.uint8).data
        self._start = self._end = 0
        #: How the latest range that was streamed or jumped began. To fetch that again could cost
        #: many requests.
        self._opening = 0, b""

    def view(self, offset: int, least: int) -> memoryview:
        """Return the bytes from ``offset`` on: at least ``least``, unless the file ends first.

        ``least`` may not exceed the chunk size. The view lasts until the window next moves.
        """
        if offset < self._start or min(offset + least, self.size) > self._end:
            end = self.stop if offset < self.stop else self.size
            length = min(max(least, min(self.ahead, end - offset)), self.size - offset)
            kept = self._held(offset, length)
            self._buffer[: len(kept)] = kept
            self._reader.read_into(self._buffer[len(kept) : length], offset + len(kept))
            self._start, self._end = offset, offset + length
            if self.ahead < self.chunk_size:
                self.ahead = min(4 * self.ahead, self.chunk_size)
                if self.ahead == self.chunk_size and self.chunk_size >= self._reader.chunk_size:
                    self._reader.expect(self._end)
            self._on_chunk()
        return self._buffer[offset - self._start : self._end - self._start]

    def lend(self, offset: int, slide: Callable[[memoryview, int], tuple[int, int]]) -> int:
        """Let another move the window forward from ``offset``, and return by how much it did.

        ``slide`` gets the buffer and how many bytes it holds, and returns its new start and those.
        """
        kept = self._held(offset, self.chunk_size)
        self._buffer[: len(kept)] = kept
        self._start, held = slide(self._buffer, len(kept))
        self._end = self._start + held
        self._reader.count(self._end - offset - len(kept))
        self._on_chunk()
        return self._start - offset

    def stream(self, offset: int, end: int) -> Iterator[memoryview]:
        """Move the window over a range, yielding it in pieces."""
        self._opening = offset, bytes(self._held(offset, _OPENING_BYTES))
        while offset < end:
            piece = self.view(offset, 1)[: end - offset]
            yield piece
            offset += len(piece)

    def jump(self, offset: int, to: int, ahead: int) -> None:
        """Move from ``offset`` to a later place, and read only ``ahead`` bytes there."""
        self._opening = offset, self.peek(offset, _OPENING_BYTES)
        self.ahead = min(ahead, self.chunk_size)
        self.view(to, 1)

    def peek(self, offset: int, length: int) -> bytes:
        """Copy a few bytes from anywhere, without moving the window."""
        length = min(length, self.size - offset)
        start, opening = self._opening
        if start <= offset and offset + length <= start + len(opening):
            return opening[offset - start :][:length]
        held = bytes(self._held(offset, length))
        if len(held) >= length:
            return held
        return held + self._reader.read(offset + len(held), length - len(held))

    def _held(self, offset: int, most: int) -> memoryview:
        if not self._start <= offset < self._end:
            return self._buffer[:0]
        return self._buffer[offset - self._start : self._end - self._start][:most]
