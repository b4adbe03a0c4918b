"""The manifests of small local files that were scanned together, as columns."""

from __future__ import annotations

import struct
from functools import cached_property

import numpy as np
from msgspec import msgpack

from tbframe._events import LEAST_SKIPPED_BYTES
from tbframe._index.groups import Groups, join_locations, split_locations
from tbframe._index.manifest import Ends, Manifest, ends_of
from tbframe._index.segment import Names, Segment
from tbframe._index.small import Scanned
from tbframe._index.store import Store
from tbframe._scan import PACKED_COLUMNS, Checksum, Damage
from tbframe._storage import LOCAL, Files, Stamp, StoredFile
from tbframe._util.arrays import HIGHEST, Array

BATCH_LABEL = "manifests"

#: ``names`` is a place in the batch's list of those. A file is one segment, from 0 to its size.
FACTS = (*Stamp._fields, "head", "tail", "scan_id", "settled", "names", *PACKED_COLUMNS[1:])
_ROW = struct.Struct("<4q2Q10q2d")
_STRINGS = slice(FACTS.index("table"), FACTS.index("body") + 1)

_decode = msgpack.Decoder(
    tuple[
        bytes,
        Checksum,
        list[Names],
        dict[int, tuple[Damage, ...]],
        memoryview,
        tuple[memoryview, memoryview, memoryview],
    ]
).decode


class Batch:
    """Never changed once made. A file is known by its row."""

    def __init__(
        self,
        locations: list[str],
        checksum: Checksum,
        names: list[Names],
        damage: dict[int, tuple[Damage, ...]],
        facts: Array,
        strings: tuple[bytes | memoryview, ...],
    ) -> None:
        self.locations, self.checksum, self.names, self.damage = locations, checksum, names, damage
        #: A row of ``FACTS`` for each file. Times are there by their bits.
        self.facts = facts
        #: The files' tables of pieces, their marks and their bodies, each end to end.
        self.strings = strings
        self._manifests: dict[int, Manifest] = {}

    @classmethod
    def of(
        cls,
        files: Files,
        contents: memoryview,
        settled: Array,
        checksum: Checksum,
        first_scan_id: int,
        scanned: Scanned,
    ) -> Batch:
        """``contents`` is the files end to end."""
        stops, packed = files.size_bytes.cumsum(), scanned.packed
        names = {each: number for number, each in enumerate(dict.fromkeys(scanned.names))}
        facts = np.column_stack(
            [
                files.stamps,
                ends_of(contents, stops - files.size_bytes, stops).view(np.int64),
                first_scan_id + np.arange(len(files)),
                settled,
                [names[each] for each in scanned.names],
                np.frombuffer(packed.facts, np.int64).reshape(len(files), -1)[:, 1:],
            ]
        )
        strings = packed.table, packed.marks, packed.body
        return cls(files.paths, checksum, list(names), scanned.damage, facts, strings)

    @classmethod
    def decode(cls, stored: memoryview) -> Batch:
        locations, checksum, names, damage, facts, strings = _decode(stored)
        columns = np.frombuffer(facts, np.int64).reshape(-1, len(FACTS))
        return cls(split_locations(locations), checksum, names, damage, columns, strings)

    def encode(self) -> bytes:
        head = join_locations(self.locations), self.checksum, self.names, self.damage
        return msgpack.encode((*head, self.facts.tobytes(), self.strings))

    def keeping(self, rows: list[int]) -> Batch:
        facts = self.facts[rows]
        # The names of a file that is forgotten must not stay behind.
        used, facts[:, FACTS.index("names")] = np.unique(
            facts[:, FACTS.index("names")], return_inverse=True
        )
        parts = [self._strings_of(row) for row in rows]
        return Batch(
            [self.locations[row] for row in rows],
            self.checksum,
            [self.names[each] for each in used],
            {to: self.damage[row] for to, row in enumerate(rows) if row in self.damage},
            facts,
            tuple(b"".join(each) for each in zip(*parts, strict=True)),
        )

    def manifest(self, row: int) -> Manifest:
        """The same object each time."""
        if row not in self._manifests:
            facts = _ROW.unpack(self.facts[row].tobytes())
            stamp, (head, tail, scan_id, settled, names) = Stamp(*facts[:4]), facts[4:9]
            table, marks, body = self._strings_of(row)
            named, plugins = self.names[names]
            segment = Segment(0, stamp.size, named, plugins, table, marks, body, *facts[12:])
            manifest = Manifest(
                StoredFile(LOCAL, self.locations[row], stamp),
                stamp,
                Ends(head, tail),
                scan_id,
                self.checksum,
                HIGHEST if self.checksum is True else LEAST_SKIPPED_BYTES,
                bool(settled),
                segments=(segment,),
                damage=self.damage.get(row, ()),
            )
            self._manifests.setdefault(row, manifest)
        return self._manifests[row]

    @cached_property
    def _bounds(self) -> Array:
        return np.vstack([np.zeros(3, np.int64), self.facts[:, _STRINGS].cumsum(axis=0)])

    def _strings_of(self, row: int) -> list[bytes]:
        spans = zip(self.strings, *self._bounds[row : row + 2].tolist(), strict=True)
        return [bytes(string[start:stop]) for string, start, stop in spans]


def batches_in(store: Store) -> Groups[Batch]:
    return Groups(store, BATCH_LABEL, Batch.decode)
