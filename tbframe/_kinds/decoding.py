"""A decoder for each kind: from the index's row for each point to the rows of a frame."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
import pyarrow as pa

from tbframe._events import (
    Address,
    Audio,
    Image,
    RecordFetcher,
    Undecodable,
    copy_values,
    to_array,
    values,
)
from tbframe._scan import Damage
from tbframe._storage import StoredFile
from tbframe._util.arrays import Array, Columns, group_starts, ranks_within, take
from tbframe._util.frames import objects, strings
from tbframe._util.threads import in_threads

#: What it takes to find a value in its log, and to make room for it.
ADDRESS_COLUMNS = ("file", "offset", "size", "crc", "slot", "width")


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
    return _in_bulk("histograms", 3, np.float64, values.histogram, points, files)


def pr_curves(points: Columns, files: Sequence[EventFile]) -> Decoded:
    columns, lengths, loaded = _in_bulk("pr_curves", 6, np.float64, values.pr_curve, points, files)
    assert lengths is not None
    spaced = {length: np.linspace(0, 1, length) for length in set(lengths.tolist())}
    thresholds = np.concatenate([np.empty(0), *map(spaced.__getitem__, lengths.tolist())])
    return Decoded([thresholds, *columns[4:], *columns[:4]], lengths, loaded)


def images(points: Columns, files: Sequence[EventFile]) -> Decoded:
    return _media(Image, points, files, "width", "height")


def audio(points: Columns, files: Sequence[EventFile]) -> Decoded:
    return _media(Audio, points, files, "value")


def text(points: Columns, files: Sequence[EventFile]) -> Decoded:
    def encoded(value: Any) -> Array:
        return np.frombuffer(values.text(value).encode(), np.uint8)[:, None]

    [data], lengths, loaded = _in_bulk("text", 1, np.uint8, encoded, points, files)
    assert lengths is not None
    is_read = np.array([each is not None for each in loaded.values], bool)
    ends = np.append(0, lengths[is_read].cumsum())
    texts = pa.LargeStringArray.from_buffers(len(ends) - 1, pa.py_buffer(ends), pa.py_buffer(data))
    try:
        texts.validate(full=True)
    except pa.ArrowInvalid:
        raw = texts.view(pa.large_binary()).to_pylist()
        column = strings([each.decode(errors="backslashreplace") for each in raw])
    else:
        column = texts.to_pandas().astype(str).array
    return Decoded([column], is_read.astype(np.int64), loaded)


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


def _in_bulk(
    kind: str,
    width: int,
    cell: type[np.number[Any]],
    decode: Callable[[Any], Array],
    points: Columns,
    files: Sequence[EventFile],
) -> Decoded:
    """Each point is a table, and these go one below the other. ``decode`` gives those that the
    kernel does not. In what was loaded, the kernel's points are True.
    """
    lengths = points["width"]
    columns = [np.empty(lengths.sum(), cell) for _ in range(width)]
    done, bytes_read = copy_values(values.BULK_MODES[kind], points, files, columns)
    found: list[Any] = [True] * len(done)
    if done.all():
        return Decoded(columns, lengths, Loaded(found, [], bytes_read))

    rest = (~done).nonzero()[0]
    loaded = load(take(points, rest), files, lambda value, _: decode(value))
    for at, table in zip(rest.tolist(), loaded.values, strict=True):
        found[at] = table
    tables = [np.empty((0, width), cell) if each is None else each for each in loaded.values]
    was_copied, lengths = done.repeat(lengths), lengths.copy()
    lengths[rest] = [len(table) for table in tables]
    is_copied, stacked = done.repeat(lengths), np.concatenate(tables)
    for at, copied in enumerate(columns):
        columns[at] = np.empty(len(is_copied), cell)
        columns[at][is_copied], columns[at][~is_copied] = copied[was_copied], stacked[:, at]
    return Decoded(columns, lengths, Loaded(found, loaded.damage, bytes_read + loaded.bytes_read))


def _media(
    handle: type[Image | Audio], points: Columns, files: Sequence[EventFile], *facts: str
) -> Decoded:
    repeats = points["samples"]
    places = zip(
        points["file"].tolist(),
        _addresses(points),
        points["slot"].tolist(),
        repeats.tolist(),
        strict=True,
    )
    handles = [
        handle(files[file].file, files[file].packed, address, slot, sample)
        for file, address, slot, samples in places
        for sample in range(samples)
    ]
    known = [points[name].repeat(repeats) for name in facts]
    return Decoded([ranks_within(repeats), *known, objects(handles)], repeats)
