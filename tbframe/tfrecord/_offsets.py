"""Where each whole record of a data set lies."""

from bisect import bisect_right
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, partial
from itertools import accumulate
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from tbframe._index import Cache, Store, Tables, cache_folder, derive
from tbframe._scan import Damage
from tbframe._storage import Reader, Stamp, StoredFile, describe
from tbframe._util.threads import default_workers
from tbframe.tfrecord import _shards

#: Names these tables in the cache. Any change to what they hold needs a new one.
_FORMAT = "offsets-1"


class ShardIndex(NamedTuple):
    file: StoredFile
    stamp: Stamp
    is_compressed: bool
    #: Of the records that pass their checksums, in unpacked bytes with their framing.
    offsets: NDArray[np.int64]
    sizes: NDArray[np.int64]
    damage: list[Damage]


class OffsetIndex:
    """Built on first use, from the store where it can be. A pickle carries what was built."""

    def __init__(self, files: list[StoredFile], cache: Cache) -> None:
        self._files = files
        self._cache = cache_folder(cache) or False

    @cached_property
    def shards(self) -> list[ShardIndex]:
        workers = max(file.storage.concurrency for file in self._files) or default_workers()
        with (
            Store(self._cache).session() as store,
            ThreadPoolExecutor(workers, "tbframe-tfrecord") as pool,
        ):
            return list(pool.map(partial(_index_shard, store), self._files))

    @cached_property
    def _firsts(self) -> list[int]:
        """The position of each shard's first record, and then the number of records."""
        return [0, *accumulate(len(shard.offsets) for shard in self.shards)]

    def count(self) -> int:
        return self._firsts[-1]

    def locate(self, position: int) -> tuple[ShardIndex, int]:
        at = bisect_right(self._firsts, position) - 1
        return self.shards[at], position - self._firsts[at]

    def part(self, index: int, parts: int) -> list[_shards.Span]:
        """Cut the records into consecutive parts of equal size, and return one of them."""
        begin, end = (self.count() * edge // parts for edge in (index, index + 1))
        spans = []
        for shard, first in zip(self.shards, self._firsts, strict=False):
            offsets = shard.offsets[max(begin - first, 0) : max(end - first, 0)]
            if len(offsets):
                start, stop = int(offsets[0]), int(offsets[-1]) + 1
                spans.append(_shards.Span(shard.file, start, stop, shard.stamp))
        return spans


def _index_shard(store: Store, file: StoredFile) -> ShardIndex:
    try:
        tables, stamp, _ = derive(store, file, _FORMAT, _scan)
    except OSError as error:
        none = np.empty(0, np.int64)
        return ShardIndex(
            file, file.stamp, False, none, none, [_shards.unreadable(describe(error))]
        )
    return ShardIndex(
        file,
        stamp,
        tables["shard"]["is_compressed"][0].as_py(),
        tables["records"]["offset"].to_numpy(),
        tables["records"]["size"].to_numpy(),
        [Damage(**row) for row in tables["damage"].to_pylist()],
    )


def _scan(reader: Reader) -> Tables:
    offsets, sizes, damage = [np.empty(0, np.int64)], [np.empty(0, np.int64)], []
    for found in _shards.scan(reader):
        if isinstance(found, Damage):
            damage.append(found._asdict())
        else:
            offsets.append(_shards.offsets_of(found))
            sizes.append(found.sizes.copy())
    return {
        "shard": pa.table({"is_compressed": [_shards.is_compressed(_shards.head_of(reader))]}),
        "records": pa.table({"offset": np.concatenate(offsets), "size": np.concatenate(sizes)}),
        "damage": pa.Table.from_pylist(damage),
    }
