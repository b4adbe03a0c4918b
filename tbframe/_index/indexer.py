"""Bring many files up to date at once."""

import threading
import time
from collections import Counter, deque
from collections.abc import Container, Iterable, Iterator, Mapping
from concurrent.futures import FIRST_EXCEPTION, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from operator import attrgetter

from msgspec import Raw

from tbframe._index.batches import Batches
from tbframe._index.manifest import Manifest, manifest_key
from tbframe._index.scanning import PART_BYTES
from tbframe._index.store import Store
from tbframe._index.update import Job, Outcome, Updater, is_read_whole, unreadable
from tbframe._scan.checksums import Checksum
from tbframe._scan.engine import kernel, mention_slow_path
from tbframe._storage.files import StoredFile
from tbframe._storage.local import LOCAL
from tbframe._util.garbage import collection_paused
from tbframe._util.progress import Progress, ProgressOption
from tbframe._util.threads import default_workers

# A small local file is mostly Python's work, which threads would only fight over. When there are
# enough of them, they are scanned and stored in batches.
_SMALL_BYTES = 128 << 10
_LEAST_BATCHED_FILES = 32
_BATCH_FILES = 256
_BATCH_BYTES = 2 << 20
_MOST_SEEKERS = 16
_WAIT_SECONDS = 0.05

#: One file, or a batch of them.
Task = Job | list[Job]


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
        self, files: list[StoredFile], known: Mapping[str, Manifest], *, rescan: bool = False
    ) -> list[Manifest]:
        """Index each file, starting from ``known`` (by location) or from the store.

        With ``rescan``, start from neither, and test every checksum.
        """
        locations = [file.location for file in files]
        done, jobs, single = self._look_up(dict(zip(locations, files, strict=True)), known, rescan)
        for manifest in self.run(jobs, checksum=rescan or self.checksum, single=single):
            done[manifest.file.location] = manifest
        if not known:
            return [done[location] for location in locations]
        return [_unless_known(done[location], known.get(location)) for location in locations]

    @collection_paused()
    def _look_up(
        self, files: dict[str, StoredFile], known: Mapping[str, Manifest], rescan: bool
    ) -> tuple[dict[str, Manifest], list[Job], set[str]]:
        """Return the manifests that still hold, jobs for the other files, and ``run``'s keys."""
        checksum = self.checksum
        done: dict[str, Manifest] = {}
        unknown: dict[str, StoredFile] = {}
        for location, file in files.items():
            if file.error:
                done[location] = unreadable(file, file.error)
            elif (
                (held := known.get(location))
                and not rescan
                and held.describes(file.stamp, checksum)
            ):
                done[location] = held
                self.tally["reused"] += 1
            else:
                unknown[location] = file

        keys, batches = list(map(manifest_key, unknown)), Batches(self.store)
        batched = batches.find(keys, everywhere=rescan)
        missed = []
        for key, (location, file) in zip(keys, unknown.items(), strict=True):
            stored = Manifest.decode(batched.get(key), file, self.store)
            if stored and not rescan and stored.describes(file.stamp, checksum):
                done[location] = stored
            else:
                missed.append((key, location, stored))

        jobs, single = [], set()
        entries = self.store.get_many([key for key, _, _ in missed])
        for (key, location, in_batch), entry in zip(missed, entries, strict=True):
            file, stored = unknown[location], in_batch
            if entry is not None:
                stored = Manifest.decode(entry, file, self.store)
                single.add(key)
            if rescan:
                jobs.append(Job(file, stored, "rescan"))
            elif stored and stored.describes(file.stamp, checksum):
                done[location] = stored
            elif previous := stored or known.get(location):
                jobs.append(Job(file, previous))
            else:
                jobs.append(Job(file, None, "update" if entry is None else "rescan"))
        self.tally["reused"] += len(unknown) - len(jobs)
        batches.remove({key for key, _, _ in missed if key in batched})
        return done, jobs, single

    def restore(self, manifests: list[Manifest], everything: bool) -> list[Manifest]:
        """Rescan those whose rows the store has lost, or all, and keep the rows in its scratch."""
        lost = {
            id(manifest): Job(manifest.file, manifest, "restore")
            for manifest in manifests
            if not all(
                not segment.key or (not everything and segment.is_intact(self.store))
                for segment in manifest.segments
            )
        }
        found = self.run(list(lost.values()), checksum=self.checksum)
        restored = dict(zip(lost, found, strict=True))
        return [restored.get(id(manifest), manifest) for manifest in manifests]

    def keep_only(self, manifests: Iterable[Manifest]) -> None:
        """Free the scratch space of all other files."""
        if len(self.store.scratch):
            self.store.scratch.keep_only({s.key for each in manifests for s in each.segments})

    def run(
        self, jobs: list[Job], *, checksum: Checksum, single: Container[str] = ()
    ) -> list[Manifest]:
        """Run jobs on a pool of threads. Ctrl-C stops them at their next chunk.

        ``single`` has the keys of the manifests that are entries of their own.
        """
        if not jobs:
            return []
        concurrency = max([job.file.storage.concurrency for job in jobs])
        workers = self.workers or concurrency or default_workers()
        work = list(map(_bytes_to_read, jobs))
        own, shared = _divide(jobs, work, workers)

        results: dict[int, tuple[Manifest, Outcome]] = {}
        caller, cancelled = threading.get_ident(), threading.Event()
        progress = Progress(self.progress, sum(work))

        def on_chunk() -> None:
            if cancelled.is_set():
                raise _Cancelled
            if progress.is_due and threading.get_ident() == caller:
                progress.show(sum(updater.bytes_read for updater in updaters))

        def run_tasks(updater: Updater, tasks: deque[Task]) -> None:
            with self.store.session():
                while task := _next_of(tasks):
                    if isinstance(task, Job):
                        results[id(task.file)] = updater.run(task)
                        continue
                    manifests, left = updater.run_together(task)
                    results.update([(id(each.file), (each, "scanned")) for each in manifests])
                    self._save_batch(manifests, single)
                    leftovers.extend(left)

        leftovers: deque[Task] = deque()
        updaters = [Updater(self.store, checksum, on_chunk)]
        # Seeking is mostly waiting, unless the files are in the page cache.
        most = workers if self.workers or checksum is True else max(workers, _MOST_SEEKERS)
        pool = ThreadPoolExecutor(most, thread_name_prefix="tbframe")

        def start_threads(count: int) -> set[Future[None]]:
            new = [Updater(self.store, checksum, on_chunk) for _ in range(min(count, len(shared)))]
            updaters.extend(new)
            return {pool.submit(run_tasks, updater, shared) for updater in new}

        try:
            running = start_threads(workers)
            run_tasks(updaters[0], own)
            while running:
                on_chunk()
                before = time.process_time()
                finished, running = wait(running, _WAIT_SECONDS, FIRST_EXCEPTION)
                for future in finished:
                    future.result()
                if time.process_time() - before < _WAIT_SECONDS * 0.75:
                    running |= start_threads(most - len(running))
            run_tasks(updaters[0], leftovers)
            self.store.flush()
        finally:
            cancelled.set()
            pool.shutdown(cancel_futures=True)
            progress.close()
            bytes_read = sum(updater.bytes_read for updater in updaters)
            updaters.clear()  # They are in a cycle with on_chunk, and hold large buffers.
            self.tally["bytes"] += bytes_read
            self.tally.update([outcome for _, outcome in results.values()])
        mention_slow_path(bytes_read)
        if bytes_read > 2 * PART_BYTES and (module := kernel()):
            module.release_memory()
        return [results[id(job.file)][0] for job in jobs]

    def _save_batch(self, manifests: list[Manifest], single: Container[str]) -> None:
        if self.store.folder:
            encoded = {manifest_key(each.file.location): Raw(each.encode()) for each in manifests}
            Batches(self.store).add(encoded)
            for key in filter(single.__contains__, encoded):
                self.store.delete(key)


