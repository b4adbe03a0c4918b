"""Read the hyperparameters that one log or one config file holds, through the index."""

import json
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from tbframe._hparams.configs import parse_config
from tbframe._hparams.summaries import ARGUMENTS, from_summary, source_of, wanted_series
from tbframe._hparams.values import MAX_BYTES, BadConfig, Values
from tbframe._index.derived import cached
from tbframe._index.indexer import Indexer
from tbframe._index.manifest import Manifest
from tbframe._index.pieces import Pieces
from tbframe._index.store import Store
from tbframe._kinds.decoding import ADDRESS_COLUMNS, load
from tbframe._storage.files import Stamp, StoredFile, describe
from tbframe._util.arrays import take


class Stated(NamedTuple):
    """What one config file or one summary holds."""

    #: The file's location, or the summary's tag.
    source: str
    values: Values
    #: Why there are none, or what is odd about them.
    fault: str | None = None


def read_configs(files: Sequence[StoredFile], store: Store) -> list[Stated]:
    def parse(at: int, _: bool) -> tuple[bytes, Stamp | None]:
        file = files[at]
        try:
            if file.error:
                raise BadConfig(file.error)
            with file.open() as reader:
                if reader.size > MAX_BYTES:
                    raise BadConfig(
                        f"its {reader.size:,} bytes are over the limit of {MAX_BYTES:,}"
                    )
                stamp = reader.stamp if store.folder and reader.settle() else None
                stated = Stated("", *parse_config(file.name, reader.read(0, reader.size)))
        except (OSError, BadConfig) as error:
            cause = describe(error) if isinstance(error, OSError) else str(error)
            stated, stamp = Stated("", {}, cause), None
        return _encode([stated]), stamp

    stored = cached(store, "config-3", files, [file.stamp for file in files], parse)
    pairs = zip(files, stored, strict=True)
    return [_decode(each)[0]._replace(source=file.location) for file, each in pairs]


def read_summaries(logs: Sequence[Manifest], indexer: Indexer) -> list[list[Stated]]:
    """For each log, its summaries of hyperparameters in the order that they were written."""
    wanted = {at: own for at, log in enumerate(logs) if (own := wanted_series(log))}
    holders = [logs[at] for at in wanted]
    lists = list(wanted.values())
    series = sorted(set().union(*lists))
    pieces = Pieces.of(holders, series, indexer.store)
    counts = np.bincount(pieces["file"], pieces["count"], len(holders)).astype(int).tolist()
    # Rows are only ever added under one scan id, so their number tells whether any were.
    versions = [(log.scan_id, n, len(s)) for log, n, s in zip(holders, counts, lists, strict=True)]

    def decode(at: int, _: bool) -> tuple[bytes, object]:
        held = pieces.take(slice(*pieces["file"].searchsorted([at, at + 1])))
        held = held.take(np.array([series[each] in lists[at] for each in held["written"]], bool))
        points = held.load([*ADDRESS_COLUMNS, "written"])
        points = take(points, np.lexsort((points["slot"], points["offset"])))
        values, damage, bytes_read = load(points, holders, _stated)
        indexer.tally["bytes"] += bytes_read
        causes = {each.offset: each.cause for _, each in damage}
        found = [
            stated or Stated(source_of(series[written][1]), {}, causes[offset])
            for written, offset, stated in zip(
                points["written"], points["offset"], values, strict=True
            )
        ]
        if arguments := {k: v for s in found if s.source == ARGUMENTS for k, v in s.values.items()}:
            found = [each for each in found if each.source != ARGUMENTS or each.fault]
            found.append(Stated(ARGUMENTS, arguments))
        is_lasting = all(each.status == "undecodable" for _, each in damage)
        return _encode(found), versions[at] if is_lasting else None

    stored = cached(indexer.store, "logged-3", [log.file for log in holders], versions, decode)
    by_number = dict(zip(wanted, map(_decode, stored), strict=True))
    return [by_number.get(at, []) for at in range(len(logs))]


def _stated(value: Any, plugins: dict[str, str]) -> Stated:
    source = source_of(value.tag or value.node_name)
    try:
        return Stated(source, from_summary(value))
    except BadConfig as error:
        return Stated(source, {}, str(error))


def _encode(found: list[Stated]) -> bytes:
    """Two lines of JSON for each. The names stand apart, since a sweep's are all the same."""
    lines = [(list(s.values), [s.source, s.fault, list(s.values.values())]) for s in found]
    return "\n".join(
        json.dumps(each, separators=(",", ":")) for pair in lines for each in pair
    ).encode()


def _decode(stored: bytes) -> list[Stated]:
    lines = stored.split(b"\n")
    return [
        Stated(source, dict(zip(_names(names), values, strict=True)), fault)
        for names, (source, fault, values) in zip(
            lines[::2], map(json.loads, lines[1::2]), strict=False
        )
    ]


@lru_cache(maxsize=16)
def _names(line: bytes) -> list[str]:
    names: list[str] = json.loads(line)
    return names
