"""Search local folders a level at a time, so that each level is listed in a few calls."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Sequence
from itertools import compress
from types import ModuleType
from typing import NamedTuple

import numpy as np

from tbframe._storage import globs
from tbframe._storage.columns import Files
from tbframe._storage.entries import IS_FOLDER, IS_LINK, IS_STAMPED, Entries, Notes, list_folders
from tbframe._storage.files import (
    NameFilter,
    Pattern,
    Storage,
    StoredFile,
    is_skipped,
    may_be_skipped,
)
from tbframe._storage.spelling import native
from tbframe._util.arrays import Array, group_starts

#: Whether to pass over a path. That of a folder ends in "/".
IsHidden = Callable[[str], bool]


class Found(NamedTuple):
    """Files, and the folders that hold them. A folder may be there more than once."""

    folders: list[str]
    #: For each folder, the place of the pattern that found it.
    pattern: list[int]
    files: Files
    #: For each file, a place in ``folders``.
    folder: Array

    @classmethod
    def of(cls, files: Iterable[tuple[int, StoredFile]]) -> Found:
        """From files that each come with the place of their pattern."""
        places: dict[tuple[int, str], int] = {}
        found = list(files)
        folder = [places.setdefault((at, file.folder), len(places)) for at, file in found]
        return cls(
            [path for _, path in places],
            [pattern for pattern, _ in places],
            Files.of(file for _, file in found),
            np.array(folder, np.int64),
        )

    @classmethod
    def concat(cls, parts: Sequence[Found]) -> Found:
        if len(parts := [part for part in parts if part.folders]) < 2:
            return parts[0] if parts else cls.of([])
        folders: list[str] = []
        patterns: list[int] = []
        places = []
        for part in parts:
            places.append(part.folder + len(folders))
            folders += part.folders
            patterns += part.pattern
        files = Files.concat([part.files for part in parts])
        return cls(folders, patterns, files, np.concatenate(places))


class _Way(NamedTuple):
    """How a folder was reached."""

    pattern: int
    is_hidden: IsHidden | None
    #: What is left to match, unless the whole pattern has been.
    parts: tuple[str, ...]
    progress: globs.Progress
    #: The folders in which links were followed.
    link_folders: tuple[str, ...] = ()


class Walk:
    """A search for the ``wanted`` files of the local storage.

    The C ``kernel`` helps if there is a ``word`` that all their names hold, and no others.
    """

    def __init__(
        self,
        storage: Storage,
        wanted: NameFilter,
        word: str = "",
        kernel: ModuleType | None = None,
        notes: Notes | None = None,
    ) -> None:
        self._storage, self._wanted, self._word, self._notes = storage, wanted, word, notes
        self._kernel = kernel if word else None
        #: The folders of the next level.
        self._folders: list[str] = []
        self._ways: list[_Way] = []
        #: The files that the kernel gave no stamp, each with its pattern.
        self._singles: list[tuple[int, StoredFile]] = []

    def add(self, number: int, pattern: Pattern, is_hidden: IsHidden | None = None) -> None:
        root, parts, is_file = pattern
        if is_file:
            self._stat(number, f"{root}/{parts[0]}")
        else:
            parts = () if parts == ("*",) else parts  # It matches all that is there.
            self._folders.append(root)
            self._ways.append(_Way(number, is_hidden, parts, globs.start(parts)))

    def finish(self) -> Found:
        found = []
        while self._folders:
            folders, ways, self._folders, self._ways = self._folders, self._ways, [], []
            entries = self._list(folders)
            for at, cause in entries.errors.items():
                unlisted = StoredFile(self._storage, folders[at], error=cause, is_folder=True)
                self._singles.append((ways[at].pattern, unlisted))
            found.append(self._take(entries, folders, ways))
        return Found.concat([*found, Found.of(self._singles)])

    def _list(self, folders: list[str]) -> Entries:
        if not (notes := self._notes):
            return list_folders(folders, [self._word], self._kernel)
        entries = list_folders(folders, [self._word, *notes.names], self._kernel)
        notes.levels.append((folders, entries.named(notes.names)))
        is_wanted = np.array([self._word in name for name in entries.names], bool)
        return entries.take(is_wanted | (entries.kind != IS_STAMPED))

    def _take(self, entries: Entries, folders: list[str], ways: list[_Way]) -> Found:
        """Return a level's stamped files, and keep the rest of what it holds for later."""
        parents, names = entries.folder.tolist(), entries.names
        paths = [f"{folders[at]}/{name}" for at, name in zip(parents, names, strict=True)]
        # Most entries need no closer look.
        is_open = np.array([not (way.parts or way.is_hidden) for way in ways], bool)[entries.folder]
        if may_be_skipped(names):
            is_open &= ~np.fromiter(map(is_skipped, names), bool, len(names))
        is_file = is_open & (entries.kind == IS_STAMPED)
        is_folder = is_open & (entries.kind == IS_FOLDER)
        self._folders += compress(paths, is_folder.tolist())
        self._ways += [ways[at] for at in entries.folder[is_folder].tolist()]
        kinds = entries.kind.tolist()
        for at in np.flatnonzero(~(is_file | is_folder)).tolist():
            is_file[at] = self._look_at(paths[at], names[at], kinds[at], ways[parents[at]])

        paths, held_by = list(compress(paths, is_file.tolist())), entries.folder[is_file]
        files = Files([self._storage] * len(paths), paths, entries.stamps[is_file], {})
        starts = group_starts(held_by)
        holders = held_by[starts].tolist()
        folder = np.arange(len(starts)).repeat(np.diff(starts, append=len(paths)))
        return Found(
            [folders[at] for at in holders], [ways[at].pattern for at in holders], files, folder
        )

    def _look_at(self, path: str, name: str, kind: int, way: _Way) -> bool:
        """Return whether an entry is a stamped file to take."""
        if way.parts:
            if not (progress := globs.advance(way.parts, way.progress, name)):
                return False
            parts = () if globs.is_matched(way.parts, progress) else way.parts
            way = _Way(way.pattern, way.is_hidden, parts, progress, way.link_folders)
        is_folder = kind == IS_FOLDER or (kind == IS_LINK and os.path.isdir(native(path)))
        if is_skipped(name) or not (is_folder or (not way.parts and self._wanted(name))):
            return False
        if way.is_hidden and way.is_hidden(f"{path}/" if is_folder else path):
            return False
        if is_folder and kind == IS_LINK:
            way = way._replace(link_folders=(*way.link_folders, path.rpartition("/")[0]))
            if _leads_back(path, way.link_folders):
                return False
        if is_folder:
            self._folders.append(path)
            self._ways.append(way)
        elif kind != IS_STAMPED:
            self._stat(way.pattern, path)
        return kind == IS_STAMPED

    def _stat(self, pattern: int, path: str) -> None:
        if file := self._storage.stat(path):
            self._singles.append((pattern, file))


def _leads_back(link: str, folders: tuple[str, ...]) -> bool:
    """Whether a link leads to one of the folders, or to a folder above one."""
    target, *real = (os.path.join(os.path.realpath(f"{each}/"), "") for each in (link, *folders))
    return any(folder.startswith(target) for folder in real)
