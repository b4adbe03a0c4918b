"""Many listed files as columns, so that 50,000 of them need no object each."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, overload

import numpy as np

from tbframe._storage.files import Stamp, Storage, StoredFile
from tbframe._util.arrays import Array


@dataclass(frozen=True, slots=True, eq=False)
class Files(Sequence[StoredFile]):
    """A file is known by its place here. It is *plain* if it is local, and was listed."""

    storages: list[Storage]
    paths: list[str]
    #: A row of the fields of each plain file's ``Stamp``. For the others, only the size is set.
    stamps: Array
    #: The files that are not plain.
    others: dict[int, StoredFile]

    @classmethod
    def of(cls, files: Iterable[StoredFile]) -> Files:
        if isinstance(files, Files):
            return files
        each = list(files)
        others = {at: f for at, f in enumerate(each) if f.error or not f.storage.is_local}
        stamps = [Stamp(f.stamp.size) if at in others else f.stamp for at, f in enumerate(each)]
        columns = np.array(stamps, np.int64).reshape(-1, len(Stamp._fields))
        return cls([file.storage for file in each], [file.path for file in each], columns, others)

    @classmethod
    def concat(cls, parts: Sequence[Files]) -> Files:
        if len(parts := [part for part in parts if part]) < 2:
            return parts[0] if parts else cls.of([])
        storages: list[Storage] = []
        paths: list[str] = []
        others: dict[int, StoredFile] = {}
        for part in parts:
            others.update({len(paths) + at: file for at, file in part.others.items()})
            storages += part.storages
            paths += part.paths
        return cls(storages, paths, np.concatenate([part.stamps for part in parts]), others)

    def __len__(self) -> int:
        return len(self.paths)

    @overload
    def __getitem__(self, at: int) -> StoredFile: ...

    @overload
    def __getitem__(self, at: slice) -> Files: ...

    def __getitem__(self, at: int | slice) -> StoredFile | Files:
        if isinstance(at, slice):
            return self.take(np.arange(*at.indices(len(self))))
        path = self.paths[at]
        other = self.others.get(at % len(self))
        return other or StoredFile(self.storages[at], path, Stamp(*self.stamps[at].tolist()))

    def __iter__(self) -> Iterator[StoredFile]:
        files = map(StoredFile, self.storages, self.paths, map(Stamp._make, self.stamps.tolist()))
        return (self.others.get(at, file) for at, file in enumerate(files))

    def __eq__(self, other: Any) -> bool:
        """Whether they are the same files in the same state."""
        return (
            isinstance(other, Files)
            and (self.paths, self.others) == (other.paths, other.others)
            and np.array_equal(self.stamps, other.stamps)
        )

    @property
    def size_bytes(self) -> Array:
        return self.stamps[:, 0]

    def is_plain(self) -> Array:
        plain = np.ones(len(self), bool)
        plain[list(self.others)] = False
        return plain

    def locations(self) -> list[str]:
        locations = self.paths.copy()
        for at, file in self.others.items():
            locations[at] = file.location
        return locations

    def take(self, files: Array) -> Files:
        if len(files) == len(self) and (files == np.arange(len(self))).all():
            return self
        chosen, storages, paths, others = files.tolist(), self.storages, self.paths, self.others
        return Files(
            [storages[at] for at in chosen],
            [paths[at] for at in chosen],
            self.stamps.take(files, axis=0),
            {to: others[at] for to, at in enumerate(chosen) if at in others} if others else {},
        )
