"""A folder's events in TensorBoard's order and by its encodings, from the index."""

import math
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from tbframe._events import MARKED_EVENTS, PLACEHOLDER, Address, Mark, fetch_intact, log_changed
from tbframe._index import Manifest, Store
from tbframe._scan import FORM_LEGACY
from tbframe._util.arrays import Array, Columns, group_starts, ranks_within, take
from tbframe.compat._results import AUDIO, HISTOGRAMS, IMAGES, SCALARS, TENSORS

#: TensorBoard's class sorts values by the field that holds them, whatever they mean.
FIELDS = {
    SCALARS: "simple_value",
    HISTOGRAMS: "histo",
    IMAGES: "image",
    AUDIO: "audio",
    TENSORS: "tensor",
}

_KEPT = ("step", "wall_time", "value", "crc")

#: A key of ``FIELDS`` (or a kind that has no value), and a tag as it was written.
Stream = tuple[str, str]


class History:
    """Files laid end to end, so that a record is known by one ``position``."""

    def __init__(self, logs: list[Manifest], store: Store) -> None:
        self.logs = logs
        self._bases = np.cumsum([0, *(log.resume_offset for log in logs)])
        #: Each marked event with its position, by its name in ``MARKED_EVENTS``.
        self.marks: dict[str, list[tuple[int, Mark]]] = {name: [] for name in MARKED_EVENTS}
        numbers: dict[Stream, int] = {}
        parts = [{name: np.empty(0, np.int64) for name in (*_KEPT, "position", "stream")}]
        sizes = [np.empty(0, np.int64)]
        for log, base in zip(logs, self._bases.tolist(), strict=False):
            parts.append(_rows_of(log, base, store, numbers))
            sizes.append(log.record_sizes(store))
            for mark in log.marks():
                self.marks[MARKED_EVENTS[mark.what]].append((base + mark.offset, mark))
        #: Every value in written order. ``stream`` is a place in ``_streams``.
        self.rows = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        self._streams = list(numbers)
        self._bounds = np.append(0, np.concatenate(sizes).cumsum())

    def record_positions(self) -> Array:
        damaged = [
            base + damage.offset
            for log, base in zip(self.logs, self._bases.tolist(), strict=False)
            for damage in log.damage
            if damage.offset < log.resume_offset
        ]
        return np.setdiff1d(self._bounds[:-1], damaged, assume_unique=True)

    def events(self, positions: Any) -> Iterator[tuple[int, Any]]:
        """Load each distinct position's event from the log, in order."""
        positions = np.unique(np.asarray(positions, np.int64))
        sizes = self._bounds[self._bounds.searchsorted(positions) + 1] - positions
        files = self._bases.searchsorted(positions, "right") - 1
        for file in np.unique(files).tolist():
            log, base, here = self.logs[file], int(self._bases[file]), files == file
            places = zip(positions[here].tolist(), sizes[here].tolist(), strict=True)
            addresses = [Address(at - base, size, self._checksums.get(at)) for at, size in places]
            for (offset, _, crc), event in fetch_intact(log.file, log.packed, addresses):
                if crc is None and not self._is_as_indexed(base + offset, event):
                    raise log_changed(log.file, offset, "another record is in its place")
                yield base + offset, event

    def streams(self, key: str) -> dict[str, Array]:
        """The rows of each tag under one key."""
        return self._grouped.get(key, {})

    def tags(self, key: str) -> list[str]:
        """In the order of their first values. Within one event, only its record knows that."""
        firsts = {tag: int(self.rows["position"][at[0]]) for tag, at in self.streams(key).items()}
        positions, counts = np.unique(list(firsts.values()), return_counts=True)
        slots = {
            (position, tag_as_written(value)): slot
            for position, event in self.events(positions[counts > 1])
            for slot, value in reversed(list(enumerate(event.summary.value)))
        }
        return sorted(firsts, key=lambda tag: (firsts[tag], slots.get((firsts[tag], tag), 0)))

    def values(self, key: str, tag: str, rows: Array) -> Iterator[tuple[Any, Any]]:
        """Load the event and the value of some of a stream's rows."""
        stream = self.streams(key)[tag]
        positions = self.rows["position"][stream]
        repeats = ranks_within(np.diff(group_starts(positions), append=len(stream)))
        loaded = self.events(self.rows["position"][rows])
        position, event = -1, None
        for at in stream.searchsorted(rows).tolist():
            if position != positions[at]:
                position, event = next(loaded)
            assert event is not None
            found = [
                value
                for value in event.summary.value
                if value.HasField(FIELDS[key]) and tag_as_written(value) == tag
            ]
            yield event, found[repeats[at]]

    def first_values(self) -> Iterator[Any]:
        """The values of the events in which a stream begins, which is where metadata is put."""
        rows = [rows[0] for by_tag in self._grouped.values() for rows in by_tag.values()]
        for _, event in self.events(self.rows["position"][rows]):
            yield from event.summary.value

    def rows_named(self, tag: str) -> Columns:
        """The values of a tag under any key."""
        found = [by_tag[tag] for by_tag in self._grouped.values() if tag in by_tag]
        return take(self.rows, np.sort(np.concatenate(found)))

    def _is_as_indexed(self, position: int, event: Any) -> bool:
        """The index keeps no checksum for a scalar's record, but its time tells it from others."""
        row = self.rows["position"].searchsorted(position)
        if row == len(self.rows["position"]) or self.rows["position"][row] != position:
            return True
        same_time = self.rows["wall_time"][row] == event.wall_time or math.isnan(event.wall_time)
        return bool(same_time and self.rows["step"][row] == event.step)

    @cached_property
    def _checksums(self) -> dict[int, int]:
        kept = self.rows["crc"].nonzero()[0]
        of_rows = zip(
            *(self.rows[name][kept].tolist() for name in ("position", "crc")), strict=True
        )
        return dict(of_rows) | {at: mark.crc for each in self.marks.values() for at, mark in each}

    @cached_property
    def _grouped(self) -> dict[str, dict[str, Array]]:
        order = self.rows["stream"].argsort(kind="stable")
        grouped: dict[str, dict[str, Array]] = {}
        for rows in np.split(order, group_starts(self.rows["stream"][order]))[1:]:
            key, tag = self._streams[self.rows["stream"][rows[0]]]
            grouped.setdefault(key, {})[tag] = rows
        return grouped


def tag_as_written(value: Any) -> str:
    return str(value.tag or value.node_name)


def _rows_of(log: Manifest, base: int, store: Store, numbers: dict[Stream, int]) -> Columns:
    rows, series = log.read_rows(store)
    # For each series, its stream in the legacy encoding and as a tensor.
    streams = [
        numbers.setdefault((key, tag), len(numbers))
        for kind, tag in series
        for key in (SCALARS if kind == PLACEHOLDER else kind, TENSORS)
    ]
    stream = np.array(streams, np.int32)[2 * rows["series"] + (rows["form"] != FORM_LEGACY)]
    kept = {name: rows[name] for name in _KEPT}
    return kept | {"position": rows["offset"] + base, "stream": stream}
