"""Bytes by key. Any fault in the store is a miss and at most one warning, never an error."""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from xxhash import xxh3_64_digest

from tbframe._index.database import Database, Parts, ValueFile, is_corruption, wipe, write_value
from tbframe._index.location import Cache, cache_folder, index_folder, size_limit
from tbframe._index.scratch import Scratch
from tbframe._util.messages import printable, warn
from tbframe.errors import CacheWarning

T = TypeVar("T")

# Writes are batched, but not for so long that a killed process loses much or others wait long.
_BATCH_ENTRIES = 500
_BATCH_SECONDS = 0.5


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
        self._lock = threading.RLock()
        self._database: Database | None = None
        self._sessions = 0
        self._warned = False
        self._reset()

    def _reset(self) -> None:
        self._readable = self._writable = self.folder is not None
        self._wiped = False
        self._fault: str | None = None
        self._bytes_written = 0
        #: None marks a deletion.
        self._batch: dict[str, bytes | ValueFile | None] = {}
        self._batch_started = 0.0

    @contextmanager
    def session(self) -> Iterator[Store]:
        """Keep the database open; on leaving, even by Ctrl-C, save what was written."""
        with self._lock:
            self._sessions += 1
        try:
            yield self
        finally:
            with self._lock:
                self._sessions -= 1
                fault = None if self._sessions else self._finish()
        if fault and not self._warned:
            self._warned = True
            warn(CacheWarning(fault))

    def get(self, key: str) -> bytes | None:
        return next(self.get_many([key]))

    def get_many(self, keys: list[str]) -> Iterator[bytes | None]:
        """Yield each key's value, holding only a batch of them at a time."""
        for start in range(0, len(keys), _BATCH_ENTRIES):
            some = keys[start : start + _BATCH_ENTRIES]
            found = self._attempt(lambda database: database.get_many(some))  # noqa: B023
            yield from map(self._verified, some, found or [None] * len(some))

    def put(self, key: str, value: bytes) -> None:
        if self._admit(len(value)):
            checked = _checksum(key, value) + value
            self._enqueue(key, checked if len(value) < 1 << 20 else self._write_file([checked]))

    def delete(self, key: str) -> None:
        if self._writable:
            self._enqueue(key, None)

    def all_keys(self) -> list[str]:
        self._flush()
        return self._attempt(lambda database: [k for k in database if isinstance(k, str)]) or []

    def put_blob(self, key: str, parts: Parts, *, pin: bool = False) -> None:
        """Store a blob under its hash. With ``pin``, keep a copy out of other processes' reach."""
        file = self._write_file(parts, key) if self._admit(sum(map(len, parts))) else None
        if file:
            self._enqueue(key, file)
        if pin or not file:
            self.scratch.put(key, b"".join(parts))

    def read_blob(self, key: str, start: int, length: int) -> bytes | None:
        if (held := self.scratch.read(key, start, length)) is not None:
            return held
        return self._read_file(f"{key}.val", start, length) if self.folder else None

    def _verified(self, key: str, stored: bytes | ValueFile | None) -> bytes | None:
        stored = self._batch.get(key, stored)
        if isinstance(stored, ValueFile):
            stored = self._read_file(stored.name, 0, -1)
        if stored is None:
            return None
        value = stored[8:]
        return value if stored[:8] == _checksum(key, value) else None

    def _read_file(self, name: str, start: int, length: int) -> bytes | None:
        path = f"{self.folder}{os.sep}{name}"
        try:
            if length < 0 or not hasattr(os, "pread"):
                with open(path, "rb") as file:
                    file.seek(start)
                    return file.read(length)
            descriptor = os.open(path, os.O_RDONLY)
            try:
                return os.pread(descriptor, length, start)
            finally:
                os.close(descriptor)
        except OSError:
            return None

    def _write_file(self, parts: Parts, key: str | None = None) -> ValueFile | None:
        folder = self._attempt(lambda database: str(database.directory))
        try:
            return write_value(folder, parts, key) if folder else None
        except OSError as error:
            self._give_up(error, reading=False)
            return None

    def _admit(self, size: int) -> bool:
        """Refuse what would only push out the entries that this session has just written."""
        with self._lock:
            if self._writable and self._bytes_written + size > self._limit:
                self._fault = self._fault or (
                    f"These logs need more than the index's limit of {self._limit:,} bytes, so "
                    f"some will be scanned again next time. Raise TBFRAME_CACHE_LIMIT."
                )
                return False
            self._bytes_written += size if self._writable else 0
            return self._writable

    def _enqueue(self, key: str, value: bytes | ValueFile | None) -> None:
        with self._lock:
            now = time.monotonic()
            if not self._batch:
                self._batch_started = now
            replaced = self._batch.get(key)
            if isinstance(replaced, ValueFile):  # Only the database can retire a value's file.
                self._flush()
            self._batch[key] = value
            if len(self._batch) >= _BATCH_ENTRIES or now - self._batch_started > _BATCH_SECONDS:
                self._flush()

    def _flush(self) -> None:
        def write(database: Database) -> bool:
            database.put_many(self._batch)
            return True

        with self._lock:
            if self._batch and self._writable and self._attempt(write, reading=False):
                self._batch = {}
                return
            unsaved, self._batch = self._batch, {}
            for key, value in unsaved.items():
                if isinstance(value, ValueFile):
                    self._withdraw(key, value)

    def _withdraw(self, key: str, file: ValueFile) -> None:
        """Take back a file that the database never recorded, and so would never evict."""
        if blob := self._read_file(file.name, 0, -1):
            self.scratch.put(key, blob)
        try:
            os.remove(f"{self.folder}{os.sep}{file.name}")
        except OSError as error:
            self._give_up(error, reading=False)

    def _finish(self) -> str | None:
        def evict(database: Database) -> None:
            database.size_limit = self._limit
            if database.volume() > self._limit:
                database.cull()

        try:
            self._flush()
            if self._bytes_written and self._writable:
                self._attempt(evict, reading=False)
            return self._fault
        finally:
            self._disconnect()
            self._reset()

    def _attempt(self, action: Callable[[Database], T], reading: bool = True) -> T | None:
        with self._lock:
            if not self._readable or not self.folder:
                return None
            try:
                if self._database is None:
                    self._database = Database(self.folder)
                return action(self._database)
            except Exception as error:
                if is_corruption(error) and not self._wiped:
                    return self._attempt(action, reading) if self._start_afresh(error) else None
                self._give_up(error, reading or self._database is None)
                return None

    def _start_afresh(self, cause: Exception) -> bool:
        assert self.folder
        self._wiped = True
        self._disconnect()
        try:
            wipe(self.folder)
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
        with self._lock:
            self._writable = False
            self._readable &= not reading
            self._disconnect()  # Ends any transaction that the fault left open.
            self._fault = self._fault or (
                f"The index in {self.folder!r} cannot be {'used' if reading else 'written'} "
                f"({printable(error) or 'database is locked'}). Results are not affected, but "
                f"logs will be scanned again next time. Set TBFRAME_CACHE_DIR to a writable "
                f"local folder with free space, or pass cache=False."
            )

    def _disconnect(self) -> None:
        if self._database is not None:
            self._database.disconnect()
            self._database = None


def _checksum(key: str, value: bytes) -> bytes:
    return xxh3_64_digest(value, seed=int.from_bytes(xxh3_64_digest(key.encode())))
