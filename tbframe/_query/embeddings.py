"""Find the projector's tensors in log folders, and give each to its run."""

from collections.abc import Iterable
from functools import partial
from typing import NamedTuple

import pyarrow as pa

from tbframe._events.schema import Undecodable
from tbframe._index.derived import Tables, derive
from tbframe._index.store import Store
from tbframe._kinds.embeddings import CONFIG_NAME, TENSORS_NAME, Entry, entries_of, file_in, measure
from tbframe._query.problems import Problem
from tbframe._query.query import Query
from tbframe._runs.run import Place
from tbframe._runs.snapshot import Snapshot
from tbframe._runs.source import Source, is_event_name
from tbframe._scan.recovery import Damage
from tbframe._storage.files import Pattern, Reader, StoredFile, describe


class Embeddings(NamedTuple):
    #: By run, with tags as shown. A config beside no event file is under its own folder's name.
    by_run: dict[str, list[Entry]]
    #: The configs that could not be read.
    problems: list[Problem]


def embeddings_in(snapshot: Snapshot) -> Embeddings:
    """The folders are listed once for each refresh, when this is first called."""
    if Embeddings not in snapshot.memo:
        snapshot.memo[Embeddings] = _find(snapshot)
    found: Embeddings = snapshot.memo[Embeddings]
    return found


def embeddings_of(snapshot: Snapshot, runs: list[str], query: Query) -> dict[str, list[Entry]]:
    """Those of some runs, and of the folders without a log that the query's ``runs`` match."""
    by_run = embeddings_in(snapshot).by_run
    apart = [name for name in by_run if name not in snapshot.runs]
    names = {*runs, *query.select_runs(apart, quiet=True)}
    return {name: entries for name, entries in by_run.items() if name in names}


def size_of(entry: Entry, store: Store) -> tuple[StoredFile, int, int]:
    """A tensor's file, rows and dimensions. The index remembers them."""
    file = file_in(entry.storage, entry.folder, entry.info.tensor_path)
    declared = tuple(entry.info.tensor_shape)
    table = derive(store, file, f"embedding1{declared}", partial(_measure, declared)).tables["size"]
    rows, dimensions = table["size"].to_pylist()
    return file, rows, dimensions


def _measure(declared: tuple[int, ...], reader: Reader) -> Tables:
    return {"size": pa.table({"size": list(measure(reader, declared))})}


def _find(snapshot: Snapshot) -> Embeddings:
    configs: dict[Place, StoredFile] = {}
    tensors: dict[Place, list[str]] = {}
    without_logs: dict[Place, str] = {}
    for name, files in _listing(snapshot):
        for file in files:
            place = Place.of(file)
            if file.name == TENSORS_NAME:
                top = place.parent.parent
                tensors.setdefault(top, []).append(file.path[len(top.path) + 1 :])
            elif file.name == CONFIG_NAME:
                configs[place] = file
                if not any(is_event_name(each.name) for each in files):
                    without_logs[place] = name
    found = Embeddings({}, [])

    def entries(run: str, place: Place) -> list[Entry]:
        if file := configs.get(place):
            try:
                with file.open() as reader:
                    text = reader.read(0, reader.size)
                return entries_of(*place, text, tensors.get(place, []))
            except OSError as error:
                damage = Damage(0, file.stamp.size, "unreadable", describe(error))
            except Undecodable as error:
                damage = Damage(0, file.stamp.size, "undecodable", str(error))
            found.problems.append(Problem(run, file.location, damage))
        return entries_of(*place, b"", tensors[place]) if place in tensors else []

    for run in snapshot.runs.values():
        for member in run.members:
            for entry in entries(run.name, member.folder.place):
                tag = member.tag_map(("embeddings", entry.tag))[1]
                found.by_run.setdefault(run.name, []).append(entry._replace(tag=tag))
    for place, name in without_logs.items():
        found.by_run.setdefault(name, []).extend(entries(name, place))
    return found


def _listing(snapshot: Snapshot) -> Iterable[tuple[str, list[StoredFile]]]:
    def is_wanted(name: str) -> bool:
        # With the event files, so that folders are named exactly as their runs are.
        return name in (CONFIG_NAME, TENSORS_NAME) or is_event_name(name)

    if isinstance(snapshot.source, Source):
        return snapshot.source.find(is_wanted).items()
    # A Dask partition knows only its own folders.
    folders = [member.folder for run in snapshot.runs.values() for member in run.members]
    return [(f.name, list(f.place.storage.find(Pattern(f.place.path), is_wanted))) for f in folders]
