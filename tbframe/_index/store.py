"""Bytes by key. Any fault in the store is a miss and at most one warning, never an error."""

from __future__ import annotations

import os
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TypeVar

from xxhash import xxh3_64_digest

from tbframe._index.database import (
    Database,
    Parts,
    ValueFile,
    file_name,
    has_descriptors_to_spare,
    is_corruption,
    open_database,
    read_file,
    read_files,
    sweep,
    wipe,
    write_file,
)
from tbframe._index.location import Cache, cache_folder, former_folders, index_folder, size_limit
from tbframe._index.scratch import Scratch
from tbframe._util.messages import printable, warn
from tbframe.errors import CacheWarning

T = TypeVar("T")

# Writes wait for others, but not for so long that a killed process loses much.
_PENDING_ENTRIES = 500
_PENDING_SECONDS = 0.5
_PENDING_BLOB_BYTES = 4 << 20
_FILE_BYTES = 128 << 10


class RowsLost(Exception):
    """Rows that a manifest lists are missing from the store, or damaged."""


class Store:
    """The index's key-value store. Use it inside ``session()``, from any number of threads.

    ``get`` and ``put`` handle whole values and checksum them. Blobs are read in slices, which
    the caller verifies, and stay readable by this object even if the store refuses them.
    """

    def __init__(self, cache: Cache) -> None:
        folder = cache_folder(cache)
        self.folder = folder and index_folder(folder)
        self.scratch = Scratch()
        self._limit = size_limit() if folder else 0
        #: To hold while a value is read, changed and put back.
        self.lock = threading.RLock()
        self._database: Database | None = None
        #: How many are open, by thread.
        self._sessions: Counter[int] = Counter()
        self._warned = False
        self._reset()

    def _reset(self) -> None:
        self._readable = self._writable = self.folder is not None
        self._wiped = self._evicted = self._is_crowded = False
        self._fault: str | None = None
        self._bytes_written = 0
        #: None marks a deletion.
        self._pending: dict[str, bytes | None] = {}
        self._pending_since = 0.0
        #: Blobs that are in no file yet, and those of them that no thread has begun to write.
        self._unwritten: dict[str, Parts] = {}
        self._pending_blobs: dict[str, Parts] = {}
        self._pending_blob_bytes = 0

    @contextmanager
    def session(self) -> Iterator[Store]:
        """Keep this thread's connection open; on leaving, even by Ctrl-C, save what was written."""
        thread = threading.get_ident()
        with self.lock:
            self._sessions[thread] += 1
        try:
            yield self
        finally:
            with self.lock:
                try:
                    fault = self._finish() if self._sessions.total() == 1 else None
                finally:
                    self._sessions -= Counter([thread])
                    self._release()
        if fault and not self._warned:
            self._warned = True
            warn(CacheWarning(fault))

    def get(self, key: str) -> bytes | None:
        value = self.get_many([key]).get(key)
        return None if value is None else bytes(value)

    def get_many(self, keys: list[str]) -> dict[str, memoryview]:
        """The values of those of the keys that have one."""
        with self.lock:
            found = self._attempt(lambda database: database.get_many(keys)) if keys else None
            found = found or {}
            found.update({key: self._pending[key] for key in self._pending.keys() & keys})
        stored = {key: memoryview(each) for key, each in found.items() if isinstance(each, bytes)}
        if in_files := [key for key, each in found.items() if isinstance(each, ValueFile)]:
            stored.update(zip(in_files, read_files(list(map(self._path, in_files))), strict=True))
        return {
            key: each[8:] for key, each in stored.items() if each[:8] == _checksum(key, each[8:])
        }

    def is_empty(self) -> bool:
        """Whether no key is worth asking for, as on a first read."""
        with self.lock:
            return not self._pending and not self._attempt(len)

    def put(self, key: str, value: bytes) -> None:
        if not self._admit(len(value)):
            return
        if len(value) < _FILE_BYTES:
            self._enqueue(key, _checksum(key, value) + value)
        else:
            with self.lock:
                self._pending.pop(key, None)
            self._write_files({key: [_checksum(key, value), value]}, replace=True)

    def delete(self, key: str) -> None:
        if self._writable:
            self._enqueue(key, None)

    def all_keys(self) -> list[str]:
        self.flush()
        return self._attempt(lambda database: [k for k in database if isinstance(k, str)]) or []

    def put_blob(self, key: str, parts: Parts, *, pin: bool = False) -> None:
        """Store a blob under its hash. With ``pin``, keep a copy out of other processes' reach."""
        size = sum(map(len, parts))
        with self.lock:
            is_admitted = self._admit(size)
            if pin or not is_admitted:
                self.scratch.put(key, b"".join(parts))
            if is_admitted:
                self._pending.pop(key, None)
                self._unwritten[key] = self._pending_blobs[key] = parts
                self._pending_blob_bytes += size
        if self._pending_blob_bytes > _PENDING_BLOB_BYTES:
            self._flush_blobs()

    def read_blob(self, key: str, start: int, length: int) -> bytes | None:
        if parts := self._unwritten.get(key):
            return b"".join(parts)[start : start + length]
        if (held := self.scratch.read(key, start, length)) is not None:
            return held
        return read_file(self._path(key), start, length) if self.folder else None

    def _path(self, key: str) -> str:
        return f"{self.folder}{os.sep}{file_name(key)}"

    def _write_files(self, files: dict[str, Parts], *, replace: bool) -> bool:
        """Entries come first: then whenever a kill strikes, every file is counted and evicted."""
        sizes = {key: sum(map(len, parts)) for key, parts in files.items()}

        def enter(database: Database) -> bool:
            # Setting a key removes its file, which for a blob others may be reading.
            held = {} if replace else database.get_many(list(files))
            new = [key for key in files if not isinstance(held.get(key), ValueFile)]
            self._make_room(database, sum(sizes[key] for key in new))
            with database.transact():
                for key in files:
                    if key in new or key not in database:
                        database.set(key, ValueFile(sizes[key]))
            return True

        if not self._writable or not self._attempt(enter, reading=False):
            return False
        for key, parts in files.items():
            try:
                write_file(self._path(key), parts)
            except OSError as error:
                with suppress(OSError):
                    os.remove(self._path(key))
                self._give_up(error, reading=False)
                return False
        return True

    def _flush_blobs(self) -> None:
        with self.lock:
            blobs, self._pending_blobs, self._pending_blob_bytes = self._pending_blobs, {}, 0
        is_written = not blobs or self._write_files(blobs, replace=False)
        for key, parts in blobs.items():
            if not is_written:
                self.scratch.put(key, b"".join(parts))
            self._unwritten.pop(key, None)

    def _admit(self, size: int) -> bool:
        """Refuse what would only push out the entries that this session has just written."""
        with self.lock:
            if self._writable and self._bytes_written + size > self._limit:
                self._fault = self._fault or (
                    f"These logs need more than the index's limit of {self._limit:,} bytes, so "
                    f"some will be scanned again next time. Raise TBFRAME_CACHE_LIMIT."
                )
                return False
            self._bytes_written += size if self._writable else 0
            return self._writable

    def _make_room(self, database: Database, size: int) -> None:
        if database.volume() + size > self._limit:
            database.reset("size_limit", self._limit - size, update=False)
            database.cull()
            self._evicted = True

    def _enqueue(self, key: str, value: bytes | None) -> None:
        with self.lock:
            now = time.monotonic()
            if not self._pending:
                self._pending_since = now
            self._pending[key] = value
            is_due = now - self._pending_since > _PENDING_SECONDS
            if is_due or len(self._pending) >= _PENDING_ENTRIES:
                self.flush()

    def flush(self) -> None:
        """Write what has been waiting."""

        def write(database: Database) -> None:
            with database.transact():
                for key, value in self._pending.items():
                    if value is None:
                        database.delete(key)
                    else:
                        database.set(key, value)
            self._make_room(database, 0)

        with self.lock:
            self._flush_blobs()  # Before the manifests that refer to them.
            if self._pending and self._writable:
                self._attempt(write, reading=False)
            self._pending = {}

    def _finish(self) -> str | None:
        try:
            self.flush()
            if self._evicted and self._writable:
                self._attempt(sweep, reading=False)
            if self._bytes_written and self._writable and self.folder:
                for former in former_folders(os.path.dirname(self.folder)):
                    with suppress(OSError):
                        wipe(former)
                        os.rmdir(former)
            return self._fault
        finally:
            self._disconnect()
            self._reset()

    def _attempt(self, action: Callable[[Database], T], reading: bool = True) -> T | None:
        with self.lock:
            if not self._readable or not self.folder:
                return None
            try:
                if self._database is None:
                    self._is_crowded = not has_descriptors_to_spare()
                    self._database = open_database(self.folder)
                return action(self._database)
            except Exception as error:
                if is_corruption(error) and not self._wiped:
                    return self._attempt(action, reading) if self._start_afresh(error) else None
                self._give_up(error, reading or self._database is None)
                return None
            finally:
                self._release()

    def _start_afresh(self, cause: Exception) -> bool:
        assert self.folder
        self._wiped = True
        self._disconnect()
        try:
            for refusal in wipe(self.folder):
                raise refusal
        except OSError as error:
            self._give_up(error, reading=True)
            return False
        self._fault = (
            f"The index in {self.folder!r} was damaged ({printable(cause)}) and has been "
            f"started afresh. Results are not affected, and there is nothing to do."
        )
        return True

    def _give_up(self, error: Exception, reading: bool) -> None:
        """Stop trying for this session, so that a lock is waited for only once."""
        with self.lock:
            self._writable = False
            self._readable &= not reading
            if self._database is not None:
                self._database.close()  # Ends any transaction that the fault left open.
            # diskcache reports any failure to begin a transaction as a bare Timeout.
            cause = printable(error) or printable(error.__context__ or "database is locked")
            self._fault = self._fault or (
                f"The index in {self.folder!r} cannot be {'used' if reading else 'written'} "
                f"({cause}). Results are not affected, but logs will be scanned again next time. "
                f"Set TBFRAME_CACHE_DIR to a writable local folder with free space, or pass "
                f"cache=False."
            )

    def _release(self) -> None:
        """Close this thread's connection, unless it is in a session and can afford to keep it."""
        is_kept = threading.get_ident() in self._sessions and not self._is_crowded
        if self._database is not None and not is_kept:
            self._database.close()

    def _disconnect(self) -> None:
        if self._database is not None:
            self._database.close()
            self._database = None


def _checksum(key: str, value: bytes | memoryview) -> bytes:
    return xxh3_64_digest(value, seed=int.from_bytes(xxh3_64_digest(key.encode())))
