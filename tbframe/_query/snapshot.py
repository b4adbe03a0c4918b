"""The logs below a path, as they were when last looked at."""

import copy
import itertools
import os
import threading
import weakref
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, TypeVar, get_args

import numpy as np

from tbframe._hparams import Finder
from tbframe._index import Cache, Indexer, Manifests, RowsLost, Store
from tbframe._lineage import (
    Join,
    Joining,
    Lineage,
    RestartPolicy,
    Settled,
    any_may_go_on,
    trace_lineage,
)
from tbframe._query.projector import Projector
from tbframe._scan import Checksum
from tbframe._sources import EVENT_FILES, Inventory, Lister, Listing, nothing_found, take_inventory
from tbframe._util.arrays import Array
from tbframe._util.garbage import collection_paused
from tbframe._util.messages import check_choice, check_count
from tbframe._util.names import Selection, selectors
from tbframe._util.progress import ProgressOption

T = TypeVar("T")

OnCorrupt = Literal["warn", "raise", "ignore"]
ON_CORRUPT = get_args(OnCorrupt)


@dataclass(frozen=True, slots=True)
class Options:
    """How to open logs. ``read_tfevents`` documents them."""

    on_corrupt: OnCorrupt = "warn"
    checksum: Checksum = True
    cache: Cache = True
    progress: ProgressOption = "auto"
    workers: int | None = None
    join: Join = True
    join_by: str | None = None
    exclude: Selection = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "join", self.joining.join)
        object.__setattr__(self, "exclude", selectors(self.exclude, "run"))
        check_choice("on_corrupt", self.on_corrupt, ON_CORRUPT)
        check_choice("checksum", self.checksum, (True, False, "lazy"))
        check_choice("progress", self.progress, ("auto", True, False))
        if self.workers is not None:
            check_count("workers", self.workers)

    @property
    def joining(self) -> Joining:
        return Joining.parse(self.join, self.join_by)


@dataclass(frozen=True, eq=False)
class _Stages:
    """What one look at the files gave. The later stages are worked out when first asked for."""

    listing: Listing
    listed: Manifests
    inventory: Inventory
    finder: Finder
    lineages: dict[RestartPolicy, Lineage] = field(default_factory=dict)


