"""From the user's ``path`` argument to runs and their files."""

import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from operator import attrgetter, itemgetter
from typing import Any, NamedTuple, TypeVar

from tbframe._conventions import instead_of_events, other_format
from tbframe._scan import kernel
from tbframe._sources.beside import NOTES
from tbframe._sources.ignoring import IGNORE_FILE, any_of, read_rules, with_folders_above
from tbframe._sources.listing import EVENT_FILES, Listing, Place
from tbframe._storage import (
    LOCAL,
    Found,
    IsHidden,
    NameFilter,
    Pattern,
    Site,
    Storage,
    StoredFile,
    Walk,
    globs,
    local_path,
)
from tbframe._util.threads import in_threads

A = TypeVar("A")
T = TypeVar("T")

OnePath = str | os.PathLike[str]
Paths = OnePath | Iterable[OnePath] | Mapping[str, OnePath]

_EVENT_WORD = "tfevents"

# What operating systems, sync tools, downloaders and editors call the files they leave by a log.
_SIDECAR = re.compile(
    r"""
    ^[.~\#] | [~\#]$ | [:\uf03a].*(Zone\.Identifier|dropbox.*|\$DATA)$ | @Syno
    | \.(bak|orig|old|swp|swo|tmp|temp|part|partial|filepart|download|crdownload|aria2|!sync
        |incomplete|lock|crc|md5|md5sum|sha\d*|sha\d+sum|etag|meta|metadata|dvc|icloud|lnk|Identifier
        |sagemaker-\w+|profile-empty)$
    | gstmp$ | \._COPYING_$
    """,
    re.VERBOSE | re.IGNORECASE,
)


def is_event_name(name: str) -> bool:
    return _EVENT_WORD in name


def is_sidecar_name(name: str) -> bool:
    """Whether a file with this name is only taken for a log if its contents are one."""
    return _SIDECAR.search(name) is not None


class _Search(NamedTuple):
    storage: Storage
    pattern: Pattern
    #: The folder that its runs are named below.
    base: str
    #: What the user called it, in a ``{name: path}`` argument.
    label: str | None

    def __str__(self) -> str:
        return self.storage.location("/".join([self.pattern.root, *self.pattern.parts]))


class Source:
    """The places that a ``path`` argument names. Run names stay put as files come and go."""

    def __init__(self, path: Paths, storage_options: Mapping[str, Any] | None = None) -> None:
        if not isinstance(storage_options, Mapping | None):
            raise TypeError("storage_options is not valid. Use a dict of fsspec's options.")
        labels, texts = zip(*_entries(path), strict=True)
        sites: dict[Site, Storage] = {}
        located = [storage_for(text, storage_options, sites) for text in texts]
        storages = [storage for storage, _ in located]
        patterns = _for_each(lambda storage, text: storage.parse(text), located)
        parsed = list(zip(storages, patterns, labels, strict=True))
        roots: dict[str, list[list[str]]] = {}
        for storage, pattern, _ in parsed:
            roots.setdefault(storage.location(""), []).append(pattern.root.split("/"))
        parents = {
            site: "/".join(os.path.commonprefix(split))  # noqa: RUF071 - of lists of names
            for site, split in roots.items()
        }
        self._searches = [
            _Search(
                storage, pattern, pattern.root if label else parents[storage.location("")], label
            )
            for storage, pattern, label in parsed
        ]
        self._by_root: dict[str, list[_Search]] = {}
        for search in self._searches:
            self._by_root.setdefault(search.pattern.root, []).append(search)

    def __str__(self) -> str:
        return ", ".join(map(str, self._searches[:3])) + (
            ", ..." if len(self._searches) > 3 else ""
        )

    @property
    def labels(self) -> list[str]:
        """The names in a ``{name: path}`` argument."""
        return [search.label for search in self._searches if search.label]

    def listing(self, *, required: bool = False) -> Listing:
        """List the event files. If they are ``required``, finding none is an error."""
        return self._list(is_event_name, EVENT_FILES if required else None)

    def find(
        self, wanted: NameFilter = is_event_name, *, required: str | None = None
    ) -> dict[str, list[StoredFile]]:
        """List files by run name, which is their folder's.

        ``required`` describes the files; if given, finding none is an error.
        """
        return self._list(wanted, required).by_name()

    def other_logs(self) -> str | None:
        """A sentence on what a job wrote in place of event files, if it wrote anything."""
        return _other_logs(self._searches)

    def roots(self) -> list[tuple[Storage, str]]:
        """The folders at which searching starts."""
        return [(search.storage, search.pattern.root) for search in self._searches]

    def lists(self, place: Place) -> bool:
        """Whether ``find`` lists the event files of this folder, should it have any."""
        return any(
            search.storage is place.storage and _lists_all_in(search.pattern, place.path)
            for above in place.ancestry()
            for search in self._by_root.get(above.path, ())
        )

    def exists(self) -> bool:
        """After a ``find``: whether every folder at which it started is there."""
        return all(map(_exists, self._searches))

    def plain_folders(self) -> list[str]:
        """The locations of the folders that were named without a wildcard."""
        return [str(search) for search in self._searches if not search.pattern.parts]

    def covers(self, folder: OnePath) -> bool:
        """Whether logs in a local folder, which need not exist yet, would be found."""
        levels = os.path.realpath(folder).split(os.sep)
        for storage, (root, parts, is_file), *_ in self._searches:
            if storage is LOCAL and not is_file:
                top = os.path.realpath(f"{root}/").rstrip(os.sep).split(os.sep)
                if levels[: len(top)] == top and globs.matches(parts, levels[len(top) :]):
                    return True
        return False

    def _list(self, wanted: NameFilter, required: str | None) -> Listing:
        found, ignore_files = _run(self._searches, wanted)
        if required:
            self._check(found, ignore_files, wanted, required)
        names = _first_names(self._searches, found)
        if len(set(names)) == len(names):
            return Listing.naming(found, names)
        return Listing.of(_named_apart(self._searches, found))

    def _check(
        self, found: Found, ignore_files: list[StoredFile], wanted: NameFilter, what: str
    ) -> None:
        """Refuse a search that found nothing, unless it may well have no logs yet."""
        fruitful = set(found.pattern)
        empty = [search for at, search in enumerate(self._searches) if at not in fruitful]
        needed = [search for search in empty if not self._is_optional(search)]
        if ignore_files and (needed or not fruitful):
            if not fruitful and _run(empty, wanted, ignoring=False)[0].folders:
                raise FileNotFoundError(
                    f"All {what} in {str(self)!r} are hidden by {ignore_files[0].location!r}. "
                    f"Change its patterns, or name a folder below it."
                )
            hidden = set(_run(needed, wanted, ignoring=False)[0].pattern)
            needed = [search for at, search in enumerate(needed) if at not in hidden]
        for search in needed:
            _refuse_other_formats([search], wanted)
            raise nothing_found(str(search), what, _exists(search))
        if not fruitful:
            _refuse_other_formats(self._searches, wanted)
            raise nothing_found(str(self), what, exists=True)

    def _is_optional(self, search: _Search) -> bool:
        """In a list such as a shell's expansion of ``logs/*``, some folders have no logs yet."""
        return len(self._searches) > 1 and not search.pattern.parts and _exists(search)


