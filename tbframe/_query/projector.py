"""Find the projector's tensors in log folders, and give each to its run."""

import math
from collections.abc import Iterable
from functools import partial
from typing import NamedTuple

import pyarrow as pa

from tbframe._events import Undecodable
from tbframe._index import Store, Tables, derive
from tbframe._kinds import (
    CONFIG_NAME,
    TENSORS_NAME,
    Entry,
    entries_of,
    file_in,
    measure,
    read_config,
)
from tbframe._lineage import Lineage, TagMap
from tbframe._query.problems import Problem
from tbframe._query.query import Query
from tbframe._scan import Damage
from tbframe._sources import Inventory, Place, Source, is_event_name
from tbframe._storage import Pattern, Reader, StoredFile, describe
from tbframe._util.names import Selection, match_quietly


class Embeddings(NamedTuple):
    #: By run, with tags as shown. A config beside no event file is under its own folder's name.
    by_run: dict[str, list[Entry]]
    #: The configs that could not be read.
    problems: list[Problem]


class Projector(NamedTuple):
    """The projector's files below a path."""

    configs: dict[Place, StoredFile]
    #: For each folder, the paths from it of the tensors that torch wrote.
    tensors: dict[Place, list[str]]
    #: By name, the folders that have a config but no event file.
    without_logs: dict[str, Place]

    @classmethod
    def of(cls, inventory: Inventory) -> "Projector":
        found = cls({}, {}, {})
        for name, files in _files(inventory):
            for file in files:
                if file.name == TENSORS_NAME:
                    top = Place.of(file).parent.parent
                    found.tensors.setdefault(top, []).append(file.path[len(top.path) + 1 :])
                elif file.name == CONFIG_NAME:
                    found.configs[Place.of(file)] = file
                    if not any(is_event_name(each.name) for each in files):
                        found.without_logs[name] = Place.of(file)
        return found

    def embeddings(self, lineage: Lineage, query: Query, exclude: Selection) -> Embeddings:
        """Those of some runs, and of the folders without a log that the query selects."""
        owners = [
            (run.name, member.place, member.tag_map)
            for run in (lineage if self.configs or self.tensors else ())
            for member in run.members
            # Nothing says which of a folder's trainings wrote them, so they go to the last.
            if run.period is None or run.period[1] == math.inf
        ]
        apart = match_quietly(list(self.without_logs), query.runs, "run")[0]
        for unwanted in (exclude, query.exclude):
            apart = sorted(set(apart).difference(match_quietly(apart, unwanted or [], "run")[0]))
        owners += [(name, self.without_logs[name], TagMap()) for name in apart]
        found = Embeddings({}, [])
        for name, place, tag_map in owners:
            if place in self.configs or place in self.tensors:
                entries, problems = _entries(name, place, self)
                shown = [e._replace(tag=tag_map(("embeddings", e.tag))[1]) for e in entries]
                found.by_run.setdefault(name, []).extend(shown)
                found.problems.extend(problems)
        return found


def size_of(entry: Entry, store: Store) -> tuple[StoredFile, int, int]:
    """A tensor's file, rows and dimensions. The index remembers them."""
    file = file_in(entry.storage, entry.folder, entry.info.tensor_path)
    declared = tuple(entry.info.tensor_shape)
    table = derive(store, file, f"embedding2{declared}", partial(_measure, declared)).tables["size"]
    rows, dimensions = table["size"].to_pylist()
    return file, rows, dimensions


def _measure(declared: tuple[int, ...], reader: Reader) -> Tables:
    return {"size": pa.table({"size": list(measure(reader, declared))})}


def _entries(run: str, place: Place, listing: Projector) -> tuple[list[Entry], list[Problem]]:
    tensors, problems = listing.tensors.get(place, []), []
    if file := listing.configs.get(place):
        try:
            with file.open() as reader:
                return entries_of(*place, read_config(reader), tensors), []
        except OSError as error:
            damage = Damage(0, file.stamp.size, "unreadable", describe(error))
        except Undecodable as error:
            damage = Damage(0, file.stamp.size, "undecodable", str(error))
        problems.append(Problem(run, file.location, damage))
    return entries_of(*place, b"", tensors), problems


def _files(inventory: Inventory) -> Iterable[tuple[str, list[StoredFile]]]:
    def is_wanted(name: str) -> bool:
        # With the event files, so that folders are named exactly as their runs are.
        return name in (CONFIG_NAME, TENSORS_NAME) or is_event_name(name)

    if isinstance(inventory.source, Source):
        return inventory.source.find(is_wanted).items()
    # A Dask partition knows only its own folders.
    folders = zip(inventory.names, inventory.storages, inventory.paths, strict=True)
    return [(name, list(storage.find(Pattern(path), is_wanted))) for name, storage, path in folders]
