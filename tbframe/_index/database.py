"""diskcache, fitted for a disposable index: no pickles, no long waits, no write-ahead log."""

import io
import os
import re
import sqlite3
import time
from contextlib import suppress
from itertools import accumulate
from typing import Any, NamedTuple

import diskcache
import numpy as np
from diskcache.core import DBNAME, MODE_BINARY, MODE_RAW
from xxhash import xxh3_128_hexdigest

from tbframe._storage import when_descriptor_is_free
from tbframe._util.arrays import empty
from tbframe._util.threads import default_workers, in_threads

_LOCK_TIMEOUT_SECONDS = 2.0
_BINARY = getattr(os, "O_BINARY", 0)
_SPARE_DESCRIPTORS = 40
_KEYS_A_QUERY = 500
_VALUE_FILE = re.compile(r"[0-9a-f]{32}\.val")
_OWN_FILE = re.compile(rf"{_VALUE_FILE.pattern}|{re.escape(DBNAME)}(-journal|-wal|-shm)?")

_SETTINGS = {
    # A write-ahead log needs shared memory, which network file systems lack. Without syncs a killed
    # process still leaves the database whole; a power cut may not, and then it is rebuilt.
    "sqlite_journal_mode": "truncate",
    "sqlite_synchronous": 0,
    "sqlite_SYNCHRONOUS": 0,  # Settings apply in sorted order, and auto_vacuum would sync.
    "sqlite_mmap_size": 0,  # A database that is truncated under a mapping kills the process.
    "sqlite_secure_delete": 1,
    "cull_limit": 0,
    "statistics": 0,
    "eviction_policy": "least-recently-stored",
}

#: A large value, as buffers that are not worth joining.
Parts = list[Any]


class ValueFile(NamedTuple):
    """Stands for a large value, which is in a file named after its key."""

    size: int = 0


class _BytesOnly(diskcache.Disk):  # type: ignore[misc]
    """Takes anything but our own bytes for a miss, whoever put it in the database."""

    def __init__(self, directory: str, **settings: Any) -> None:
        super().__init__(directory, **settings)
        self._folder = directory

    def get(self, key: Any, raw: bool) -> Any:
        return key if raw else None

    def store(self, value: bytes | ValueFile, read: bool, key: str = "") -> tuple[Any, ...]:
        if isinstance(value, ValueFile):
            return value.size, MODE_BINARY, file_name(key), None
        return 0, MODE_RAW, None, value

    def fetch(self, mode: int, filename: Any, value: Any, read: bool) -> bytes | ValueFile | None:
        if mode == MODE_RAW and isinstance(value, bytes):
            return value
        return ValueFile() if mode == MODE_BINARY else None

    def remove(self, file_path: Any) -> None:
        if _VALUE_FILE.fullmatch(str(file_path)):
            with suppress(OSError):  # Windows keeps a file that is open. A later sweep takes it.
                os.remove(os.path.join(self._folder, file_path))


class Database(diskcache.Cache):  # type: ignore[misc]
    """A cache that can be opened without writing to it. Each thread has a connection to close."""

    def __init__(self, folder: str, *, set_up: bool) -> None:
        self._set_up = set_up
        try:
            super().__init__(folder, _LOCK_TIMEOUT_SECONDS, _BytesOnly, **_SETTINGS)
        except BaseException:
            self.close()
            raise

    def get_many(self, keys: list[str]) -> dict[str, bytes | ValueFile | None]:
        """Those of the keys that are there. diskcache would lock the database for each."""
        found = {}
        for first in range(0, len(keys), _KEYS_A_QUERY):
            some = keys[first : first + _KEYS_A_QUERY]
            query = (
                f"SELECT key, mode, value FROM Cache WHERE key IN ({', '.join('?' * len(some))})"
            )
            for key, mode, value in self._sql(query, some).fetchall():
                found[key] = self.disk.fetch(mode, None, value, False)
        return found

    def drop_tag_index(self) -> None:
        """There is none. diskcache tries at each opening, and would fail at once on a lock."""

    def _sql_retry(self, statement: str, parameters: Any = ()) -> Any:
        """Run one of the statements with which diskcache opens a cache.

        This is the one private name that is overridden. Without it every opening rewrites the
        settings, so that a read-only index is of no use, and a locked one costs a minute.
        """
        deadline = time.monotonic() + _LOCK_TIMEOUT_SECONDS
        while self._set_up or statement.startswith(("SELECT", "PRAGMA")):
            try:
                return self._sql(statement, parameters)
            except sqlite3.OperationalError as error:
                if "locked" not in str(error):
                    raise
                if time.monotonic() > deadline:
                    raise diskcache.Timeout(error) from None
                time.sleep(0.001)
        return None


