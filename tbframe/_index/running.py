"""Share the scanning of many files out among threads."""

import threading
import time
from collections import Counter, deque
from collections.abc import Container, Iterator
from concurrent.futures import FIRST_EXCEPTION, Future, ThreadPoolExecutor, wait
from typing import NamedTuple

import numpy as np

from tbframe._index.batches import Batch, batches_in
from tbframe._index.manifest import Manifest, manifest_key
from tbframe._index.manifests import Manifests
from tbframe._index.scanning import PART_BYTES
from tbframe._index.store import Store
from tbframe._index.update import Job, Updater, is_read_whole
from tbframe._scan import Checksum, kernel, mention_slow_path
from tbframe._storage import Files
from tbframe._util.arrays import Array, group_starts, ranks_within
from tbframe._util.progress import Progress, ProgressOption
from tbframe._util.threads import default_workers

#: A small local file is mostly Python's work, which threads would only fight over. When there are
#: enough of them, they are scanned and stored in batches.
SMALL_BYTES = 128 << 10
LEAST_BATCHED_FILES = 32
_BATCH_FILES = 256
_BATCH_BYTES = 2 << 20
_MOST_SEEKERS = 16
_WAIT_SECONDS = 0.05

#: A file's place and its job, or the places of the files of a batch.
_Task = tuple[int, Job] | Array


class Jobs(NamedTuple):
    """Files to scan."""

    files: Files
    #: By place, the jobs of those that are not simply new.
    special: dict[int, Job]
    #: The locations whose manifests are entries of their own in the store.
    single: Container[str] = ()

    def job(self, file: int) -> Job:
        return self.special.get(file) or Job(self.files[file])


class _Cancelled(Exception):
    pass


class Work:
    """One go at some jobs. Ctrl-C stops them at their next chunk."""

    def __init__(self, jobs: Jobs, store: Store, checksum: Checksum, tally: Counter[str]) -> None:
        self._jobs, self._store, self._checksum, self._tally = jobs, store, checksum, tally
        self._updaters: list[Updater] = []
        self._cancelled, self._caller = threading.Event(), threading.get_ident()
        self._singles: dict[int, tuple[Manifest, str]] = {}
        self._batches: list[tuple[Array, Batch]] = []
        #: The files that could not be scanned with their batch.
        self._leftovers: deque[_Task] = deque()

    def run(self, workers: int | None, progress: ProgressOption) -> Manifests:
        files, special, _ = self._jobs
        sizes = files.size_bytes.copy()
        sizes[list(special)] = [bytes_to_read(job) for job in special.values()]
        concurrency = max([file.storage.concurrency for file in files.others.values()], default=0)
        count = workers or concurrency or default_workers()
        # Seeking is mostly waiting, unless the files are in the page cache.
        most = count if workers or self._checksum is True else max(count, _MOST_SEEKERS)
        self._progress = Progress(progress, int(sizes.sum()))
        try:
            self._share_out(*_divide(self._jobs, sizes, count), count, most)
            self._store.flush()
        finally:
            self._progress.close()
            bytes_read = self._bytes_read()
            self._updaters.clear()  # They are in a cycle with this object, and hold large buffers.
            self._tally["bytes"] += bytes_read
            self._tally["scanned"] += sum(len(places) for places, _ in self._batches)
            self._tally.update([outcome for _, outcome in self._singles.values()])
        mention_slow_path(bytes_read)
        if bytes_read > 2 * PART_BYTES and (module := kernel()):
            module.release_memory()

        self._batches.sort(key=lambda pair: pair[0][0])
        singles = sorted(self._singles)
        places = np.concatenate([*(each for each, _ in self._batches), np.array(singles, np.int64)])
        found = Manifests.of(
            [self._singles[file][0] for file in singles], [batch for _, batch in self._batches]
        )
        return found.take(places.argsort())

    def _share_out(self, own: deque[_Task], shared: deque[_Task], count: int, most: int) -> None:
        pool = ThreadPoolExecutor(most, thread_name_prefix="tbframe")

        def start_threads(wanted: int) -> set[Future[None]]:
            new = [self._new_updater() for _ in range(min(wanted, len(shared)))]
            return {pool.submit(self._work_off, updater, shared) for updater in new}

        try:
            updater, running = self._new_updater(), start_threads(count)
            self._work_off(updater, own)
            while running:
                self._on_chunk()
                before = time.process_time()
                finished, running = wait(running, _WAIT_SECONDS, FIRST_EXCEPTION)
                for future in finished:
                    future.result()
                if time.process_time() - before < _WAIT_SECONDS * 0.75:
                    running |= start_threads(most - len(running))
            self._work_off(updater, self._leftovers)
        finally:
            self._cancelled.set()
            pool.shutdown(cancel_futures=True)

    def _new_updater(self) -> Updater:
        self._updaters.append(Updater(self._store, self._checksum, self._on_chunk))
        return self._updaters[-1]

    def _work_off(self, updater: Updater, tasks: deque[_Task]) -> None:
        with self._store.session():
            while (task := _next_of(tasks)) is not None:
                if isinstance(task, tuple):
                    self._singles[task[0]] = updater.run(task[1])
                else:
                    self._run_batch(updater, task)

    def _run_batch(self, updater: Updater, places: Array) -> None:
        files, special, single = self._jobs
        listed = places.tolist()
        jobs = {at: special[file] for at, file in enumerate(listed) if file in special}
        batch, taken, left = updater.run_together(files.take(places), jobs)
        self._leftovers.extend([(listed[at], job) for at, job in left.items()])
        if batch:
            self._batches.append((places[taken], batch))
            if self._store.folder:
                batches_in(self._store).add(batch)
                for location in filter(single.__contains__, batch.locations):
                    self._store.delete(manifest_key(location))

    def _on_chunk(self) -> None:
        if self._cancelled.is_set():
            raise _Cancelled
        if self._progress.is_due and threading.get_ident() == self._caller:
            self._progress.show(self._bytes_read())

    def _bytes_read(self) -> int:
        return sum(updater.bytes_read for updater in self._updaters)


