"""The further columns of each kind of summary, from the places of its records."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from tbframe._events import values
from tbframe._events.media import Audio, Image
from tbframe._events.records import Address, RecordFetcher
from tbframe._events.schema import Undecodable
from tbframe._events.tensors import to_array
from tbframe._index.manifest import Manifest
from tbframe._scan.recovery import Damage
from tbframe._util.arrays import Array, Columns, group_starts, ranks_within
from tbframe._util.frames import objects, strings
from tbframe._util.threads import in_threads

#: What ``load`` needs to know of each event.
ADDRESS_COLUMNS = ("file", "offset", "size", "crc", "slot")

_TABLES = {
    "histograms": (values.histogram, ("left", "right", "count")),
    "pr_curves": (values.pr_curve, ("threshold", "precision", "recall", "tp", "fp", "tn", "fn")),
}


class Loaded(NamedTuple):
    #: For each event, what it decoded to, or None.
    values: list[Any]
    #: Why some did not, by the number of their file.
    damage: list[tuple[int, Damage]]
    bytes_read: int


class Expanded(NamedTuple):
    #: How many rows each event becomes.
    repeats: Array
    columns: dict[str, Any]
    loaded: Loaded = Loaded([], [], 0)


def stored_columns(kind: str) -> tuple[str, ...]:
    """What ``expand`` needs from the index."""
    further = {"images": ("width", "height"), "audio": ("value",)}
    return *ADDRESS_COLUMNS, "samples", *further.get(kind, ())


def expand(kind: str, events: Columns, files: list[Manifest]) -> Expanded:
    if kind in ("images", "audio"):
        return _media(kind, events, files)
    if kind in _TABLES:
        decode, names = _TABLES[kind]
        loaded = load(events, files, lambda value, _: decode(value))
        tables = [np.empty((0, len(names))) if each is None else each for each in loaded.values]
        columns = {
            name: np.concatenate([np.empty(0), *[table[:, place] for table in tables]])
            for place, name in enumerate(names)
        }
        return Expanded(np.array([len(table) for table in tables], np.int64), columns, loaded)

    loaded = load(events, files, _tensor if kind == "tensors" else lambda v, _: values.text(v))
    decoded = [each for each in loaded.values if each is not None]
    if kind == "tensors":
        # A plugin that the file names only later does not reach back.
        named = zip(loaded.values, events["samples"].tolist(), strict=True)
        plugins = [each[0] if is_named else "" for each, is_named in named if each is not None]
        columns = {"plugin": strings(plugins), "value": objects([array for _, array in decoded])}
    else:
        columns = {"value": strings(decoded)}
    return Expanded(
        np.array([each is not None for each in loaded.values], np.int64), columns, loaded
    )


def load(
    events: Columns, files: list[Manifest], decode: Callable[[Any, dict[str, str]], Any]
) -> Loaded:
    """Read the events' records, and call ``decode`` with each value and its file's plugins."""
    addresses, slots = list(_addresses(events)), events["slot"].tolist()
    decoded: list[Any] = [None] * len(addresses)
    damage: list[tuple[int, Damage]] = []

    def load_file(rows: Array) -> int:
        number = int(events["file"][rows[0]])
        manifest, plugins = files[number], files[number].plugins()
        rows_at: dict[Address, list[int]] = {}
        for row in rows.tolist():
            rows_at.setdefault(addresses[row], []).append(row)
        fetcher = RecordFetcher(manifest.file, manifest.packed)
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

    order = events["file"].argsort(kind="stable")
    by_file = np.split(order, group_starts(events["file"][order]))[1:]
    workers = max([1, *(manifest.file.storage.concurrency for manifest in files)])
    bytes_read = sum(in_threads(load_file, by_file, workers))
    return Loaded(decoded, sorted(set(damage)), bytes_read)


def _addresses(events: Columns) -> Iterator[Address]:
    return map(Address, *(events[name].tolist() for name in Address._fields))


def _tensor(value: Any, plugins: dict[str, str]) -> tuple[str, Array]:
    own = value.metadata.plugin_data.plugin_name.decode(errors="replace")
    return own or plugins.get(value.tag or value.node_name, ""), to_array(value.tensor, views=True)


def _media(kind: str, events: Columns, files: list[Manifest]) -> Expanded:
    repeats = events["samples"]
    lazy = Image if kind == "images" else Audio
    places = zip(
        events["file"].tolist(), _addresses(events), events["slot"].tolist(), repeats.tolist(),
        strict=True,
    )  # fmt: skip
    handles = [
        lazy(files[file].file, files[file].packed, address, slot, sample)
        for file, address, slot, samples in places
        for sample in range(samples)
    ]
    facts = {"width": "width", "height": "height"} if kind == "images" else {"sample_rate": "value"}
    columns = {name: events[stored].repeat(repeats) for name, stored in facts.items()}
    return Expanded(
        repeats, {"sample": ranks_within(repeats), **columns, "value": objects(handles)}
    )