class Snapshot:
    """Takes logs through the stages of a read, and holds the results. Empty until refreshed.

    ``settled`` is a lineage that another process has worked out for the same files.
    """

    def __init__(self, source: Lister, options: Options, settled: Settled | None = None) -> None:
        self.source, self.options, self._settled = source, options, settled
        self.store = Store(options.cache)
        self.indexer = Indexer(self.store, options.checksum, options.workers, options.progress)
        #: Held while reading or refreshing, which a live chart does from another thread.
        self.lock = _Lock()
        #: The names of all the folders found, whether or not they were indexed.
        self.found: list[str] = []
        #: Files whose rows were lost from the index, and that had been replaced by then.
        self.replaced: frozenset[str] = frozenset()
        self._stages = self._staged(Listing.of({}), Manifests.of())

    @property
    def inventory(self) -> Inventory:
        return self._stages.inventory

    @property
    def finder(self) -> Finder:
        return self._stages.finder

    @cached_property
    def projector(self) -> Projector:
        """The projector's files, which are listed once for each refresh, if at all."""
        return Projector.of(self.inventory)

    def lineage(self, restarts: RestartPolicy = "drop") -> Lineage:
        """The same object for as long as the files and their settings are the same."""
        return self.restoring(lambda: self._lineage(restarts))

    def regrouped(self, **options: Any) -> "Snapshot":
        """A snapshot of the same files under another ``join`` or the like. Nothing is read."""
        with self.lock:
            other = copy.copy(self)
        other.options = replace(self.options, **options)
        other._stages = replace(other._stages, lineages={})
        return other

    def refresh(
        self,
        *,
        required: bool = False,
        rescan: bool = False,
        narrow: Callable[[Listing], Array | None] | None = None,
    ) -> None:
        """List the files again and index what is new. ``narrow`` picks the folders to keep."""
        with self.lock, self.store.session():
            self.indexer.tally.clear()
            with collection_paused():
                listing = everything = self.source.listing(required=required)
            before, known = self._stages, self._stages.listed
            if narrow and (folders := narrow(everything)) is not None:
                listing, known = self._narrowed(everything, folders)
            listed = self.indexer.update(listing.files, known, rescan=rescan)
            self.found, self.replaced = everything.names, frozenset()
            vars(self).pop("projector", None)
            if not listed.is_same(before.listed) or listing.names != before.listing.names:
                self._adopt(listing, listed)
            elif not before.finder.is_current():
                finder = Finder(before.inventory, self.indexer)
                self._stages = replace(before, finder=finder, lineages={})
            self.replaced = frozenset()
            self.indexer.keep_only(self._stages.listed)
            if required and listing is everything and not self.inventory.names:
                raise nothing_found(str(self.source), EVENT_FILES, exists=True)

    def restoring(self, read: Callable[[], T]) -> T:
        """Call a function that reads the index. If rows are lost, rescan them and call again."""
        # Should another process undo the first rescan, the second is kept out of its reach.
        for everything in (False, True):
            try:
                return read()
            except RowsLost:
                listing, listed = self._stages.listing, self._stages.listed
                self._adopt(listing, self._restored(listed, everything))
        return read()

    def _narrowed(self, listing: Listing, folders: Array) -> tuple[Listing, Manifests]:
        """Keep to some folders, unless the heads of the others show that they may be needed."""
        if len(folders) == len(listing.names):
            return listing, Manifests.of()
        if not self.options.joining.resumes:
            return listing.take(folders), Manifests.of()
        heads = self.indexer.heads(listing.files)
        if not heads.is_head.any():  # All is indexed already.
            return listing, heads
        with suppress(RowsLost):
            if not any_may_go_on(listing, heads, self.store):
                return listing.take(folders), Manifests.of()
        return listing, Manifests.of()

    def _adopt(self, listing: Listing, listed: Manifests) -> None:
        for everything in (False, True):
            try:
                self._stages = self._staged(listing, listed)
                return
            except RowsLost:  # Copies are told by their rows.
                listed = self._restored(listed, everything)
        self._stages = self._staged(listing, listed)

    def _restored(self, listed: Manifests, everything: bool) -> Manifests:
        restored = self.indexer.restore(listed, everything)
        changed = np.flatnonzero(restored.scan_id != listed.scan_id).tolist()
        self.replaced |= {restored[file].file.location for file in changed}
        return restored

    @collection_paused()
    def _staged(self, listing: Listing, listed: Manifests) -> _Stages:
        inventory = take_inventory(self.source, listing, listed, self.store)
        return _Stages(listing, listed, inventory, Finder(inventory, self.indexer))

    @collection_paused()
    def _lineage(self, restarts: RestartPolicy) -> Lineage:
        stages = self._stages
        if restarts not in stages.lineages:
            stages.lineages[restarts] = (
                self._settled.lineage(stages.inventory)
                if self._settled
                else trace_lineage(
                    stages.inventory, stages.finder, self.store, self.options.joining, restarts
                )
            )
        return stages.lineages[restarts]


class _Lock:
    """A lock that no other thread holds across a fork, for the child would wait for ever."""

    _numbers = itertools.count()

    def __init__(self) -> None:
        self._lock = threading.RLock()
        _LOCKS[next(self._numbers)] = self

    def __enter__(self) -> None:
        self._lock.acquire()

    def __exit__(self, *exception: object) -> None:
        self._lock.release()


_LOCKS: weakref.WeakValueDictionary[int, _Lock] = weakref.WeakValueDictionary()
_paused = threading.local()


def _pause_readers() -> None:
    _paused.locks = list(_LOCKS.values())
    for lock in _paused.locks:
        lock.__enter__()


def _resume_readers() -> None:
    for lock in vars(_paused).pop("locks", ()):
        lock.__exit__()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_pause_readers, after_in_parent=_resume_readers, after_in_child=_resume_readers
    )
