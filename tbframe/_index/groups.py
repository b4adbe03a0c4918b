"""Keep what is known of many small files in one entry, and find it from any of them.

A *group* is about files whose locations are neighbours in sorted order. The *catalog* of a folder
lists the first and last location of each group whose files lie below it, and in no one subfolder.
"""

import os
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, filterfalse
from typing import Generic, Protocol, TypeVar

from msgspec import DecodeError, msgpack
from xxhash import xxh3_128_hexdigest

from tbframe._index.manifest import escaped
from tbframe._index.store import Store

_Catalog = dict[str, tuple[bytes, bytes]]
_decode_catalog = msgpack.Decoder(_Catalog).decode


class Group(Protocol):
    #: In sorted order.
    @property
    def locations(self) -> list[str]: ...

    def encode(self) -> bytes: ...

    def keeping(self: "G", rows: list[int]) -> "G":
        """The same for some of its files."""


G = TypeVar("G", bound=Group)


class Groups(Generic[G]):
    """The groups that one ``label`` names. It serves one thread."""

    def __init__(self, store: Store, label: str, decode: Callable[[memoryview], G]) -> None:
        self._store, self._label, self._decode = store, label, decode
        #: What ``find`` has read, by key.
        self._seen: dict[str, G] = {}

    @staticmethod
    def label_in(key: str) -> str | None:
        """The label of the group that has this key in the store, if it is a group's."""
        start, _, rest = key.partition(":")
        return rest.rpartition(":")[0] if start == "group" else None

    def find(self, locations: Sequence[str], *, everywhere: bool = False) -> list[G]:
        """Return the groups that may be about these files.

        Only processes that race put a file into two groups. ``everywhere`` looks for those too.
        """
        if not locations or self._store.is_empty():
            return []
        ordered = sorted(locations)
        above = set(_folders_above(_anchor(ordered[0], ordered[-1])))
        self._find_in(above, ordered)
        if not everywhere and self._seen:
            found = list(chain.from_iterable([group.locations for group in self._in_order()]))
            ordered = (
                [] if found == ordered else list(filterfalse(set(found).__contains__, ordered))
            )
        anchors = {each.rpartition("/")[0].rpartition("/")[0] for each in ordered}
        self._find_in({each for top in anchors for each in _folders_above(top)} - above, ordered)
        return self._in_order()

    def add(self, group: G) -> None:
        if locations := group.locations:
            key = f"group:{self._label}:{xxh3_128_hexdigest(join_locations(locations))}"
            self._store.put(key, group.encode())
            ends = join_locations(locations[:1]), join_locations(locations[-1:])
            self._list(_anchor(locations[0], locations[-1]), key, ends)

    def remove(self, locations: set[str]) -> None:
        """Take files out of the groups in which they were found."""
        for key, group in self._seen.items() if locations else ():
            if not locations.isdisjoint(group.locations):
                self.rewrite(key, locations.__contains__)

    def rewrite(self, key: str, is_gone: Callable[[str], bool]) -> None:
        if group := self.read(key):
            locations = group.locations
            kept = [row for row, location in enumerate(locations) if not is_gone(location)]
            if len(kept) < len(locations):
                self._store.delete(key)
                self._list(_anchor(locations[0], locations[-1]), key, None)
                self.add(group.keeping(kept))

    def read(self, key: str) -> G | None:
        return self._decoded(self._store.get_many([key]).get(key))

    def _in_order(self) -> list[G]:
        return sorted(self._seen.values(), key=lambda group: group.locations[0])

    def _decoded(self, stored: memoryview | None) -> G | None:
        try:
            return self._decode(stored) if stored else None
        except DecodeError:
            return None

    def _find_in(self, folders: Iterable[str], ordered: Sequence[str]) -> None:
        by_key = {self._catalog_key(folder): folder for folder in folders}
        wanted = {}
        for catalog, stored in self._store.get_many(list(by_key)).items():
            for key, ends in _catalog(stored).items():
                first, last = split_locations(b"\0".join(ends))
                at = bisect_left(ordered, first)
                if at < len(ordered) and ordered[at] <= last:
                    wanted[key] = by_key[catalog]
        found = self._store.get_many(list(wanted))
        for key, folder in wanted.items():
            if group := self._decoded(found.get(key)):
                self._seen[key] = group
            else:
                self._list(folder, key, None)

    def _list(self, folder: str, group: str, ends: tuple[bytes, bytes] | None) -> None:
        """Enter a group in a folder's catalog, or strike it out."""
        key = self._catalog_key(folder)
        with self._store.lock:
            catalog = _catalog(self._store.get(key))
            catalog.pop(group, None)
            if ends:
                catalog[group] = ends
            if catalog:
                self._store.put(key, msgpack.encode(catalog))
            else:
                self._store.delete(key)

    def _catalog_key(self, folder: str) -> str:
        return f"catalog:{self._label}:{escaped(folder)}"


def join_locations(locations: Sequence[str]) -> bytes:
    return "\0".join(locations).encode(errors="surrogatepass")


def split_locations(joined: bytes) -> list[str]:
    return joined.decode(errors="surrogatepass").split("\0") if joined else []


def _catalog(stored: bytes | memoryview | None) -> _Catalog:
    try:
        return _decode_catalog(stored or b"")
    except DecodeError:
        return {}


def _anchor(first: str, last: str) -> str:
    """The deepest folder that is above the folders of two files."""
    parents = [location.split("/")[:-2] for location in (first, last)]
    return "/".join(os.path.commonprefix(parents))  # noqa: RUF071 - of lists of names


def _folders_above(folder: str) -> Iterator[str]:
    """A folder and those above it."""
    yield folder
    while folder:
        yield (folder := folder.rpartition("/")[0])
