"""Keep what is worked out from a file, such as a parsed config or trace, until it changes."""

import json
from collections.abc import Callable, Sequence
from typing import NamedTuple

import pyarrow as pa

from tbframe._index.manifest import file_hash, manifest_key, read_ends, read_head
from tbframe._index.store import Store
from tbframe._index.update import is_findable
from tbframe._storage.files import Reader, Stamp, StoredFile
from tbframe._util.threads import in_threads

Tables = dict[str, pa.Table]


class Derived(NamedTuple):
    tables: Tables
    #: The state of the file that they describe.
    stamp: Stamp
    #: Its file hash; empty if it could change again without changing ``stamp``.
    digest: str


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
    keys = [f"{label}:{manifest_key(file.location)}" for file in files]
    stored = list(store.get_many(keys))

    def get(at: int) -> bytes:
        known, _, value = (stored[at] or b"").partition(b"\n")
        if known != json.dumps(versions[at]).encode():
            value, version = build(at, bool(known))
            if version is not None:
                store.put(keys[at], b"\n".join([json.dumps(version).encode(), value]))
        return value

    workers = max([1, *(file.storage.concurrency for file in files)])
    return in_threads(get, range(len(files)), workers)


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
            store.put(f"{label}:hash:{digest}", f"{label}:{manifest_key(file.location)}".encode())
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
    header = json.dumps([derived.stamp, derived.digest, sizes]).encode()
    # Arrow's buffers must start on a multiple of 8.
    return b"".join([header, b" " * (7 - len(header) % 8), b"\n", *bodies.values()])


def _decode(stored: bytes) -> Derived:
    at = stored.index(b"\n") + 1
    stamp, digest, sizes = json.loads(stored[:at])
    tables = {}
    for name, size in sizes.items():
        tables[name] = pa.ipc.open_stream(pa.py_buffer(stored).slice(at, size)).read_all()
        at += size
    return Derived(tables, Stamp._make(stamp), digest)
