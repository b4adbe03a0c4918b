"""Time and memory per operator, from the tables of a trace."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tbframe.profiles import _tree
from tbframe.profiles._tables import DEVICE_KINDS
from tbframe.profiles._tree import ROOT, Integers

_OWN_MEMORY = ["self_increase_bytes", "self_allocated_bytes", "self_allocations"]
_TOTAL_MEMORY = ["increase_bytes", "allocated_bytes", "allocations"]


def time_by_op(ops: pd.DataFrame) -> pd.DataFrame:
    parent = _positions(ops["parent"])
    is_op = ops["kind"].isin(["operator", "annotation"]).to_numpy()
    no_op_above = _tree.nearest(parent, parent, is_op) == ROOT
    is_stray_work = ops["kind"].isin(DEVICE_KINDS).to_numpy() & no_op_above
    is_call = ~_repeats_parent(ops, parent)

    # Each step has a name of its own, which no other trace would share.
    names = ops["name"].cat.categories.str.replace(
        r"^ProfilerStep#\d+$", "ProfilerStep*", regex=True
    )
    name_codes, names = pd.factorize(names, sort=True)
    spans = pd.DataFrame(
        {
            "name": name_codes[ops["name"].cat.codes],
            "kind": ops["kind"],
            "calls": is_call.astype(np.int64),
            "self_host_us": ops["self_host_us"],
            "total_host_us": ops["total_host_us"].where(is_call, 0),
            "self_device_us": ops["self_device_us"],
            "total_device_us": ops["total_device_us"].where(is_call, 0),
        }
    )[is_op | is_stray_work | (ops["kind"] == "runtime").to_numpy()]
    # Rounding to whole nanoseconds takes away the error of summing floats.
    table: pd.DataFrame = (
        spans.groupby(["name", "kind"], observed=True).sum().round(3).reset_index()
    )
    table["name"] = names.take(table["name"].to_numpy()).astype(str)
    table["kind"] = table["kind"].cat.remove_unused_categories()
    return table.sort_values("self_host_us", ascending=False, kind="stable", ignore_index=True)


def memory_by_op(ops: pd.DataFrame, memory: pd.DataFrame) -> pd.DataFrame:
    parent = _positions(ops["parent"])
    is_call = (ops["kind"] == "operator").to_numpy() & ~_repeats_parent(ops, parent)
    name_codes = ops["name"].cat.codes.to_numpy()
    names = ops["name"].cat.categories
    call = _tree.nearest(_positions(memory["op_row"]), parent, is_call)

    devices = sorted(memory["device"].unique())
    sums = np.zeros((len(devices), len(names), 7), dtype=np.int64)
    for device, device_sums in zip(devices, sums, strict=True):
        counted = (memory["device"] == device).to_numpy() & (call != ROOT)
        size = memory["bytes"].to_numpy()[counted]
        own = np.zeros((len(ops), 3), dtype=np.int64)
        np.add.at(own, call[counted], np.column_stack([size, size.clip(min=0), size > 0]))
        total = _tree.sum_upward(own, parent, ops["depth"].to_numpy())
        np.add.at(device_sums, name_codes[is_call], np.column_stack([own, total, is_call])[is_call])

    device_at, name_at = np.nonzero(sums[:, :, :-1].any(axis=2))
    table = pd.DataFrame(sums[device_at, name_at], columns=[*_OWN_MEMORY, *_TOTAL_MEMORY, "calls"])
    table.insert(0, "name", names.take(name_at).astype(str))
    table.insert(0, "device", pd.Index(devices).take(device_at).astype(str))
    return table.sort_values(["device", "name"], ignore_index=True)


def _positions(rows: pd.Series) -> Integers:
    return rows.to_numpy(dtype=np.int64, na_value=ROOT)


def _repeats_parent(ops: pd.DataFrame, parent: Integers) -> NDArray[np.bool_]:
    """Mark operators that only pass a call on to another overload, which PyTorch counts once."""
    is_operator = (ops["kind"] == "operator").to_numpy()
    is_child = is_operator & (parent != ROOT)
    children = np.bincount(parent[is_child], minlength=len(ops))
    name = ops["name"].cat.codes.to_numpy()
    repeats: NDArray[np.bool_] = (
        is_child & is_operator[parent] & (children[parent] == 1) & (name[parent] == name)
    )
    return repeats
