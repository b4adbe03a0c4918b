"""A run: the folders that it is made of, and the names that their tags take in it."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

from tbframe._events.classify import PLACEHOLDER
from tbframe._events.collector import Series
from tbframe._index.manifest import Manifest
from tbframe._storage.files import Storage, StoredFile
from tbframe._util.names import natural_key


class Place(NamedTuple):
    """Where a folder is."""

    storage: Storage
    path: str

    @classmethod
    def of(cls, file: StoredFile) -> "Place":
        return cls(file.storage, file.folder)

    @property
    def parent(self) -> "Place":
        return Place(self.storage, self.path.rpartition("/")[0])


@dataclass(slots=True, eq=False)
class Folder:
    """A folder that holds event files."""

    #: What it is called as a run of its own.
    name: str
    place: Place
    #: Every file that counts, copies included, by name.
    files: list[Manifest]
    #: Those that are not copies, in ``restart_order``.
    logs: list[Manifest]


class TagMap(NamedTuple):
    """Turns a series as it was written into the series that a frame shows."""

    def __call__(self, series: Series) -> Series:
        kind, tag = series
        if kind == "text":
            return kind, tag.removesuffix("/text_summary")
        return ("scalars", tag) if kind == PLACEHOLDER else series

    def changes(self, written: Iterable[Series]) -> dict[Series, Series]:
        """Those of some series that are shown as another, with that other. Most are not."""
        return {each: self(each) for each in written if each[0] in ("text", PLACEHOLDER)}


class Member(NamedTuple):
    folder: Folder
    tag_map: TagMap = TagMap()


@dataclass(slots=True, eq=False)
class Run:
    """Never changed: a run whose files change is a new object."""

    name: str
    members: list[Member]
    #: The members' logs, in ``restart_order``, and the member that each belongs to.
    logs: list[Manifest]
    owners: list[Member]
    #: What the restart rule made of it, once it has been asked.
    verdict: Any = field(default=None, repr=False)

    @classmethod
    def of(cls, folder: Folder) -> Self:
        members = [Member(folder)]
        return cls(folder.name, members, folder.logs, members * len(folder.logs))

    @property
    def files(self) -> list[Manifest]:
        return [file for folder, _ in self.members for file in folder.files]


def restart_order(log: Manifest) -> tuple[float, object]:
    time = log.first_time
    return math.inf if math.isnan(time) else time, natural_key(log.file.name)


def written_series(runs: Iterable[Run]) -> dict[TagMap, set[Series]]:
    """The series that these runs' files hold, by the map that applies to them."""
    lists = {
        (owner.tag_map, id(series := log.series())): series
        for run in runs
        for log, owner in zip(run.logs, run.owners, strict=True)
    }
    found: dict[TagMap, set[Series]] = {}
    for (tag_map, _), series in lists.items():
        found.setdefault(tag_map, set()).update(series)
    return found


def series_in(runs: Iterable[Run]) -> set[Series]:
    """Every kind and tag of these runs, as frames show them."""
    shown: set[Series] = set()
    for tag_map, series in written_series(runs).items():
        changes = tag_map.changes(series)
        shown.update(series.difference(changes), changes.values())
    return shown
