"""What TensorBoard's class takes a path to mean: one event file, or one folder's own files."""

import os
from collections.abc import Mapping
from typing import Any

from tbframe._sources import Listing, OnePath, Place, is_event_name, nothing_found, storage_for
from tbframe._storage import Pattern, Storage, describe


class Folder:
    """A source of at most one run, which does not search subfolders or expand wildcards."""

    def __init__(self, path: OnePath, storage_options: Mapping[str, Any] | None) -> None:
        self._storage, text = storage_for(os.fsdecode(path), storage_options, {})
        self.labels: list[str] = []
        self._pattern = self._storage.parse(text)

    def __str__(self) -> str:
        return self._storage.location("/".join([self._pattern.root, *self._pattern.parts]))

    def roots(self) -> list[tuple[Storage, str]]:
        return []

    def lists(self, place: Place) -> bool:
        return True

    def listing(self, *, required: bool = False) -> Listing:
        root, parts, is_file = self._pattern
        pattern = self._pattern if is_file else Pattern(root, ("*tfevents*",))
        files = [file for file in self._storage.find(pattern, is_event_name) if file.folder == root]
        if (parts and not is_file) or not (files or (not is_file and self._exists())):
            raise nothing_found(str(self), "event files", exists=False)
        return Listing.of({str(self): sorted(files, key=lambda f: f.name)} if files else {})

    def _exists(self) -> bool:
        # Remote storage knows of a folder only from a listing of all of it.
        listing = self._storage.find(self._pattern, is_event_name)
        return next(listing, None) is not None or self._storage.has_root(self._pattern)

    def assets(self, plugin: str) -> list[str]:
        folder = f"{self._pattern.root}/plugins/{plugin}"
        files = self._storage.find(Pattern(folder), lambda name: True)
        return sorted({file.path[len(folder) + 1 :].partition("/")[0] for file in files})

    def asset(self, plugin: str, name: str) -> str:
        path = f"{self._pattern.root}/plugins/{plugin}/{name}"
        try:
            if file := self._storage.stat(path):
                with file.open() as reader:
                    return reader.read(0, reader.size).decode()
            cause = "there is no such file"
        except OSError as error:
            cause = describe(error)
        raise KeyError(f"The asset {self._storage.location(path)!r} cannot be read: {cause}.")
