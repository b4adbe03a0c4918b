"""Keep what is worked out from a file, such as a parsed config or trace, until it changes."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import pyarrow as pa
from msgspec import json, msgpack

from tbframe._index.groups import Groups, join_locations, split_locations
from tbframe._index.manifest import file_hash, manifest_key, read_ends, read_head
from tbframe._index.store import Store
from tbframe._index.update import is_findable
from tbframe._storage import Files, Reader, Stamp, StoredFile
from tbframe._util.threads import in_threads

Tables = dict[str, pa.Table]

# When there are enough small results, they are stored many to an entry.
_LEAST_GROUPED = 32
_GROUPED_BYTES = 64 << 10
_GROUP_FILES = 512


class Derived(NamedTuple):
    tables: Tables
    #: The state of the file that they describe.
    stamp: Stamp
    #: Its file hash; empty if it could change again without changing ``stamp``.
    digest: str


class _Results(NamedTuple):
    """What was made of some files. Each is a line of JSON with its version, and then the result."""

    locations: list[str]
    entries: list[bytes]

    @classmethod
    def decode(cls, stored: memoryview) -> "_Results":
        locations, entries = msgpack.decode(stored, type=tuple[bytes, list[bytes]])
        return cls(split_locations(locations), entries)

    def encode(self) -> bytes:
        return msgpack.encode((join_locations(self.locations), self.entries))

    def keeping(self, rows: list[int]) -> "_Results":
        return _Results([self.locations[at] for at in rows], [self.entries[at] for at in rows])


def results_in(store: Store, label: str) -> Groups[_Results]:
    return Groups(store, label, _Results.decode)


def cached(
    store: Store,
    label: str,
    files: Sequence[StoredFile],
    versions: Sequence[object],
    build: Callable[[int, bool], tuple[bytes, object]],
) -> list[bytes]:
    """Return what ``build`` makes of each file, from the store while its version is the same.

    ``build`` gets a file's number, and whether another version of it is known. It also returns
    the version that it saw, or None if that must not be kept. ``label`` names it and its format.
    """
    files, groups = Files.of(files), results_in(store, label)
    locations = files.locations()
    held: dict[str, bytes] = {}
    for group in groups.find(locations):
        held.update(zip(*group, strict=True))
    results, missed = [], []
    for at, (location, version) in enumerate(zip(locations, versions, strict=True)):
        known, _, value = held.get(location, b"").partition(b"\n")
        results.append(value)
        if known != json.encode(version):
            missed.append(at)
    groups.remove(held.keys() & {locations[at] for at in missed})

    singles = (
        {} if store.is_empty() else store.get_many([_key(label, locations[at]) for at in missed])
    )
    new: dict[str, bytes] = {}

    def get(at: int) -> None:
        stored = singles.get(_key(label, locations[at]), b"") if singles else b""
        known, _, results[at] = bytes(stored).partition(b"\n")
        if known != json.encode(versions[at]):
            results[at], version = build(at, bool(known) or locations[at] in held)
            if version is not None:
                entry = b"\n".join([json.encode(version), results[at]])
                if known or len(missed) < _LEAST_GROUPED or len(entry) > _GROUPED_BYTES:
                    store.put(_key(label, locations[at]), entry)
                elif store.folder:
                    new[locations[at]] = entry

    in_threads(get, missed, max([1, *(file.storage.concurrency for file in files.others.values())]))
    ordered = sorted(new)
    for first in range(0, len(ordered), _GROUP_FILES):
        some = ordered[first : first + _GROUP_FILES]
        groups.add(_Results(some, [new[location] for location in some]))
    return results


def _key(label: str, location: str) -> str:
    return f"{label}:{manifest_key(location)}"


def derive(
    store: Store, file: StoredFile, label: str, build: Callable[[Reader], Tables]
) -> Derived:
    """Return the tables that ``build`` makes of a large file, which is known again if it moves."""
    if file.error:
        raise OSError(file.error)

    def tabulate(_: int, is_known: bool) -> tuple[bytes, Stamp | None]:
        with file.open() as reader:
            stamp, digest = reader.stamp, ""
            if store.folder and reader.settle():
                digest = file_hash(read_ends(reader, read_head(reader), reader.size), stamp)
            # At a known location any change means another look, whatever the hash says.
            key = store.get(f"{label}:hash:{digest}") if digest and not is_known else None
            stored = key and store.get(key.decode())
            moved = _decode(stored.partition(b"\n")[2]) if stored else None
            tables = moved.tables if moved and moved.digest == digest else build(reader)
        if digest and is_findable(stamp):
            store.put(f"{label}:hash:{digest}", _key(label, file.location).encode())
        return _encode(Derived(tables, stamp, digest)), stamp if digest else None

    return _decode(cached(store, label, [file], [file.stamp], tabulate)[0])


def _encode(derived: Derived) -> bytes:
    bodies = {}
    for name, table in derived.tables.items():
        sink = pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, table.schema) as writer:
            writer.write_table(table)
        bodies[name] = sink.getvalue()
    sizes = {name: len(body) for name, body in bodies.items()}
    header = json.encode([derived.stamp, derived.digest, sizes])
    # Arrow's buffers must start on a multiple of 8.
    return b"".join([header, b" " * (7 - len(header) % 8), b"\n", *bodies.values()])


def _decode(stored: bytes) -> Derived:
    at = stored.index(b"\n") + 1
    stamp, digest, sizes = json.decode(stored[:at])
    tables = {}
    for name, size in sizes.items():
        tables[name] = pa.ipc.open_stream(pa.py_buffer(stored).slice(at, size)).read_all()
        at += size
    return Derived(tables, Stamp._make(stamp), digest)
