"""What every kind of storage provides: listings, and readers of byte ranges."""

from __future__ import annotations

import errno
import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple, Self

NameFilter = Callable[[str], bool]

#: Editors and archivers keep stale copies of files here.
_STALE_FOLDERS = frozenset({".ipynb_checkpoints", "__MACOSX", ".stversions", "@eaDir"})
#: What tbframe is still writing has such a name, and keeps it if the process is killed.
DRAFT_PREFIX, DRAFT_SUFFIX = ".tbframe-", ".tmp"
#: Some disks and servers keep only even seconds.
COARSE_TICK_NS = 2_000_000_000


class Stamp(NamedTuple):
    """What a listing says about a file's contents. While it is equal, they are unchanged."""

    size: int = 0
    mtime_ns: int = 0
    #: Changes with every write: a ctime or an ETag.
    version: int | str = 0
    #: Stays through an append, and changes when another file takes the name. 0 if unknown.
    inode: int = 0


def draft_name() -> str:
    return f"{DRAFT_PREFIX}{os.urandom(6).hex()}{DRAFT_SUFFIX}"


def is_skipped(name: str) -> bool:
    """Whether a search passes over a folder of this name."""
    return name in _STALE_FOLDERS or (name.startswith(DRAFT_PREFIX) and name.endswith(DRAFT_SUFFIX))


def may_be_skipped(names: list[str]) -> bool:
    """False if none of many names ``is_skipped``, which is far quicker to tell at once."""
    return DRAFT_PREFIX in "".join(names) or not _STALE_FOLDERS.isdisjoint(names)


def storable_time(nanoseconds: int) -> int:
    """Wrap a time such as the year 1601 or 9999 into the 64 bits that the index keeps."""
    return nanoseconds if -(2**63) <= nanoseconds < 2**63 else nanoseconds % 2**63


@dataclass(slots=True)
class StoredFile:
    """A file as it was listed."""

    storage: Storage = field(repr=False, compare=False)
    #: As its storage spells it, with "/" between folders.
    path: str
    stamp: Stamp = field(default_factory=Stamp)
    #: Why it, or the folder at ``path``, could not be listed.
    error: str | None = None
    is_folder: bool = False

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]

    @property
    def folder(self) -> str:
        return self.path if self.is_folder else self.path.rpartition("/")[0]

    @property
    def location(self) -> str:
        """The absolute path or URL, without credentials: fit for a message or an index key."""
        return self.storage.location(self.path)

    def open(self) -> Reader:
        return self.storage.open(self)


class Reader(ABC):
    """An open file. It either delivers every byte asked for or raises ``OSError``."""

    #: How much to read at a time. This suits a local disk: it stays in the CPU's cache.
    chunk_size = 1 << 20
    #: Ranges closer than this are cheaper to read as one.
    seek_cost_bytes = 0
    #: Of a file on a disk, for code that reads from it directly.
    descriptor: int | None = None

    def __init__(self, stamp: Stamp) -> None:
        #: The file's state on opening, which may be newer than its listing.
        self.stamp = stamp
        self.size = stamp.size
        self.bytes_read = 0

    @abstractmethod
    def _fill(self, buffer: memoryview, offset: int) -> None: ...

    @abstractmethod
    def close(self) -> None: ...

    def expect(self, offset: int) -> None:  # noqa: B027 - a hint, which a disk has no use for
        """Say that everything from ``offset`` on is about to be read."""

    def settle(self) -> bool:
        """Return whether any later write is sure to change the stamp, waiting briefly for that."""
        return True

    def read_into(self, buffer: memoryview, offset: int) -> None:
        if len(buffer):
            self._fill(buffer, offset)
            self.count(len(buffer))

    def count(self, bytes_read: int) -> None:
        """Take note of bytes that were read, if only through ``descriptor``."""
        self.bytes_read += bytes_read

    def read(self, offset: int, length: int) -> bytes:
        buffer = bytearray(length)
        self.read_into(memoryview(buffer), offset)
        return bytes(buffer)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


class MemoryReader(Reader):
    """Bytes that were already fetched."""

    def __init__(self, data: bytes, version: int | str = 0) -> None:
        super().__init__(Stamp(len(data), version=version))
        self._data = data

    def _fill(self, buffer: memoryview, offset: int) -> None:
        buffer[:] = self._data[offset : offset + len(buffer)]

    def close(self) -> None:
        self._data = b""


class Pattern(NamedTuple):
    """A path, split where its wildcards begin."""

    #: The folder that runs are named below.
    root: str
    #: One glob for each further level. Folders that match are searched to any depth.
    parts: tuple[str, ...] = ()
    #: Whether ``parts`` is the exact name of one file, to be read whatever it is called.
    is_file: bool = False


class Storage(ABC):
    """A place that holds files."""

    #: How many files to read at once if waiting, not the CPU, is the limit; otherwise 0.
    concurrency = 0
    is_local = False

    @abstractmethod
    def parse(self, path: str) -> Pattern:
        """Split a user's path. One that exists is never taken as a pattern."""

    @abstractmethod
    def find(self, pattern: Pattern, wanted: NameFilter) -> Iterator[StoredFile]:
        """List the files at or below the pattern's matches. A missing root has none."""

    @abstractmethod
    def has_root(self, pattern: Pattern) -> bool:
        """Whether the folder that ``find`` has just searched exists."""

    @abstractmethod
    def stat(self, path: str) -> StoredFile | None:
        """Describe one file, or return None if there is no such file."""

    def stat_alone(self, path: str) -> StoredFile | None:
        """Like ``stat``, for a file whose neighbours will not be asked for."""
        return self.stat(path)

    @abstractmethod
    def open(self, file: StoredFile) -> Reader: ...

    @abstractmethod
    def location(self, path: str) -> str: ...

    def unescape(self, text: str) -> str:
        """Spell part of a path as the name of a run."""
        return text

    def is_worth_reopening(self, error: OSError) -> bool:
        """Whether reading failed only because the file changed meanwhile."""
        return error.errno in (errno.EIO, errno.ESTALE)


def describe(error: OSError) -> str:
    """The cause of an I/O error, without the path that callers name themselves."""
    return error.strerror or str(error) or type(error).__name__
