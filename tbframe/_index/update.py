"""Bring the index of one file up to date."""

import os
from collections.abc import Callable
from contextlib import closing, suppress
from typing import Literal, NamedTuple

import numpy as np
from msgspec.structs import replace

from tbframe._events import Collector, skip_above
from tbframe._index.batches import Batch
from tbframe._index.loading import merge
from tbframe._index.manifest import (
    WINDOW_BYTES,
    Ends,
    Manifest,
    ends_of,
    file_hash,
    manifest_key,
    read_ends,
    read_head,
)
from tbframe._index.scanning import Scanner, scan_head, scan_in_parts
from tbframe._index.segment import INLINE_ROWS, SEGMENT_ROWS, Segment
from tbframe._index.small import fetch_together, scan_together
from tbframe._index.store import RowsLost, Store
from tbframe._scan import (
    HEADER,
    Checksum,
    Damage,
    Inspector,
    Window,
    is_gzip,
    known_foreign,
    starts_with_record,
)
from tbframe._storage import Files, MemoryReader, Reader, Stamp, StoredFile, describe, unpack
from tbframe._util.arrays import HIGHEST, Array

# Up to this size, scanning a file costs no more than recognizing it.
_SMALL_FILE_BYTES = 4 * WINDOW_BYTES
_ALWAYS_MERGED_ROWS = 256
# Marks a segment that copies of a file may rely on, so that only eviction removes it.
_SHARED = "shared:"

Outcome = Literal["reused", "extended", "scanned", "begun", "unreadable"]


class Job(NamedTuple):
    file: StoredFile
    #: What was last known at this location.
    previous: Manifest | None = None
    #: "rescan" ignores the index. "restore" rebuilds ``previous`` if the file has only grown
    #: since, and keeps a copy that nothing can evict. "head" reads only its beginning.
    mode: Literal["update", "rescan", "restore", "head"] = "update"
    #: How many threads may scan it.
    workers: int = 1
    #: The file, if it has been read already.
    fetched: "Fetched | None" = None


class Together(NamedTuple):
    """What became of some small files, which are known by their places."""

    #: Not yet saved. It has the files that were ``taken``.
    batch: Batch | None
    taken: Array
    #: The others, which have to be run one by one.
    left: dict[int, Job]


class Fetched(MemoryReader):
    """A file's contents, with what its reader said of them."""

    def __init__(self, contents: bytes, stamp: Stamp, settled: bool) -> None:
        super().__init__(contents)
        self.stamp, self._settled = stamp, settled

    def settle(self) -> bool:
        return self._settled


