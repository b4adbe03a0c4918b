"""Files behind a URL, through fsspec."""

import errno
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

from tbframe._storage.files import NameFilter, Pattern, Reader, Stamp, Storage, StoredFile, describe
from tbframe._storage.remote.backends import CONCURRENCY
from tbframe._storage.remote.connection import Connection, FileChanged
from tbframe._storage.remote.listing import Listing, list_files, list_folder, search, stamp_of
from tbframe._storage.remote.ranges import RemoteReader
from tbframe._storage.remote.sites import split_url
from tbframe._storage.urls import Site

_REMEDIES = {errno.EACCES: "", errno.EINVAL: " Check the URL and storage_options."}
_NETWORK_REMEDY = " Check the address and the network, and try again."


class RemoteStorage(Storage):
    """One server, object store or archive. Pickled images hold one, so it stays in this module."""

    def __init__(self, site: Site, options: Mapping[str, Any]) -> None:
        self._site, self._options = site, dict(options)
        self._connection = Connection(site, options)
        self._backend = self._connection.backend
        self.concurrency = CONCURRENCY if self._connection.is_concurrent else 1
        #: What ``parse`` had to list, kept for the first ``find``.
        self._parsed: dict[Pattern, Listing] = {}
        self._latest: dict[Pattern, Listing] = {}
        #: Folders outside the latest listings that ``stat`` has had to list since.
        self._others = Listing()
        self._folder_locks: dict[str, threading.Lock] = {}
        #: Files that turned out to have changed since the latest listings.
        self._newer: dict[str, Stamp] = {}
        self._archive_version = ""

    def __reduce__(self) -> tuple[Any, ...]:
        return RemoteStorage, (self._site, self._options)

    def parse(self, path: str) -> Pattern:
        path = split_url(path)[1]
        if (top := self._backend.implicit_folder) and not f"{path}/".startswith(f"{top}/"):
            with self._explaining(path):
                path = top + path if list(list_folder(self._connection, "")) == [top] else path
        folder, _, name = path.rpartition("/")
        as_file = Pattern(folder, (name,), is_file=True)
        if self._backend.is_web:
            if not name or "*" in path:
                raise ValueError(
                    f"{self.location(path)!r} is not one file, and a web server cannot be "
                    f"searched. Pass the URL of each event file."
                )
            return as_file
        with self._explaining(path):
            try:
                pattern, listing = search(self._connection, path)
            except PermissionError:  # A file may be public in a bucket whose listing is not.
                pattern, listing = as_file, Listing()
                with suppress(OSError):
                    listing = list_files(self._connection, as_file)
                if not listing.files:
                    raise
            if not pattern.parts and name and not listing.files:
                listing.files = list_files(self._connection, as_file).files
        if path in listing.files and not any(each.startswith(f"{path}/") for each in listing.files):
            pattern = as_file
        self._parsed[pattern] = listing
        return pattern

    def find(self, pattern: Pattern, wanted: NameFilter) -> Iterator[StoredFile]:
        if (listing := self._parsed.pop(pattern, None)) is None:
            with self._explaining("/".join([pattern.root, *pattern.parts])):
                self._connection.invalidate()
                listing = list_files(self._connection, pattern)
        if details := self._backend.archive_details:
            with self._explaining(pattern.root):
                self._archive_version = str(tuple(stamp_of(self._connection.call(details))))
        self._latest[pattern], self._others, self._newer = listing, Listing(), {}
        yield from (self._stored(path, stamp) for path, stamp in listing.select(pattern, wanted))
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
            if self._backend.is_web:  # The user gave one address, and its credentials for no other.
                return None
            try:
                listing = self._list_other(path.rpartition("/")[0])
            except OSError as error:
                return StoredFile(self, path, error=describe(error))
        return self._stored(path, listing.files[path]) if path in listing.files else None

    def open(self, file: StoredFile) -> Reader:
        stamp = self._newer.get(file.path, file.stamp)

        def has_shrunk(system: Any) -> bool:
            with suppress(Exception):  # Then the first failure is the one to report.
                details = system.info(self._site.backend_path(file.path))
                if details["type"] == "file" and details["size"] < stamp.size:
                    self._newer[file.path] = stamp_of(details)
                    return True
            return False

        return RemoteReader(self._connection, file.path, stamp, has_shrunk)

    def location(self, path: str) -> str:
        return self._site.location(path)

    def is_worth_reopening(self, error: OSError) -> bool:
        return isinstance(error, FileChanged)

    def _stored(self, path: str, stamp: Stamp) -> StoredFile:
        if self._archive_version and not stamp.version:
            stamp = Stamp(stamp.size, version=self._archive_version)
        return StoredFile(self, path, stamp)

    def _list_other(self, folder: str) -> Listing:
        listing = self._others
        with self._folder_locks.setdefault(folder, threading.Lock()):
            if folder not in listing.folders:
                with suppress(FileNotFoundError, PermissionError):
                    found = list_folder(self._connection, folder).items()
                    listing.files |= {p: stamp_of(e) for p, e in found if e["type"] == "file"}
                listing.folders.add(folder)
        return listing

    @contextmanager
    def _explaining(self, path: str) -> Iterator[None]:
        """A failed listing is an error: taking it for an empty one would lose every run."""
        try:
            yield
        except OSError as error:
            remedy = _REMEDIES.get(error.errno or 0, _NETWORK_REMEDY)
            message = f"{self.location(path)!r} cannot be listed: {describe(error)}.{remedy}"
            raise (ConnectionError if error.errno == errno.EIO else type(error))(message) from None
