"""What the logs of an inventory state in their summaries, each read once."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property

import numpy as np

from tbframe._hparams.sources import Stated, read_summaries
from tbframe._hparams.summaries import may_state
from tbframe._hparams.values import Values
from tbframe._index import Indexer, Manifest, Manifests
from tbframe._sources import Inventory, Place, is_event_name, written_order
from tbframe._storage import Pattern
from tbframe._util.arrays import Array


class Logged:
    """A file is known by its place in the inventory. Those that it lacks are numbered after it."""

    def __init__(self, inventory: Inventory, indexer: Indexer) -> None:
        self._inventory, self._indexer = inventory, indexer
        self._summaries: dict[int, list[Stated]] = {}
        self._unlisted: list[Manifest] = []
        self._unlisted_in: dict[Place, list[int]] = {}
        #: Whether nothing that was read could change without a change in the inventory.
        self.is_lasting = True

    @cached_property
    def telling(self) -> set[Place]:
        """The folders whose logs, or those of their ``added`` ones, may have anything to say."""
        return {*map(self._inventory.place, self._stating.tolist()), *self.added}

    @cached_property
    def added(self) -> dict[Place, list[int]]:
        """For a folder with logs, its subfolders that log each tag once, like ``add_hparams``."""
        inventory, added = self._inventory, defaultdict(list)
        lists, which = inventory.manifests.series
        has_curves = inventory.manifests.rows > np.array(list(map(len, lists)), int)[which]
        with_curves = inventory.folder[has_curves & ~inventory.is_copy]
        for folder in np.setdiff1d(self._stating, with_curves).tolist():
            if (parent := inventory.place(folder).parent) in self._folders:
                added[parent].append(folder)
        return dict(added)

    def read(self, wanted: Iterable[int]) -> None:
        files = [f for f in set(wanted).difference(self._summaries) if self._may_state[f]]
        if files:
            logs = self._inventory.manifests.take(np.array(files))
            found = read_summaries(logs, self._indexer)
            self._summaries.update(zip(files, found, strict=True))
            self.is_lasting &= not any(stated.fault for each in found for stated in each)

    def read_unlisted(self, place: Place) -> None:
        """Index a folder's event files, if the user's pattern passed over them."""
        if place in self._unlisted_in or place in self._folders:
            return
        self._unlisted_in[place] = []
        if self._inventory.source.lists(place):
            return
        self.is_lasting = False
        try:
            found = place.storage.find(Pattern(place.path, ("*tfevents*",)), is_event_name)
            files = [file for file in found if file.folder == place.path]
        except OSError:  # It lies outside what the user asked for, and may be barred.
            return
        if files:
            logs = sorted(self._indexer.update(files), key=written_order)
            first = len(self._inventory.manifests) + len(self._unlisted)
            self._unlisted += logs
            self._unlisted_in[place] += range(first, first + len(logs))
            self._summaries.update(
                enumerate(read_summaries(Manifests.of(logs), self._indexer), first)
            )
            self.telling.add(place)

    def by_tag(self, files: Iterable[int], faults: list[str]) -> dict[str, Values]:
        """The values in some logs that were read, by the tag that holds them."""
        found: dict[str, Values] = {}
        for file in files:
            seen = set()
            for tag, values, fault, _ in self._summaries.get(file, ()):
                if fault:
                    faults.append(f"{self.log(file).file.location}, tag {tag!r}: {fault}")
                held = found.get(tag, {})
                # A rerun states its values afresh. Merged, they could be a config that never ran.
                is_afresh = tag not in seen and not held.keys().isdisjoint(values)
                found[tag] = values if is_afresh or not held else held | values
                seen.add(tag)
        return found

    def damage_notes(self, files: Iterable[int]) -> list[str]:
        """What to say if others' values are taken in place of those in these logs."""
        damaged = [log for log in map(self.log, files) if any(d.is_fault for d in log.damage)]
        return [f"{log.file.location}: it is damaged, and may have held some" for log in damaged]

    def log(self, file: int) -> Manifest:
        listed = self._inventory.manifests
        return listed[file] if file < len(listed) else self._unlisted[file - len(listed)]

    def logs_in(self, place: Place) -> list[int]:
        if place in self._folders:
            return self._inventory.logs_in(self._folders[place])
        return self._unlisted_in.get(place, [])

    @cached_property
    def _folders(self) -> dict[tuple[object, str], int]:
        places = zip(self._inventory.storages, self._inventory.paths, strict=True)
        return {place: folder for folder, place in enumerate(places)}

    @cached_property
    def _may_state(self) -> Array:
        """For each file, whether its tags are such that it may hold values."""
        lists, which = self._inventory.manifests.series
        return np.asarray(np.array(list(map(may_state, lists)), bool)[which])

    @cached_property
    def _stating(self) -> Array:
        """The folders whose logs may hold values, or may have before they were damaged."""
        inventory = self._inventory
        return np.unique(inventory.folder[self._may_state | inventory.manifests.is_damaged])
