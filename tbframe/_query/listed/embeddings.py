"""Find the projector's tensors in log folders, and give each to its run."""

import math
from collections.abc import Iterable
from functools import partial
from typing import NamedTuple

import pyarrow as pa

from tbframe._events.schema import Undecodable
from tbframe._index.derived import Tables, derive
from tbframe._index.store import Store
from tbframe._kinds import (
    CONFIG_NAME,
    TENSORS_NAME,
    Entry,
    entries_of,
    file_in,
    measure,
    read_config,
)
from tbframe._query.problems import Problem
from tbframe._runs.run import Place, Run, TagMap
from tbframe._runs.snapshot import Snapshot
from tbframe._scan.recovery import Damage
from tbframe._sources import Source, is_event_name
from tbframe._storage.files import Pattern, Reader, StoredFile, describe
from tbframe._util.names import Selection, match_quietly


class Embeddings(NamedTuple):
    #: By run, with tags as shown. A config beside no event file is under its own folder's name.
    by_run: dict[str, list[Entry]]
    #: The configs that could not be read.
    problems: list[Problem]


class _Listing(NamedTuple):
    configs: dict[Place, StoredFile]
    #: For each folder, the paths from it of the tensors that torch wrote.
    tensors: dict[Place, list[str]]
    #: By name, the folders that have a config but no event file.
    without_logs: dict[str, Place]


def embeddings_of(snapshot: Snapshot, runs: list[Run], wanted: Selection = None) -> Embeddings:
    """Those of some runs, and of the folders without a log whose names are ``wanted``."""
    listing, found = _listing(snapshot), Embeddings({}, [])
    owners = [
        (run.name, folder.place, tag_map)
        for run in runs
        for folder, tag_map in run.members
        # Nothing says which of a folder's trainings wrote them, so they go to the last.
        if folder.period is None or folder.period[1] == math.inf
    ]
    apart = match_quietly(list(listing.without_logs), wanted, "run")[0]
    owners += [(name, listing.without_logs[name], TagMap()) for name in apart]
    for name, place, tag_map in owners:
        if place in listing.configs or place in listing.tensors:
            entries, problems = _entries(name, place, listing)
            shown = [each._replace(tag=tag_map(("embeddings", each.tag))[1]) for each in entries]
            found.by_run.setdefault(name, []).extend(shown)
            found.problems.extend(problems)
    return found


def folders_without_logs(snapshot: Snapshot) -> list[str]:
    return list(_listing(snapshot).without_logs)


def size_of(entry: Entry, store: Store) -> tuple[StoredFile, int, int]:
    """A tensor's file, rows and dimensions. The index remembers them."""
    file = file_in(entry.storage, entry.folder, entry.info.tensor_path)
    declared = tuple(entry.info.tensor_shape)
    table = derive(store, file, f"embedding2{declared}", partial(_measure, declared)).tables["size"]
    rows, dimensions = table["size"].to_pylist()
    return file, rows, dimensions


def _measure(declared: tuple[int, ...], reader: Reader) -> Tables:
    return {"size": pa.table({"size": list(measure(reader, declared))})}


def _entries(run: str, place: Place, listing: _Listing) -> tuple[list[Entry], list[Problem]]:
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


def _listing(snapshot: Snapshot) -> _Listing:
    """The folders are listed once for each refresh, when this is first called."""
    if _Listing not in snapshot.memo:
        found = _Listing({}, {}, {})
        for name, files in _files(snapshot):
            for file in files:
                if file.name == TENSORS_NAME:
                    top = Place.of(file).parent.parent
                    found.tensors.setdefault(top, []).append(file.path[len(top.path) + 1 :])
                elif file.name == CONFIG_NAME:
                    found.configs[Place.of(file)] = file
                    if not any(is_event_name(each.name) for each in files):
                        found.without_logs[name] = Place.of(file)
        snapshot.memo[_Listing] = found
    listing: _Listing = snapshot.memo[_Listing]
    return listing


def _files(snapshot: Snapshot) -> Iterable[tuple[str, list[StoredFile]]]:
    def is_wanted(name: str) -> bool:
        # With the event files, so that folders are named exactly as their runs are.
        return name in (CONFIG_NAME, TENSORS_NAME) or is_event_name(name)

    if isinstance(snapshot.source, Source):
        return snapshot.source.find(is_wanted).items()
    # A Dask partition knows only its own folders.
    folders = [member.folder for run in snapshot.runs.values() for member in run.members]
    return [(f.name, list(f.place.storage.find(Pattern(f.place.path), is_wanted))) for f in folders]
