"""A decoder for each kind: from the index's row for each point to the rows of a frame."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from tbframe._events import values
from tbframe._events.media import Audio, Image
from tbframe._events.records import Address, RecordFetcher
from tbframe._events.schema import Undecodable
from tbframe._events.tensors import to_array
from tbframe._scan.recovery import Damage
from tbframe._storage.files import StoredFile
from tbframe._util.arrays import Array, Columns, group_starts, ranks_within
from tbframe._util.frames import objects, strings
from tbframe._util.threads import in_threads

#: What it takes to find a value in its log.
ADDRESS_COLUMNS = ("file", "offset", "size", "crc", "slot")


class EventFile(Protocol):
    file: StoredFile
    packed: bool

    def plugins(self) -> dict[str, str]: ...


class Loaded(NamedTuple):
    #: For each point, what it decoded to, or None.
    values: list[Any]
    #: Why some did not, by the number of their file.
    damage: list[tuple[int, Damage]]
    bytes_read: int


class Decoded(NamedTuple):
    columns: list[Any]
    #: How many rows each point becomes. None means one each.
    repeats: Array | None = None
    loaded: Loaded = Loaded([], [], 0)


def scalars(points: Columns, files: Sequence[EventFile]) -> Decoded:
    return Decoded([points["value"]])


def histograms(points: Columns, files: Sequence[EventFile]) -> Decoded:
    return _stacked(load(points, files, lambda value, _: values.histogram(value)), 3)


def pr_curves(points: Columns, files: Sequence[EventFile]) -> Decoded:
    return _stacked(load(points, files, lambda value, _: values.pr_curve(value)), 7)


def images(points: Columns, files: Sequence[EventFile]) -> Decoded:
    return _media(Image, points, files, "width", "height")


def audio(points: Columns, files: Sequence[EventFile]) -> Decoded:
    return _media(Audio, points, files, "value")


def text(points: Columns, files: Sequence[EventFile]) -> Decoded:
    loaded = load(points, files, lambda value, _: values.text(value))
    return _one_each(loaded, [strings([each for each in loaded.values if each is not None])])


def tensors(points: Columns, files: Sequence[EventFile]) -> Decoded:
    loaded = load(points, files, _tensor)
    # A plugin that the file names only later does not reach back.
    named = zip(loaded.values, points["samples"].tolist(), strict=True)
    plugins = [each[0] if is_named else "" for each, is_named in named if each is not None]
    arrays = [each[1] for each in loaded.values if each is not None]
    return _one_each(loaded, [strings(plugins), objects(arrays)])


def load(
    points: Columns, files: Sequence[EventFile], decode: Callable[[Any, dict[str, str]], Any]
) -> Loaded:
    """Read the points' records, and call ``decode`` with each value and its file's plugins."""
    addresses, slots = list(_addresses(points)), points["slot"].tolist()
    decoded: list[Any] = [None] * len(addresses)
    damage: list[tuple[int, Damage]] = []

    def load_file(rows: Array) -> int:
        number = int(points["file"][rows[0]])
        log, plugins = files[number], files[number].plugins()
        rows_at: dict[Address, list[int]] = {}
        for row in rows.tolist():
            rows_at.setdefault(addresses[row], []).append(row)
        fetcher = RecordFetcher(log.file, log.packed)
        for address, event in fetcher.fetch(rows_at):
            if isinstance(event, Damage):
                damage.append((number, event))
                continue
            for row in rows_at[address]:
                try:
                    decoded[row] = decode(event.summary.value[slots[row]], plugins)
                except Undecodable as error:
                    damage.append((number, Damage(*address[:2], "undecodable", str(error))))
        return fetcher.bytes_read

    order = points["file"].argsort(kind="stable")
    by_file = np.split(order, group_starts(points["file"][order]))[1:]
    workers = max([1, *(log.file.storage.concurrency for log in files)])
    bytes_read = sum(in_threads(load_file, by_file, workers))
    return Loaded(decoded, sorted(set(damage)), bytes_read)


def _addresses(points: Columns) -> Iterator[Address]:
    return map(Address, *(points[name].tolist() for name in Address._fields))


def _tensor(value: Any, plugins: dict[str, str]) -> tuple[str, Array]:
    own = value.metadata.plugin_data.plugin_name.decode(errors="replace")
    return own or plugins.get(value.tag or value.node_name, ""), to_array(value.tensor, views=True)


def _one_each(loaded: Loaded, columns: list[Any]) -> Decoded:
    return Decoded(columns, np.array([v is not None for v in loaded.values], np.int64), loaded)


def _stacked(loaded: Loaded, width: int) -> Decoded:
    """Each point is a table, and these go one below the other."""
    tables = [np.empty((0, width)) if each is None else each for each in loaded.values]
    columns = [np.concatenate([np.empty(0), *[t[:, at] for t in tables]]) for at in range(width)]
    return Decoded(columns, np.array([len(table) for table in tables], np.int64), loaded)


def _media(
    handle: type[Image | Audio], points: Columns, files: Sequence[EventFile], *facts: str
) -> Decoded:
    repeats = points["samples"]
    places = zip(
        points["file"].tolist(), _addresses(points), points["slot"].tolist(), repeats.tolist(),
        strict=True,
    )  # fmt: skip
    handles = [
        handle(files[file].file, files[file].packed, address, slot, sample)
        for file, address, slot, samples in places
        for sample in range(samples)
    ]
    known = [points[name].repeat(repeats) for name in facts]
    return Decoded([ranks_within(repeats), *known, objects(handles)], repeats)
