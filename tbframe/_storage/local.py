"""Files on a local or mounted disk."""

import errno
import os
import stat
import sys
import time
from collections.abc import Iterator
from typing import IO

from tbframe._storage import globs
from tbframe._storage.descriptors import note_activity, when_descriptor_is_free
from tbframe._storage.entries import is_missing
from tbframe._storage.files import (
    COARSE_TICK_NS,
    NameFilter,
    Pattern,
    Reader,
    Stamp,
    Storage,
    StoredFile,
    describe,
    storable_time,
)
from tbframe._storage.spelling import IS_WINDOWS, as_on_disk, native, without_long_prefix
from tbframe._storage.walking import Walk

if sys.platform == "win32":
    from tbframe._storage.windows import change_time_ns

# Kernels stamp files from a clock that ticks every 1 to 10 ms, or 16 on Windows.
_TICK_NS = 20_000_000 if IS_WINDOWS else 10_000_000


def _stamp(status: os.stat_result, file: str | int) -> Stamp:
    modified = storable_time(status.st_mtime_ns)
    changed = status.st_ctime_ns
    if sys.platform == "win32":
        changed = change_time_ns(file) or modified
    # Columns hold 63 bits of an inode. On Windows, stat and fstat may differ in the higher ones.
    return Stamp(status.st_size, modified, storable_time(changed), status.st_ino % 2**63)


class LocalReader(Reader):
    # Read, never mapped: a log that is truncated under a mapping kills the process.
    def __init__(self, file: IO[bytes]) -> None:
        super().__init__(_stamp(os.fstat(file.fileno()), file.fileno()))
        self._file, self.descriptor = file, file.fileno()

    def count(self, bytes_read: int) -> None:
        note_activity()
        super().count(bytes_read)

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
    is_local = True

    def __reduce__(self) -> str:
        return "LOCAL"

    def parse(self, path: str) -> Pattern:
        if "\0" in path or (IS_WINDOWS and min(path) < " "):
            raise FileNotFoundError(
                f"{path!r} does not exist: it holds a control character, as when Python reads "
                f"a backslash as an escape. Write the path with '/', or as a raw string: r'...'."
            )
        path = without_long_prefix(os.path.expanduser(path))
        levels = path.replace(os.sep, "/").split("/")
        if ".." in levels:  # abspath would cancel "link/.." without following the link.
            up = len(levels) - levels[::-1].index("..")
            if globs.split_pattern(above := "/".join(levels[:up]), os.path.lexists).parts:
                raise ValueError(f"path={path!r} has '..' after a wildcard. Leave that part out.")
            path = os.path.join(os.path.realpath(above), *levels[up:])
        path = as_on_disk(os.path.abspath(path).replace(os.sep, "/").rstrip("/"))
        if os.path.lexists(native(path)) and not os.path.isdir(native(path)):
            folder, _, name = path.rpartition("/")
            return Pattern(folder, (name,), is_file=True)
        return globs.split_pattern(path, lambda start: os.path.lexists(native(start)))

    def find(self, pattern: Pattern, wanted: NameFilter) -> Iterator[StoredFile]:
        walk = Walk(self, wanted)
        walk.add(0, pattern)
        return iter(walk.finish().files)

    def has_root(self, pattern: Pattern) -> bool:
        return os.path.isdir(native(pattern.root + "/"))

    def stat(self, path: str) -> StoredFile | None:
        is_link = False
        try:
            status = os.lstat(spelled := native(path))
            if is_link := stat.S_ISLNK(status.st_mode):
                status = os.stat(spelled)
        except OSError as error:
            if not is_missing(error):
                return StoredFile(self, path, error=describe(error))
            return StoredFile(self, path, error="it is a dangling link") if is_link else None
        is_file = stat.S_ISREG(status.st_mode)
        return StoredFile(self, path, _stamp(status, spelled)) if is_file else None

    def open(self, file: StoredFile) -> Reader:
        return LocalReader(when_descriptor_is_free(open, native(file.path), "rb", 0))

    def location(self, path: str) -> str:
        return path


LOCAL = LocalStorage()
