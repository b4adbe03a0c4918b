"""Bring many files up to date at once."""

import threading
from collections import Counter
from collections.abc import Iterable, Mapping
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from dataclasses import dataclass

from tbframe._index.manifest import Manifest, manifest_key
from tbframe._index.progress import Progress, ProgressOption
from tbframe._index.store import Store
from tbframe._index.update import Job, Outcome, Updater, unreadable
from tbframe._scan.engine import mention_slow_path
from tbframe._storage.files import StoredFile
from tbframe._util.threads import default_workers

# A small local file is mostly Python's work, which threads would only fight over.
_THREADED_BYTES = 128 << 10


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


class _Cancelled(Exception):
    pass


class Indexer:
    """Turns listed files into manifests. Call it inside a session of its store."""

    def __init__(
        self, store: Store, checksum: bool, workers: int | None, progress: ProgressOption
    ) -> None:
        self.store = store
        self.checksum = checksum
        self.workers = workers
        self.progress = progress
        self.tally: Counter[str] = Counter()

    @property
    def stats(self) -> Stats:
        return Stats(*(self.tally[name] for name in ("bytes", "reused", "extended", "scanned")))

    def update(
        self, files: list[StoredFile], known: Mapping[str, Manifest], *, rescan: bool = False
    ) -> list[Manifest]:
        """Index each file, starting from ``known`` (by location) or from the store.

        With ``rescan``, start from neither, and test every checksum.
        """
        done: dict[str, Manifest] = {}
        unknown: dict[str, StoredFile] = {}
        locations = [file.location for file in files]
        for location, file in zip(locations, files, strict=True):
            held = known.get(location)
            if file.error:
                done[location] = unreadable(file, file.error)
            elif held and not rescan and held.describes(file.stamp, self.checksum):
                done[location] = held
                self.tally["reused"] += 1
            else:
                unknown[location] = file

        jobs = []
        entries = self.store.get_many([manifest_key(location) for location in unknown])
        for (location, file), entry in zip(unknown.items(), entries, strict=True):
            stored = Manifest.decode(entry, file, self.store)
            if rescan:
                jobs.append(Job(file, stored, "rescan"))
            elif stored and stored.describes(file.stamp, self.checksum):
                done[location] = stored
                self.tally["reused"] += 1
            elif previous := stored or known.get(location):
                jobs.append(Job(file, previous))
            else:
                jobs.append(Job(file, mode="update" if entry is None else "rescan"))
        done.update(
            (manifest.file.location, manifest) for manifest in self.run(jobs, checksum=rescan)
        )
        return [_unless_known(done[location], known.get(location)) for location in locations]

    def restore(self, manifests: list[Manifest], everything: bool) -> list[Manifest]:
        """Rescan those whose rows the store has lost, or all, and keep the rows in its scratch."""
        lost = {
            id(manifest): Job(manifest.file, manifest, "restore")
            for manifest in manifests
            if not all(
                segment.is_inline or (not everything and segment.is_intact(self.store))
                for segment in manifest.segments
            )
        }
        restored = dict(zip(lost, self.run(list(lost.values())), strict=True))
        return [restored.get(id(manifest), manifest) for manifest in manifests]

    def keep_only(self, manifests: Iterable[Manifest]) -> None:
        """Free the scratch space of all other files."""
        if len(self.store.scratch):
            self.store.scratch.keep_only({s.key for each in manifests for s in each.segments})

    def run(self, jobs: list[Job], *, checksum: bool = False) -> list[Manifest]:
        """Run jobs on a pool of threads. Ctrl-C stops them at their next chunk."""
        if not jobs:
            return []
        work = [_bytes_to_read(job) for job in jobs]
        concurrency = max(job.file.storage.concurrency for job in jobs)
        workers = self.workers or concurrency or default_workers()
        # Largest first, so that no thread is left alone with a long file at the end.
        threaded = [at for at, size in enumerate(work) if concurrency or size >= _THREADED_BYTES]
        threaded.sort(key=lambda at: -work[at])
        if workers == 1 or len(threaded) == 1:
            threaded = []

        results: dict[int, tuple[Manifest, Outcome]] = {}
        updaters: dict[int, Updater] = {}
        caller, cancelled = threading.get_ident(), threading.Event()
        progress = Progress(self.progress, sum(work))

        def on_chunk() -> None:
            if cancelled.is_set():
                raise _Cancelled
            if progress.is_due and threading.get_ident() == caller:
                progress.show(sum(updater.bytes_read for updater in list(updaters.values())))

        def run_job(at: int) -> None:
            thread = threading.get_ident()
            if thread not in updaters:
                updaters[thread] = Updater(self.store, self.checksum or checksum, on_chunk)
            results[at] = updaters[thread].run(jobs[at])

        pool = ThreadPoolExecutor(workers, thread_name_prefix="tbframe")
        try:
            running = {pool.submit(run_job, at) for at in threaded}
            for at in sorted(set(range(len(jobs))).difference(threaded)):
                run_job(at)
            while running:
                on_chunk()
                finished, running = wait(running, timeout=0.1, return_when=FIRST_EXCEPTION)
                for future in finished:
                    future.result()
        finally:
            cancelled.set()
            pool.shutdown(cancel_futures=True)
            progress.close()
            bytes_read = sum(updater.bytes_read for updater in updaters.values())
            self.tally["bytes"] += bytes_read
            self.tally.update(outcome for _, outcome in results.values())
        mention_slow_path(bytes_read)
        return [results[at][0] for at in range(len(jobs))]


def _unless_known(manifest: Manifest, held: Manifest | None) -> Manifest:
    """Keep the old object for a file that is as unreadable as before, so it counts as unchanged."""
    still_unreadable = held and not held.scan_id and not manifest.scan_id
    return held if held and still_unreadable and held.damage == manifest.damage else manifest


def _bytes_to_read(job: Job) -> int:
    size = job.file.stamp.size
    if job.mode == "update" and job.previous and job.previous.stamp.size < size:
        return size - job.previous.resume_offset
    return size
