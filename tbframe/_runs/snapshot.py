"""The runs below a path, as they were when last looked at."""

import math
import operator
import threading
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, TypeVar

from tbframe._index.indexer import Indexer
from tbframe._index.manifest import Manifest
from tbframe._index.segment import SegmentLost
from tbframe._index.update import Job
from tbframe._runs.copies import is_litter, without_copies
from tbframe._runs.source import Source, is_sidecar_name, nothing_found
from tbframe._util.messages import some
from tbframe._util.names import natural_key
from tbframe.errors import CacheWarning

T = TypeVar("T")

EVENT_FILES = "event files (files with 'tfevents' in their name)"


@dataclass(slots=True)
class Run:
    name: str
    #: Every file that counts, copies included, by name.
    files: list[Manifest]
    #: The files that give rows, in the order that the restart rule takes them.
    logs: list[Manifest]


class Snapshot:
    """Holds a manifest for each file, and mends them if the store lets one down."""

    def __init__(self, source: Source, indexer: Indexer) -> None:
        self.source = source
        self.indexer = indexer
        self.store = indexer.store
        #: In natural order. Replaced, never changed in place; an unchanged run keeps its object.
        self.runs: dict[str, Run] = {}
        #: Held while reading or refreshing, which a live chart does from another thread.
        self.lock = threading.RLock()
        #: What readers have worked out and want to stay put. Emptied by each refresh.
        self.memo: dict[object, Any] = {}
        #: Runs whose rows were lost from the store and then from the log. Emptied by each refresh.
        self.strayed: set[str] = set()
        self._listed: dict[str, list[Manifest]] = {}
        self._built_from: dict[str, list[Manifest]] = {}

    def refresh(
        self,
        *,
        required: bool = False,
        rescan: bool = False,
        narrow: Callable[[list[str]], Iterable[str]] = list,
    ) -> None:
        """List the files again and index what is new. ``narrow`` picks the runs to keep."""
        with self.lock, self.store.session():
            self.indexer.tally.clear()
            found = self.source.find(required=EVENT_FILES if required else None)
            same_runs = found.keys() == self._listed.keys()
            names = list(
                narrow(list(self._listed) if same_runs else sorted(found, key=natural_key))
            )
            files = [file for name in names for file in found[name]]
            known = {each.file.location: each for run in self._listed.values() for each in run}
            manifests = iter(self.indexer.update(files, known, rescan=rescan))
            self._listed = {name: [next(manifests) for _ in found[name]] for name in names}
            self.memo.clear()
            self.use(lambda: None)
            self.strayed.clear()
            if len(self.store.scratch):
                listed = self._listed.values()
                self.store.scratch.keep_only(
                    {segment.key for run in listed for each in run for segment in each.segments}
                )
            if required and len(names) == len(found) and not self.runs:
                raise nothing_found(str(self.source), EVENT_FILES, exists=True)

    def use(self, action: Callable[[], T]) -> T:
        """Call a function that reads segments. If one is lost, restore it and call again."""
        with self.lock, self.store.session():
            # If mending is undone by another process, restoring everything puts it out of reach.
            for everything in (False, True):
                try:
                    self._build_runs()
                    return action()
                except SegmentLost:
                    self._restore(everything)
            self._build_runs()
            return action()

    def stray_warning(self, names: Iterable[str]) -> CacheWarning | None:
        if not (strayed := sorted(self.strayed.intersection(names))):
            return None
        return CacheWarning(
            f"Logs of {some(strayed)} were replaced or moved after they were opened, and the index "
            f"no longer holds them as they were, so they were read as they are now. Call refresh() "
            f"to bring every run up to date."
        )

    def _restore(self, everything: bool) -> None:
        lost = {
            id(manifest): Job(manifest.file, manifest, "restore")
            for run in self._listed.values()
            for manifest in run
            if not all(
                segment.is_inline or (not everything and segment.is_intact(self.store))
                for segment in manifest.segments
            )
        }
        restored = dict(zip(lost, self.indexer.run(list(lost.values())), strict=True))
        for name, run in self._listed.items():
            if any(restored.get(id(each), each).lineage != each.lineage for each in run):
                self.strayed.add(name)
                self.memo.clear()
        self._listed = {
            name: [restored.get(id(manifest), manifest) for manifest in run]
            for name, run in self._listed.items()
        }

    def _build_runs(self) -> None:
        if self._built_from is self._listed:
            return
        runs = {}
        for name, listed in self._listed.items():
            before = self._built_from.get(name, ())
            unchanged = len(before) == len(listed) and all(map(operator.is_, before, listed))
            if run := self.runs.get(name) if unchanged else self._build_run(name, listed):
                runs[name] = run
        self.runs, self._built_from = runs, self._listed

    def _build_run(self, name: str, listed: list[Manifest]) -> Run | None:
        alone = len(self._listed) == len(listed) == 1
        files = logs = [manifest for manifest in listed if not is_litter(manifest, alone)]
        if len(files) > 1:
            logs = sorted(without_copies(files, self.store), key=_restart_order)
            kept = set(map(id, logs))
            files = [f for f in files if id(f) in kept or not is_sidecar_name(f.file.name)]
        return Run(name, files, logs) if files else None


def _restart_order(manifest: Manifest) -> tuple[float, object]:
    time = manifest.first_time
    return math.inf if math.isnan(time) else time, natural_key(manifest.file.name)
