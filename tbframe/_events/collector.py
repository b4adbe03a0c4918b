"""Turn whole records into rows: by the kernel where it can, by protobuf otherwise."""

import struct
from typing import Any, NamedTuple

from tbframe._events.classify import (
    PLACEHOLDER,
    PLACEHOLDER_TAG,
    PLACEHOLDER_VALUE,
    Entry,
    classify,
    kind_of_plugin,
)
from tbframe._events.outline import OUTLINE_ABOVE, Peek, outline
from tbframe._events.schema import SESSION_START, Undecodable, event_class, parse
from tbframe._scan.checksums import FRAMING, HEADER, stored_checksum
from tbframe._scan.engine import kernel
from tbframe._scan.recovery import Damage
from tbframe._scan.rows import AS_IMAGES, AS_OPAQUE, AS_SCALAR, RowBuffer
from tbframe._scan.walk import Batch, LargeRecord
from tbframe._util.arrays import Columns

#: Events without a summary that the index keeps track of. A session log is kept only if a START.
MARKED_EVENTS = (
    "session_log",
    "file_version",
    "graph_def",
    "meta_graph_def",
    "tagged_run_metadata",
)
START = 0

_KERNEL_FIELDS = {"simple_value": 2, "image": 4, "histo": 5, "tensor": 8}
_KERNEL_MODES = {"scalars": AS_SCALAR, "images": AS_IMAGES}
_MOST_SERIES_CARRIED_OVER = 1000
_read_length = struct.Struct("<Q").unpack_from

#: A kind and a tag. In the index, the tag is as it was written.
Series = tuple[str, str]


class Mark(NamedTuple):
    """An event without a summary."""

    offset: int
    size: int
    crc: int
    #: Its place in ``MARKED_EVENTS``.
    what: int
    step: int
    wall_time: float


class Collected(NamedTuple):
    #: In file order. The ``series`` column holds places in ``series``.
    rows: Columns
    series: list[Series]
    marks: list[Mark]
    #: For each tensor tag that names its plugin here for the first time in the file, that plugin.
    plugins: dict[str, str]


class Collector:
    """Gathers the rows of one file at a time. Its buffers and table of tags serve one thread."""

    def __init__(self) -> None:
        self._kernel = kernel()
        self._rows = RowBuffer()
        self._forget()
        self.begin({})

    def begin(self, plugins: dict[str, str]) -> None:
        """Start on a file, given the plugins that its tags have named so far."""
        # What a tensor is depends on its file's metadata, so those tags do not carry over.
        if self._knows_tensors or len(self._series) > _MOST_SERIES_CARRIED_OVER:
            self._forget()
        self._plugins = plugins
        self._new_plugins: dict[str, str] = {}
        self._marks: list[Mark] = []
        self._pending: list[tuple[Any, ...]] = []
        self._rows.count = 0

    @property
    def row_count(self) -> int:
        return self._rows.count + len(self._pending)

    def add_batch(self, batch: Batch) -> list[Damage]:
        """Add a batch's rows, and return its records that do not decode."""
        offset, data, sizes = batch
        rows, damage, at = self._rows, [], 0
        rows.reserve(len(sizes))

        def peek(start: int, length: int) -> bytes:
            return bytes(data[start - offset : start - offset + length])

        while at < len(data):
            if self._kernel and offset + at:  # A file opens with its version, not a summary.
                self._flush()
                rows.count, taken = self._kernel.read_events(
                    self._tag_table, data[at:], offset + at, rows.cells, rows.count
                )
                if (at := at + taken) == len(data):
                    break
            size = FRAMING + _read_length(data, at)[0]
            damage += self.add_record(LargeRecord(offset + at, size), peek)
            at += size
        self._flush()
        return damage

    def add_record(self, record: LargeRecord, peek: Peek) -> list[Damage]:
        """Decode one record with protobuf. If any value in it is bad, it adds no rows."""
        offset, size = record
        start, end = offset + HEADER, offset + size - 4
        outlined = size > OUTLINE_ABOVE
        crc = stored_checksum(peek(end, 4))
        try:
            payload = outline(peek, start, end) if outlined else peek(start, end - start)
            event = parse(event_class(), payload)
            what = event.WhichOneof("what")
            if what == "summary":
                self._add_values(event, record, crc, outlined)
        except Undecodable as error:
            return [Damage(offset, size, "undecodable", str(error))]
        if what in MARKED_EVENTS and (
            what != "session_log" or event.session_log.status == SESSION_START
        ):
            place = MARKED_EVENTS.index(what)
            self._marks.append(Mark(offset, size, crc, place, event.step, event.wall_time))
        return []

    def drain(self) -> Collected:
        """Hand over what was gathered. The rows last until the next addition."""
        self._flush()
        rows = self._rows.drain()
        if (metric := self._numbers.get(("scalars", PLACEHOLDER_TAG))) is not None:
            stand_ins = (rows["series"] == metric) & (rows["step"] == 0)
            stand_ins &= rows["value"] == PLACEHOLDER_VALUE
            rows["series"][stand_ins] = self._number((PLACEHOLDER, PLACEHOLDER_TAG))
        collected = Collected(rows, self._series, self._marks, self._new_plugins)
        self._marks, self._new_plugins = [], {}
        return collected

    def _add_values(self, event: Any, record: LargeRecord, crc: int, outlined: bool) -> None:
        found = []
        named: dict[str, str] = {}
        for value in event.summary.value:
            field, plugin = value.WhichOneof("what"), ""
            if field in ("tensor", None):
                tag = value.tag or value.node_name
                plugin = value.metadata.plugin_data.plugin_name.decode(errors="replace")
                if plugin and field and tag not in self._plugins:
                    named.setdefault(tag, plugin)
                # TensorFlow 1 names a tag's plugin only with its first value.
                plugin = plugin or self._plugins.get(tag) or named.get(tag, "")
            found.append((value, field, plugin, classify(value, field, plugin, outlined)))

        self._plugins.update(named)
        self._new_plugins.update(named)
        for slot, (value, field, plugin, entry) in enumerate(found):
            number = self._number((entry.kind, value.tag or value.node_name))
            self._pending.append(
                (number, event.step, event.wall_time, entry.value, record.offset, entry.form,
                 record.size, crc, slot, entry.samples, entry.width, entry.height)
            )  # fmt: skip
            if self._kernel and field in _KERNEL_FIELDS and value.tag:
                self._tell_kernel(value, field, plugin, entry, number)

    def _tell_kernel(self, value: Any, field: str, plugin: str, entry: Entry, number: int) -> None:
        if field == "tensor":
            if not plugin or plugin == "audio" or entry.kind != kind_of_plugin(plugin):
                return
            self._knows_tensors = True
        assert self._kernel
        self._kernel.add_tag(
            self._tag_table,
            value.tag.encode(),
            value.metadata.plugin_data.plugin_name,
            _KERNEL_FIELDS[field],
            number,
            _KERNEL_MODES.get(entry.kind, AS_OPAQUE),
        )

    def _number(self, series: Series) -> int:
        number = self._numbers.setdefault(series, len(self._series))
        if number == len(self._series):
            self._series.append(series)
        return number

    def _flush(self) -> None:
        if self._pending:
            self._rows.extend(self._pending)
            self._pending.clear()

    def _forget(self) -> None:
        self._tag_table = self._kernel.new_tag_table() if self._kernel else None
        self._knows_tensors = False
        self._series: list[Series] = []
        self._numbers: dict[Series, int] = {}
