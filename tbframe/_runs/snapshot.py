"""The runs below a path, as they were when last looked at."""

import copy
import operator
import os
import threading
import weakref
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, Literal, Protocol, TypeVar, get_args

from tbframe._index.indexer import Indexer
from tbframe._index.location import Cache
from tbframe._index.manifest import Manifest
from tbframe._index.manifests import Manifests
from tbframe._index.store import RowsLost, Store
from tbframe._runs.joining import Join, Layout, check_join
from tbframe._runs.run import Folder, Place, Run, restart_order
from tbframe._scan.checksums import Checksum
from tbframe._sources import EVENT_FILES, is_sidecar_name, nothing_found
from tbframe._sources.copies import copies_among, is_no_log
from tbframe._storage.files import Storage, StoredFile
from tbframe._util.garbage import collection_paused
from tbframe._util.messages import check_choice, check_count
from tbframe._util.names import natural_key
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
    join: Join | Layout = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "join", check_join(self.join))
        check_choice("on_corrupt", self.on_corrupt, ON_CORRUPT)
        check_choice("checksum", self.checksum, (True, False, "lazy"))
        check_choice("progress", self.progress, ("auto", True, False))
        if self.workers is not None:
            check_count("workers", self.workers)


class Lister(Protocol):
    """Where a snapshot's files come from."""

    def find(self, *, required: str | None = None) -> dict[str, list[StoredFile]]:
        """List the event files of each folder, by the folder's name as a run."""

    def roots(self) -> list[tuple[Storage, str]]:
        """The folders that the user named."""

    def lists(self, place: Place) -> bool:
        """Whether ``find`` lists the event files of this folder, should it have any."""


class Snapshot:
    """A manifest for each file, and the runs that they make up. It is empty until refreshed."""

    def __init__(self, source: Lister, options: Options) -> None:
        self.source, self.options = source, options
        self.store = Store(options.cache)
        self.indexer = Indexer(self.store, options.checksum, options.workers, options.progress)
        #: One for each folder, in natural order; a plan joins and splits them.
        #: Replaced, never changed in place; an unchanged run keeps its object.
        self.runs: dict[str, Run] = {}
        #: Held while reading or refreshing, which a live chart does from another thread.
        self.lock = threading.RLock()
        #: What readers have worked out and want to stay put. Emptied by each refresh.
        self.memo: dict[object, Any] = {}
        #: What they have worked out and may use again after one.
        self.kept: dict[object, Any] = {}
        #: The names of all the folders found, whether or not they were indexed.
        self.found: Collection[str] = ()
        #: Folders whose rows were lost from the index, and whose files had been replaced by then.
        self.replaced: set[str] = set()
        self._listed: dict[str, list[Manifest]] = {}
        self._built_from: dict[str, list[Manifest]] = {}
        _OPEN.add(self)

    def joined(self, join: Join) -> "Snapshot":
        """A snapshot of the same files under another ``join``. Nothing is read again."""
        with self.lock:
            other = copy.copy(self)
        other.options = replace(self.options, join=join)
        other.memo, other.kept, other.replaced = {}, {}, set(self.replaced)
        _OPEN.add(other)
        return other

    def refresh(
        self,
        *,
        required: bool = False,
        rescan: bool = False,
        narrow: Callable[[list[str]], Iterable[str]] = list,
    ) -> None:
        """List the files again and index what is new. ``narrow`` picks the folders to keep."""
        with self.lock, self.store.session():
            self.indexer.tally.clear()
            with collection_paused():
                found = self.source.find(required=EVENT_FILES if required else None)
                self.found = found.keys()
                is_same = found.keys() == self._listed.keys()
                names = list(
                    narrow(list(self._listed) if is_same else sorted(found, key=natural_key))
                )
                files = [file for name in names for file in found[name]]
            manifests = iter(self.indexer.update(files, self._manifests(), rescan=rescan))
            with collection_paused():
                self._listed = {name: list(islice(manifests, len(found[name]))) for name in names}
            self.memo.clear()
            self.restoring(lambda: None)
            self.replaced.clear()
            self.indexer.keep_only(self._manifests())
            if required and len(names) == len(found) and not self.runs:
                raise nothing_found(str(self.source), EVENT_FILES, exists=True)

    def restoring(self, read: Callable[[], T]) -> T:
        """Call a function that reads the index. If rows are lost, rescan them and call again."""
        # Should another process undo the first rescan, the second is kept out of its reach.
        for everything in (False, True):
            try:
                self._build_runs()
                return read()
            except RowsLost:
                self._restore(everything)
        self._build_runs()
        return read()

    def _manifests(self) -> Manifests:
        return Manifests.of(each for listed in self._listed.values() for each in listed)

    def _restore(self, everything: bool) -> None:
        before, restored = self._listed, iter(self.indexer.restore(self._manifests(), everything))
        self._listed = {name: [next(restored) for _ in listed] for name, listed in before.items()}
        for name, listed in self._listed.items():
            if any(a.scan_id != b.scan_id for a, b in zip(listed, before[name], strict=True)):
                self.replaced.add(name)
        self.memo.clear()

    @collection_paused()
    def _build_runs(self) -> None:
        if self._built_from is self._listed:
            return
        runs = {}
        for name, listed in self._listed.items():
            before = self._built_from.get(name, ())
            if len(before) == len(listed) and all(map(operator.is_, before, listed)):
                if name in self.runs:
                    runs[name] = self.runs[name]
            elif folder := self._build_folder(name, listed):
                runs[name] = Run.of(folder)
        self.runs, self._built_from = runs, self._listed

    def _build_folder(self, name: str, listed: list[Manifest]) -> Folder | None:
        files = logs = listed
        if len(listed) != 1 or not listed[0].rows:
            alone = len(self._listed) == len(listed) == 1
            files = logs = [manifest for manifest in listed if not is_no_log(manifest, alone)]
        if len(files) > 1:
            copies = copies_among(files, self.store)
            logs = sorted((f for at, f in enumerate(files) if at not in copies), key=restart_order)
            kept = set(map(id, logs))
            files = [f for f in files if id(f) in kept or not is_sidecar_name(f.file.name)]
        return Folder(name, Place.of(files[0].file), files, logs) if files else None


_OPEN: weakref.WeakSet[Snapshot] = weakref.WeakSet()
_paused = threading.local()


def _pause_readers() -> None:
    """A child that is forked in the middle of another thread's read would wait for ever for it."""
    _paused.locks = sorted({id(each.lock): each.lock for each in list(_OPEN)}.items())
    for _, lock in _paused.locks:
        lock.acquire()


def _resume_readers() -> None:
    for _, lock in vars(_paused).pop("locks", ()):
        lock.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_pause_readers, after_in_parent=_resume_readers, after_in_child=_resume_readers
    )