def _run(
    searches: list[_Search], wanted: NameFilter, *, ignoring: bool = True
) -> tuple[Found, list[StoredFile]]:
    """Return what some searches find, and the ignore files that had a say."""
    remote = {at: search for at, search in enumerate(searches) if search.storage is not LOCAL}
    listings = _for_each(
        lambda storage, pattern: list(storage.find(pattern, wanted)),
        [(search.storage, search.pattern) for search in remote.values()],
    )
    # After those, since their listings tell whether there is an ignore file.
    places = [_ignoring_places(search) for search in searches] if ignoring else []
    stats = {place: None for each in places for place in each}
    files = _for_each(
        lambda storage, path: storage.stat_alone(f"{path}/{IGNORE_FILE}"), list(stats)
    )
    ignore_files = [file for file in files if file and not file.error]
    rules = {Place.of(file): read_rules(file) for file in ignore_files}

    def hider(at: int) -> IsHidden | None:
        return any_of([rules[place] for place in places[at] if place in rules]) if rules else None

    walk = Walk(LOCAL, wanted)
    if wanted is is_event_name:
        walk = Walk(LOCAL, wanted, _EVENT_WORD, kernel(), NOTES.get())
    for at, search in enumerate(searches):
        if at not in remote:
            is_hidden, (root, parts, is_file) = hider(at), search.pattern
            start = f"{root}/{parts[0]}" if is_file else f"{root}/"
            if not (is_hidden and with_folders_above(is_hidden)(start)):
                walk.add(at, search.pattern, is_hidden)
    shown = []
    for at, listed in zip(remote, listings, strict=True):
        if is_hidden := hider(at):
            is_hidden = with_folders_above(is_hidden)
            listed = [f for f in listed if not is_hidden(f"{f.path}/" if f.is_folder else f.path)]
        shown += [(at, file) for file in listed]
    return Found.concat([walk.finish(), Found.of(shown)]), ignore_files


def _ignoring_places(search: _Search) -> list[Place]:
    """Where an ignore file counts: in the folder that was named, and in the one that holds all."""
    storage, (root, _, is_file), base, _ = search
    paths = [] if is_file else [root]
    if base != root and base:
        paths.append(base)
    return [Place(storage, path) for path in paths]


def storage_for(
    path: str, options: Mapping[str, Any] | None, sites: dict[Site, Storage]
) -> tuple[Storage, str]:
    """Return a path's storage, shared through ``sites``, and the path as that storage takes it."""
    if (on_disk := local_path(path)) is not None:
        return LOCAL, on_disk
    from tbframe._storage.remote import RemoteStorage, split_url

    site = split_url(path)[0]
    if site not in sites:
        sites[site] = RemoteStorage(site, options or {})
    return sites[site], path


