"""List remote files, and say what a backend's details tell of their contents."""

import inspect
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from email.utils import parsedate_to_datetime
from typing import Any

from xxhash import xxh3_64_hexdigest

from tbframe._storage import globs
from tbframe._storage.files import (
    NameFilter,
    Pattern,
    Stamp,
    describe,
    is_skipped,
    storable_time,
)
from tbframe._storage.remote.connection import Connection

Details = Mapping[str, Any]

#: Ends the version of a file that can only be fetched whole, and may be listed at another size:
#: one stored with a Content-Encoding, which is unpacked on the way.
_WHOLE_ONLY = ";whole"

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
        found = path in self.files or path in self.folders
        return found or any(name.startswith(f"{path}/") for name in self.files)

    def select(self, pattern: Pattern, wanted: NameFilter) -> Iterator[tuple[str, Stamp]]:
        root, parts, is_file = pattern
        for path, stamp in self.files.items():
            names = path[len(root) + 1 :].split("/")
            if not path.startswith(f"{root}/") or not (is_file or wanted(names[-1])):
                continue
            if tuple(names) == parts if is_file else globs.matches(parts, names):
                yield path, stamp


def stamp_of(connection: Connection, details: Details) -> Stamp:
    stamp = _listed_stamp(details)
    is_plain = connection.backend.encoding(details) in (None, "", "identity")
    return stamp if is_plain else whole_only(stamp)


def whole_only(stamp: Stamp) -> Stamp:
    return Stamp(stamp.size, version=f"{stamp.version or stamp.mtime_ns}{_WHOLE_ONLY}")


def is_whole_only(stamp: Stamp) -> bool:
    return str(stamp.version).endswith(_WHOLE_ONLY)


def _listed_stamp(details: Details) -> Stamp:
    """With a version, the time is left out: listings and single look-ups round it differently."""
    size = int(details["size"] or 0)
    if version := next((details[name] for name in _VERSION_FIELDS if details.get(name)), None):
        return Stamp(size, version=str(version).strip('"'))
    time = next((details[name] for name in _TIME_FIELDS if details.get(name)), 0)
    with suppress(ValueError, TypeError, OverflowError):
        if isinstance(time, str):
            time = parsedate_to_datetime(time) if "," in time else datetime.fromisoformat(time)
        seconds = time.timestamp() if isinstance(time, datetime) else time
        return Stamp(size, storable_time(round(seconds * 1e6) * 1000))
    return Stamp(size)


def search(connection: Connection, path: str) -> tuple[Pattern, Listing]:
    """Split a path and list it. In an object store one request does both."""
    if not connection.backend.lists_recursively:
        pattern = globs.split_pattern(path, lambda at: bool(_look_up(connection, at)))
        is_file = not pattern.parts and (_look_up(connection, path) or {}).get("type") == "file"
        return pattern, Listing() if is_file else list_files(connection, pattern)
    listing = list_files(connection, globs.split_pattern(path, lambda _: False))
    return globs.split_pattern(path, listing.has), listing


def list_files(connection: Connection, pattern: Pattern) -> Listing:
    """List at least all that a pattern can match."""
    if pattern.is_file:
        details = _look_up(connection, path := f"{pattern.root}/{pattern.parts[0]}")
        return Listing(
            {path: stamp_of(connection, details)} if details and details["type"] == "file" else {}
        )
    if connection.backend.lists_recursively:
        return _list_recursively(connection, pattern.root, globs.fixed_start(pattern.parts))
    return _walk(connection, pattern)


def list_one(connection: Connection, path: str) -> Listing:
    """List one file and few others. For a missing one, an object store's look-up asks twice."""
    folder, _, name = path.rpartition("/")
    if connection.backend.lists_recursively and _takes_prefix(connection):
        return _list_recursively(connection, folder, name)
    return list_files(connection, Pattern(folder, (name,), is_file=True))


def _takes_prefix(connection: Connection) -> bool:
    system = connection.system_class
    return "prefix" in inspect.signature(getattr(system, "_find", system.find)).parameters


def _look_up(connection: Connection, path: str) -> Details | None:
    """Ask for one file's or folder's details."""

    def request(system: Any) -> Details:
        name = connection.site.backend_path(path)
        details: Details = system.info(name)
        if details["type"] == "file" and details.get("size") is None:
            data = system.cat_file(name)  # A web server need not say, and may mean a packed size.
            version = xxh3_64_hexdigest(data) + _WHOLE_ONLY
            return {"type": "file", "size": len(data), "ETag": version}
        return details

    try:
        return connection.call(request)
    except FileNotFoundError:
        return None


def _list_recursively(connection: Connection, root: str, start_of_name: str) -> Listing:
    """One listing of all below a folder, narrowed to names with a given start if possible."""
    if not _takes_prefix(connection):
        start_of_name = ""
    options = {"detail": True} | ({"prefix": start_of_name} if start_of_name else {})
    listing, site = Listing(prefix=f"{root}/{start_of_name}"), connection.site
    with suppress(FileNotFoundError):
        found = connection.call(lambda fs: fs.find(site.backend_path(root), **options))
        # adlfs gives only a name if the root is a file, which is then looked up.
        for name, details in found.items() if isinstance(found, Mapping) else ():
            path = site.own_path(name)
            if name.endswith("/"):  # A console's placeholder for a folder.
                listing.folders.add(path[:-1])
            elif details.get("type") == "file":
                listing.files[path] = stamp_of(connection, details)
    return listing


def list_folder(connection: Connection, folder: str) -> dict[str, Details]:
    site = connection.site
    entries = connection.call(lambda fs: fs.ls(site.backend_path(folder), detail=True))
    by_path = {site.own_path(each["name"]).rstrip("/"): each for each in entries}
    return {path: each for path, each in by_path.items() if path.startswith(f"{folder}/")}


def _walk(connection: Connection, pattern: Pattern) -> Listing:
    """List folder by folder, entering only those that can match."""
    listing = Listing()
    # Backends give no real paths, so a link to an ancestor is recognized by its contents.
    pending: list[tuple[str, globs.Progress, tuple[object, ...], bool]]
    pending = [(pattern.root, globs.start(pattern.parts), (), False)]
    while pending:
        folder, progress, ancestors, is_linked = pending.pop()
        try:
            entries = list_folder(connection, folder)
            contents = {path[len(folder) :]: _listed_stamp(each) for path, each in entries.items()}
            links = {path for path, each in entries.items() if each["type"] == "link"}
            entries |= {path: _look_up(connection, path) or entries[path] for path in links}
        except FileNotFoundError:
            continue
        except OSError as error:
            if folder == pattern.root:
                raise
            listing.errors[folder] = describe(error)
            continue
        if is_linked and contents in ancestors:
            continue
        listing.folders.add(folder)
        for path, details in entries.items():
            name = path.rpartition("/")[2]
            reached = globs.advance(pattern.parts, progress, name)
            if details["type"] == "file":
                listing.files[path] = stamp_of(connection, details)
            elif details["type"] == "directory" and reached and not is_skipped(name):
                pending.append((path, reached, (*ancestors, contents), is_linked or path in links))
    return listing
