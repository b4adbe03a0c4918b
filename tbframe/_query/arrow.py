"""A scan as a stream of Arrow record batches."""

from collections.abc import Iterator
from dataclasses import replace

import pyarrow as pa

from tbframe._hparams import hparam_columns, with_run_columns
from tbframe._kinds import arrow_table
from tbframe._query.scan import Scan


def record_batches(scan: Scan) -> pa.RecordBatchReader:
    """The reader outlives ``open_scan``. Any thread may pull from it, even after a refresh."""
    scan, kind = replace(scan, snapshot=scan.snapshot.regrouped()), scan.query.kind
    schema, wanted = scan.schema(), scan.query.hparams
    columns = hparam_columns(schema, scan.hparams(), wanted) if wanted else None
    empty = with_run_columns(schema, columns)
    frames = scan.batches(len(empty.columns))

    def batches() -> Iterator[pa.RecordBatch]:
        while True:
            with scan.snapshot.lock, scan.store.session():
                frame = next(frames, None)
            if frame is None:
                return
            yield from arrow_table(with_run_columns(frame, columns), kind).to_batches()

    return pa.RecordBatchReader.from_batches(arrow_table(empty, kind).schema, batches())
