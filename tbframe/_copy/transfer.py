"""Move records from event files into a new one, a batch at a time, checking each on the way."""

import math
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import pairwise
from typing import BinaryIO

import numpy as np

from tbframe._copy.editor import Outlet
from tbframe._copy.records import Records, Stretches
from tbframe._events import MARKED_EVENTS, event_class, log_changed, parse
from tbframe._index import Manifest, read_ends, read_head
from tbframe._scan import (
    FRAMING,
    HEADER,
    Damage,
    declared_length,
    framed,
    kernel,
    kernel_or_twin,
    payload_of,
)
from tbframe._storage import Reader, describe, unpack
from tbframe._util.arrays import Array, Columns, group_starts, take

#: A batch that is read in order stays in the CPU's cache. Others gain more from fewer reads.
_NEAR_BATCH_BYTES, _FAR_BATCH_BYTES = 1 << 20, 8 << 20
#: Reading past this much costs less than another call.
_LEAST_GAP_BYTES = 4096
_MOST_OPEN_FILES = 8
# Mirrored in renaming.h.
_MOST_GROWTH = 15
_THREAD = threading.local()

#: Bytes to write, or else the file, offset and size of a record that is unsound.
_Part = bytes | memoryview | tuple[int, int, int]


def transfer(
    sources: list[Records | Stretches], is_sorted: bool, target: BinaryIO, stop: threading.Event
) -> list[tuple[Manifest, Damage]]:
    """Write the records of some files end to end, or by step. Returns those that were unsound."""
    logs, lost = [source.log for source in sources], list[tuple[Manifest, Damage]]()
    is_far = is_sorted or any(log.file.storage.concurrency for log in logs)
    size = _FAR_BATCH_BYTES if is_far else _NEAR_BATCH_BYTES
    with _Readers(logs) as readers:
        target.write(_version_record(logs[0], readers))
        for files in [range(len(logs))] if is_sorted else [[at] for at in range(len(logs))]:
            chosen = {at: each for at in files if isinstance(each := sources[at], Records)}
            if isinstance(source := sources[files[0]], Stretches):
                parts = _streamed(source, files[0], readers)
            else:
                parts = _assembled(chosen, _batches(chosen, is_sorted, size), readers)
            for part in parts:
                if stop.is_set():
                    return []
                if isinstance(part, tuple):
                    cause = "a record that fails its checksum"
                    lost.append((logs[part[0]], Damage(*part[1:], "bad_checksum", cause)))
                else:
                    target.write(part)
    return list(dict.fromkeys(lost))  # A record that is split was met more than once.


def _version_record(log: Manifest, readers: "_Readers") -> bytes:
    """The source's, which names its writer, or else a new one."""
    time, marks = log.opened_time, log.marks()
    event = event_class()(wall_time=time if math.isfinite(time) else 0)
    if marks and not marks[0].offset and MARKED_EVENTS[marks[0].what] == "file_version":
        with readers.opened(0, 0) as reader:
            payload = payload_of(memoryview(reader.read(0, marks[0].size)))
        event = parse(event_class(), payload) if payload else event
    # With an older version, TensorBoard takes any step that goes backward for a restart.
    event.file_version = b"brain.Event:2"
    return framed(event.SerializeToString())


