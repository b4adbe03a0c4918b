"""Turn a range of a log into segments, on one thread or several. Nothing here touches the store."""

import threading
from collections import deque
from collections.abc import Callable, Generator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import NamedTuple

from tbframe._events import Collector, Skipper, skip_above
from tbframe._index.segment import SEGMENT_ROWS, Segment, build_segment
from tbframe._scan import HEADER, Batch, Checksum, Damage, Walker, Window, kernel_or_twin
from tbframe._storage import Reader, StoredFile

#: Of plain scalars, this is about one segment.
PART_BYTES = 12 << 20
_FIRST_PART_BYTES = 1 << 20
#: After so much, Ctrl-C and the progress bar have their turn.
_STREAM_BYTES = 16 << 20

#: A head is read this much at a time, until it has enough rows: fewer, once they prove large.
HEAD_BYTES = 16 << 10
_HEAD_ROWS, _LEAST_HEAD_ROWS, _MOST_HEAD_BYTES = 200, 20, 1 << 20


class Scanner:
    """Scans one open file from a record boundary on. Its collector must have begun on the file."""

    def __init__(
        self,
        reader: Reader,
        start: int,
        checksum: Checksum,
        collector: Collector,
        on_chunk: Callable[[], None],
        window: Window | None = None,
        skip: Skipper | None = None,
    ) -> None:
        self.reader, self.checksum, self.collector = reader, checksum, collector
        self.on_chunk = on_chunk
        self.damage: list[Damage] = []
        may_skip = checksum is not True and reader.size - start > skip_above(reader)
        if not (skip or may_skip):
            reader.expect(start)
        self._window = window or Window(reader, reader.chunk_size, on_chunk)
        if may_skip and not skip:
            skip = Skipper(reader, self._window, collector, bool(checksum))
        hurry = None
        if reader.descriptor is not None and not skip:
            hurry = partial(_stream, collector, self._window, (reader.descriptor, bool(checksum)))
        self._walker = Walker(self._window, start, bool(checksum), skip, hurry)
        #: Where the next segment starts.
        self._start = start

    @property
    def offset(self) -> int:
        return self._walker.offset

    def scan(self, stop: int, *, over_damage: bool = True) -> Generator[Segment, None, None]:
        """Take all that starts before ``stop``, and yield the segments that fill up."""
        collector = self.collector
        for found in self._walker.walk(stop, over_damage=over_damage):
            if isinstance(found, Batch):
                self.damage += collector.add_batch(found)
            elif isinstance(found, Damage):
                self.damage.append(found)
                if self.offset == self._window.size:
                    # The next scan starts here: a writer may yet finish these bytes.
                    yield from self._close(found.offset)
                else:
                    collector.add_gap(found.offset)
            elif found:
                self.damage += collector.add_record(found, self._window.peek)
            if collector.row_count >= SEGMENT_ROWS:
                yield from self.close()

    def close(self) -> list[Segment]:
        """Make a segment of the rows that are left, if there are any."""
        return self._close(self.offset)

    def pass_over(self, part: "_Part") -> None:
        """Go on after a part that another thread has scanned."""
        self._start = self._walker.offset = part.end
        self.damage += part.damage

    def _close(self, end: int) -> list[Segment]:
        if not self.collector.row_count:
            return []
        start, self._start = self._start, end
        segment = build_segment(self.collector.drain(), start, end, self.collector.labels)
        self.collector.add_plugins(segment.plugins())
        return [segment]


def _stream(
    collector: Collector, window: Window, file: tuple[int, bool], offset: int, stop: int
) -> int:
    return collector.stream(window, file, offset, min(stop, offset + _STREAM_BYTES), SEGMENT_ROWS)


