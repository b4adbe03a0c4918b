"""The first stage of a read: which folders and event files there are."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple, Protocol, Self

import numpy as np

from tbframe._storage.files import Storage, StoredFile
from tbframe._util.arrays import Array, ranks_within
from tbframe._util.names import natural_key

EVENT_FILES = "event files (files with 'tfevents' in their name)"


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

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]

    def ancestry(self) -> Iterator["Place"]:
        """This folder, and each above it."""
        yield (place := self)
        while place.path:
            yield (place := place.parent)


@dataclass(frozen=True, slots=True, eq=False)
class Listing:
    """Folders that hold event files. A folder is known by its place here."""

    #: What TensorBoard would call each folder, in natural order.
    names: list[str]
    #: Each folder's storage, and its path there.
    storages: list[Storage]
    paths: list[str]
    #: By folder, and then by name. Those of folder ``n`` lie from ``starts[n]`` to the next start.
    files: list[StoredFile]
    starts: Array

    @classmethod
    def of(cls, found: Mapping[str, list[StoredFile]]) -> Self:
        names = sorted(found, key=natural_key)
        firsts = [found[name][0] for name in names]
        return cls(
            names,
            [file.storage for file in firsts],
            [file.folder for file in firsts],
            [file for name in names for file in found[name]],
            np.cumsum([0, *[len(found[name]) for name in names]]),
        )

    def file_ids(self, folders: Array) -> Array:
        """The places in ``files`` of some folders' files."""
        counts = np.diff(self.starts)[folders]
        ids: Array = self.starts[folders].repeat(counts) + ranks_within(counts)
        return ids

    def take(self, folders: Array) -> Self:
        chosen = folders.tolist()
        return type(self)(
            [self.names[folder] for folder in chosen],
            [self.storages[folder] for folder in chosen],
            [self.paths[folder] for folder in chosen],
            [self.files[file] for file in self.file_ids(folders).tolist()],
            np.append(0, np.diff(self.starts)[folders].cumsum()),
        )


class Lister(Protocol):
    """Where a listing comes from."""

    #: The names in a ``{name: path}`` argument.
    @property
    def labels(self) -> list[str]: ...

    def listing(self, *, required: bool = False) -> Listing:
        """List the event files. If they are ``required``, finding none is an error."""

    def roots(self) -> list[tuple[Storage, str]]:
        """The folders that the user named."""

    def lists(self, place: Place) -> bool:
        """Whether a listing has the event files of this folder, should it have any."""