def _divide(jobs: list[Job], work: list[int], workers: int) -> tuple[deque[Task], deque[Task]]:
    """Return the tasks of the caller's thread, and those of the pool."""
    tiny: list[Job] = []
    small: list[Task] = []
    large: list[tuple[int, Job]] = []
    for job, size in zip(jobs, work, strict=True):
        is_local = job.file.storage is LOCAL
        if is_local and job.file.stamp.size < _SMALL_BYTES and is_read_whole(job):
            tiny.append(job)
        elif size < _SMALL_BYTES and not job.file.storage.concurrency:
            small.append(job)
        else:
            large.append((size, job))
    batches = list(_batches(tiny)) if len(tiny) >= _LEAST_BATCHED_FILES else []
    small += [] if batches else tiny
    others: list[Task] = [*batches, *_in_order(large, min(workers, default_workers()))]
    if workers == 1 or len(others) == 1:
        return deque([*small, *others]), deque()
    return deque(small), deque(others)


def _in_order(jobs: list[tuple[int, Job]], cores: int) -> Iterator[Job]:
    """Order jobs, given with their work, so that no thread is left alone with a long file.

    A long local file comes last, and has its share of the cores. A remote one cannot be divided.
    """
    left = sum(size for size, _ in jobs)
    for size, job in sorted(jobs, key=lambda j: j[0] if j[1].file.storage is LOCAL else -j[0]):
        is_divided = job.file.storage is LOCAL and size > 2 * PART_BYTES
        yield job._replace(workers=-(-cores * size // left)) if is_divided else job
        left -= size


def _batches(jobs: list[Job]) -> Iterator[list[Job]]:
    """Divide jobs into batches of neighbouring files."""
    batch: list[Job] = []
    size = 0
    for job in sorted(jobs, key=attrgetter("file.path")):
        if len(batch) == _BATCH_FILES or size > _BATCH_BYTES:
            yield batch
            batch, size = [], 0
        batch.append(job)
        size += job.file.stamp.size
    yield batch


def _next_of(queue: deque[Task]) -> Task | None:
    try:
        return queue.popleft()
    except IndexError:
        return None


def _unless_known(manifest: Manifest, held: Manifest | None) -> Manifest:
    """Keep the old object for a file that is as unreadable as before, so it counts as unchanged."""
    still_unreadable = held and not held.scan_id and not manifest.scan_id
    return held if held and still_unreadable and held.damage == manifest.damage else manifest


def _bytes_to_read(job: Job) -> int:
    size = job.file.stamp.size
    if job.mode == "update" and job.previous and job.previous.stamp.size < size:
        return size - job.previous.resume_offset
    return size