def _streamed(source: Stretches, file: int, readers: "_Readers") -> Iterator[_Part]:
    """Read ranges in chunks. What a chunk holds of its last record begins the next."""
    for start, end in source.ranges:
        buffer = _buffer("batch", min(_NEAR_BATCH_BYTES, end - start))
        sizes, held = np.empty(len(buffer) // FRAMING, np.int64), 0
        while start < end:
            data = buffer[: end - start]
            with readers.opened(file, start) as reader:
                if end == source.log.resume_offset and not held:
                    reader.expect(start)
                reader.read_into(data[held:], start + held)
            if used := kernel_or_twin().frame(data, True, sizes)[1]:
                yield data[:used]
            else:
                length = declared_length(bytes(data[:HEADER]))
                if length is None or (used := FRAMING + length) > end - start:
                    raise log_changed(source.log.file, start, "it has lost its header")
                if used > len(data):
                    buffer, held = memoryview(bytearray(used)), len(data)
                    buffer[:held] = data
                    continue
                yield file, start, used
            start, held = start + used, len(data) - used
            buffer[:held] = data[used:]


def _assembled(
    sources: dict[int, Records], batches: Iterator[Columns], readers: "_Readers"
) -> Iterator[_Part]:
    for batch in batches:
        data, done = readers.read(batch), 0
        unsound = set(_unsound(data, batch["size"]))
        if kernel() and batch["renamed"].max() >= 0:
            data, batch = _renamed(data, batch, list(unsound), sources[batch["file"][0]].outlets)
        edited = _outlets(sources, batch)
        if places := sorted(unsound.union(edited)):
            columns = batch["file"], batch["offset"], batch["size"], batch["size"].cumsum()
            facts = np.column_stack([column[places] for column in columns]).tolist()
            for at, (file, offset, size, end) in zip(places, facts, strict=True):
                if done < end - size:
                    yield data[done : end - size]
                if at in unsound:
                    yield file, offset, size
                else:
                    yield sources[file].editor.edit(offset, data[end - size : end], edited[at])
                done = end
        yield data[done:]


def _renamed(
    data: memoryview, batch: Columns, unsound: list[int], outlets: list[Outlet]
) -> tuple[memoryview, Columns]:
    """Let the kernel rename what it can, and return the batch with only the other edits to do."""
    sizes, numbers = batch["size"].copy(), batch["renamed"].copy()
    numbers[unsound] = -1
    tags = [outlet.tag.encode() for outlet in outlets]
    bounds = np.cumsum([0, *map(len, tags)], dtype=np.int64)
    growth = int(np.diff(bounds)[numbers].sum()) + _MOST_GROWTH * len(sizes)
    target = _buffer("renamed", len(data) + growth)
    size = kernel_or_twin().rename_records(data, sizes, numbers, b"".join(tags), bounds, target)
    assert size >= 0
    return target[:size], batch | {"size": sizes, "edited": batch["edited"] & (numbers < 0)}


def _outlets(sources: dict[int, Records], batch: Columns) -> dict[int, list[Outlet]]:
    """For each edited record, by its place in a batch, the outlets of its values."""
    edited, found = np.flatnonzero(batch["edited"]), dict[int, list[Outlet]]()
    for file in set(batch["file"][edited].tolist()):
        own = edited[batch["file"][edited] == file]
        outlets = sources[file].outlets_of(batch["offset"][own], batch["shift"][own])
        found.update(zip(own.tolist(), outlets, strict=True))
    return found


def _batches(sources: dict[int, Records], is_sorted: bool, size: int) -> Iterator[Columns]:
    """The records in the order of the copy, with the number of their ``file``."""
    tables = [
        each.columns | {"file": np.broadcast_to(np.int32(at), len(each.columns["size"]))}
        for at, each in sources.items()
    ]
    if is_sorted:
        steps = np.concatenate([table["step"] for table in tables])
        order = steps.argsort(kind="stable")
        tables = [{n: np.concatenate([table[n] for table in tables])[order] for n in tables[0]}]
    for table in tables:
        if len(ends := table["size"].cumsum()):
            cuts = ends.searchsorted(np.arange(size, ends[-1], size), "right").tolist()
            for start, stop in pairwise(sorted({0, *cuts, len(ends)})):
                yield take(table, slice(start, stop))


def _unsound(data: memoryview, sizes: Array) -> Iterator[int]:
    """The places of the records that fail a checksum. The index may not have tested them."""
    at = start = 0
    found = np.empty(len(sizes), np.int64)
    while at < len(sizes):
        count = kernel_or_twin().frame(data[start:], True, found[: len(sizes) - at])[0]
        if (is_wrong := found[:count] != sizes[at : at + count]).any():
            count = int(is_wrong.argmax())
        if at + count == len(sizes):
            return
        yield at + count
        start += int(sizes[at : at + count + 1].sum())
        at += count + 1


class _Readers(ExitStack):
    """The source files of one new file, a few of them open at a time."""

    def __init__(self, logs: list[Manifest]) -> None:
        super().__init__()
        self._logs, self._open = logs, dict[int, Reader]()

    def read(self, batch: Columns) -> memoryview:
        """The records end to end. The bytes last until the next call."""
        # Only a batch that was sorted by step has records of several files, or out of order.
        order = np.lexsort((batch["offset"], batch["file"])) if "step" in batch else None
        stored = batch if order is None else take(batch, order)
        offsets, sizes = stored["offset"], stored["size"]
        data, done = _buffer("batch", int(sizes.sum())), 0
        starts = [0] if order is None else group_starts(stored["file"]).tolist()
        for start, stop in pairwise([*starts, len(sizes)]):
            with self.opened(int(stored["file"][start]), int(offsets[start])) as reader:
                done += _fill(data[done:], reader, offsets[start:stop], sizes[start:stop])
        if order is None:
            return data
        places, in_order = np.empty_like(sizes), _buffer("span", len(data))
        places[order] = sizes.cumsum() - sizes
        _gather(data, 0, places, batch["size"], in_order)
        return in_order

    @contextmanager
    def opened(self, file: int, offset: int) -> Iterator[Reader]:
        """A file's reader. A failure to read from it names the file and this offset."""
        try:
            yield self._reader(file)
        except OSError as error:
            raise log_changed(self._logs[file].file, offset, describe(error)) from None

    def _reader(self, file: int) -> Reader:
        if file not in self._open:
            if len(self._open) == _MOST_OPEN_FILES:
                self.close()
                self._open.clear()
            log = self._logs[file]
            reader = self.enter_context(log.file.open())
            size = log.stamp.size
            if reader.stamp != log.stamp and (
                reader.size < size or read_ends(reader, read_head(reader), size) != log.ends
            ):
                raise OSError("another file has taken its place")
            self._open[file] = self.enter_context(unpack(reader)[0]) if log.packed else reader
        return self._open[file]


def _buffer(name: str, size: int) -> memoryview:
    """One of this thread's buffers. Fresh pages would cost more than reading into them does."""
    buffers = vars(_THREAD)
    if name not in buffers or len(buffers[name]) < size:
        buffers[name] = np.empty(size + size // 8, np.uint8).data
    return memoryview(buffers[name])[:size]


def _fill(data: memoryview, reader: Reader, offsets: Array, sizes: Array) -> int:
    """Read records of one file, in file order, end to end. Returns their bytes."""
    # Neighbours are read as one, as long as that takes about a chunk at most.
    gaps = offsets[1:] - offsets[:-1] - sizes[:-1]
    far = np.flatnonzero(gaps > max(reader.seek_cost_bytes, _LEAST_GAP_BYTES)) + 1
    chunks = offsets.searchsorted(np.arange(offsets[0], offsets[-1], reader.chunk_size))
    done = 0
    for first, stop in pairwise(sorted({0, *far.tolist(), *chunks.tolist(), len(offsets)})):
        start = int(offsets[first])
        length = int(offsets[stop - 1] + sizes[stop - 1]) - start
        if gaps[first : stop - 1].any():
            reader.read_into(span := _buffer("span", length), start)
            done += _gather(span, start, offsets[first:stop], sizes[first:stop], data[done:])
        else:
            reader.read_into(data[done : done + length], start)
            done += length
    return done


def _gather(data: memoryview, base: int, offsets: Array, sizes: Array, target: memoryview) -> int:
    done: int = kernel_or_twin().gather_ranges(data, base, offsets, sizes, target)
    assert done >= 0
    return done
