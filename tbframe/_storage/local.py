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
from tbframe._storage.files import (
    COARSE_TICK_NS,
    NameFilter,
    Pattern,
    Reader,
    Stamp,
    Storage,
    StoredFile,
    describe,
    is_skipped,
    storable_time,
)
from tbframe._storage.spelling import IS_WINDOWS, as_on_disk, native, without_long_prefix

if sys.platform == "win32":
    from tbframe._storage.windows import change_time_ns

# Kernels stamp files from a clock that ticks every 1 to 10 ms, or 16 on Windows.
_TICK_NS = 20_000_000 if IS_WINDOWS else 10_000_000
#: Windows has codes of its own for a name that no file can have.
_BAD_NAME = (123, 161)


def _stamp(status: os.stat_result, file: str | int) -> Stamp:
    modified = storable_time(status.st_mtime_ns)
    if sys.platform == "win32":  # There stat and fstat may differ in the high bits of an inode.
        changed = storable_time(change_time_ns(file)) or modified
        return Stamp(status.st_size, modified, changed, status.st_ino % 2**63)
    return Stamp(status.st_size, modified, status.st_ctime_ns, status.st_ino)


class LocalReader(Reader):
    # Read, never mapped: a log that is truncated under a mapping kills the process.
    def __init__(self, file: IO[bytes]) -> None:
        super().__init__(_stamp(os.fstat(file.fileno()), file.fileno()))
        self._file, self.descriptor = file, file.fileno()

    def _fill(self, buffer: memoryview, offset: int) -> None:
        note_activity()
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
        if IS_WINDOWS and min(path) < " ":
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
        root, parts, is_file = pattern
        if is_file:
            yield from filter(None, [self.stat(f"{root}/{parts[0]}")])
            return
        # With each folder: how much of the pattern it matches (None for all of it), and the
        # folders in which links were followed to reach it.
        pending: list[tuple[str, globs.Progress | None, tuple[str, ...]]]
        pending = [(root, globs.start(parts) if parts else None, ())]
        while pending:
            folder, progress, link_folders = pending.pop()
            try:
                entries = list(when_descriptor_is_free(os.scandir, native(folder + "/")))
            except OSError as error:
                if not _is_missing(error):
                    yield StoredFile(self, folder, error=describe(error), is_folder=True)
                continue
            for entry in entries:
                name, reached = entry.name, progress
                if progress is not None:
                    reached = globs.advance(parts, progress, name)
                    if not reached:
                        continue
                    reached = None if globs.is_matched(parts, reached) else reached
                if is_skipped(name):
                    continue
                path = f"{folder}/{name}"
                if not _is_folder(entry):
                    if reached is None and wanted(name) and (file := self.stat(path)):
                        yield file
                elif not (entry.is_symlink() or (IS_WINDOWS and _is_junction(entry))):
                    pending.append((path, reached, link_folders))
                elif not _leads_back(path, (*link_folders, folder)):
                    pending.append((path, reached, (*link_folders, folder)))

    def has_root(self, pattern: Pattern) -> bool:
        return os.path.isdir(native(pattern.root + "/"))

    def stat(self, path: str) -> StoredFile | None:
        is_link = False
        try:
            status = os.lstat(spelled := native(path))
            if is_link := stat.S_ISLNK(status.st_mode):
                status = os.stat(spelled)
        except OSError as error:
            if not _is_missing(error):
                return StoredFile(self, path, error=describe(error))
            return StoredFile(self, path, error="it is a dangling link") if is_link else None
        is_file = stat.S_ISREG(status.st_mode)
        return StoredFile(self, path, _stamp(status, spelled)) if is_file else None

    def open(self, file: StoredFile) -> Reader:
        return LocalReader(when_descriptor_is_free(open, native(file.path), "rb", 0))

    def location(self, path: str) -> str:
        return path


def _is_missing(error: OSError) -> bool:
    return (
        isinstance(error, (FileNotFoundError, NotADirectoryError))
        or getattr(error, "winerror", None) in _BAD_NAME
    )


def _is_folder(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_dir()
    except OSError:  # A link to itself.
        return False


def _is_junction(entry: os.DirEntry[str]) -> bool:
    return bool(getattr(entry.stat(follow_symlinks=False), "st_reparse_tag", 0))


def _leads_back(link: str, folders: tuple[str, ...]) -> bool:
    """Whether a link leads to one of the folders, or to a folder above one."""
    target, *real = (os.path.join(os.path.realpath(f"{each}/"), "") for each in (link, *folders))
    return any(folder.startswith(target) for folder in real)


LOCAL = LocalStorage()