def open_database(folder: str) -> Database:
    os.makedirs(folder, mode=0o700, exist_ok=True)
    if os.path.exists(os.path.join(folder, DBNAME)):
        # While another process sets it up, a table or a setting may be missing.
        with suppress(sqlite3.OperationalError, ValueError):
            database = Database(folder, set_up=False)
            if database.count:  # So whoever set it up had finished.
                return database
            database.close()
    return Database(folder, set_up=True)


def has_descriptors_to_spare() -> bool:
    """Whether every thread can keep a connection open, and still open the logs."""
    held = []
    try:
        held.append(os.open(os.devnull, os.O_RDONLY))
        held.extend(os.dup(held[0]) for _ in range(_SPARE_DESCRIPTORS))
    except OSError:
        return False
    finally:
        for descriptor in held:
            os.close(descriptor)
    return True


def file_name(key: str) -> str:
    return f"{xxh3_128_hexdigest(key.encode())}.val"


def write_file(path: str, parts: Parts) -> None:
    """Write in place, since Windows replaces no file that is open. Readers verify what they get."""
    flags = os.O_WRONLY | os.O_CREAT | _BINARY
    with open(when_descriptor_is_free(os.open, path, flags, 0o666), "wb") as file:
        file.writelines(parts)
        if os.fstat(file.fileno()).st_size > file.tell():
            file.truncate()


def read_file(path: str, start: int, length: int) -> bytes | None:
    """Return a range of a file, or as much of it as there is."""
    try:
        descriptor = when_descriptor_is_free(os.open, path, os.O_RDONLY | _BINARY)
        try:
            if start:
                os.lseek(descriptor, start, os.SEEK_SET)
            data = os.read(descriptor, length)
            while len(data) < length and (more := os.read(descriptor, length - len(data))):
                data += more
            return data
        finally:
            os.close(descriptor)
    except OSError:
        return None


def read_files(paths: list[str]) -> list[memoryview]:
    """Whole files, in one buffer, which the system gives far faster than many small ones.

    One that cannot be read is empty.
    """

    def size_of(path: str) -> int:
        try:
            return os.stat(path).st_size
        except OSError:
            return 0

    def read(at: int) -> memoryview:
        try:
            with io.BufferedReader(when_descriptor_is_free(io.FileIO, paths[at])) as file:
                own = buffer[bounds[at] : bounds[at + 1]]
                return own[: file.readinto(own)]
        except OSError:
            return buffer[:0]

    bounds = list(accumulate(map(size_of, paths), initial=0))
    buffer = empty(bounds[-1], np.uint8).data
    return in_threads(read, range(len(paths)), default_workers())


def sweep(database: Database) -> None:
    """Remove the files that outlived their entries, as when a process is killed between the two."""
    # An entry is made before its file, so one that is listed first is never taken for a stray.
    names = {entry.name for entry in own_files(database.directory)}
    for name in names - {file_name(key) for key in database if isinstance(key, str)}:
        database.disk.remove(name)


def is_corruption(error: Exception) -> bool:
    """Whether the database's contents are at fault, rather than a lock or the disk."""
    if isinstance(error, sqlite3.OperationalError):
        return getattr(error, "sqlite_errorcode", None) in (None, sqlite3.SQLITE_ERROR)
    return not isinstance(error, OSError | MemoryError | diskcache.Timeout)


def own_files(folder: str) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            return [entry for entry in entries if _OWN_FILE.fullmatch(entry.name)]
    except (FileNotFoundError, NotADirectoryError):
        return []


def wipe(folder: str) -> list[PermissionError]:
    """Remove the index's files from a folder, and no others. Returns why some have stayed."""
    refusals = []
    for entry in own_files(folder):
        try:
            os.remove(entry.path)
        except PermissionError as error:
            refusals.append(error)
        except FileNotFoundError:
            pass
    return refusals
