"""List remote files, and say what a backend's details tell of their contents."""

import inspect
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from email.utils import parsedate_to_datetime
from typing import Any

from tbframe._storage import globs
from tbframe._storage.connection import Connection
from tbframe._storage.files import SKIPPED_FOLDERS, Pattern, Stamp, describe

Details = Mapping[str, Any]

_VERSION_FIELDS = ("generation", "ETag", "etag", "blob_id", "sha", "CRC", "Content-MD5", "Digest")
_TIME_FIELDS = ("mtime", "LastModified", "Last-Modified", "last_modified", "modify", "created")


@dataclass(slots=True)
class Listing:
    """What one search saw."""

    files: dict[str, Stamp] = field(default_factory=dict)
    #: Every file whose path starts with this was seen.
    prefix: str | None = None
    #: Every file directly in these was seen.
    folders: set[str] = field(default_factory=set)
    #: Why some folders could not be listed.
    errors: dict[str, str] = field(default_factory=dict)

    def covers(self, path: str) -> bool:
        if path in self.files or (self.prefix is not None and path.startswith(self.prefix)):
            return True
        return path.rpartition("/")[0] in self.folders

    def has(self, path: str) -> bool:
        """Whether a file or a folder was seen at this path."""
        inside = f"{path}/"
        found = path in self.files or path in self.folders
        return found or any(name.startswith(inside) for name in self.files)


def stamp_of(details: Details) -> Stamp:
    """With a version, the time is left out: listings and single look-ups round it differently."""
    size = int(details["size"] or 0)
    if version := next((details[name] for name in _VERSION_FIELDS if details.get(name)), None):
        return Stamp(size, version=str(version).strip('"'))
    time = next((details[name] for name in _TIME_FIELDS if details.get(name)), 0)
    with suppress(ValueError, TypeError, OverflowError):
        if isinstance(time, str):
            time = parsedate_to_datetime(time) if "," in time else datetime.fromisoformat(time)
        seconds = time.timestamp() if isinstance(time, datetime) else time
        return Stamp(size, round(seconds * 1e6) * 1000)
    return Stamp(size)


def look_up(connection: Connection, path: str) -> Details | None:
    """Ask for one file's or folder's details."""

    def request(system: Any) -> Details:
        name = connection.site.their_path(path)
        details: Details = system.info(name)
        if details["type"] == "file" and details.get("size") is None:  # A web server need not say.
            return {**details, "size": len(system.cat_file(name))}
        return details

    try:
        return connection.call(request)
    except FileNotFoundError:
        return None


def archive_version(connection: Connection) -> str:
    """Stands for the members of a tar, which have no checksum and often a fixed time."""
    if connection.site.protocol != "tar":
        return ""
    return str(tuple(stamp_of(connection.call(lambda tar: tar.of.fs.info(tar.of.path)))))


def lists_recursively(connection: Connection) -> bool:
    """fsspec's own ``find`` takes a folder that fails to list for an empty one, so is not used."""
    return _find_method(connection).__module__ not in ("fsspec.spec", "fsspec.asyn")


def list_recursively(connection: Connection, root: str, start_of_name: str) -> Listing:
    """One listing of all below a folder, narrowed to names with a given start if possible."""
    if "prefix" not in inspect.signature(_find_method(connection)).parameters:
        start_of_name = ""
    narrowing = {"prefix": start_of_name} if start_of_name else {}
    listing, site = Listing(prefix=f"{root}/{start_of_name}"), connection.site
    with suppress(FileNotFoundError):
        found = connection.call(lambda fs: fs.find(site.their_path(root), detail=True, **narrowing))
        for name, details in found.items():
            path = site.our_path(name)
            if name.endswith("/"):  # A console's placeholder for a folder.
                listing.folders.add(path[:-1])
            elif details.get("type") == "file":
                listing.files[path] = stamp_of(details)
    return listing


def list_folder(connection: Connection, folder: str) -> dict[str, Details]:
    site = connection.site
    entries = connection.call(lambda fs: fs.ls(site.their_path(folder), detail=True))
    by_path = {site.our_path(each["name"]).rstrip("/"): each for each in entries}
    return {path: each for path, each in by_path.items() if path.startswith(f"{folder}/")}


def walk(connection: Connection, pattern: Pattern) -> Listing:
    """List folder by folder, entering only those that can match."""
    listing = Listing()
    # Real paths are not to be had, so a link back up is known by contents seen on the way down.
    pending: list[tuple[str, globs.Progress, tuple[object, ...], bool]]
    pending = [(pattern.root, globs.start(pattern.parts), (), False)]
    while pending:
        folder, progress, trail, is_linked = pending.pop()
        try:
            entries = list_folder(connection, folder)
            contents = {path[len(folder) :]: stamp_of(each) for path, each in entries.items()}
            links = {path for path, each in entries.items() if each["type"] == "link"}
            entries |= {path: look_up(connection, path) or entries[path] for path in links}
        except FileNotFoundError:
            continue
        except OSError as error:
            if folder == pattern.root:
                raise
            listing.errors[folder] = describe(error)
            continue
        if is_linked and contents in trail:
            continue
        listing.folders.add(folder)
        for path, details in entries.items():
            name = path.rpartition("/")[2]
            reached = globs.advance(pattern.parts, progress, name)
            if details["type"] == "file":
                listing.files[path] = stamp_of(details)
            elif details["type"] == "directory" and reached and name not in SKIPPED_FOLDERS:
                pending.append((path, reached, (*trail, contents), is_linked or path in links))
    return listing


def _find_method(connection: Connection) -> Any:
    backend = connection.backend
    return backend._find if backend.async_impl else backend.find
