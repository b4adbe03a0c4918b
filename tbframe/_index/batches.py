"""Keep the manifests of small files many to an entry.

A *batch* holds the manifests of files whose keys are neighbours in sorted order. The *catalog* of a
folder lists the first and last key of each batch whose files lie below it, and in no one subfolder.
"""

import os
from bisect import bisect_left
from collections.abc import Container, Iterable, Iterator, Sequence

from msgspec import DecodeError, Raw, msgpack
from xxhash import xxh3_128_hexdigest

from tbframe._index.store import Store

BATCH_PREFIX = "batch:"
_CATALOG_PREFIX = "catalog:"

_decode_batch = msgpack.Decoder(dict[str, Raw]).decode
_decode_catalog = msgpack.Decoder(dict[str, tuple[str, str]]).decode


class Batches:
    """Finds, adds and removes encoded manifests by their keys. It serves one thread."""

    def __init__(self, store: Store) -> None:
        self._store = store
        #: The keys in each batch that ``find`` has read.
        self._seen: dict[str, Iterable[str]] = {}

    def find(self, keys: Sequence[str], *, everywhere: bool = False) -> dict[str, Raw]:
        """Return the manifests of these keys and their neighbours.

        Only processes that race put a file into two batches. ``everywhere`` looks for those too.
        """
        if not keys or not self._store.folder:
            return {}
        above = set(_folders_above(_anchor(min(keys), max(keys))))
        found = self._find_in(above, keys)
        if left := keys if everywhere else [key for key in keys if key not in found]:
            anchors = {key.rpartition("/")[0].rpartition("/")[0] for key in left}
            below = {folder for anchor in anchors for folder in _folders_above(anchor)} - above
            found = self._find_in(below, left) | found
        return found

    def add(self, manifests: dict[str, Raw]) -> None:
        if manifests:
            name = BATCH_PREFIX + xxh3_128_hexdigest("\n".join(manifests).encode())
            self._store.put(name, msgpack.encode(manifests))
            first, last = min(manifests), max(manifests)
            self._list(_anchor(first, last), name, (first, last))

    def remove(self, keys: set[str]) -> None:
        """Take keys out of the batches in which they were found."""
        for name in [name for name, held in self._seen.items() if not keys.isdisjoint(held)]:
            self.rewrite(name, keys)

    def rewrite(self, name: str, without: Container[str]) -> None:
        held = self.read(name)
        kept = {key: manifest for key, manifest in held.items() if key not in without}
        if len(kept) < len(held):
            self._store.delete(name)
            self._list(_anchor(min(held), max(held)), name, None)
            self.add(kept)

    def read(self, name: str) -> dict[str, Raw]:
        try:
            return _decode_batch(self._store.view(name) or b"")
        except DecodeError:
            return {}

    def _find_in(self, folders: Iterable[str], keys: Sequence[str]) -> dict[str, Raw]:
        folders, found, ordered = list(folders), {}, None
        catalogs = self._store.get_many([_CATALOG_PREFIX + folder for folder in folders])
        for folder, stored in zip(folders, list(catalogs), strict=True):
            for name, (first, last) in _catalog(stored).items() if stored else ():
                ordered = ordered or sorted(keys)
                at = bisect_left(ordered, first)
                if at < len(ordered) and ordered[at] <= last:
                    if not (held := self.read(name)):
                        self._list(folder, name, None)
                    self._seen[name] = held
                    found.update(held)
        return found

    def _list(self, folder: str, name: str, ends: tuple[str, str] | None) -> None:
        """Enter a batch in a folder's catalog, or strike it out."""
        key = _CATALOG_PREFIX + folder
        with self._store.lock:
            catalog = _catalog(self._store.get(key)) | {name: ends}
            if kept := {name: ends for name, ends in catalog.items() if ends}:
                self._store.put(key, msgpack.encode(kept))
            else:
                self._store.delete(key)


def _catalog(stored: bytes | None) -> dict[str, tuple[str, str]]:
    try:
        return _decode_catalog(stored or b"")
    except DecodeError:
        return {}


def _anchor(first: str, last: str) -> str:
    """The deepest folder that is above the folders of two files."""
    parents = [key.split("/")[:-2] for key in (first, last)]
    return "/".join(os.path.commonprefix(parents))  # noqa: RUF071 - of lists of names


def _folders_above(folder: str) -> Iterator[str]:
    """A folder and those above it."""
    yield folder
    while folder:
        yield (folder := folder.rpartition("/")[0])
