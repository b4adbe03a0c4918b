"""Random access to, and streaming of, the records of a data set."""

import operator
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from functools import partial
from itertools import count, islice
from typing import Any, SupportsIndex

import numpy as np
import pandas as pd

from tbframe._events import Undecodable
from tbframe._index import Cache
from tbframe._scan import FRAMING, Damage
from tbframe._sources import Paths
from tbframe._storage import StoredFile
from tbframe._util.messages import check_count, plural
from tbframe._util.threads import default_workers
from tbframe.tfrecord import _examples, _pipeline, _shards
from tbframe.tfrecord._damage import DamageLog, OnCorrupt, check_on_corrupt
from tbframe.tfrecord._offsets import OffsetIndex
from tbframe.tfrecord._random_access import RecordFetcher
from tbframe.tfrecord._shards import Span

_SHUFFLE_RECORDS = 10_000
_SHUFFLE_CYCLE = 16
_RECORDS_CHECKED_FOR_COLUMNS = 1_000

#: A payload with its file and offset, for the message if it does not decode.
_Located = tuple[bytes, StoredFile, int]


class Dataset:
    """The records of TFRecord shards, by position or as a stream. Every checksum is tested.

    A record is a dict of the features it has. Each is a 1-D ``float32`` or ``int64`` array, or
    a list of ``bytes``; a feature list is a list of these. Shards come in the natural order of
    their paths.

    The first ``len(ds)`` or ``ds[i]`` scans the shards that the offset index does not know yet.
    After that ``ds[i]`` reads one record. A compressed shard cannot be entered in the middle, so
    the first ``ds[i]`` in it unpacks it to a temporary file, once in each process.

    It can be pickled or forked, and so serves as a map-style data set for a torch ``DataLoader``.

    Parameters
    ----------
    path : path, list of paths or dict
        A file, folder, glob or URL. Shards may be plain, gzip or zlib, whatever their names.
    columns : str or list of str, optional
        The features to decode. All by default. A record leaves out those that it lacks, and a
        name that none of the first 1,000 records has gives a ``SelectionWarning``.
    raw : bool
        Give each record as ``bytes``, undecoded.
    on_corrupt : {"warn", "raise", "ignore"}
        What to do about damage. Damaged records are skipped, and ``len`` does not count them.
    cache : bool or path
        Where to keep the offset index, as in ``read_tfevents``.
    storage_options : dict, optional
        Passed to fsspec for a URL.

    Examples
    --------
    >>> from tbframe.tfrecord import Dataset
    >>> records = Dataset("tfrecord/pets", columns=["name", "legs"])
    >>> len(records)
    6
    >>> records[-1]
    {'name': [b'newt'], 'legs': array([4])}
    """

    def __init__(
        self,
        path: Paths,
        *,
        columns: str | Iterable[str] | None = None,
        raw: bool = False,
        on_corrupt: OnCorrupt = "warn",
        cache: Cache = True,
        storage_options: Mapping[str, Any] | None = None,
    ) -> None:
        check_on_corrupt(on_corrupt)
        self._columns = _examples.check_columns(columns)
        if raw and columns is not None:
            raise ValueError("columns= selects decoded features. Leave it out, or drop raw=True.")
        self._raw = raw
        self._on_corrupt = on_corrupt
        self._files = _shards.find_shards(path, storage_options)
        self._index = OffsetIndex(self._files, cache)
        self._fetcher = RecordFetcher()
        self._damage_reported = False
        if self._columns:
            _check_features(self._files, self._columns)

    def __repr__(self) -> str:
        return f"<tbframe.tfrecord.Dataset of {plural(len(self._files), 'shard')}>"

    @property
    def files(self) -> list[str]:
        """The path or URL of each shard, in order."""
        return [file.location for file in self._files]

    def __len__(self) -> int:
        if not self._damage_reported:
            self._indexed_damage(self._on_corrupt).report()
            self._damage_reported = True
        return self._index.count()

    def __getitem__(self, position: SupportsIndex) -> Any:
        wanted, size = operator.index(position), len(self)
        if not -size <= wanted < size:
            raise IndexError(f"There is no record {wanted}: the data set has {size:,}.")
        shard, row = self._index.locate(wanted % size)
        payload = self._fetcher.fetch(shard, row)
        log = DamageLog("raise", remedy="Only a stream can skip it: use batches().")
        [record] = self._decode([(payload, shard.file, int(shard.offsets[row]))], log)
        return record

    def __iter__(self) -> Iterator[Any]:
        with closing(self.batches(64, workers=0, prefetch=0)) as batches:
            for batch in batches:
                yield from batch

    def problems(self) -> pd.DataFrame:
        """List the damage that the offset index knows, without raising or warning.

        Returns
        -------
        DataFrame
            ``file``, ``offset``, ``length`` and ``status``, as in ``Logs.problems``. In a
            compressed shard, offsets count unpacked bytes.

        Examples
        --------
        >>> from tbframe.tfrecord import Dataset
        >>> Dataset("tfrecord/pets").problems().empty
        True
        """
        return self._indexed_damage("ignore").problems()

    def batches(
        self,
        size: int,
        *,
        shuffle: bool | int = False,
        seed: int | None = None,
        epochs: int | None = 1,
        cycle_length: int | None = None,
        shard: tuple[int, int] | None = None,
        map: Callable[[Any], Any] | None = None,
        prefetch: int | None = None,
        workers: int | None = None,
    ) -> Generator[list[Any]]:
        """Stream lists of records. Each epoch gives every record once, in batches of its own.

        The threads end when the iterator does, or is closed or dropped.

        Parameters
        ----------
        size : int
            Records in a batch. The last batch of an epoch may have fewer.
        shuffle : bool or int
            Shuffle the files, then the records through a buffer of this many (``True``: 10,000).
            Each epoch has a new order.
        seed : int, optional
            Fixes the order, for any ``workers`` and ``prefetch``.
        epochs : int or None
            ``None`` repeats without end.
        cycle_length : int, optional
            How many files take turns to give a record: 1 by default, 16 when shuffling.
        shard : (int, int), optional
            ``(i, n)`` keeps the ``i``-th of ``n`` consecutive parts, whose sizes differ by at most
            one record. This uses the offset index.
        map : callable, optional
            Applied to each record, on the threads. What it raises reaches the caller.
        prefetch : int, optional
            How many batches to prepare ahead, which also bounds how many are mapped at once.
            As many as there are workers by default.
        workers : int, optional
            Threads: by default one for each core, up to 8. With 0, the caller's does the work.

        Examples
        --------
        >>> from tbframe.tfrecord import Dataset
        >>> list(Dataset("tfrecord/pets").batches(4, map=lambda pet: pet["name"][0]))
        [[b'cat', b'hen', b'eel', b'ant'], [b'dog', b'newt']]
        """
        size = check_count("size", size)
        if isinstance(shuffle, bool | np.bool_):
            shuffle = _SHUFFLE_RECORDS if shuffle else 0
        buffer_size = check_count("shuffle", shuffle, least=0)
        random = np.random.default_rng(None if seed is None else check_count("seed", seed, least=0))
        rounds = count() if epochs is None else range(check_count("epochs", epochs, least=0))
        cycle = _or_default("cycle_length", cycle_length, _SHUFFLE_CYCLE if shuffle else 1, least=1)
        threads = _or_default("workers", workers, default_workers(), least=0)
        ahead = _or_default("prefetch", prefetch, threads, least=0)
        part = None if shard is None else _check_shard(shard)
        if map is not None and not callable(map):
            raise TypeError(f"map={map!r} is not valid. Use a function of one record.")

        def epoch(spans: list[Span], pool: _pipeline.Pool, log: DamageLog) -> Iterator[list[Any]]:
            if buffer_size:
                spans = [spans[at] for at in random.permutation(len(spans))]
            sources = (
                self._read(span.file, pool.read_ahead(_shards.stream(span)), log) for span in spans
            )
            chunks = _pipeline.interleave(_pipeline.one_early(sources), cycle)
            if buffer_size:
                chunks = _pipeline.shuffled(chunks, buffer_size, random)
            batches = _pipeline.batched(chunks, size)
            if self._raw and map is None:
                return batches
            finish = partial(self._finish, log=log, function=map)
            return filter(None, _pipeline.mapped(finish, batches, pool, ahead))

        return self._run(epoch, rounds, part, threads)

    def _run(
        self,
        epoch: Callable[[list[Span], _pipeline.Pool, DamageLog], Iterator[list[Any]]],
        rounds: Iterable[int],
        part: tuple[int, int] | None,
        threads: int,
    ) -> Generator[list[Any]]:
        if part is None:
            spans, log = [Span(file) for file in self._files], DamageLog(self._on_corrupt)
        else:
            spans, log = self._index.part(*part), self._indexed_damage(self._on_corrupt)
        try:
            with _pipeline.Pool(threads) as pool:
                for _ in rounds:
                    batch = None
                    for batch in epoch(spans, pool, log):
                        yield batch
                    log.report()
                    if batch is None:  # Endless epochs of nothing would never return.
                        return
        except GeneratorExit:
            log.report()

    def _read(
        self, file: StoredFile, items: Iterator[_shards.Chunk | Damage], log: DamageLog
    ) -> Iterator[list[Any]]:
        for item in items:
            if isinstance(item, Damage):
                log.add(file, item)
            elif self._raw:
                yield item.payloads
            else:
                located = zip(item.payloads, item.offsets.tolist(), strict=True)
                yield [(payload, file, offset) for payload, offset in located]

    def _finish(
        self, batch: list[Any], log: DamageLog, function: Callable[[Any], Any] | None
    ) -> list[Any]:
        records = batch if self._raw else self._decode(batch, log)
        return records if function is None else [function(record) for record in records]

    def _decode(self, batch: list[_Located], log: DamageLog) -> list[Any]:
        records: list[Any] = []
        for payload, file, offset in batch:
            try:
                records.append(payload if self._raw else _examples.to_dict(payload, self._columns))
            except Undecodable as error:
                log.add(file, Damage(offset, len(payload) + FRAMING, "undecodable", str(error)))
        return records

    def _indexed_damage(self, on_corrupt: OnCorrupt) -> DamageLog:
        log = DamageLog(on_corrupt)
        log.extend((shard.file, damage) for shard in self._index.shards for damage in shard.damage)
        return log


