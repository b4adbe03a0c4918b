"""Divide listed runs into shares that other processes can read without listing them again."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from tbframe._runs.run import Place
from tbframe._runs.source import Source
from tbframe._storage.files import Storage, StoredFile
from tbframe._storage.local import LOCAL

Runs = dict[str, list[StoredFile]]


class Share(NamedTuple):
    """Some of a source's folders, under the names that they have there."""

    folders: Runs
    named: list[tuple[Storage, str]]

    def find(self, *, required: str | None = None) -> Runs:
        return {name: list(map(_as_it_is_now, files)) for name, files in self.folders.items()}

    def roots(self) -> list[tuple[Storage, str]]:
        return self.named


def share_out(source: Source, groups: Sequence[Runs], count: int) -> list[Share]:
    """Make up to ``count`` shares of about equal bytes. Groups stay whole and in order."""
    sizes = [sum(file.stamp.size for files in runs.values() for file in files) for runs in groups]
    return [
        Share(
            {name: files for runs in groups[span] for name, files in runs.items()}, source.roots()
        )
        for span in _balanced(sizes, count)
    ]


def families(runs: Runs) -> list[Runs]:
    """Group each run with the runs below it, since they pass hyperparameters to each other."""
    places = {name: Place.of(files[0]) for name, files in runs.items()}
    known, grouped = set(places.values()), dict[Place, Runs]()
    for name, place in places.items():
        top = place
        while place.path:
            top = place if (place := place.parent) in known else top
        grouped.setdefault(top, {})[name] = runs[name]
    return list(grouped.values())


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
