"""Read the hyperparameters that one log or one config file holds, through the index."""

import json
from functools import cache, lru_cache
from typing import Any, NamedTuple

import msgspec
import numpy as np

from tbframe._hparams.configs import parse_config
from tbframe._hparams.summaries import ARGUMENTS, from_summary, source_of, wanted_series
from tbframe._hparams.values import MAX_BYTES, BadConfig, Values
from tbframe._index import Indexer, Manifests, Pieces, ReadAhead, Store, cached
from tbframe._kinds import ADDRESS_COLUMNS, load
from tbframe._storage import Files, Stamp, StoredFile, describe
from tbframe._util.arrays import Columns, take


class Stated(NamedTuple):
    """What one config file or one summary holds."""

    #: The file's location, or the summary's tag.
    source: str
    values: Values
    #: Why there are none, or what is odd about them.
    fault: str = ""
    #: Whether it holds for as long as its file's stamp does.
    is_lasting: bool = True


def read_configs(files: Files, store: Store) -> list[Stated]:
    passing: set[int] = set()
    ahead = ReadAhead(files)

    def parse(at: int, _: bool) -> tuple[bytes, Stamp | None]:
        stamp = None
        try:
            held = ahead.get(at)
            data, stamp = _read_config(files[at]) if held is None else (held, stamps[at])
            stated = Stated("", *parse_config(files.paths[at].rpartition("/")[2], data))
        except (OSError, BadConfig) as error:
            stated = Stated("", {}, describe(error) if isinstance(error, OSError) else str(error))
        if not stamp:
            passing.add(at)
        return _encode([stated]), stamp

    stamps = files.stamps.tolist()
    for at, file in files.others.items():
        stamps[at] = file.stamp
    stored = cached(store, "config-3", files, stamps, parse)
    return [
        Stated(location, *_decode_one(*each.split(b"\n"))[1:], at not in passing)
        for at, (location, each) in enumerate(zip(files.locations(), stored, strict=True))
    ]


def _read_config(file: StoredFile) -> tuple[bytes, Stamp | None]:
    """Also returns its stamp, if it has settled."""
    if file.error:
        raise BadConfig(file.error)
    with file.open() as reader:
        if reader.size > MAX_BYTES:
            raise BadConfig(f"its {reader.size:,} bytes are over the limit of {MAX_BYTES:,}")
        is_settled = reader.settle()
        return reader.read(0, reader.size), reader.stamp if is_settled else None


def read_summaries(logs: Manifests, indexer: Indexer) -> list[list[Stated]]:
    """For each log, its summaries of hyperparameters in the order that they were written."""
    wanted = {at: own for at, log in enumerate(logs) if (own := wanted_series(log))}
    holders = logs.take(np.array(list(wanted), np.int64))
    lists = list(wanted.values())
    series = sorted(set().union(*lists))
    pieces = Pieces.of(holders, series, indexer.store)
    counts = np.bincount(pieces["file"], pieces["count"], len(holders)).astype(int).tolist()
    # Rows are only ever added under one scan id, so their number tells whether any were.
    versions = [(log.scan_id, n, len(s)) for log, n, s in zip(holders, counts, lists, strict=True)]

    @cache
    def all_points() -> Columns:
        points = pieces.load([*ADDRESS_COLUMNS, "written"])
        return take(points, np.lexsort((points["slot"], points["offset"], points["file"])))

    def decode(at: int, _: bool) -> tuple[bytes, object]:
        points = all_points()
        rows = range(*points["file"].searchsorted([at, at + 1]))
        own = [row for row in rows if series[points["written"][row]] in lists[at]]
        points = take(points, np.array(own, np.intp))
        points["file"] = np.zeros_like(points["file"])
        values, damage, bytes_read = load(points, [holders[at]], _stated)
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

    stored = cached(indexer.store, "logged-4", [log.file for log in holders], versions, decode)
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
    lines: list[bytes] = []
    for source, values, fault, _ in found:
        cells = list(values.values())
        line = msgspec.json.encode([source, fault, cells])
        if line.count(b"null") > cells.count(None):  # msgspec writes NaN and infinity as null.
            line = json.dumps([source, fault, cells]).encode()
        lines += msgspec.json.encode(list(values)), line
    return b"\n".join(lines)


def _decode(stored: bytes) -> list[Stated]:
    lines = stored.split(b"\n")
    return [Stated(*fields) for fields in map(_decode_one, lines[::2], lines[1::2])]


def _decode_one(names: bytes, line: bytes) -> tuple[str, Values, str]:
    # msgspec is several times faster, but takes only standard JSON.
    is_standard = b"NaN" not in line and b"Infinity" not in line
    source, fault, values = msgspec.json.decode(line) if is_standard else json.loads(line)
    return source, dict(zip(_names(names), values, strict=True)), fault


@lru_cache(maxsize=16)
def _names(line: bytes) -> list[str]:
    names: list[str] = json.loads(line)
    return names
