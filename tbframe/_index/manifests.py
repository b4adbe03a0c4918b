"""The manifests of many files, with the facts that later stages ask of all of them as columns."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Self

import numpy as np

from tbframe._events.collector import Series
from tbframe._index.manifest import Manifest
from tbframe._util.arrays import Array


class Manifests:
    """Never changed once made. A file is known by its place here."""

    def __init__(self, each: Sequence[Manifest]) -> None:
        self._each = each

    def __len__(self) -> int:
        return len(self._each)

    def __getitem__(self, file: int) -> Manifest:
        return self._each[file]

    def __iter__(self) -> Iterator[Manifest]:
        return iter(self._each)

    def take(self, files: Array) -> Self:
        """Some files, in any order, and any of them more than once."""
        if len(files) == len(self) and (files == np.arange(len(self))).all():
            return self
        return type(self)([self._each[file] for file in files.tolist()])

    def is_same(self, other: Self) -> bool:
        """Whether they describe the same files in the same state."""
        return list(self) == list(other)

    @cached_property
    def rows(self) -> Array:
        return np.array([each.rows for each in self], np.int64)

    @cached_property
    def size_bytes(self) -> Array:
        return np.array([each.stamp.size for each in self], np.int64)

    @cached_property
    def start_markers(self) -> Array:
        return np.array([each.start_markers for each in self], np.int64)

    @cached_property
    def first_time(self) -> Array:
        return np.array([each.first_time for each in self], np.float64)

    @cached_property
    def last_time(self) -> Array:
        return np.array([each.last_time for each in self], np.float64)

    @cached_property
    def is_damaged(self) -> Array:
        """Whether there is anything in a file's ``damage``."""
        return np.array([bool(each.damage) for each in self], bool)

    @cached_property
    def series(self) -> tuple[list[tuple[Series, ...]], Array]:
        """The lists of series that the files have, and which is each file's. Most log alike."""
        lists: dict[tuple[bytes, ...], int] = {}
        names = [tuple([segment.names for segment in each.segments]) for each in self]
        which = np.array([lists.setdefault(each, len(lists)) for each in names], np.int64)
        firsts = np.unique(which, return_index=True)[1]
        return [self[file].series() for file in firsts.tolist()], which