class Updater:
    """Runs jobs on one thread."""

    def __init__(self, store: Store, checksum: Checksum, on_chunk: Callable[[], None]) -> None:
        self._store = store
        self._checksum = checksum
        self._on_chunk = on_chunk
        self._collector = Collector()
        self._pin, self._workers = False, 1
        self._readers: list[Reader] = []
        self._bytes_read_before = 0

    @property
    def bytes_read(self) -> int:
        return self._bytes_read_before + sum(reader.bytes_read for reader in self._readers)

    def run(self, job: Job) -> tuple[Manifest, Outcome]:
        self._pin, self._workers = job.mode == "restore", job.workers
        if job.fetched:
            return self._update(job, job.fetched)
        for _ in range(2):  # A file that changes under one attempt is likely still for the next.
            try:
                with job.file.open() as reader:
                    self._readers = [reader]
                    return self._update(job, reader)
            except OSError as error:
                cause = describe(error)
                if not job.file.storage.is_worth_reopening(error):
                    break
            finally:
                self._bytes_read_before, self._readers = self.bytes_read, []
        return unreadable(job.file, cause), "unreadable"

    def run_together(self, files: Files, jobs: dict[int, Job]) -> Together:
        """Scan small files as one. ``jobs`` has those of them that are not simply new."""
        self._on_chunk()
        data, counts, settled = fetch_together(files, bool(self._checksum))
        bounds = [0, *files.size_bytes.cumsum().tolist()]
        self._bytes_read_before += int(files.size_bytes[counts >= 0].sum())
        is_left = counts <= 0
        for at, job in jobs.items():
            is_left[at] |= self._extends(job, data, bounds[at])
        left = {}
        for at in np.flatnonzero(is_left).tolist():
            job = left[at] = jobs.get(at) or Job(files[at])
            if counts[at] >= 0:
                contents = bytes(data[bounds[at] : bounds[at + 1]])
                left[at] = job._replace(
                    fetched=Fetched(contents, job.file.stamp, bool(settled[at]))
                )
        if not len(taken := np.flatnonzero(~is_left)):
            return Together(None, taken, left)
        if left:
            data = memoryview(
                b"".join([data[bounds[at] : bounds[at + 1]] for at in taken.tolist()])
            )
        files = files.take(taken)
        scanned = scan_together(data, files.size_bytes, counts[taken].sum(), self._collector)
        batch = Batch.of(files, data, settled[taken], self._checksum, new_scan_id(), scanned)
        return Together(batch, taken, left)

    def _extends(self, job: Job, data: memoryview, start: int) -> bool:
        """Whether a file, which begins at ``start`` in some bytes, has only grown."""
        previous = job.previous
        if not previous or job.mode != "update" or not previous.answers(self._checksum):
            return False
        if not _may_have_grown(previous, job.file.stamp):
            return False
        [ends] = ends_of(data, np.array([start]), np.array([start + previous.stamp.size])).tolist()
        return Ends(*ends) == previous.ends

    def _read_head(self, file: StoredFile, reader: Reader) -> Manifest:
        settled = reader.settle()
        segments = scan_head(reader, self._checksum, self._collector, self._on_chunk)
        blank = Manifest(file, reader.stamp, Ends(), new_scan_id(), self._checksum, is_head=True)
        return replace(blank, settled=settled, segments=tuple(segments))

    def _update(self, job: Job, reader: Reader) -> tuple[Manifest, Outcome]:
        file, previous, mode, *_ = job
        if mode == "head":
            if starts_with_record(reader.read(0, min(HEADER, reader.size))):
                return self._read_head(file, reader), "begun"
            mode = "update"  # It is packed, damaged or no log, which only the whole can tell.
        stamp, settled = reader.stamp, reader.settle()
        is_small = stamp.size <= _SMALL_FILE_BYTES
        skips_nothing = self._checksum is True or stamp.size <= skip_above(reader)
        if not previous and not is_findable(stamp) and skips_nothing:
            reader.expect(0)
        if is_small:
            reader = MemoryReader(reader.read(0, stamp.size))
        head = read_head(reader)
        grew = previous is not None and _only_grew(previous, stamp, reader, head)
        if mode == "restore" and previous and (grew or previous.stamp == stamp):
            reader.size = previous.stamp.size
            blank = replace(previous, segments=(), damage=())
            restored = self._scan(blank, reader, head[: reader.size])
            if previous.stamp == stamp:
                self._save(restored)
            return restored, "scanned"

        ends = read_ends(reader, head, stamp.size)
        blank = Manifest(file, stamp, ends, new_scan_id(), self._checksum, settled=settled)
        outcome: Outcome = "scanned"
        # At a known location any change but growth means a rescan, whatever the hash says.
        if (
            mode == "update"
            and not previous
            and not is_small
            and (moved := self._find(blank, reader))
        ):
            manifest, outcome = moved, "reused"
        elif mode == "update" and previous and grew and self._can_extend(previous, reader):
            manifest = replace(previous, file=file, stamp=stamp, ends=ends, settled=settled)
            manifest, outcome = self._scan(manifest, reader, head), "extended"
        else:
            manifest = self._scan(blank, reader, head)
        if previous and grew:
            self._retire(previous, manifest)
        self._save(manifest)
        return manifest, outcome

    def _retire(self, previous: Manifest, manifest: Manifest) -> None:
        """Delete what a grown file no longer needs. An older snapshot can rebuild it."""
        for key in previous.blob_keys() - manifest.blob_keys():
            if self._store.get(_SHARED + key) is None:
                self._store.delete(key)
        if is_findable(previous.stamp):
            self._store.delete(_pointer_key(previous))

    def _find(self, blank: Manifest, reader: Reader) -> Manifest | None:
        """Look for the same file under another path."""
        key = self._store.get(_pointer_key(blank)) if is_findable(blank.stamp) else None
        found = Manifest.decode(key and self._store.get(key.decode()), blank.file, self._store)
        if not found or _pointer_key(found) != _pointer_key(blank):
            return None
        if not found.describes(found.stamp, self._checksum):
            return None
        if not found.packed and not self._has_same_damage(found, reader):
            return None  # A sound copy of a file that has since rotted.
        for shared in found.blob_keys():
            self._store.put(_SHARED + shared, b"")
        return replace(found, stamp=blank.stamp, scan_id=blank.scan_id, settled=blank.settled)

    def _save(self, manifest: Manifest) -> None:
        if self._store.folder:
            key = manifest_key(manifest.file.location)
            self._store.put(key, manifest.encode())
            if is_findable(manifest.stamp):
                self._store.put(_pointer_key(manifest), key.encode())

    def _can_extend(self, previous: Manifest, reader: Reader) -> bool:
        return previous.answers(self._checksum) and self._has_same_damage(previous, reader)

    def _has_same_damage(self, previous: Manifest, reader: Reader) -> bool:
        damaged = [each for each in previous.damage if each.offset < previous.resume_offset]
        if not damaged:
            return True
        # Zeros on a network file system fill in later, and a torn record may turn out whole.
        inspector = Inspector(Window(reader, WINDOW_BYTES, self._on_chunk))
        return all(
            bool(previous.checksum)
            if each.status == "undecodable"
            else inspector.diagnose(each.offset) == each
            for each in damaged
        )

    def _scan(self, known: Manifest, reader: Reader, head: bytes) -> Manifest:
        if not is_gzip(head):
            return self._scan_contents(known, reader, head)
        contents, fault = unpack(reader, self._on_chunk)
        self._workers = 1  # Others would open the packed file.
        with contents:
            found = self._scan_contents(known, contents, read_head(contents))
        damage = found.damage
        if fault:
            cut = (
                damage[-1].offset if damage and damage[-1].status == "incomplete" else contents.size
            )
            kept = [each for each in damage if each.offset < cut]
            damage = (*kept, Damage(cut, contents.size - cut, "bad_framing", fault))
        return replace(found, packed=True, damage=damage)

    def _scan_contents(self, known: Manifest, reader: Reader, head: bytes) -> Manifest:
        """Add to ``known`` all that lies past its resume offset."""
        if what := known_foreign(head):
            return replace(known, damage=(Damage(0, reader.size, "not_event_file", what),))
        start, segments = known.resume_offset, list(known.segments)
        self._collector.begin(known.plugins())
        scanner = Scanner(reader, start, known.checksum, self._collector, self._on_chunk)
        if self._workers > 1:
            found = scan_in_parts(scanner, known.file, self._workers)
        else:
            found = scanner.scan(reader.size)
        # A first scan leaves large segments as they come, but appends would pile them up.
        most = SEGMENT_ROWS if known.segments else INLINE_ROWS
        with closing(found):
            for segment in found:
                self._append(segments, segment, most)
        for segment in scanner.close():
            self._append(segments, segment, most)
        damage = [each for each in known.damage if each.offset < start] + scanner.damage
        if not segments and damage and damage[0].status == "bad_framing" and any(head):
            what = "a file with no event record in it; move it away or rename it"
            damage = [Damage(0, reader.size, "not_event_file", what)]
        above = HIGHEST if known.checksum is True else min(known.skipped_above, skip_above(reader))
        return replace(
            known, skipped_above=above, packed=False, segments=tuple(segments), damage=tuple(damage)
        )

    def _append(self, segments: list[Segment], new: Segment, most: int) -> None:
        """Add a segment. While the last ones are of like size, and at most ``most`` rows each,
        they merge as a binary counter carries.
        """
        first, weight = len(segments), new.weight
        while first and weight <= most:
            before = segments[first - 1].weight
            if before > min(most, max(2 * weight, _ALWAYS_MERGED_ROWS)):
                break
            if before + weight > SEGMENT_ROWS:
                break
            first, weight = first - 1, weight + before
        if first < len(segments):
            with suppress(RowsLost):  # The read that needs them will rescan the file.
                new = merge([*segments[first:], new], self._store)
                del segments[first:]
        segments.append(new.saved(self._store, pin=self._pin))


