"""Turn whole records into rows: by the kernel where it can, by protobuf otherwise."""

import struct
from typing import Any, NamedTuple

from tbframe._conventions import PLACEHOLDER_TAG, PLACEHOLDER_VALUE
from tbframe._events.classify import (
    PLACEHOLDER,
    Entry,
    classify_value,
    kind_of_plugin,
)
from tbframe._events.labels import Labels
from tbframe._events.labels import Series as Series
from tbframe._events.outline import OUTLINE_ABOVE, Peek, outline
from tbframe._events.schema import SESSION_START, Undecodable, event_class, parse
from tbframe._events.values import BULK_MODES
from tbframe._scan import (
    AS_IMAGES,
    AS_OPAQUE,
    AS_SCALAR,
    FRAMING,
    HEADER,
    NO_VALUE,
    UNMARKED,
    Batch,
    Damage,
    LargeRecord,
    RowBuffer,
    Window,
    kernel,
    stored_checksum,
)
from tbframe._scan import START as START
from tbframe._util.arrays import Array

#: Events without a summary that the index keeps track of. A session log is kept only if a START.
#: The kernel knows the places of the first two.
MARKED_EVENTS = (
    "session_log",
    "file_version",
    "graph_def",
    "meta_graph_def",
    "tagged_run_metadata",
)
MEDIA = ("images", "audio")

_KERNEL_FIELDS = {"simple_value": 2, "image": 4, "histo": 5, "tensor": 8}
_KIND_OF_FIELD = {2: "scalars", 4: "images", 5: "histograms"}
_KERNEL_MODES = {"scalars": AS_SCALAR, "images": AS_IMAGES, **BULK_MODES}
_MOST_IDLE_LABELS = 1000
_SKIMMED_ROWS = 2048
_read_length = struct.Struct("<Q").unpack_from


class Mark(NamedTuple):
    """An event without a summary."""

    offset: int
    size: int
    crc: int
    #: Its place in ``MARKED_EVENTS``.
    what: int
    step: int
    wall_time: float


class _Value(NamedTuple):
    message: Any
    field: str | None
    #: The plugin that it belongs to, and that which it names itself if it is a tensor.
    plugin: str
    named: str
    entry: Entry