def scan_head(
    reader: Reader, checksum: Checksum, collector: Collector, on_chunk: Callable[[], None]
) -> list[Segment]:
    """Scan enough of a file's beginning to show where its curves begin, passing over media."""
    step = max(HEAD_BYTES, reader.seek_cost_bytes)
    collector.begin({})
    window = Window(reader, 4 * step, on_chunk)
    skip = Skipper(reader, window, collector, bool(checksum))
    scanner = Scanner(reader, 0, bool(checksum), collector, on_chunk, window, skip)
    segments: list[Segment] = []
    while scanner.offset < reader.size and not segments:
        enough = _HEAD_ROWS if reader.bytes_read < _MOST_HEAD_BYTES else _LEAST_HEAD_ROWS
        if collector.row_count >= enough:
            break
        segments += scanner.scan(min(scanner.offset + step, reader.size))
    return segments + scanner.close()


class _Part(NamedTuple):
    """A run of whole records, found from an arbitrary offset."""

    start: int
    end: int
    segments: list[Segment]
    damage: list[Damage]
    #: The tags whose plugin it had to infer without being told of one.
    unsure: set[str]
    bytes_read: int


def scan_in_parts(
    scanner: Scanner, file: StoredFile, workers: int
) -> Generator[Segment, None, None]:
    """Scan to the end of a file on several threads, with the result that one would have.

    A payload may hold valid records, so a part counts only if the scan before it ends exactly where
    it starts. ``scanner`` itself takes all that lies between such parts, and so all bad framing.
    """
    reader, size, start = scanner.reader, scanner.reader.size, scanner.offset
    read_before = reader.bytes_read
    yield from scanner.scan(min(start + _FIRST_PART_BYTES, size))
    is_mostly_skipped = 2 * (reader.bytes_read - read_before) < scanner.offset - start
    starts = iter(() if is_mostly_skipped else range(scanner.offset, size, PART_BYTES))
    if not is_mostly_skipped:
        yield from scanner.close()

    local, pending = threading.local(), deque[Future[_Part | None]]()

    def scan_part(first: int, plugins: dict[str, str]) -> _Part | None:
        if not hasattr(local, "collector"):
            local.collector = Collector(like=scanner.collector)
        return _scan_part(scanner, file, first, local.collector, plugins)

    pool = ThreadPoolExecutor(workers, thread_name_prefix="tbframe")
    try:
        while True:
            while len(pending) < 2 * workers and (first := next(starts, None)) is not None:
                if first >= scanner.offset:
                    pending.append(pool.submit(scan_part, first, scanner.collector.plugins))
            if not pending:
                break
            if part := pending.popleft().result():
                reader.bytes_read += part.bytes_read
                scanner.on_chunk()
                yield from scanner.scan(part.start)
                yield from scanner.close()
                if scanner.offset == part.start and part.unsure.isdisjoint(
                    scanner.collector.plugins
                ):
                    scanner.pass_over(part)
                    for segment in part.segments:
                        scanner.collector.add_plugins(segment.plugins())
                        yield segment
    finally:
        pool.shutdown(cancel_futures=True)
    yield from scanner.scan(size)


def _scan_part(
    main: Scanner, file: StoredFile, first: int, collector: Collector, plugins: dict[str, str]
) -> _Part | None:
    """Scan from the first header at or after ``first``, up to damage or the next part."""
    stop = min(first + PART_BYTES, main.reader.size)
    try:
        with file.open() as reader:
            if reader.stamp.inode != main.reader.stamp.inode or reader.size < main.reader.size:
                return None
            reader.size = main.reader.size
            window = Window(reader, reader.chunk_size, main.on_chunk)
            window.stop = stop
            start = _first_header(window, first, stop)
            collector.begin(plugins)
            scanner = Scanner(reader, start, main.checksum, collector, main.on_chunk, window)
            segments = [*scanner.scan(stop, over_damage=False), *scanner.close()]
    except OSError:  # If the fault lasts, the main scan meets it too.
        return None
    unsure = collector.inferred - plugins.keys()
    return _Part(start, scanner.offset, segments, scanner.damage, unsure, reader.bytes_read)


def _first_header(window: Window, offset: int, stop: int) -> int:
    find_header = kernel_or_twin().find_header
    while offset < stop and len(view := window.view(offset, HEADER)) >= HEADER:
        if (at := find_header(view)) >= 0:
            return offset + int(at)
        offset += len(view) - HEADER + 1
    return stop
