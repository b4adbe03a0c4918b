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


def copy_and_compare(source, dest, *, kinds=None, join=False, **filters):
    """Copy, and check that all of the copy is the source's selection. Returns the copy's Logs."""
    logs = tbframe.Logs(source, join=join)
    with warnings.catch_warnings(action="ignore", category=tbframe.TbframeWarning):
        with warnings.catch_warnings(action="error", category=tbframe.HparamsWarning):
            copy = tbframe.Logs(logs.copy(dest, kinds=kinds, **filters))
        expected = {kind: loaded(logs, kind=kind, **filters) for kind in KINDS}
        hparams = logs.hparams()
    assert copy.problems().empty
    same = {"restarts": "keep"} if filters.get("restarts") == "keep" else {}
    for kind, frame in expected.items():
        found = loaded(copy, kind=kind, **same)  # With no warning, of restarts or of damage.
        if kinds is None or kind in kinds:
            pd.testing.assert_frame_equal(found, frame, check_exact=True, obj=kind)
        elif not {kind, *kinds} >= {"graphs", "tensors"}:
            assert found.empty, kind
    if filters.get("restarts") != "split":
        found = copy.hparams().astype({"run": str}).set_index("run")
        hparams = hparams.astype({"run": str}).set_index("run").loc[found.index]
        pd.testing.assert_frame_equal(
            found.dropna(axis=1, how="all"),
            hparams.dropna(axis=1, how="all"),
            check_like=True,
            check_dtype="runs" not in filters,
        )
    return copy
