"""Bring the index of one file up to date."""

import os
from collections.abc import Callable
from dataclasses import replace
from typing import Literal, NamedTuple

from tbframe._events.collector import Collector
from tbframe._index.building import SEGMENT_ROWS, merge
from tbframe._index.database import Parts
from tbframe._index.manifest import (
    WINDOW_BYTES,
    Manifest,
    file_hash,
    manifest_key,
    read_ends,
    read_head,
)
from tbframe._index.scanning import scan
from tbframe._index.segment import Segment
from tbframe._index.store import RowsLost, Store
from tbframe._scan.foreign import is_gzip, known_foreign
from tbframe._scan.recovery import Damage, Inspector
from tbframe._scan.window import Window
from tbframe._storage.compressed import unpack
from tbframe._storage.files import MemoryReader, Reader, Stamp, StoredFile, describe

# Up to this size, scanning a file costs no more than recognizing it.
_SMALL_FILE_BYTES = 4 * WINDOW_BYTES
_ALWAYS_MERGED_ROWS = 256
# Marks a segment that copies of a file may rely on, so that only eviction removes it.
_SHARED = "shared:"

Outcome = Literal["reused", "extended", "scanned", "unreadable"]


class Job(NamedTuple):
    file: StoredFile
    #: What was last known at this location.
    previous: Manifest | None = None
    #: "rescan" ignores the index. "restore" rebuilds ``previous`` if the file has only grown
    #: since, and keeps a copy that nothing can evict.
    mode: Literal["update", "rescan", "restore"] = "update"


class Updater:
    """Runs jobs on one thread."""

    def __init__(self, store: Store, checksum: bool, on_chunk: Callable[[], None]) -> None:
        self._store = store
        self._checksum = checksum
        self._on_chunk = on_chunk
        self._collector = Collector()
        self._pin = False
        self._readers: list[Reader] = []
        self._bytes_read_before = 0

    @property
    def bytes_read(self) -> int:
        return self._bytes_read_before + sum(reader.bytes_read for reader in self._readers)

    def run(self, job: Job) -> tuple[Manifest, Outcome]:
        self._pin = job.mode == "restore"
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

    def _update(self, job: Job, reader: Reader) -> tuple[Manifest, Outcome]:
        file, previous, mode = job
        stamp, settled = reader.stamp, reader.settle()
        is_small = stamp.size <= _SMALL_FILE_BYTES
        if not previous and not is_findable(stamp):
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
        blank = Manifest(file, stamp, ends, _new_scan_id(), self._checksum, settled)
        outcome: Outcome = "scanned"
        # At a known location any change but growth means a rescan, whatever the hash says.
        if (
            mode == "update"
            and not previous
            and not is_small
            and (moved := self._find(blank, reader))
        ):
            manifest, outcome = moved, "reused"
        elif mode == "update" and previous and grew and self._can_extend(previous, reader, stamp):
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
        for key in _blob_keys(previous) - _blob_keys(manifest):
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
        for shared in _blob_keys(found):
            self._store.put(_SHARED + shared, b"")
        return replace(found, stamp=blank.stamp, scan_id=blank.scan_id, settled=blank.settled)

    def _save(self, manifest: Manifest) -> None:
        if self._store.folder:
            key = manifest_key(manifest.file.location)
            self._store.put(key, manifest.encode())
            if is_findable(manifest.stamp):
                self._store.put(_pointer_key(manifest), key.encode())

    def _can_extend(self, previous: Manifest, reader: Reader, stamp: Stamp) -> bool:
        if previous.stamp.inode != stamp.inode or (self._checksum and not previous.checked):
            return False
        return self._has_same_damage(previous, reader)

    def _has_same_damage(self, previous: Manifest, reader: Reader) -> bool:
        damaged = [each for each in previous.damage if each.offset < previous.resume_offset]
        if not damaged:
            return True
        # Zeros on a network file system fill in later, and a torn record may turn out whole.
        inspector = Inspector(Window(reader, WINDOW_BYTES, self._on_chunk))
        return all(
            previous.checked
            if each.status == "undecodable"
            else inspector.diagnose(each.offset) == each
            for each in damaged
        )

    def _scan(self, known: Manifest, reader: Reader, head: bytes) -> Manifest:
        if not is_gzip(head):
            return self._scan_contents(known, reader, head)
        contents, fault = unpack(reader, self._on_chunk)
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
        start, collector = known.resume_offset, self._collector
        damage = [each for each in known.damage if each.offset < start]
        segments = list(known.segments)
        collector.begin(known.plugins())
        reader.expect(start)
        window = Window(reader, reader.chunk_size, self._on_chunk)
        segments += map(self._keep, scan(window, start, known.checked, collector, damage))
        if len(segments) > len(known.segments):
            self._compact(segments)
        if not segments and damage and damage[0].status == "bad_framing" and any(head):
            what = "a file with no event record in it; move it away or rename it"
            damage = [Damage(0, reader.size, "not_event_file", what)]
        return Manifest(
            known.file, known.stamp, known.ends, known.scan_id, known.checked, known.settled,
            False, tuple(segments), tuple(damage),
        )  # fmt: skip

    def _keep(self, parts: Parts) -> Segment:
        segment = Segment(parts[0])
        if not segment.is_inline:
            self._store.put_blob(segment.key, parts, pin=self._pin)
        return segment

    def _compact(self, segments: list[Segment]) -> None:
        """Merge the last segments while they are of like size, as a binary counter carries."""
        first, weight = len(segments) - 1, _weight(segments[-1])
        while first:
            before = _weight(segments[first - 1])
            if before > max(2 * weight, _ALWAYS_MERGED_ROWS) or before + weight > SEGMENT_ROWS:
                break
            first, weight = first - 1, weight + before
        if first == len(segments) - 1:
            return
        try:
            merged = self._keep(merge(segments[first:], self._store))
        except RowsLost:  # The read that needs it will rescan the file.
            return
        if not segments[-1].is_inline:
            self._store.delete(segments[-1].key)
        segments[first:] = [merged]


def unreadable(file: StoredFile, cause: str) -> Manifest:
    damage = Damage(0, file.stamp.size, "unreadable", cause)
    return Manifest(file, file.stamp, settled=False, damage=(damage,))


def _only_grew(previous: Manifest, stamp: Stamp, reader: Reader, head: bytes) -> bool:
    """Whether the file grew and kept its ends. A stamp too fresh to trust may grow by nothing."""
    size = previous.stamp.size
    if previous.packed or (size >= stamp.size and previous.stamp != stamp):
        return False
    return read_ends(reader, head, size) == previous.ends


def is_findable(stamp: Stamp) -> bool:
    return stamp.size > _SMALL_FILE_BYTES and stamp.mtime_ns > 1_000_000_000


def _pointer_key(manifest: Manifest) -> str:
    return "hash:" + file_hash(manifest.ends, manifest.stamp)


def _blob_keys(manifest: Manifest) -> set[str]:
    return {segment.key for segment in manifest.segments if not segment.is_inline}


def _weight(segment: Segment) -> int:
    return max(segment.extent.rows, segment.extent.spans)


def _new_scan_id() -> int:
    return int.from_bytes(os.urandom(8))
