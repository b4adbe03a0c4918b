"""Files on a local or mounted disk."""

import errno
import os
import stat
import time
from collections.abc import Iterator
from typing import BinaryIO

from tbframe._storage import globs
from tbframe._storage.files import (
    COARSE_TICK_NS,
    SKIPPED_FOLDERS,
    NameFilter,
    Pattern,
    Reader,
    Stamp,
    Storage,
    StoredFile,
    describe,
)

# Kernels stamp files from a clock that ticks every 1 to 10 ms.
_TICK_NS = 10_000_000


def _stamp(status: os.stat_result) -> Stamp:
    return Stamp(status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino)


class LocalReader(Reader):
    # Read, never mapped: a log that is truncated under a mapping kills the process.
    def __init__(self, file: BinaryIO) -> None:
        super().__init__(_stamp(os.fstat(file.fileno())))
        self._file = file

    def _fill(self, buffer: memoryview, offset: int) -> None:
        self._file.seek(offset)
        while len(buffer):
            count = self._file.readinto(buffer)  # type: ignore[attr-defined]
            if not count:
                raise OSError(errno.EIO, "it is shorter than it was")
            buffer = buffer[count:]

    def settle(self) -> bool:
        changed = int(self.stamp.version)
        age = time.time_ns() - changed
        if changed % 1_000_000_000 == 0:
            return abs(age) > COARSE_TICK_NS
        if 0 <= age < _TICK_NS:
            time.sleep((_TICK_NS - age) / 1e9)
        return True

    def close(self) -> None:
        self._file.close()


class LocalStorage(Storage):
    def __reduce__(self) -> str:
        return "LOCAL"

    def parse(self, path: str) -> Pattern:
        path = os.path.expanduser(path)
        levels = path.replace(os.sep, "/").split("/")
        if ".." in levels:  # abspath would cancel "link/.." without following the link.
            up = len(levels) - levels[::-1].index("..")
            if globs.split_pattern(above := "/".join(levels[:up]), os.path.lexists).parts:
                raise ValueError(f"path={path!r} has '..' after a wildcard. Leave that part out.")
            path = os.path.join(os.path.realpath(above), *levels[up:])
        path = os.path.abspath(path).replace(os.sep, "/").rstrip("/")
        if os.path.lexists(path) and not os.path.isdir(path):
            folder, _, name = path.rpartition("/")
            return Pattern(folder, (name,), is_file=True)
        return globs.split_pattern(path, os.path.lexists)

    def find(self, pattern: Pattern, wanted: NameFilter) -> Iterator[StoredFile]:
        root, parts, is_file = pattern
        if is_file:
            yield from filter(None, [self.stat(f"{root}/{parts[0]}")])
            return
        # Each folder comes with its real path and those at which links were left to reach it.
        pending: list[tuple[str, globs.Progress, tuple[str, ...]]]
        pending = [(root, globs.start(parts), (os.path.realpath(root + "/"),))]
        while pending:
            folder, progress, real_paths = pending.pop()
            try:
                with os.scandir(folder + "/") as listing:
                    entries = list(listing)
            except (FileNotFoundError, NotADirectoryError):
                continue
            except OSError as error:
                yield StoredFile(self, folder, error=describe(error), is_folder=True)
                continue
            for entry in entries:
                reached = globs.advance(parts, progress, entry.name)
                path = f"{folder}/{entry.name}"
                if not reached or entry.name in SKIPPED_FOLDERS:
                    continue
                if _is_folder(entry):
                    if inner := _enter(entry, real_paths):
                        pending.append((path, reached, inner))
                elif globs.is_matched(parts, reached) and wanted(entry.name):
                    yield from filter(None, [self.stat(path)])

    def has_root(self, pattern: Pattern) -> bool:
        return os.path.isdir(pattern.root + "/")

    def stat(self, path: str) -> StoredFile | None:
        try:
            status = os.stat(path)
        except (FileNotFoundError, NotADirectoryError):
            dangling = os.path.islink(path)
            return StoredFile(self, path, error="it is a dangling link") if dangling else None
        except OSError as error:
            return StoredFile(self, path, error=describe(error))
        return StoredFile(self, path, _stamp(status)) if stat.S_ISREG(status.st_mode) else None

    def open(self, file: StoredFile) -> Reader:
        return LocalReader(open(file.path, "rb", buffering=0))

    def location(self, path: str) -> str:
        return path


def _is_folder(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_dir()
    except OSError:  # A link to itself.
        return False


def _enter(entry: os.DirEntry[str], real_paths: tuple[str, ...]) -> tuple[str, ...] | None:
    """Return the real paths on entering a folder, or None if it is a link to an ancestor."""
    if not entry.is_symlink():
        return (*real_paths[:-1], f"{real_paths[-1].rstrip(os.sep)}{os.sep}{entry.name}")
    target = os.path.realpath(entry.path)
    inside = os.path.join(target, "")
    if any(os.path.join(place, "").startswith(inside) for place in real_paths):
        return None
    return (*real_paths, target)


LOCAL = LocalStorage()
