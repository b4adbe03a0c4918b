"""Have the kernel copy many histograms, PR curves or texts from their logs into columns."""

from collections.abc import Sequence
from contextlib import ExitStack, suppress
from itertools import pairwise
from typing import Protocol

import numpy as np

from tbframe._scan import kernel
from tbframe._storage import Reader, StoredFile, unpack
from tbframe._util.arrays import Array, Columns, group_starts
from tbframe._util.threads import default_workers, in_threads

# A local file is shared out among threads in tasks of about this size.
_TASK_BYTES = 16 << 20
_THREADED_BYTES = 1 << 20


class Log(Protocol):
    file: StoredFile
    packed: bool


def copy_values(
    mode: int, points: Columns, logs: Sequence[Log], columns: list[Array]
) -> tuple[Array, int]:
    """Fill ``width`` cells of the columns for each point, as far as the kernel can.

    Returns which points it did, and the bytes read. The others include all that are damaged.
    """
    lengths, done = points["width"], np.zeros(len(points["width"]), bool)
    if not kernel() or not lengths.any():
        return done, 0
    order = np.lexsort((points["slot"], points["offset"], points["file"]))
    order = order[lengths[order] > 0]
    fields = [points[name] for name in ("offset", "size", "crc", "slot", "width")]
    copies = np.stack([*fields, lengths.cumsum() - lengths], axis=1).take(order, axis=0)
    files, made = points["file"][order], np.zeros(len(order), bool)

    is_whole = np.array([bool(log.packed or log.file.storage.concurrency) for log in logs])
    tasks = group_starts(files, np.where(is_whole[files], 0, copies[:, 0] // _TASK_BYTES))

    def run(task: tuple[int, int]) -> int:
        log, span, readers = logs[files[task[0]]], slice(*task), []
        with suppress(OSError), ExitStack() as stack:
            readers.append(stack.enter_context(log.file.open()))
            if log.packed:
                readers.append(stack.enter_context(unpack(readers[0])[0]))
            _copy_from(readers[-1], copies[span], mode, tuple(columns), made[span])
        return readers[0].bytes_read if readers else 0

    workers = default_workers() if copies[:, 1].sum() > _THREADED_BYTES else 1
    workers = max([workers, *(log.file.storage.concurrency for log in logs)])
    bytes_read = sum(in_threads(run, pairwise([*tasks.tolist(), len(order)]), workers))
    done[order] = made
    return done, bytes_read


def _copy_from(
    reader: Reader, copies: Array, mode: int, columns: tuple[Array, ...], made: Array
) -> None:
    """Read the records into a buffer, a chunk at a time and without the gaps between them."""
    offsets, ends = copies[:, 0].copy(), copies[:, 0] + copies[:, 1]
    opens = np.ones(len(copies), bool)
    opens[1:] = offsets[1:] > ends[:-1] + reader.seek_cost_bytes
    opens[group_starts(offsets // reader.chunk_size)] = True
    firsts, range_of = opens.nonzero()[0], opens.cumsum() - 1
    starts = offsets[firsts]
    sizes = np.maximum.reduceat(ends, firsts) - starts
    places = sizes.cumsum() - sizes
    chunks = group_starts(places // reader.chunk_size)
    places -= places[chunks].repeat(np.diff(chunks, append=len(places)))
    copies[:, 0] += (places - starts)[range_of]

    module, bounds = kernel(), np.append(firsts, len(copies))
    assert module
    ranges = np.stack([starts, sizes, places], axis=1)
    buffer = np.empty((places + sizes).max(), np.uint8).data
    for first, stop in pairwise([*chunks.tolist(), len(ranges)]):
        if reader.descriptor is not None and module.read_ranges(
            reader.descriptor, ranges[first:stop], buffer
        ):
            reader.count(int(sizes[first:stop].sum()))
        else:
            for start, size, place in ranges[first:stop].tolist():
                reader.read_into(buffer[place : place + size], start)
        span = slice(bounds[first], bounds[stop])
        module.copy_values(buffer, copies[span], mode, columns, made[span])