def _for_each(call: Callable[[Storage, A], T], jobs: Sequence[tuple[Storage, A]]) -> list[T]:
    """Make the calls side by side if they mostly wait."""
    workers = max([storage.concurrency for storage, _ in jobs], default=1)
    return in_threads(lambda job: call(*job), jobs, workers)


def nothing_found(where: str, what: str, exists: bool) -> FileNotFoundError:
    if not exists:
        hint = "" if "://" in where else f"; a relative one starts from {os.getcwd()!r}"
        return FileNotFoundError(
            f"{where!r} does not exist, so no {what} were found. Check the path{hint}."
        )
    return FileNotFoundError(
        f"No {what} were found in {where!r} or the folders below. Pass the folder that the job "
        f"writes to, or a pattern such as 'logs/*'."
    )


def _refuse_other_formats(searches: list[_Search], wanted: NameFilter) -> None:
    if wanted is is_event_name and (found := _other_logs(searches)):
        raise FileNotFoundError(f"No event files were found. {found}")


def _other_logs(searches: list[_Search]) -> str | None:
    files = [
        file
        for storage, pattern, *_ in searches
        for file in storage.find(
            pattern, lambda name: bool(instead_of_events(name) or other_format(name))
        )
    ]
    # A framework's file comes first: one setting mends that, whatever else the job logs to.
    for describe in (instead_of_events, other_format):
        if file := min(
            (f for f in files if describe(f.name)), key=attrgetter("path"), default=None
        ):
            return f"{file.location!r} is {describe(file.name)}."
    return None


def _lists_all_in(pattern: Pattern, folder: str) -> bool:
    progress = globs.start(pattern.parts)
    for name in [*folder[len(pattern.root) :].split("/")[1:], _EVENT_WORD]:
        progress = globs.advance(pattern.parts, progress, name)
    return globs.is_matched(pattern.parts, progress)


def _exists(search: _Search) -> bool:
    return search.storage.has_root(search.pattern)


def _entries(path: Paths) -> list[tuple[str | None, str]]:
    entries: list[tuple[Any, Any]]
    if isinstance(path, Mapping):
        entries = [(str(name), each) for name, each in path.items()]
    elif isinstance(path, Iterable) and not isinstance(path, str | bytes | os.PathLike):
        entries = [(None, each) for each in path]
    else:
        entries = [(None, path)]
    forms = "Pass a file, folder, glob or URL, a list of them, or {name: path}."
    for label, each in entries:
        if not isinstance(each, str | bytes | os.PathLike):
            raise TypeError(f"path holds {each!r}, which is not a path. {forms}")
        if "" in (label, os.fsdecode(each)):
            raise ValueError(f"path holds an empty string. {forms}")
    if not entries:
        raise FileNotFoundError(f"path is empty, so there is nothing to search. {forms}")
    return [(label, os.fsdecode(each)) for label, each in entries]


def _first_names(searches: list[_Search], found: Found) -> list[str]:
    """The name that each folder's run takes, unless another has it."""
    folders, bases = found.folders, [search.storage.unescape(search.base) for search in searches]
    if any(search.storage is not LOCAL for search in searches):
        pairs = zip(found.pattern, folders, strict=True)
        folders = [searches[at].storage.unescape(folder) for at, folder in pairs]
    starts = [len(base) for base in bases]
    prefixes = [f"{search.label}/" if search.label else "" for search in searches]
    own = [s.label or b.rpartition("/")[2] or "." for s, b in zip(searches, bases, strict=True)]
    names = [
        prefixes[at] + below if (below := folder[starts[at] :].lstrip("/")) else own[at]
        for at, folder in zip(found.pattern, folders, strict=True)
    ]
    return names if "".join(names).isascii() else list(map(as_text, names))


def _named_apart(searches: list[_Search], found: Found) -> dict[str, list[StoredFile]]:
    """The files by run name, where a folder was found twice or two would take one name."""
    names = _first_names(searches, found)
    folders: dict[tuple[bool, str, str], tuple[str, dict[str, StoredFile]]] = {}
    for at, file in zip(found.folder.tolist(), found.files, strict=True):
        search, path = searches[found.pattern[at]], found.folders[at]
        key = path == search.base, search.storage.location(path), search.label or ""
        folders.setdefault(key, (names[at], {}))[1][file.path] = file
    runs: dict[str, list[StoredFile]] = {}
    # Roots go last: if a run below has the root's name, it keeps it.
    for (is_root, location, label), (name, files) in sorted(folders.items(), key=itemgetter(0)):
        if name in runs:
            name = "." if is_root and not label and "." not in runs else as_text(location)
        runs[name] = list(files.values())
    return runs


def as_text(name: str) -> str:
    """Spell out the bytes of a name that is not UTF-8, which no string column can hold."""
    if name.isascii():
        return name
    return name.encode(errors="surrogateescape").decode(errors="backslashreplace")