def unreadable(file: StoredFile, cause: str) -> Manifest:
    damage = Damage(0, file.stamp.size, "unreadable", cause)
    return Manifest(file, file.stamp, settled=False, damage=(damage,))


def is_read_whole(job: Job) -> bool:
    """Whether a job may be run in a batch, which spares no bytes of a file that has only grown."""
    stamp, previous = job.file.stamp, job.previous
    if job.mode != "update" or not previous:
        return job.mode not in ("restore", "head")
    return stamp.size <= _SMALL_FILE_BYTES or not _may_have_grown(previous, stamp)


def _may_have_grown(previous: Manifest, stamp: Stamp) -> bool:
    """Whether a file may be ``previous`` and more, as far as its stamp shows.

    It may grow by nothing if its stamp was too fresh to trust, or if a copy has taken its place.
    """
    if previous.packed or not previous.scan_id:
        return False
    if previous.stamp.size == stamp.size:
        return previous.stamp == stamp or previous.stamp.inode != stamp.inode
    return previous.stamp.size < stamp.size


def _only_grew(previous: Manifest, stamp: Stamp, reader: Reader, head: bytes) -> bool:
    size = previous.stamp.size
    return _may_have_grown(previous, stamp) and read_ends(reader, head, size) == previous.ends


def is_findable(stamp: Stamp) -> bool:
    return stamp.size > _SMALL_FILE_BYTES and stamp.mtime_ns > 1_000_000_000


def _pointer_key(manifest: Manifest) -> str:
    return "hash:" + file_hash(manifest.ends, manifest.stamp)


def new_scan_id() -> int:
    return int.from_bytes(os.urandom(8)) >> 2  # The files of a batch count on from it.
