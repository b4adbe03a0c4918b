"""What many local folders hold: by the C kernel where it can tell, and by ``os`` otherwise."""

import os
from collections.abc import Container, Sequence
from itertools import compress
from types import ModuleType
from typing import NamedTuple

import numpy as np

from tbframe._storage.descriptors import when_descriptor_is_free
from tbframe._storage.files import describe
from tbframe._storage.spelling import IS_WINDOWS, native
from tbframe._util.arrays import Array
from tbframe._util.threads import default_workers, in_threads

# Mirrored in folders.h.
IS_STAMPED, IS_FOLDER, IS_LINK, IS_UNSTAMPED, _IS_UNLISTED = range(5)
_COLUMNS = 6

_FOLDERS_A_CALL = 512
#: Windows has codes of its own for a name that no file can have.
_BAD_NAME = (123, 161)


class Entries(NamedTuple):
    """Those of one folder lie together."""

    names: list[str]
    #: A place among the folders that were listed.
    folder: Array
    kind: Array
    #: A row of the fields of a ``Stamp``, for each that ``IS_STAMPED``.
    stamps: Array
    #: Why some folders could not be listed. One that is missing only has no entries.
    errors: dict[int, str]

    def take(self, chosen: Array) -> "Entries":
        """``chosen`` has a truth value for each."""
        names = list(compress(self.names, chosen.tolist()))
        return Entries(
            names, self.folder[chosen], self.kind[chosen], self.stamps[chosen], self.errors
        )

    def named(self, names: Container[str]) -> "Entries":
        return self.take(np.fromiter(map(names.__contains__, self.names), bool, len(self.names)))


class Notes:
    """The entries with certain names that a walk came across, to spare listing them again."""

    def __init__(self, names: frozenset[str]) -> None:
        self.names = names
        #: Folders that were listed together, and those of their entries.
        self.levels: list[tuple[list[str], Entries]] = []


def list_folders(folders: list[str], words: Sequence[str], kernel: ModuleType | None) -> Entries:
    """List all subfolders and links, and at least the files with one of ``words`` in their name."""
    names: list[str] = []
    rows = np.empty((0, _COLUMNS), np.int64)
    unlisted: Sequence[int] = range(len(folders))
    if kernel and not IS_WINDOWS:
        names, rows = _by_kernel(folders, words, kernel)
        unlisted = rows[rows[:, 1] == _IS_UNLISTED, 0].tolist()
        if unlisted:
            names, rows = list(filter(None, names)), rows[rows[:, 1] != _IS_UNLISTED]
    more, errors = [], {}
    for folder in unlisted:
        try:
            entries = list(when_descriptor_is_free(os.scandir, native(folders[folder] + "/")))
        except OSError as error:
            if not is_missing(error):
                errors[folder] = describe(error)
            continue
        names += [entry.name for entry in entries]
        more += [(folder, _kind_of(entry), 0, 0, 0, 0) for entry in entries]
    if more:
        rows = np.concatenate([rows, np.array(more, np.int64)])
    return Entries(names, rows[:, 0], rows[:, 1], rows[:, 2:], errors)


def is_missing(error: OSError) -> bool:
    return (
        isinstance(error, (FileNotFoundError, NotADirectoryError))
        or getattr(error, "winerror", None) in _BAD_NAME
    )


def _by_kernel(
    folders: list[str], words: Sequence[str], kernel: ModuleType
) -> tuple[list[str], Array]:
    wanted = os.fsencode("".join([f"{word}\0" for word in words]))

    def call(first: int) -> tuple[bytes, bytes]:
        paths = os.fsencode("/\0".join(folders[first : first + _FOLDERS_A_CALL]) + "/\0")
        listed: tuple[bytes, bytes] = kernel.list_folders(paths, first, wanted)
        return listed

    parts = in_threads(call, range(0, len(folders), _FOLDERS_A_CALL), default_workers())
    names = os.fsdecode(b"".join([names for names, _ in parts])).split("\0")[:-1]
    rows = np.frombuffer(b"".join([rows for _, rows in parts]), np.int64)
    return names, rows.reshape(-1, _COLUMNS)


def _kind_of(entry: os.DirEntry[str]) -> int:
    try:
        if entry.is_symlink():
            return IS_LINK
        if not entry.is_dir():
            return IS_UNSTAMPED
        is_junction = IS_WINDOWS and bool(
            getattr(entry.stat(follow_symlinks=False), "st_reparse_tag", 0)
        )
    except OSError:
        return IS_UNSTAMPED
    return IS_LINK if is_junction else IS_FOLDER