def bytes_to_read(job: Job) -> int:
    size = job.file.stamp.size
    if job.mode == "update" and job.previous and job.previous.stamp.size < size:
        return size - job.previous.resume_offset
    return min(size, SMALL_BYTES) if job.mode == "head" else size


def _divide(jobs: Jobs, work: Array, workers: int) -> tuple[deque[_Task], deque[_Task]]:
    """Return the tasks of the caller's thread, and those of the pool."""
    is_batched = jobs.files.is_plain() & (jobs.files.size_bytes < SMALL_BYTES)
    for file, job in jobs.special.items():
        is_batched[file] &= is_read_whole(job)
    is_batched &= is_batched.sum() >= LEAST_BATCHED_FILES
    small: list[_Task] = []
    large: list[tuple[int, int, Job]] = []
    for file in np.flatnonzero(~is_batched).tolist():
        job = jobs.job(file)
        if work[file] < SMALL_BYTES and job.file.storage.is_local:
            small.append((file, job))
        else:
            large.append((int(work[file]), file, job))
    others: list[_Task] = [
        *_batches(jobs.files, np.flatnonzero(is_batched)),
        *_in_order(large, min(workers, default_workers())),
    ]
    if workers == 1 or len(others) == 1:
        return deque([*small, *others]), deque()
    return deque(small), deque(others)


def _in_order(jobs: list[tuple[int, int, Job]], cores: int) -> Iterator[_Task]:
    """Order jobs, given with their work, so that no thread is left alone with a long file.

    A long local file comes last, and has its share of the cores. A remote one cannot be divided.
    """
    left = sum(size for size, _, _ in jobs)
    for size, file, job in sorted(
        jobs, key=lambda j: j[0] if j[2].file.storage.is_local else -j[0]
    ):
        is_divided = job.file.storage.is_local and size > 2 * PART_BYTES
        yield file, job._replace(workers=-(-cores * size // left)) if is_divided else job
        left -= size


def _batches(files: Files, chosen: Array) -> list[Array]:
    """Divide some files into batches of neighbours."""
    order = np.array(sorted(chosen.tolist(), key=files.paths.__getitem__), np.int64)
    sizes = files.size_bytes[order]
    by_bytes = (sizes.cumsum() - sizes) // _BATCH_BYTES
    by_count = ranks_within(np.bincount(by_bytes)) // _BATCH_FILES
    return np.split(order, group_starts(by_bytes, by_count))[1:]


def _next_of(queue: deque[_Task]) -> _Task | None:
    try:
        return queue.popleft()
    except IndexError:
        return None
