"""diskcache, fitted for a disposable index: no pickles, no long waits, no write-ahead log."""

import os
import re
import sqlite3
import time
from contextlib import suppress
from typing import Any, NamedTuple

import diskcache
from diskcache.core import DBNAME, MODE_BINARY, MODE_RAW

_LOCK_TIMEOUT_SECONDS = 2.0
_VALUE_FILE = re.compile(r"[0-9a-f]{32}\.val")
_OWN_FILE = re.compile(rf"{_VALUE_FILE.pattern}|{re.escape(DBNAME)}(-journal|-wal|-shm)?")

# A write-ahead log needs shared memory, which network file systems lack. Without syncs a killed
# process still leaves the database whole; a power cut may not, and then it is rebuilt.
_PRAGMAS = "journal_mode = TRUNCATE", "synchronous = OFF"

#: A large value, as buffers that are not worth joining.
Parts = list[Any]


class ValueFile(NamedTuple):
    """A large value that is already on disk."""

    name: str
    size: int


class _BytesOnly(diskcache.Disk):  # type: ignore[misc]
    """Takes anything but our own bytes for a miss, whoever put it in the database."""

    def get(self, key: Any, raw: bool) -> Any:
        return key if raw else None

    def store(self, value: bytes | ValueFile, read: bool, key: Any = None) -> tuple[Any, ...]:
        if isinstance(value, ValueFile):
            return value.size, MODE_BINARY, value.name, None
        return 0, MODE_RAW, None, value

    def fetch(self, mode: int, filename: Any, value: Any, read: bool) -> bytes | ValueFile | None:
        if mode == MODE_RAW and isinstance(value, bytes):
            return value
        if mode == MODE_BINARY and _VALUE_FILE.fullmatch(str(filename)):
            return ValueFile(filename, 0)
        return None

    def remove(self, file_path: Any) -> None:
        if _VALUE_FILE.fullmatch(str(file_path)):
            with suppress(OSError):
                os.remove(os.path.join(self._directory, file_path))


class Database(diskcache.Cache):  # type: ignore[misc]
    """A cache on one connection, which callers guard with a lock.

    diskcache opens a connection for each thread, rewrites its settings on every opening, and
    meanwhile waits out a lock for a minute. The overrides below prevent those three things.
    """

    def __init__(self, folder: str) -> None:
        os.makedirs(folder, mode=0o700, exist_ok=True)
        self._connection = connection = sqlite3.connect(
            os.path.join(folder, DBNAME),
            timeout=_LOCK_TIMEOUT_SECONDS,
            isolation_level=None,
            check_same_thread=False,
        )
        try:
            for pragma in _PRAGMAS:
                connection.execute(f"PRAGMA {pragma}")
            self._established = bool(connection.execute("SELECT 1 FROM sqlite_master").fetchall())
            if not self._established:
                connection.execute("PRAGMA auto_vacuum = FULL")
            connection.execute("BEGIN" if self._established else "BEGIN IMMEDIATE")
            super().__init__(
                folder,
                disk=_BytesOnly,
                cull_limit=0,
                statistics=0,
                eviction_policy="least-recently-stored",
            )
            connection.execute("COMMIT")
        except BaseException:
            connection.close()
            raise

    @property
    def _con(self) -> sqlite3.Connection:
        return self._connection

    def _sql_retry(self, statement: str, parameters: Any = ()) -> sqlite3.Cursor | None:
        if self._established and not statement.startswith(("SELECT", "PRAGMA")):
            return None
        return self._connection.execute(statement, parameters)

    def reset(self, key: str, *args: Any, **kwargs: Any) -> Any:
        return None if key.startswith("sqlite_") else super().reset(key, *args, **kwargs)

    def get_many(self, keys: list[str]) -> list[Any]:
        """Look up many keys in one query, at a third of the cost of get() for each."""
        rows = self._connection.execute(
            "SELECT key, mode, filename, value FROM Cache "
            f"WHERE raw = 1 AND key IN ({','.join('?' * len(keys))})",
            keys,
        )
        fetch = self.disk.fetch
        found = {key: fetch(mode, filename, value, False) for key, mode, filename, value in rows}
        return [found.get(key) for key in keys]

    def put_many(self, entries: dict[str, bytes | ValueFile | None]) -> None:
        """Set values, and delete those given as None, in one transaction."""
        small = {key: value for key, value in entries.items() if isinstance(value, bytes)}
        with self.transact():
            # Keys that are all new, as on a first read, go in at a third of the cost of set().
            now = time.time()
            added = self._connection.executemany(
                "INSERT OR IGNORE INTO Cache(key, raw, store_time, mode, value) VALUES (?,1,?,?,?)",
                [(key, now, MODE_RAW, value) for key, value in small.items()],
            ).rowcount
            for key, value in entries.items():
                if value is None:
                    self.delete(key)
                elif isinstance(value, bytes):
                    if added < len(small):
                        self.set(key, value)
                elif self.get(key) != ValueFile(value.name, 0):  # set() would remove that file.
                    self.set(key, value)

    def disconnect(self) -> None:
        self._connection.close()


def write_value(folder: str, parts: Parts, key: str | None = None) -> ValueFile:
    """Write a value for ``Database.put_many`` in parts, where diskcache would go line by line.

    A value with a ``key``, which is its hash, is named after it. It appears whole or not at all.
    """
    name = f"{os.urandom(16).hex()}.val"
    try:
        with open(os.path.join(folder, name), "xb") as file:
            file.writelines(parts)
        if key:
            os.replace(file.name, os.path.join(folder, name := f"{key}.val"))
    except BaseException:
        _BytesOnly(folder).remove(name)
        raise
    return ValueFile(name, sum(map(len, parts)))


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


def wipe(folder: str) -> None:
    """Remove the index's files from a folder, and no others."""
    for entry in own_files(folder):
        with suppress(FileNotFoundError):
            os.remove(entry.path)
