"""Bring many files up to date at once."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from tbframe._index.batches import batches_in
from tbframe._index.manifest import Manifest, manifest_key
from tbframe._index.manifests import Manifests
from tbframe._index.running import LEAST_BATCHED_FILES, SMALL_BYTES, Jobs, Work, bytes_to_read
from tbframe._index.store import Store
from tbframe._index.update import Job, unreadable
from tbframe._scan import Checksum
from tbframe._storage import Files, StoredFile
from tbframe._util.arrays import Array
from tbframe._util.progress import ProgressOption


@dataclass(frozen=True, slots=True)
class Stats:
    """What the latest opening, ``refresh`` or ``verify`` cost, with the reads since."""

    #: Bytes read from log files.
    bytes_read: int = 0
    #: Files answered from the index alone.
    files_reused: int = 0
    #: Files of which only the appended bytes were read.
    files_extended: int = 0
    #: Files read from the start.
    files_scanned: int = 0


class _Search:
    """Gathers a manifest for each of some files, from one source after another."""

    def __init__(self, files: Files) -> None:
        #: Those that still have none, and their places among all.
        self.files, self.places = files, np.arange(len(files))
        self._parts: list[tuple[Array, Manifests]] = []

    def settle(self, is_found: Array, manifests: Manifests) -> None:
        if len(manifests):
            self._parts.append((self.places[is_found], manifests))
            left = np.flatnonzero(~is_found)
            self.files, self.places = self.files.take(left), self.places[left]

    def settle_each(self, found: dict[int, Manifest]) -> None:
        """``found`` is in the order of its keys, which are places among the files that are left."""
        is_found = np.zeros(len(self.files), bool)
        is_found[list(found)] = True
        self.settle(is_found, Manifests.of(found.values()))

    def result(self) -> Manifests:
        if len(self._parts) < 2:
            return self._parts[0][1] if self._parts else Manifests.of()
        order = np.concatenate([places for places, _ in self._parts]).argsort()
        return Manifests.concat(manifests for _, manifests in self._parts).take(order)


class Indexer:
    """Turns listed files into manifests. Call it inside a session of its store."""

    def __init__(
        self, store: Store, checksum: Checksum, workers: int | None, progress: ProgressOption
    ) -> None:
        self.store = store
        self.checksum = checksum if checksum == "lazy" else bool(checksum)
        self.workers = workers
        self.progress = progress
        self.tally: Counter[str] = Counter()

    @property
    def stats(self) -> Stats:
        return Stats(*(self.tally[name] for name in ("bytes", "reused", "extended", "scanned")))

    def update(
        self, files: Iterable[StoredFile], known: Manifests | None = None, *, rescan: bool = False
    ) -> Manifests:
        """Index each file, starting from ``known`` or from the store.

        If nothing has changed, the result is ``known`` itself. With ``rescan``, start from neither,
        and test every checksum.
        """
        return self._index(Files.of(files), known or Manifests.of(), rescan=rescan, heads=False)

    def heads(self, files: Iterable[StoredFile], known: Manifests | None = None) -> Manifests:
        """Like ``update``, but where that would read much of a file, describe only its beginning.

        Such a manifest ``is_head``. It is not stored, and lists no damage.
        """
        return self._index(Files.of(files), known or Manifests.of(), rescan=False, heads=True)

    def restore(self, manifests: Manifests, everything: bool) -> Manifests:
        """Rescan those whose rows the store has lost, or all, and keep the rows in its scratch."""
        lost = {
            file: manifest
            for file, manifest in manifests.singles().items()
            if not all(
                not segment.key or (not everything and segment.is_intact(self.store))
                for segment in manifest.segments
            )
        }
        if not lost:
            return manifests
        jobs = [Job(manifest.file, manifest, "restore") for manifest in lost.values()]
        files = Files.of(job.file for job in jobs)
        restored = self.run(Jobs(files, dict(enumerate(jobs))), checksum=self.checksum)
        order = np.arange(len(manifests))
        order[list(lost)] = len(manifests) + np.arange(len(lost))
        return Manifests.concat([manifests, restored]).take(order)

    def keep_only(self, manifests: Manifests) -> None:
        """Free the scratch space of all other files."""
        if len(self.store.scratch):
            singles = manifests.singles().values()
            self.store.scratch.keep_only({s.key for each in singles for s in each.segments})

    def run(self, jobs: Jobs, *, checksum: Checksum) -> Manifests:
        return Work(jobs, self.store, checksum, self.tally).run(self.workers, self.progress)

    def _index(self, files: Files, known: Manifests, *, rescan: bool, heads: bool) -> Manifests:
        locations = files.locations()
        if len(set(locations)) < len(locations):  # Two names may stand for one folder.
            firsts, which = np.unique(np.array(locations, object), True, True)[1:]
            found = self._index(files.take(firsts), known, rescan=rescan, heads=heads).take(which)
            return known if found.is_same(known) else found

        search = _Search(files)
        errors = {at: unreadable(f, f.error) for at, f in sorted(files.others.items()) if f.error}
        search.settle_each(errors)
        if known and not rescan:
            self._take_from(known, search, heads=heads)
        jobs = self._look_up(search, known, rescan)
        self.tally["reused"] += len(files) - len(errors) - len(jobs.files)
        if heads:
            _only_heads(jobs)
        if jobs.files:
            scanned = self.run(jobs, checksum=rescan or self.checksum)
            search.settle(np.ones(len(scanned), bool), scanned)
        found = _with_known_failures(search.result(), known) if known else search.result()
        return known if known and found.is_same(known) else found

    def _take_from(self, source: Manifests, search: _Search, *, heads: bool = False) -> None:
        places = source.places_of(search.files.locations())
        holds = source.describe(places, search.files, self.checksum)
        if not heads:
            holds[holds] = ~source.is_head[places[holds]]
        search.settle(holds, source.take(places[holds]))

    def _look_up(self, search: _Search, known: Manifests, rescan: bool) -> Jobs:
        """Take from the store the manifests that still hold, and make jobs of the other files."""
        batches = batches_in(self.store)
        batched = Manifests.of(batches=batches.find(search.files.locations(), everywhere=rescan))
        if batched and not rescan:
            self._take_from(batched, search)
        files, locations = search.files, search.files.locations()

        # What was last known of each. The store is at least as new as ``known``.
        previous: dict[int, Manifest | None] = {}
        for source in filter(None, (known, batched) if files else ()):
            places = source.places_of(locations)
            for at in np.flatnonzero(places >= 0).tolist():
                if not (manifest := source[places[at]]).is_head:
                    previous[at] = manifest
        batches.remove({locations[at] for at in previous})

        found, single = {}, set()
        keys = [] if self.store.is_empty() else list(map(manifest_key, locations))
        entries = self.store.get_many(keys)
        for at, key in enumerate(keys if entries else ()):
            if key in entries:
                single.add(locations[at])
                stored = Manifest.decode(entries[key], file := files[at], self.store)
                previous[at] = stored or previous.get(at)
                if stored and not rescan and stored.describes(file.stamp, self.checksum):
                    found[at] = stored
        search.settle_each(found)

        special = {}
        left = [at for at in range(len(files)) if at not in found] if previous or rescan else []
        for to, at in enumerate(left):
            # An entry that has lost its rows would only be found again by its hash.
            if rescan or (at in previous and not previous[at]):
                special[to] = Job(files[at], previous.get(at), "rescan")
            elif at in previous:
                special[to] = Job(files[at], previous[at])
        return Jobs(search.files, special, single)


def _with_known_failures(found: Manifests, known: Manifests) -> Manifests:
    """Keep the old object for a file that is as unreadable as before, so it counts as unchanged."""
    failed = np.flatnonzero(found.scan_id == 0)
    if not len(failed):
        return found
    order, before = np.arange(len(found)), known.places_of([found.locations[at] for at in failed])
    for at, old in zip(failed.tolist(), before.tolist(), strict=True):
        if old >= 0 and not known.scan_id[old] and known[old].damage == found[at].damage:
            order[at] = len(found) + old
    return Manifests.concat([Manifests.concat([found, known]).take(order)])


def _only_heads(jobs: Jobs) -> None:
    """Small files are scanned faster whole if they are many or remote. So is a small append."""
    is_few = jobs.files.is_plain() & (len(jobs.files) < LEAST_BATCHED_FILES)
    for file in np.flatnonzero(is_few | (jobs.files.size_bytes >= SMALL_BYTES)).tolist():
        job = jobs.job(file)
        if bytes_to_read(job) >= SMALL_BYTES or job.previous is None:
            jobs.special[file] = job._replace(mode="head")
