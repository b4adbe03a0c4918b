"""The first stage of a read: which folders and event files there are."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple, Protocol, Self

import numpy as np

from tbframe._storage import Files, Found, Storage, StoredFile
from tbframe._util.arrays import Array, ranges
from tbframe._util.names import natural_order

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
    files: Files
    starts: Array

    @classmethod
    def of(cls, found: Mapping[str, list[StoredFile]]) -> Self:
        """From the files of each folder, by the folder's name."""
        numbered = [(at, file) for at, files in enumerate(found.values()) for file in files]
        return cls.naming(Found.of(numbered), list(found))

    @classmethod
    def naming(cls, found: Found, names: list[str]) -> Self:
        """Give each folder that was found a name of its own."""
        order, files = natural_order(names), found.files
        folder = np.argsort(order)[found.folder]
        by_name = np.arange(len(files))
        if len(files) > len(names):
            by_name[:] = sorted(range(len(files)), key=files.paths.__getitem__)
        chosen = by_name[folder[by_name].argsort(kind="stable")]
        files, starts = files.take(chosen), folder[chosen].searchsorted(np.arange(len(names) + 1))
        return cls(
            [names[at] for at in order],
            [files.storages[first] for first in starts[:-1].tolist()],
            [found.folders[at] for at in order],
            files,
            starts,
        )

    def by_name(self) -> dict[str, list[StoredFile]]:
        """The files of each folder."""
        files, bounds = list(self.files), pairwise(self.starts.tolist())
        return {name: files[slice(*ends)] for name, ends in zip(self.names, bounds, strict=True)}

    def file_ids(self, folders: Array) -> Array:
        """The places in ``files`` of some folders' files."""
        return ranges(self.starts[folders], np.diff(self.starts)[folders])

    def take(self, folders: Array) -> Self:
        chosen = folders.tolist()
        return type(self)(
            [self.names[folder] for folder in chosen],
            [self.storages[folder] for folder in chosen],
            [self.paths[folder] for folder in chosen],
            self.files.take(self.file_ids(folders)),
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
