"""The second stage of a read: the folders that hold logs, and a manifest for each file."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tbframe._conventions import PART_MARK, RUN_MARK
from tbframe._index import Manifest, Manifests, Store
from tbframe._sources.copies import copies_among, is_no_log
from tbframe._sources.listing import Lister, Listing, Place
from tbframe._sources.source import is_sidecar_name
from tbframe._storage import Storage
from tbframe._util.arrays import Array
from tbframe._util.names import natural_key


@dataclass(frozen=True, eq=False)
class Inventory:
    """Folders and files are known by their places here."""

    source: Lister
    #: As in a ``Listing``, less the folders that turned out to hold no log.
    names: list[str]
    storages: list[Storage]
    paths: list[str]
    #: By folder: its logs in ``written_order``, and then their copies.
    manifests: Manifests
    #: For each file, its folder, and whether another file holds its rows.
    folder: Array
    is_copy: Array

    @cached_property
    def starts(self) -> Array:
        """Where each folder's files begin, and where the last one's end."""
        return self.folder.searchsorted(np.arange(len(self.names) + 1))

    @cached_property
    def roots(self) -> frozenset[Place]:
        """The folders that the user named."""
        return frozenset(Place(*root) for root in self.source.roots())

    @cached_property
    def is_whole_run(self) -> Array:
        """For each file, whether we wrote it as all of a run, with nothing left to judge."""
        return self._has_mark(RUN_MARK)

    @cached_property
    def is_final(self) -> Array:
        """For each folder, whether we wrote all its files. Its run is then no part of another."""
        foreign = self.folder[~(self.is_whole_run | self._has_mark(PART_MARK))]
        return np.asarray(np.bincount(foreign, minlength=len(self.names)) == 0)

    def _has_mark(self, mark: str) -> Array:
        locations = self.manifests.locations
        if mark not in "".join(locations):  # The usual case, at a fraction of the cost.
            return np.zeros(len(locations), bool)
        return np.array([mark in location for location in locations], bool)

    def place(self, folder: int) -> Place:
        return Place(self.storages[folder], self.paths[folder])

    def files_in(self, folder: int) -> range:
        return range(self.starts[folder], self.starts[folder + 1])

    def logs_in(self, folder: int) -> list[int]:
        """A folder's files, less the copies."""
        return [file for file in self.files_in(folder) if not self.is_copy[file]]


def take_inventory(source: Lister, listing: Listing, listed: Manifests, store: Store) -> Inventory:
    """``listed`` has a manifest for each file of the listing."""
    counts, starts = np.diff(listing.starts), listing.starts
    folder = np.arange(len(counts)).repeat(counts)
    # -1 for a file that does not count.
    order, is_copy = np.arange(len(listed)), np.zeros(len(listed), bool)
    for at in np.flatnonzero((counts > 1) | (listed.rows[starts[:-1]] == 0)).tolist():
        start, stop = starts[at : at + 2].tolist()
        logs, copies = _sorted_out(listed, range(start, stop), store)
        order[start:stop] = -1
        order[start : start + len(logs) + len(copies)] = logs + copies
        is_copy[start + len(logs) : stop] = True
    counted = order >= 0
    names, storages, paths = listing.names, listing.storages, listing.paths
    if not counted.all():
        left, folder = np.unique(folder[counted], return_inverse=True)
        kept = listing.take(left)
        names, storages, paths = kept.names, kept.storages, kept.paths
    manifests = listed.take(order[counted])
    return Inventory(source, names, storages, paths, manifests, folder, is_copy[counted])


def written_order(log: Manifest) -> tuple[float, object]:
    """By the time of the first summary or START marker, and then by name."""
    time = log.first_time
    return math.inf if math.isnan(time) else time, natural_key(log.file.name)


def _sorted_out(listed: Manifests, folder: range, store: Store) -> tuple[list[int], list[int]]:
    """A folder's logs, and those of their copies that are worth a mention."""
    files = [file for file in folder if not is_no_log(listed[file], len(listed) == 1)]
    copies = {files[at] for at in copies_among([listed[file] for file in files], store)}
    logs = [file for file in files if file not in copies]
    logs.sort(key=lambda file: written_order(listed[file]))
    return logs, [file for file in sorted(copies) if not is_sidecar_name(listed[file].file.name)]
