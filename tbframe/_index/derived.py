"""Keep tables that are worked out from a whole file, such as a parsed trace, until it changes."""

import json
from collections.abc import Callable
from typing import NamedTuple

import pyarrow as pa

from tbframe._index.manifest import file_hash, manifest_key, read_ends, read_head
from tbframe._index.store import Store
from tbframe._index.update import is_findable
from tbframe._storage.files import Reader, Stamp, StoredFile

Tables = dict[str, pa.Table]


class Derived(NamedTuple):
    tables: Tables
    #: The state of the file that they describe.
    stamp: Stamp
    #: Its file hash; empty if it could change again without changing ``stamp``.
    digest: str


def derive(
    store: Store, file: StoredFile, label: str, build: Callable[[Reader], Tables]
) -> Derived:
    """Return what ``build`` makes of a file, from the store if it is there.

    ``label`` names ``build`` and its version. Call this inside a session of the store.
    """
    if file.error:
        raise OSError(file.error)
    key = f"{label}:{manifest_key(file.location)}"
    known = _decode(store.get(key))
    if known and known.digest and known.stamp == file.stamp:
        return known

    with file.open() as reader:
        digest = ""
        if store.folder and reader.settle():
            digest = file_hash(read_ends(reader, read_head(reader), reader.size), reader.stamp)
        # At a known location any change means another look, whatever the hash says.
        moved = None if known or not digest else _find(store, label, digest)
        found = Derived(moved.tables if moved else build(reader), reader.stamp, digest)
    if digest:
        store.put(key, _encode(found))
        if is_findable(found.stamp):
            store.put(f"{label}:hash:{digest}", key.encode())
    return found


def _find(store: Store, label: str, digest: str) -> Derived | None:
    """Look for the same file under another path."""
    key = store.get(f"{label}:hash:{digest}")
    found = _decode(store.get(key.decode())) if key else None
    return found if found and found.digest == digest else None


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


def _decode(stored: bytes | None) -> Derived | None:
    if stored is None:
        return None
    at = stored.index(b"\n") + 1
    stamp, digest, sizes = json.loads(stored[:at])
    tables = {}
    for name, size in sizes.items():
        tables[name] = pa.ipc.open_stream(pa.py_buffer(stored).slice(at, size)).read_all()
        at += size
    return Derived(tables, Stamp._make(stamp), digest)
