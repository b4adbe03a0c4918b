"""Files behind a URL, through fsspec."""

import errno
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

from tbframe._storage import globs
from tbframe._storage.connection import CONCURRENCY, Changed, Connection
from tbframe._storage.files import (
    SKIPPED_FOLDERS,
    NameFilter,
    Pattern,
    Reader,
    Stamp,
    Storage,
    StoredFile,
    describe,
)
from tbframe._storage.listing import (
    Listing,
    archive_version,
    list_folder,
    list_recursively,
    lists_recursively,
    look_up,
    stamp_of,
    walk,
)
from tbframe._storage.ranges import RemoteReader
from tbframe._storage.urls import Site, split_url


class RemoteStorage(Storage):
    """One server, object store or archive."""

    def __init__(self, site: Site, options: Mapping[str, Any]) -> None:
        self._site, self._options = site, dict(options)
        self._connection = Connection(site, options)
        self.concurrency = CONCURRENCY if self._connection.is_concurrent else 1
        #: What ``parse`` had to list, kept for the first ``find``.
        self._unused: dict[Pattern, Listing] = {}
        self._latest: dict[Pattern, Listing] = {}
        #: Folders outside the latest listings that ``stat`` has had to list since.
        self._beside = Listing()
        self._listing_beside: dict[str, threading.Lock] = {}
        #: Files that turned out to have changed since the latest listings.
        self._newer: dict[str, Stamp] = {}
        self._archive_version = ""

    def __reduce__(self) -> tuple[Any, ...]:
        return RemoteStorage, (self._site, self._options)

    def parse(self, path: str) -> Pattern:
        path = split_url(path)[1]
        if self._site.protocol == "tar" and not f"{path}/".startswith("/./"):
            with self._explaining(path):  # "tar -C logs ." puts everything in a folder named ".".
                path = f"/.{path}" if list(list_folder(self._connection, "")) == ["/."] else path
        folder, _, name = path.rpartition("/")
        as_file = Pattern(folder, (name,), is_file=True)
        if self._site.is_web:
            if not name or "*" in path:
                raise ValueError(
                    f"{self.location(path)!r} is not one file, and a web server cannot be "
                    f"searched. Pass the URL of each event file."
                )
            return as_file
        with self._explaining(path):
            try:
                pattern, listing = self._search(path)
            except PermissionError:  # A file may be public in a bucket whose listing is not.
                pattern, listing = as_file, Listing()
                with suppress(OSError):
                    listing = self._list(as_file)
                if not listing.files:
                    raise
            if not pattern.parts and name and not listing.files:
                listing.files = self._list(as_file).files
        if path in listing.files and not any(each.startswith(f"{path}/") for each in listing.files):
            pattern = as_file
        self._unused[pattern] = listing
        return pattern

    def find(self, pattern: Pattern, wanted: NameFilter) -> Iterator[StoredFile]:
        root, parts, is_file = pattern
        if (listing := self._unused.pop(pattern, None)) is None:
            with self._explaining("/".join([root, *parts])):
                self._connection.forget()
                listing = self._list(pattern)
        with self._explaining(root):
            self._archive_version = archive_version(self._connection)
        self._latest[pattern], self._beside, self._newer = listing, Listing(), {}
        for path, stamp in listing.files.items():
            if is_file:
                is_wanted = path == f"{root}/{parts[0]}"
            else:
                is_wanted = wanted(path.rpartition("/")[2]) and _matches(pattern, path)
            if is_wanted:
                yield self._stored(path, stamp)
        for folder, cause in listing.errors.items():
            yield StoredFile(self, folder, error=cause, is_folder=True)

    def has_root(self, pattern: Pattern) -> bool:
        if pattern.parts:  # Only part of the root was listed.
            return not pattern.is_file
        return self._latest[pattern].has(pattern.root)

    def stat(self, path: str) -> StoredFile | None:
        """Answer from the latest listings if they can, so that an unchanged site costs no more."""
        listing = next((each for each in self._latest.values() if each.covers(path)), None)
        if listing is None:
            if self._site.is_web:  # The user gave one address, and its credentials for no other.
                return None
            try:
                listing = self._list_beside(path.rpartition("/")[0])
            except OSError as error:
                return StoredFile(self, path, error=describe(error))
        return self._stored(path, listing.files[path]) if path in listing.files else None

    def open(self, file: StoredFile) -> Reader:
        stamp = self._newer.get(file.path, file.stamp)

        def has_shrunk(system: Any) -> bool:
            with suppress(Exception):  # Then the first failure is the one to report.
                details = system.info(self._site.their_path(file.path))
                if details["type"] == "file" and details["size"] < stamp.size:
                    self._newer[file.path] = stamp_of(details)
                    return True
            return False

        return RemoteReader(self._connection, file.path, stamp, has_shrunk)

    def location(self, path: str) -> str:
        return self._site.location(path)

    def is_worth_reopening(self, error: OSError) -> bool:
        return isinstance(error, Changed)

    def _stored(self, path: str, stamp: Stamp) -> StoredFile:
        if self._archive_version and not stamp.version:
            stamp = Stamp(stamp.size, version=self._archive_version)
        return StoredFile(self, path, stamp)

    def _search(self, path: str) -> tuple[Pattern, Listing]:
        """Split a path and list it. In an object store one request does both."""
        if not lists_recursively(self._connection):
            pattern = globs.split_pattern(path, lambda at: bool(look_up(self._connection, at)))
            is_file = not pattern.parts and (look_up(self._connection, path) or {}).get("type")
            return pattern, Listing() if is_file == "file" else self._list(pattern)
        listing = self._list(globs.split_pattern(path, lambda _: False))
        return globs.split_pattern(path, listing.has), listing

    def _list(self, pattern: Pattern) -> Listing:
        root, parts, is_file = pattern
        if is_file:
            path = f"{root}/{parts[0]}"
            details = look_up(self._connection, path)
            is_there = details is not None and details["type"] == "file"
            return Listing({path: stamp_of(details)} if details and is_there else {})
        if lists_recursively(self._connection):
            return list_recursively(self._connection, root, globs.fixed_start(parts))
        return walk(self._connection, pattern)

    def _list_beside(self, folder: str) -> Listing:
        listing = self._beside
        with self._listing_beside.setdefault(folder, threading.Lock()):
            if folder not in listing.folders:
                with suppress(FileNotFoundError, PermissionError):
                    entries = list_folder(self._connection, folder).items()
                    listing.files.update(
                        {p: stamp_of(e) for p, e in entries if e["type"] == "file"}
                    )
                listing.folders.add(folder)
        return listing

    @contextmanager
    def _explaining(self, path: str) -> Iterator[None]:
        """A failed listing is an error: taking it for an empty one would lose every run."""
        try:
            yield
        except OSError as error:
            remedy = {
                errno.EACCES: "",
                errno.EINVAL: " Check the URL and storage_options.",
            }.get(error.errno or 0, " Check the address and the network, and try again.")
            kind = ConnectionError if error.errno == errno.EIO else type(error)
            raise kind(
                f"{self.location(path)!r} cannot be listed: {describe(error)}.{remedy}"
            ) from None


def _matches(pattern: Pattern, path: str) -> bool:
    if not path.startswith(f"{pattern.root}/"):
        return False
    names = path[len(pattern.root) + 1 :].split("/")
    progress = globs.start(pattern.parts)
    for name in names:
        progress = globs.advance(pattern.parts, progress, name)
    return globs.is_matched(pattern.parts, progress) and SKIPPED_FOLDERS.isdisjoint(names)
