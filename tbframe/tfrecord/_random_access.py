"""Read single records at known offsets."""

import os
import tempfile
import threading
import weakref
from contextlib import suppress
from typing import Any

from tbframe._scan import payload_of
from tbframe._storage import BrokenStream, Reader, inflate
from tbframe._util.messages import printable
from tbframe.errors import LogChangedError
from tbframe.tfrecord._offsets import ShardIndex
from tbframe.tfrecord._shards import CHANGED, has_changed


class RecordFetcher:
    """Holds no shard open, and shares nothing with its copies in other processes."""

    def __init__(self) -> None:
        self._spools: dict[int, _Spool] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return RecordFetcher, ()

    def fetch(self, shard: ShardIndex, row: int) -> bytes:
        offset, size = int(shard.offsets[row]), int(shard.sizes[row])
        if shard.is_compressed:
            process = os.getpid()
            spool = self._spools.get(process) or self._spools.setdefault(process, _Spool())
            record = spool.read(shard, offset, size)
        else:
            with _open_unchanged(shard) as reader:
                record = reader.read(offset, size)
        payload = payload_of(memoryview(record))
        if payload is None:
            raise LogChangedError(
                f"{printable(shard.file.location)}: the record at byte {offset:,} no longer passes "
                "its checksum. Use Dataset(path, cache=False) to scan the file again."
            )
        return bytes(payload)


class _Spool:
    """One nameless file for all unpacked shards, so that many shards need no more descriptors."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115 - closed with this object
        weakref.finalize(self, self._file.close)
        self._starts: dict[str, int] = {}
        self._lock = threading.Lock()

    def read(self, shard: ShardIndex, offset: int, size: int) -> bytes:
        with self._lock:
            if shard.file.location not in self._starts:
                self._starts[shard.file.location] = self._append(shard)
            self._file.seek(self._starts[shard.file.location] + offset)
            return self._file.read(size)

    def _append(self, shard: ShardIndex) -> int:
        start = self._file.seek(0, os.SEEK_END)
        # The index lists only the records before a break, and has reported it.
        with _open_unchanged(shard) as reader, suppress(BrokenStream):
            for piece in inflate(reader):
                while piece:
                    piece = piece[self._file.write(piece) :]
        return start


def _open_unchanged(shard: ShardIndex) -> Reader:
    reader = shard.file.open()
    if has_changed(reader, shard.stamp):
        reader.close()
        raise LogChangedError(f"{printable(shard.file.location)}: {CHANGED}.")
    return reader
