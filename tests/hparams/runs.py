"""Small runs with hyperparameters."""

import pandas as pd
from tensorboard.plugins.hparams.summary_v2 import hparams_pb

import tbframe
from tests import events


def plugin(time=None, /, **values):
    return events.event(0, time, summary=hparams_pb(values, start_time_secs=0))


def text(tag, content):
    return events.tensor(tag, 0, plugin="text", dtype="DT_STRING", string_val=[content.encode()])


def make_run(folder, *records, files=None):
    """Write one point of loss, some more records, and files of text or bytes beside them."""
    path = events.write(folder, events.scalar("loss", 0, 1), *records)
    for name, content in (files or {}).items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def values_by_run(path, **options):
    """Each run's values, less the missing ones. The index must make no difference."""
    table, *others = [
        tbframe.Logs(path, cache=cache, **options).hparams() for cache in (False, True, True)
    ]
    for other in others:
        pd.testing.assert_frame_equal(other, table)
    rows = {row.pop("run"): row for row in table.to_dict("records")}
    return {
        run: {key: value for key, value in row.items() if pd.isna(value) is not True}
        for run, row in rows.items()
    }