def _check_features(files: list[StoredFile], wanted: list[str]) -> None:
    """Warn of names that the first records lack. Usually the very first one settles it."""

    def payloads() -> Generator[bytes]:
        for file in files:
            with closing(_shards.stream(Span(file))) as items:
                for item in items:
                    yield from () if isinstance(item, Damage) else item.payloads

    found: set[str] = set()
    searched = 0
    with closing(payloads()) as records:
        for payload in islice(records, _RECORDS_CHECKED_FOR_COLUMNS):
            searched += 1
            with suppress(Undecodable):  # Reading reports it.
                found.update(*_examples.parse(payload))
            if found.issuperset(wanted):
                return
    if found:
        where = f"the first {plural(searched, 'record')}"
        _examples.warn_of_unknown(wanted, found, where, "records that lack it leave it out")


def _or_default(name: str, value: int | None, default: int, least: int) -> int:
    return default if value is None else check_count(name, value, least)


def _check_shard(shard: object) -> tuple[int, int]:
    remedy = f"shard={shard!r} is not valid. Use (i, n) with i from 0 to n - 1."
    if not isinstance(shard, Sequence) or len(shard) != 2:
        raise TypeError(remedy)
    index, parts = check_count("shard[0]", shard[0], least=0), check_count("shard[1]", shard[1])
    if index >= parts:
        raise ValueError(remedy)
    return index, parts
