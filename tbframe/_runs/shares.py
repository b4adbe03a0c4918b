"""Divide listed runs into shares that other processes can read without listing them again."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from tbframe._index.indexer import Indexer
from tbframe._index.location import Cache
from tbframe._index.store import Store
from tbframe._runs.snapshot import Snapshot
from tbframe._runs.source import Source, is_event_name
from tbframe._storage.files import NameFilter, Storage, StoredFile
from tbframe._storage.local import LOCAL

Runs = dict[str, list[StoredFile]]


@dataclass(frozen=True, slots=True)
class Indexing:
    """How to open a share. Each process works out for itself where ``cache`` is."""

    checksum: bool
    cache: Cache
    workers: int | None


class Share(Source):
    """Some of a source's runs, under the names that they have there."""

    def __init__(self, runs: Runs, roots: list[tuple[Storage, str]]) -> None:
        self.runs = runs
        self._roots = roots
        self._places = []

    def find(self, wanted: NameFilter = is_event_name, *, required: str | None = None) -> Runs:
        return {name: list(map(_as_it_is_now, files)) for name, files in self.runs.items()}

    def roots(self) -> list[tuple[Storage, str]]:
        return self._roots

    def unopened(self, how: Indexing) -> Snapshot:
        return Snapshot(self, Indexer(Store(how.cache), how.checksum, how.workers, False))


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
    folders = {(files[0].storage, files[0].folder) for files in runs.values()}
    grouped: dict[tuple[Storage, str], Runs] = {}
    for name, files in runs.items():
        levels = files[0].folder.split("/")
        above = ((files[0].storage, "/".join(levels[: at + 1])) for at in range(len(levels)))
        grouped.setdefault(next(filter(folders.__contains__, above)), {})[name] = files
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
    """Cut a sequence into ``count`` stretches, or one each, so that the largest is least."""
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
