"""Divide listed runs into shares that other processes can read without listing them again."""

from collections.abc import Mapping
from itertools import pairwise
from typing import NamedTuple

from tbframe._sources.listing import Listing, Place
from tbframe._sources.source import Source
from tbframe._storage import LOCAL, Storage, StoredFile

Runs = dict[str, list[StoredFile]]


class Share(NamedTuple):
    """Some of a source's folders, under the names that they have there."""

    folders: Runs
    source: Source
    #: The names of the groups that it was made of.
    groups: list[str]

    @property
    def labels(self) -> list[str]:
        return self.source.labels

    def listing(self, *, required: bool = False) -> Listing:
        return Listing.of({n: list(map(_as_it_is_now, files)) for n, files in self.folders.items()})

    def lists(self, place: Place) -> bool:
        return self.source.lists(place)

    def roots(self) -> list[tuple[Storage, str]]:
        return self.source.roots()


def share_out(source: Source, groups: Mapping[str, Runs], count: int) -> list[Share]:
    """Make up to ``count`` shares of about equal bytes. Groups stay whole and in order."""
    sizes = [
        sum(f.stamp.size for files in runs.values() for f in files) for runs in groups.values()
    ]
    return [
        Share({name: files for key in keys for name, files in groups[key].items()}, source, keys)
        for keys in map(list(groups).__getitem__, _balanced(sizes, count))
    ]


def _as_it_is_now(file: StoredFile) -> StoredFile:
    """A local file is read to its present end, so the index must be asked about that end too."""
    if file.storage is not LOCAL:
        return file
    return LOCAL.stat(file.path) or StoredFile(
        LOCAL,
        file.path,
        error=file.error or "this worker has no such file",
        is_folder=file.is_folder,
    )


def _balanced(sizes: list[int], count: int) -> list[slice]:
    """Cut a sequence into ``count`` slices, or one each, so that the largest is least."""
    count = min(count, len(sizes))

    def starts(limit: int) -> list[int]:
        found, load = [0], 0
        for at, size in enumerate(sizes):
            if at and (load + size > limit or len(sizes) - at <= count - len(found)):
                found.append(at)
                load = 0
            load += size
        return found

    low, high = max(sizes, default=0), sum(sizes)
    while low < high:
        middle = (low + high) // 2
        low, high = (low, middle) if len(starts(middle)) <= count else (middle + 1, high)
    return [slice(*ends) for ends in pairwise([*starts(low), len(sizes)])]
