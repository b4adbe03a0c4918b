"""A data set as a frame."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing
from typing import Any

import pandas as pd

from tbframe._events import Undecodable
from tbframe._scan import FRAMING, Damage
from tbframe._sources import Paths
from tbframe._storage import StoredFile
from tbframe._util.messages import check_count, plural, printable
from tbframe.tfrecord import _examples, _shards
from tbframe.tfrecord._columns import MixedTypes, TableBuilder
from tbframe.tfrecord._damage import DamageLog, OnCorrupt, check_on_corrupt


def read_tfrecord(
    path: Paths,
    columns: str | Iterable[str] | None = None,
    nrows: int | None = None,
    *,
    on_corrupt: OnCorrupt = "warn",
    storage_options: Mapping[str, Any] | None = None,
) -> pd.DataFrame:
    """Read tf.Example or tf.SequenceExample shards: a row per record, a column per feature.

    Columns are Arrow-backed, and hold ``float32``, ``int64`` or ``bytes``. A feature that never
    has more than one value is a plain column; any other is a column of lists. A feature list is a
    column of lists with an item per step, and its items follow the same rule. A missing feature
    is null, and so is an empty one in a plain column.

    Parameters
    ----------
    path : path, list of paths or dict
        A file, folder, glob or URL. Shards may be plain, gzip or zlib, whatever their names. They
        come in the natural order of their paths.
    columns : str or list of str, optional
        The features to keep, in this order. By default all, sorted by name.
    nrows : int, optional
        Stop reading after this many records.
    on_corrupt : {"warn", "raise", "ignore"}
        What to do about damage. Damaged records are skipped.
    storage_options : dict, optional
        Passed to fsspec for a URL.

    Examples
    --------
    >>> from tbframe.tfrecord import read_tfrecord
    >>> read_tfrecord("tfrecord/pets", ["name", "legs"], nrows=3)
         name  legs
    0  b'cat'     4
    1  b'hen'     2
    2  b'eel'  <NA>
    """
    check_on_corrupt(on_corrupt)
    wanted = _examples.check_columns(columns)
    limit = None if nrows is None else check_count("nrows", nrows, least=0)
    table, log = TableBuilder(wanted), DamageLog(on_corrupt)
    for file in _shards.find_shards(path, storage_options):
        if table.rows != limit:
            with closing(_shards.stream(_shards.Span(file))) as items:
                _add_records(table, file, items, limit, log)
    log.report()

    if table.rows and wanted:
        searched = f"the {plural(table.rows, 'record')} read"
        _examples.warn_of_unknown(wanted, table.columns, searched, "the column is null")
    arrays = {name: pd.arrays.ArrowExtensionArray(each) for name, each in table.finish().items()}
    return pd.DataFrame(arrays, index=pd.RangeIndex(table.rows))


def _add_records(
    table: TableBuilder,
    file: StoredFile,
    items: Iterator[_shards.Chunk | Damage],
    limit: int | None,
    log: DamageLog,
) -> None:
    for item in items:
        if isinstance(item, Damage):
            log.add(file, item)
            continue
        for payload, offset in zip(item.payloads, item.offsets.tolist(), strict=True):
            try:
                table.add(payload)
            except Undecodable as error:
                log.add(file, Damage(offset, len(payload) + FRAMING, "undecodable", str(error)))
            except MixedTypes as error:
                raise ValueError(
                    f"{printable(file.location)}, record at byte {offset:,}: feature {error}, and "
                    "a column has one type. Leave it out with columns=, or use Dataset(path)."
                ) from None
            if table.rows == limit:
                return
