"""Files behind a URL, through fsspec."""

import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any
from urllib.parse import unquote

from tbframe._storage.files import (
    MemoryReader,
    NameFilter,
    Pattern,
    Reader,
    Stamp,
    Storage,
    StoredFile,
    describe,
)
from tbframe._storage.remote.backends import CONCURRENCY
from tbframe._storage.remote.connection import Connection
from tbframe._storage.remote.credentials import (
    is_pickled_for_transport,
    public_options,
    public_site,
)
from tbframe._storage.remote.failures import FileChanged, listing_failure
from tbframe._storage.remote.listing import (
    Listing,
    is_whole_only,
    list_files,
    list_folder,
    list_one,
    search,
    stamp_of,
    whole_only,
)
from tbframe._storage.remote.ranges import RemoteReader
from tbframe._storage.remote.sites import split_url
from tbframe._storage.urls import Site

__all__ = ["RemoteStorage", "split_url"]

#: The credentials last given in this process for each location, for storages saved without them.
_CREDENTIALS: dict[str, tuple[Site, dict[str, Any]]] = {}


class RemoteStorage(Storage):
    """One server, object store or archive. Pickled images hold one, so it stays in this module."""

    def __init__(self, site: Site, options: Mapping[str, Any], is_redacted: bool = False) -> None:
        self._connection = Connection(site, options, is_redacted)
        self._backend = self._connection.backend
        self.concurrency = CONCURRENCY if self._connection.is_concurrent else 1
        #: What ``parse`` had to list, kept for the first ``find``.
        self._parsed: dict[Pattern, Listing] = {}
        self._latest: dict[Pattern, Listing] = {}
        #: Folders outside the latest listings that ``stat`` has had to list since.
        self._others = Listing()
        self._folder_locks: dict[str, threading.Lock] = {}
        #: By path: a listed stamp that reading showed to be wrong, and the true one.
        self._corrected: dict[str, tuple[Stamp, Stamp]] = {}
        self._archive_version = ""

    def __reduce__(self) -> tuple[Any, ...]:
        given = self._connection.site, self._connection.options
        if is_pickled_for_transport():
            return RemoteStorage, (*given, self._connection.is_redacted)
        public = public_site(given[0]), public_options(given[1])
        return RemoteStorage, (*public, self._connection.is_redacted or public != given)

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
            return self._remember_credentials(as_file)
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
        return self._remember_credentials(pattern)

    def find(self, pattern: Pattern, wanted: NameFilter) -> Iterator[StoredFile]:
        self._recall_credentials(_top(pattern))
        if (listing := self._parsed.pop(pattern, None)) is None:
            with self._explaining("/".join([pattern.root, *pattern.parts])):
                self._connection.invalidate()
                listing = list_files(self._connection, pattern)
        if details := self._backend.archive_details:
            with self._explaining(pattern.root):
                connection = self._connection
                stamp = connection.archive_stamp or stamp_of(connection, connection.call(details))
            self._archive_version = str(tuple(stamp))
        self._latest[pattern], self._others = listing, Listing()
        # A version keeps its unpacked size. Other corrections hold only until the next listing.
        self._corrected = {
            path: (listed, true)
            for path, (listed, true) in self._corrected.copy().items()
            if listed.version and is_whole_only(true)
        }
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

    def stat_alone(self, path: str) -> StoredFile | None:
        if self._backend.is_web or any(each.covers(path) for each in self._latest.values()):
            return self.stat(path)
        try:
            stamp = list_one(self._connection, path).files.get(path)
        except OSError as error:
            return StoredFile(self, path, error=describe(error))
        return None if stamp is None else self._stored(path, stamp)

    def open(self, file: StoredFile) -> Reader:
        self._recall_credentials(file.path)
        stamp = self._true_stamp(file.path, file.stamp)
        if not is_whole_only(stamp):
            return RemoteReader(
                self._connection, file.path, stamp, partial(self._is_stale, file, stamp)
            )
        name = self._connection.site.backend_path(file.path)
        reader = MemoryReader(self._connection.call(lambda fs: fs.cat_file(name)), stamp.version)
        self._correct(file, reader.stamp)
        return reader

    def location(self, path: str) -> str:
        return self._connection.site.location(path)

    def unescape(self, text: str) -> str:
        return unquote(text, errors="surrogateescape") if self._backend.is_web else text

    def is_worth_reopening(self, error: OSError) -> bool:
        return isinstance(error, FileChanged)

    def _stored(self, path: str, stamp: Stamp) -> StoredFile:
        if self._archive_version and not stamp.version:
            stamp = Stamp(stamp.size, version=self._archive_version)
        return StoredFile(self, path, self._true_stamp(path, stamp))

    def _true_stamp(self, path: str, listed: Stamp) -> Stamp:
        wrong, true = self._corrected.get(path, (None, listed))
        return true if wrong == listed else listed

    def _correct(self, file: StoredFile, true: Stamp) -> None:
        if true != file.stamp:
            self._corrected[file.path] = file.stamp, true

    def _is_stale(self, file: StoredFile, stamp: Stamp, system: Any, reply_length: int) -> bool:
        with suppress(Exception):  # Then the first failure is the one to report.
            system.invalidate_cache()
            details = system.info(self._connection.site.backend_path(file.path))
            if details["type"] == "file":
                now = stamp_of(self._connection, details)
                if now.size < reply_length:
                    self._correct(file, whole_only(now))
                elif now.size < stamp.size:
                    self._correct(file, now)
                return now.size < max(reply_length, stamp.size)
        return reply_length > stamp.size

    def _remember_credentials(self, pattern: Pattern) -> Pattern:
        _CREDENTIALS[self.location(_top(pattern))] = self._connection.site, self._connection.options
        return pattern

    def _recall_credentials(self, path: str) -> None:
        """Take the credentials with which this process has read the path, or a folder above it."""
        while self._connection.is_redacted:
            if given := _CREDENTIALS.get(self.location(path)):
                self._connection = Connection(*given)
            elif not path:
                break
            path = path.rpartition("/")[0]

    def _list_other(self, folder: str) -> Listing:
        listing = self._others
        with self._folder_locks.setdefault(folder, threading.Lock()):
            if folder not in listing.folders:
                with suppress(FileNotFoundError, PermissionError):
                    found = list_folder(self._connection, folder).items()
                    for path, details in found:
                        if details["type"] == "file":
                            listing.files[path] = stamp_of(self._connection, details)
                listing.folders.add(folder)
        return listing

    @contextmanager
    def _explaining(self, path: str) -> Iterator[None]:
        """A failed listing is an error: taking it for an empty one would lose every run."""
        try:
            yield
        except OSError as error:
            raise listing_failure(self.location(path), error) from None


def _top(pattern: Pattern) -> str:
    """The file that a pattern names, or the folder that holds all its matches."""
    return f"{pattern.root}/{pattern.parts[0]}" if pattern.is_file else pattern.root
