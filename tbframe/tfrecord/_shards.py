"""Find the files of a data set, and stream their checked records."""

import re
import zlib
from collections.abc import Generator, Iterator, Mapping
from contextlib import closing
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tbframe._scan import (
    FRAMING,
    HEADER,
    MAX_RECORD_BYTES,
    Batch,
    Damage,
    LargeRecord,
    Window,
    declared_length,
    is_gzip,
    kernel_or_twin,
    known_foreign,
    starts_with_record,
    walk_records,
)
from tbframe._sources import Paths, Source, is_event_name, is_sidecar_name, nothing_found
from tbframe._storage import BrokenStream, Reader, Stamp, StoredFile, describe, inflate, unpack
from tbframe._util.messages import printable
from tbframe._util.names import natural_key
from tbframe.errors import LogChangedError

CHANGED = "it changed after it was indexed; make a new Dataset to read it as it is now"

_WHAT = "TFRecord files"
_HEAD_BYTES = 512

#: What lies beside shards. Any other file is taken for one, and reported if it is not.
_COMPANION = re.compile(
    r"""
    ^(_|readme|licen[cs]e|notice|thumbs\.db$|desktop\.ini$)
    | \.(jsonl?|txt|md|rst|html|pdf|[ct]sv|ya?ml|toml|cfg|ini|xml|log|pb|pbtxt|proto|py|pyc|ipynb|sh
        |idx|index|tfindex|vocab|model|np[yz]|pkl|parquet|png|jpe?g)(\.gz)?$
    """,
    re.VERBOSE | re.IGNORECASE,
)

#: From this mean size on, copying a chunk costs more than slicing a view of it.
_LARGE_RECORD_BYTES = 1024


class Span(NamedTuple):
    """The records of a file that start in a range of its unpacked bytes."""

    file: StoredFile
    start: int = 0
    stop: int = 2**63 - 1
    #: The file's state when the range was chosen; None for all of the file.
    stamp: Stamp | None = None


class Chunk(NamedTuple):
    """Consecutive records that passed their checksums."""

    offsets: NDArray[np.int64]
    payloads: list[bytes]


def find_shards(path: Paths, storage_options: Mapping[str, Any] | None) -> list[StoredFile]:
    source = Source(path, storage_options)
    runs = source.find(lambda name: not is_event_name(name), required=_WHAT)
    found = {file.location: file for files in runs.values() for file in files}
    shards = [file for file in found.values() if _is_shard(file)]
    if not shards:
        raise nothing_found(str(source), _WHAT, exists=True)
    return sorted(shards, key=lambda file: natural_key(file.location))


def _is_shard(file: StoredFile) -> bool:
    if file.is_folder or not (_COMPANION.search(file.name) or is_sidecar_name(file.name)):
        return True
    try:
        with file.open() as reader:
            head = head_of(reader)
        if is_compressed(head):
            head = zlib.decompressobj(wbits=47).decompress(head, HEADER)
    except (OSError, zlib.error):
        return False
    return starts_with_record(head)


def head_of(reader: Reader) -> bytes:
    return reader.read(0, min(_HEAD_BYTES, reader.size))


def is_compressed(head: bytes) -> bool:
    """Whether a file is gzip or zlib. A record's length can look like either's signature."""
    is_zlib = len(head) >= 2 and head[0] & 0x8F == 8 and int.from_bytes(head[:2]) % 31 == 0
    return is_gzip(head) or (is_zlib and not starts_with_record(head))


def scan(reader: Reader, start: int = 0) -> Generator[Batch | Damage]:
    """Account for a file's unpacked bytes, from a record boundary or from before it."""
    head = head_of(reader)
    if is_compressed(head):
        yield from _scan_compressed(reader)
    else:
        yield from _scan_plain(reader, head, start)


def _scan_plain(reader: Reader, head: bytes, start: int) -> Iterator[Batch | Damage]:
    if what := known_foreign(head):
        yield Damage(0, reader.size, "not_event_file", what)
        return
    for found in walk_records(Window(reader, reader.chunk_size, lambda: None), start, check=True):
        if isinstance(found, LargeRecord):
            yield Batch(found.offset, memoryview(reader.read(*found)), np.array([found.size]))
        elif isinstance(found, Damage) and found.length == reader.size:
            is_foreign = not starts_with_record(head)
            yield (
                Damage(0, reader.size, "not_event_file", "not a TFRecord file")
                if is_foreign
                else found
            )
        else:
            yield found


def _scan_compressed(reader: Reader) -> Iterator[Batch | Damage]:
    frame = kernel_or_twin().frame
    offset, needed = 0, HEADER
    pending = bytearray()
    try:
        for piece in inflate(reader):
            pending += piece
            if len(pending) < needed:
                continue
            data = memoryview(pending)
            sizes = np.empty(len(data) // FRAMING, np.int64)
            count, consumed = frame(data, True, sizes)
            if count:
                yield Batch(offset, data[:consumed], sizes[:count])
            offset, pending = offset + consumed, pending[consumed:]
            needed = HEADER
            if len(pending) >= HEADER:
                length = declared_length(bytes(pending[:HEADER]))
                if length is None or not len(pending) - FRAMING < length <= MAX_RECORD_BYTES:
                    break
                needed = FRAMING + length
        else:
            if not pending:
                return
    except BrokenStream:
        pass

    # Recovery looks ahead and back, which a stream cannot.
    unpacked, fault = unpack(reader)
    with unpacked:
        yield from _scan_plain(unpacked, head_of(unpacked), offset)
        if fault:
            yield Damage(unpacked.size, 0, "bad_framing", fault)


def offsets_of(batch: Batch) -> NDArray[np.int64]:
    return batch.offset + np.cumsum(batch.sizes) - batch.sizes


def has_changed(reader: Reader, stamp: Stamp) -> bool:
    # A new owner or another link changes the rest of a stamp, but no record.
    return (reader.size, reader.stamp.mtime_ns) != (stamp.size, stamp.mtime_ns)


def unreadable(cause: str, offset: int = 0) -> Damage:
    return Damage(offset, 0, "unreadable", cause)


def stream(span: Span) -> Generator[Chunk | Damage]:
    """Yield the records of a span in chunks, and the damage between them."""
    reached = span.start
    if span.file.error:
        yield unreadable(span.file.error)
        return
    try:
        with span.file.open() as reader, closing(scan(reader, span.start)) as found:
            if span.stamp and has_changed(reader, span.stamp):
                raise LogChangedError(f"{printable(span.file.location)}: {CHANGED}.")
            for item in found:
                if item.offset >= span.stop:
                    return
                if isinstance(item, Batch):
                    reached = item.offset + len(item.data)
                    yield _chunk(item, span)
                elif item.offset >= span.start:
                    yield item
    except OSError as error:
        yield unreadable(describe(error), reached)


def _chunk(batch: Batch, span: Span) -> Chunk:
    offsets = offsets_of(batch)
    wanted = slice(*np.searchsorted(offsets, [span.start, span.stop]))
    starts = offsets[wanted] - batch.offset
    bounds = zip(
        (starts + HEADER).tolist(), (starts + batch.sizes[wanted] - 4).tolist(), strict=True
    )
    view = batch.data
    if len(view) >= _LARGE_RECORD_BYTES * len(offsets):
        return Chunk(offsets[wanted], [view[start:stop].tobytes() for start, stop in bounds])
    data = view.tobytes()
    return Chunk(offsets[wanted], [data[start:stop] for start, stop in bounds])
