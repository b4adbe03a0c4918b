"""What must hold of any copy."""

import warnings

import numpy as np
import pandas as pd

import tbframe

KINDS = ["scalars", "histograms", "images", "audio", "text", "pr_curves", "tensors"]
KINDS += ["embeddings", "graphs"]


def contents(value):
    if isinstance(value, tbframe.Embedding):
        return value.to_numpy().tolist(), value.metadata().to_dict()
    if isinstance(value, np.ndarray):
        return str(value.dtype), value.shape, repr(value.tolist())
    return value.read() if hasattr(value, "read") else value


def loaded(logs, **query):
    frame = logs.read(**query)
    if "value" in frame and frame["value"].dtype == object:
        frame["value"] = pd.Series(list(map(contents, frame["value"])), dtype=object)
    return frame


def copy_and_compare(source, dest, *, kinds=None, compared=KINDS, **filters):
    """Copy, and check that all of the copy is the source's selection. Returns the copy's Logs."""
    options = {name: filters.pop(name) for name in ("join", "join_by") if name in filters}
    logs = tbframe.Logs(source, **options)
    same = {"restarts": "keep"} if filters.get("restarts") == "keep" else {}
    with warnings.catch_warnings(action="ignore", category=tbframe.TbframeWarning):
        copy = tbframe.Logs(logs.copy(dest, kinds=kinds, **filters))
        expected = {kind: loaded(logs, kind=kind, hparams=True, **filters) for kind in compared}
    assert copy.problems().empty
    for kind, frame in expected.items():
        with warnings.catch_warnings():  # There is no other, of restarts or of damage.
            if same:
                warnings.filterwarnings("ignore", ".*restarts=.split", tbframe.HparamsWarning)
            found = loaded(copy, kind=kind, hparams=True, **same)
        if kinds is None or kind in kinds:
            pd.testing.assert_frame_equal(found, frame, check_exact=True, check_like=True, obj=kind)
        elif not {kind, *kinds} >= {"graphs", "tensors"}:
            assert found.empty, kind
    return copy
