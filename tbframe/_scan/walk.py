"""Walk a file's records in bounded chunks, stepping over damage."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tbframe._scan.checksums import FRAMING, HEADER, MAX_RECORD_BYTES, declared_length
from tbframe._scan.engine import kernel_or_twin
from tbframe._scan.recovery import Damage, Inspector
from tbframe._scan.window import Window


class Batch(NamedTuple):
    """Consecutive whole records. Both arrays are reused by the next step of the walk."""

    offset: int
    #: The records with their framing.
    data: memoryview
    #: The size of each, framing included.
    sizes: NDArray[np.int64]


class LargeRecord(NamedTuple):
    """A whole record that exceeds a chunk. It was checked in passing, and never held."""

    offset: int
    size: int


#: Given a record's offset and size, may take it and others after it. Returns the bytes it took.
Skip = Callable[[int, int], int]
#: Given a record's offset and where to stop, may take records. Returns the bytes it took.
Hurry = Callable[[int, int], int]


class Walker:
    """Accounts for every byte from a record boundary on, in order.

    With ``check`` false, only the checksums of headers are tested.
    """

    def __init__(
        self,
        window: Window,
        offset: int,
        check: bool,
        skip: Skip | None = None,
        hurry: Hurry | None = None,
    ) -> None:
        self.offset = offset
        self._window, self._check, self._skip, self._hurry = window, check, skip, hurry
        self._frame = kernel_or_twin().frame
        self._inspector = Inspector(window)
        self._sizes = np.empty(min(window.chunk_size, window.size - offset) // FRAMING, np.int64)

    def walk(
        self, stop: int, *, over_damage: bool = True
    ) -> Iterator[Batch | LargeRecord | Damage | None]:
        """Go on until ``offset`` reaches or passes ``stop``. What others take is a None."""
        window, needed = self._window, HEADER
        window.stop, hurry = stop, self._hurry
        while (offset := self.offset) < stop:
            if hurry and stop - offset > window.chunk_size and (taken := hurry(offset, stop)):
                self.offset += taken
                yield None
                continue
            hurry = None  # Until the records that the window holds have been taken.
            view = window.view(offset, needed)
            count, taken = self._frame(view[: max(needed, stop - offset)], self._check, self._sizes)
            found: Batch | LargeRecord | Damage | None = None
            if count:
                found = Batch(offset, view[:taken], self._sizes[:count])
                hurry = self._hurry
            else:
                size = self._declared_size(bytes(view[:HEADER]))
                taken = self._skip(offset, size) if self._skip and needed == HEADER else 0
                if not taken and needed < size <= window.chunk_size:
                    needed = size
                    continue
                if not taken:
                    if not (found := self._judge(size, over_damage)):
                        return
                    taken = found[1]
            self.offset, needed = offset + taken, HEADER
            yield found

    def _declared_size(self, header: bytes) -> int:
        """The size of the record that starts here, or 0 if there can be no whole one."""
        length = declared_length(header)
        if length is None or length > MAX_RECORD_BYTES:
            return 0
        return FRAMING + length if self.offset + FRAMING + length <= self._window.size else 0

    def _judge(self, size: int, over_damage: bool) -> LargeRecord | Damage | None:
        record = LargeRecord(self.offset, size)
        if size and not self._check:
            return record
        if over_damage:
            return self._inspector.diagnose(self.offset) or record
        return record if size and self._inspector.is_whole(self.offset, sum(record)) else None


def walk_records(
    window: Window, offset: int, check: bool
) -> Iterator[Batch | LargeRecord | Damage]:
    """Walk from a record boundary to the end of the file."""
    return filter(None, Walker(window, offset, check).walk(window.size))
