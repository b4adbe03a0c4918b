"""Look for files of known names, such as configs, in many folders."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import repeat

import numpy as np

from tbframe._scan import kernel
from tbframe._sources.listing import Place
from tbframe._storage import IS_STAMPED, LOCAL, Entries, Files, Notes, StoredFile, list_folders
from tbframe._util.arrays import Array
from tbframe._util.threads import in_threads

#: Set within ``noting``.
NOTES: ContextVar[Notes | None] = ContextVar("notes", default=None)


@contextmanager
def noting(names: Sequence[str]) -> Iterator[None]:
    """Within this, a search for logs notes these names, and ``files_named`` takes its word."""
    before = NOTES.get()
    NOTES.set(Notes(frozenset(name.partition("/")[0] for name in names)) if names else None)
    try:
        yield
    finally:
        NOTES.set(before)


def files_named(places: Sequence[Place], names: Sequence[str]) -> tuple[Files, Array, Array]:
    """The files that exist, and for each which of the places and which of the names it has.

    They come by place and then by name. A name may lead through a subfolder. A local folder is
    listed once, so that a name that it lacks costs nothing.
    """
    local = np.flatnonzero([place.storage is LOCAL for place in places])
    folders = [place.path for place in places if place.storage is LOCAL]
    by_first: dict[str, list[int]] = {}
    for number, name in enumerate(names):
        by_first.setdefault(name.partition("/")[0], []).append(number)
    entries = _entries_named(folders, frozenset(by_first))
    pairs = [(at, number) for at, e in enumerate(entries.names) for number in by_first[e]]
    entry, name_of = np.array(pairs, np.int64).reshape(-1, 2).T
    place_of = local[entries.folder[entry]]
    is_known = entries.kind[entry] == IS_STAMPED
    is_known &= np.array(["/" not in name for name in names], bool)[name_of]

    known = zip(place_of[is_known].tolist(), name_of[is_known].tolist(), strict=True)
    paths = [f"{places[place].path}/{names[name]}" for place, name in known]
    stamped = Files([LOCAL] * len(paths), paths, entries.stamps[entry[is_known]], {})

    # A folder that cannot be listed may still give a file by its name.
    unlisted = [at for at, place in enumerate(places) if place.storage is not LOCAL]
    unlisted += local[list(entries.errors)].tolist()
    asked = list(zip(place_of[~is_known].tolist(), name_of[~is_known].tolist(), strict=True))
    asked += [(place, name) for place in unlisted for name in range(len(names))]

    def stat(pair: tuple[int, int]) -> StoredFile | None:
        storage, path = places[pair[0]]
        return storage.stat(f"{path}/{names[pair[1]]}")

    workers = max([places[place].storage.concurrency for place in unlisted], default=1)
    answers = zip(asked, in_threads(stat, asked, workers), strict=True)
    found = {pair: file for pair, file in answers if file}
    more = np.array(list(found), np.int64).reshape(-1, 2)
    place_of = np.append(place_of[is_known], more[:, 0])
    name_of = np.append(name_of[is_known], more[:, 1])
    order = np.lexsort((name_of, place_of))
    files = Files.concat([stamped, Files.of(found.values())])
    return files.take(order), place_of[order], name_of[order]


def _entries_named(folders: list[str], names: frozenset[str]) -> Entries:
    notes = NOTES.get()
    parts: list[Entries] = []
    left = np.ones(len(folders), bool)
    find = dict(zip(folders, range(len(folders)), strict=True)).get
    for listed, entries in notes.levels if notes and notes.names == names else ():
        place = np.fromiter(map(find, listed, repeat(-1)), np.int64, len(listed))
        place[list(entries.errors)] = -1
        # Two searches may have gone through one folder.
        is_new = np.zeros(len(listed), bool)
        is_new[np.unique(place, return_index=True)[1]] = True
        is_new &= np.append(left, False)[place]
        left[place[is_new]] = False
        parts.append(entries._replace(folder=place[entries.folder]).take(is_new[entries.folder]))
    place = np.flatnonzero(left)
    entries = list_folders([folders[at] for at in place.tolist()], list(names), kernel())
    parts.append(entries._replace(folder=place[entries.folder]).named(names))
    return Entries(
        [name for part in parts for name in part.names],
        np.concatenate([part.folder for part in parts]),
        np.concatenate([part.kind for part in parts]),
        np.concatenate([part.stamps for part in parts]),
        {int(place[at]): cause for at, cause in entries.errors.items()},
    )
