"""Read the hyperparameters that one log or one config file holds, through the index."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np

from tbframe._hparams.configs import MAX_BYTES, BadConfig, Values, parse_config
from tbframe._hparams.summaries import SERIES, from_summary
from tbframe._index.derived import cached
from tbframe._index.indexer import Indexer
from tbframe._index.manifest import Manifest
from tbframe._index.pieces import Pieces
from tbframe._index.store import Store
from tbframe._kinds.decoding import ADDRESS_COLUMNS, load
from tbframe._storage.files import Stamp, StoredFile, describe
from tbframe._util.arrays import take

#: A source's values, or why it has none.
Outcome = Values | str


def read_configs(files: Sequence[StoredFile], store: Store) -> list[Outcome]:
    def parse(at: int, _: bool) -> tuple[bytes, Stamp | None]:
        outcome: Outcome
        file, stamp = files[at], None
        try:
            if file.error:
                raise BadConfig(file.error)
            with file.open() as reader:
                if reader.size > MAX_BYTES:
                    raise BadConfig(
                        f"its {reader.size:,} bytes are over the limit of {MAX_BYTES:,}"
                    )
                is_settled = store.folder and reader.settle()
                outcome = parse_config(file.name, reader.read(0, reader.size))
                stamp = reader.stamp if is_settled else None
        except (OSError, BadConfig) as error:
            outcome = describe(error) if isinstance(error, OSError) else str(error)
        return json.dumps(outcome).encode(), stamp

    stamps = [file.stamp for file in files]
    return list(map(json.loads, cached(store, "config-2", files, stamps, parse)))


def read_summaries(logs: Sequence[Manifest], indexer: Indexer) -> list[list[tuple[str, Outcome]]]:
    """For each log, the tag and the outcome of each summary of hyperparameters, in order."""
    pieces = Pieces.of(logs, SERIES, indexer.store)
    counts = np.bincount(pieces["file"], pieces["count"], len(logs)).astype(int)
    numbers = counts.nonzero()[0].tolist()
    versions = [(logs[number].scan_id, int(counts[number])) for number in numbers]

    def decode(at: int, _: bool) -> tuple[bytes, object]:
        span = slice(*pieces["file"].searchsorted([numbers[at], numbers[at] + 1]))
        points = pieces.take(span).load([*ADDRESS_COLUMNS, "written"])
        points = take(points, np.lexsort((points["slot"], points["offset"])))
        values, damage, bytes_read = load(points, logs, _decode)
        indexer.tally["bytes"] += bytes_read
        causes = {each.offset: each.cause for _, each in damage}
        found = [
            (SERIES[written][1], causes[offset] if value is None else value)
            for written, offset, value in zip(
                points["written"], points["offset"], values, strict=True
            )
        ]
        is_lasting = all(each.status == "undecodable" for _, each in damage)
        return json.dumps(found).encode(), versions[at] if is_lasting else None

    stored = cached(indexer.store, "logged-2", [logs[n].file for n in numbers], versions, decode)
    by_number = dict(zip(numbers, map(json.loads, stored), strict=True))
    return [by_number.get(number, []) for number in range(len(logs))]


def _decode(value: Any, plugins: dict[str, str]) -> Outcome:
    try:
        return from_summary(value)
    except BadConfig as error:
        return str(error)
