"""Walk a file's records in bounded chunks, stepping over damage."""

from collections.abc import Iterator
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


def walk(window: Window, offset: int, check: bool) -> Iterator[Batch | LargeRecord | Damage]:
    """Account for every byte from a record boundary to the end of the file, in order.

    With ``check`` false, only the checksums of headers are tested.
    """
    frame = kernel_or_twin().frame
    inspector: Inspector | None = None
    sizes = np.empty(min(window.chunk_size, window.size - offset) // FRAMING, np.int64)
    needed = HEADER
    while offset < window.size:
        view = window.view(offset, needed)
        count, consumed = frame(view, check, sizes)
        if count:
            yield Batch(offset, view[:consumed], sizes[:count])
            offset, needed = offset + consumed, HEADER
            continue
        length = declared_length(bytes(view[:HEADER]))
        size = FRAMING + (length or 0)
        present = length is not None and length <= MAX_RECORD_BYTES and offset + size <= window.size
        if present and len(view) < size <= window.chunk_size:
            needed = size
            continue
        inspector = inspector or Inspector(window)
        damage = None if present and not check else inspector.diagnose(offset)
        yield damage or LargeRecord(offset, size)
        offset, needed = offset + (damage.length if damage else size), HEADER