class Collector:
    """Gathers the rows of one file at a time. Its buffers and table of tags serve one thread."""

    def __init__(self, like: "Collector | None" = None) -> None:
        """``like`` is another thread's collector, whose tags this one is about to meet."""
        self._kernel = kernel()
        self._rows = RowBuffer()
        self._forget()
        self.begin({})
        for known in list(like._known) if like else ():
            self._tell_kernel(*known)
        self.labels.in_use = len(self.labels)

    def begin(self, plugins: dict[str, str]) -> None:
        """Start on a file, given the plugins that its tags have named so far."""
        if self.inferred or len(self.labels) > _MOST_IDLE_LABELS + 2 * self.labels.in_use:
            self._forget()
        #: The plugin that each tag first named, up to row ``_named_until``. Replaced, not changed.
        self.plugins = plugins
        self._pending: list[tuple[Any, ...]] = []
        self._rows.count = self._named_until = 0

    @property
    def row_count(self) -> int:
        return self._rows.count + len(self._pending)

    def add_plugins(self, plugins: dict[str, str]) -> None:
        """Take note of plugins that were named later than those it knows."""
        if not plugins.keys() <= self.plugins.keys():
            self.plugins = plugins | self.plugins

    def add_batch(self, batch: Batch) -> list[Damage]:
        """Add a batch's rows, and return its records that do not decode."""
        offset, data, sizes = batch
        rows, damage, at = self._rows, [], 0
        rows.reserve(len(sizes))

        def peek(start: int, length: int) -> bytes:
            return bytes(data[start - offset : start - offset + length])

        told_at = -1
        while at < len(data):
            if self._kernel:
                self._flush()
                rows.count, taken, unknown = self._kernel.read_events(
                    self._tag_table, data[at:], offset + at, rows.rows, rows.count
                )
                if (at := at + taken) == len(data):
                    break
                # An event with several new tags is left to protobuf, which finds them all at once.
                if unknown and told_at < at and self._tell_kernel(*unknown):
                    told_at = at
                    continue
            size = FRAMING + _read_length(data, at)[0]
            damage += self.add_record(LargeRecord(offset + at, size), peek)
            at += size
        self._flush()
        return damage

    def add_record(self, record: LargeRecord, peek: Peek) -> list[Damage]:
        """Decode one record with protobuf. If any value in it is bad, it adds none."""
        offset, size = record
        start, end = offset + HEADER, offset + size - 4
        outlined = size > OUTLINE_ABOVE
        crc = stored_checksum(peek(end, 4))
        try:
            payload = outline(peek, start, end) if outlined else peek(start, end - start)
            event = parse(event_class(), payload)
            values = self._classify(event, outlined)
        except Undecodable as error:
            self.add_gap(offset)
            return [Damage(offset, size, "undecodable", str(error))]
        if values:
            self._add_values(event, values, record, crc)
        elif (what := event.WhichOneof("what")) in MARKED_EVENTS and (
            what != "session_log" or event.session_log.status == SESSION_START
        ):
            mark = NO_VALUE, MARKED_EVENTS.index(what), size, crc
            self._pending.append((event.step, event.wall_time, 0, offset, *mark, 0, 0, 0, 0))
        else:
            self.add_gap(offset)
        return []

    def add_media(self, record: LargeRecord, peek: Peek) -> bool:
        """Add a record from its outline if that shows only images and audio, and say if it did."""
        end = record.offset + record.size - 4
        try:
            event = parse(event_class(), outline(peek, record.offset + HEADER, end))
            values = self._classify(event, outlined=False)
        except Undecodable:
            return False
        if is_media := bool(values) and all(value.entry.kind in MEDIA for value in values):
            self._add_values(event, values, record, stored_checksum(peek(end, 4)))
        return is_media

    def skim(self, file: tuple[int, bool, int, int], offset: int, stop: int) -> tuple[int, int]:
        """Have the kernel take what it can. Returns the bytes taken, and the bytes read."""
        if not self._kernel:
            return 0, 0
        self._flush()
        rows = self._rows
        rows.reserve(_SKIMMED_ROWS)
        room = rows.rows[: rows.count + _SKIMMED_ROWS]  # So that Ctrl-C has its turn.
        rows.count, taken, unknown, read = self._kernel.skim(
            self._tag_table, file, offset, stop, room, rows.count
        )
        if unknown and self._tell_kernel(*unknown) and not taken:
            rows.count, taken, _, more = self._kernel.skim(
                self._tag_table, file, offset, stop, room, rows.count
            )
            read += more
        return taken, read

    def stream(
        self, window: Window, file: tuple[int, bool], offset: int, stop: int, enough: int
    ) -> int:
        """Have the kernel take records until there are ``enough`` rows. Returns the bytes taken.

        ``file`` is the descriptor of the window's file, and whether to check its records.
        """
        if not (module := self._kernel):
            return 0
        self._flush()
        rows = self._rows
        rows.reserve(enough - rows.count)

        def slide(buffer: memoryview, held: int) -> tuple[int, int]:
            rows.count, start, held = module.stream_events(
                self._tag_table, *file, buffer, offset, held, stop, rows.rows, rows.count, enough
            )
            return start, held

        return window.lend(offset, slide)

    def add_gap(self, offset: int) -> None:
        """Note the start of a record or a damaged range that gives nothing."""
        self._pending.append((0, 0, 0, offset, NO_VALUE, UNMARKED, 0, 0, 0, 0, 0, 0))

    def drain(self) -> Array:
        """Hand over the rows, which last until the next addition."""
        self._flush()
        rows = self._rows.rows[: self._rows.count]
        self._rows.count = self._named_until = 0
        for label, plugin in self.labels.of_metric:
            found = (rows["label"] == label).nonzero()[0]
            found = found[(rows["step"][found] == 0) & (rows["value"][found] == PLACEHOLDER_VALUE)]
            rows["label"][found] = self.labels.add((PLACEHOLDER, PLACEHOLDER_TAG), plugin)
        return rows

    def _classify(self, event: Any, outlined: bool) -> list[_Value]:
        found = []
        named_here: dict[str, str] = {}
        for value in event.summary.value:
            field, plugin, named = value.WhichOneof("what"), "", ""
            if field in ("tensor", None):
                tag = value.tag or value.node_name
                plugin = value.metadata.plugin_data.plugin_name.decode(errors="replace")
                if plugin and field:
                    named_here.setdefault(tag, named := plugin)
                # TensorFlow 1 names a tag's plugin only with its first value.
                plugin = plugin or self._earlier_plugin(tag) or named_here.get(tag, "")
            entry = classify_value(value, field, plugin, outlined)
            found.append(_Value(value, field, plugin, named, entry))
        return found

    def _earlier_plugin(self, tag: str) -> str | None:
        self.inferred.add(tag)
        if tag not in self.plugins:
            self._flush()
            labels = self._rows.rows["label"][self._named_until : self._rows.count]
            self.add_plugins(self.labels.plugins(dict.fromkeys(labels.tolist())))
            self._named_until = self._rows.count
        return self.plugins.get(tag)

    def _add_values(self, event: Any, values: list[_Value], record: LargeRecord, crc: int) -> None:
        for slot, (value, field, plugin, named, entry) in enumerate(values):
            label = self.labels.add((entry.kind, value.tag or value.node_name), named)
            row = event.step, event.wall_time, entry.value, record.offset, label, entry.form
            others = record.size, crc, slot, entry.samples, entry.width, entry.height
            self._pending.append(row + others)
            if self._kernel and field in _KERNEL_FIELDS:
                own = value.metadata.plugin_data.plugin_name
                self._tell_kernel(value.tag.encode(), own, _KERNEL_FIELDS[field], plugin)

    def _tell_kernel(self, tag: bytes, own_plugin: bytes, field: int, inferred: str = "") -> bool:
        """Say what well-formed values with this tag, plugin and field are, if that is certain."""
        try:
            name = tag.decode()
        except UnicodeDecodeError:
            return False
        named = "" if field in _KIND_OF_FIELD else own_plugin.decode(errors="replace")
        kind = _KIND_OF_FIELD.get(field) or kind_of_plugin(named or inferred)
        if not name or kind == "audio" or not (field in _KIND_OF_FIELD or named or inferred):
            return False
        assert self._kernel
        label, mode = self.labels.add((kind, name), named), _KERNEL_MODES.get(kind, AS_OPAQUE)
        self._kernel.add_tag(self._tag_table, tag, own_plugin, field, label, mode)
        self._known[tag, own_plugin, field] = None
        return True

    def _forget(self) -> None:
        self._tag_table = self._kernel.new_tag_table() if self._kernel else None
        #: What is in that table, in order.
        self._known: dict[tuple[bytes, bytes, int], None] = {}
        self.labels = Labels()
        #: The tags whose values named no plugin, and so depend on what came before in the file.
        self.inferred: set[str] = set()

    def _flush(self) -> None:
        if self._pending:
            self._rows.extend(self._pending)
            self._pending.clear()
