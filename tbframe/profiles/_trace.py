"""PyTorch profiler traces as frames."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tbframe._index import Cache, Store, Tables, derive
from tbframe._query import is_json_name, is_trace
from tbframe._sources import Paths, Source, nothing_found
from tbframe._storage import Reader, StoredFile
from tbframe._util.messages import plural, printable, require
from tbframe._util.names import natural_key
from tbframe.profiles import _files, _summaries, _tables

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_WHAT = "PyTorch profiler traces"
_ROW_COLUMNS = ("parent", "op_row")
_NULLABLE = {
    "parent": pd.Int64Dtype(),
    "op_row": pd.Int64Dtype(),
    "address": pd.UInt64Dtype(),
    "total_allocated": pd.Int64Dtype(),
    "total_reserved": pd.Int64Dtype(),
}


@dataclass(frozen=True, eq=False, repr=False)
class Trace:
    """The spans and memory records of one or more trace files, as ``read_trace`` returns them.

    Times are microseconds from the first span or record of the file named in ``trace``.

    Attributes
    ----------
    ops : DataFrame
        A row per span, in order of start: ``trace``, ``name``, ``kind``, ``process``, ``thread``,
        ``parent`` (a row of this frame), ``depth``, ``start_us``, ``duration_us``,
        ``self_host_us``, ``total_host_us``, ``self_device_us`` and ``total_device_us``.
    memory : DataFrame
        A row per allocation or free, in order: ``trace``, ``time_us``, ``process``, ``thread``,
        ``device``, ``bytes`` (negative for a free), ``address``, ``total_allocated``,
        ``total_reserved``, ``in_op`` (false outside every operator), ``op`` (the innermost
        operator), ``parent_op``, ``allocated_by`` and ``op_row`` (a row of ``ops``).
    files : DataFrame
        A row per file: ``trace``, ``file``, ``start`` and ``hardware``.
    """

    ops: pd.DataFrame
    memory: pd.DataFrame
    files: pd.DataFrame

    def __repr__(self) -> str:
        return (
            f"<tbframe.profiles.Trace of {plural(len(self.files), 'file')}: "
            f"{plural(len(self.ops), 'span')}, {plural(len(self.memory), 'memory record')}>"
        )

    def time_by_op(self) -> pd.DataFrame:
        """Sum the time of each operator, annotation and runtime call, most self host time first.

        The self columns count every microsecond once: device time belongs to the operator that
        launched the work, and work that none launched has a row of its own. Totals include
        callees, so they do not add up. All steps share the name ``ProfilerStep*``.

        Returns
        -------
        DataFrame
            ``name``, ``kind``, ``calls``, ``self_host_us``, ``total_host_us``,
            ``self_device_us`` and ``total_device_us``, over all files.

        Examples
        --------
        >>> from tbframe.profiles import read_trace
        >>> times = read_trace("profiles/wide.pt.trace.json.gz").time_by_op()
        >>> times.set_index("name").loc[["forward", "aten::addmm"], "calls"].tolist()
        [2, 4]
        """
        return _summaries.time_by_op(self.ops)

    def memory_by_op(self) -> pd.DataFrame:
        """Sum what each operator allocated and freed on each device, as TensorBoard's plugin does.

        An increase is allocations less frees. The self columns cover the operator's own records,
        and the others add its callees'. Records outside every operator are only in ``memory``.

        Returns
        -------
        DataFrame
            ``device``, ``name``, ``self_increase_bytes``, ``self_allocated_bytes``,
            ``self_allocations``, ``increase_bytes``, ``allocated_bytes``, ``allocations`` and
            ``calls``, over all files, ordered by device and name.

        Examples
        --------
        >>> from tbframe.profiles import read_trace
        >>> sizes = read_trace("profiles/wide.pt.trace.json.gz").memory_by_op()
        >>> sizes.loc[sizes["name"] == "aten::relu", "allocated_bytes"].tolist()
        [1048576]
        """
        return _summaries.memory_by_op(self.ops, self.memory)

    def plot_memory(self, *, device: str | None = None, ax: Axes | None = None) -> Figure:
        """Draw allocated memory over time, a line per file and device, each with its peak.

        Parameters
        ----------
        device : str, optional
            Draw only this one, such as ``"cpu"`` or ``"cuda:0"``.
        ax : matplotlib.axes.Axes, optional
            Where to draw. A new figure by default.

        Examples
        --------
        >>> from tbframe.profiles import read_trace
        >>> figure = read_trace("profiles/wide.pt.trace.json.gz").plot_memory()
        >>> figure.savefig("memory.png")
        """
        require("matplotlib", "notebook")
        from tbframe.profiles import _charts

        return _charts.memory_timeline(self.memory, device, ax)


def read_trace(
    path: Paths,
    *,
    cache: Cache = True,
    storage_options: Mapping[str, Any] | None = None,
) -> Trace:
    """Read traces of the PyTorch profiler: plain or gzip, from any version.

    Parameters
    ----------
    path : path, list of paths or dict
        A file, folder, glob or URL. In a folder, JSON files that are not traces are passed over.
    cache : bool or path
        Where to keep the parsed tables, as in ``read_tfevents``.
    storage_options : dict, optional
        Passed to fsspec for a URL.

    Raises
    ------
    tbframe.errors.ProfileError
        If a trace is truncated, or a file that was named is not a trace.

    Examples
    --------
    >>> from tbframe.profiles import read_trace
    >>> trace = read_trace("profiles/wide.pt.trace.json.gz")
    >>> trace.ops.loc[trace.ops["name"] == "aten::addmm", "depth"].tolist()
    [3, 3, 3, 3]
    """
    files = _find(Source(path, storage_options))
    parts = []
    with Store(cache).session() as store:
        for file in files.values():
            with _files.blaming(file):
                parts.append(derive(store, file, _tables.FORMAT, _tabulate).tables)
    ops, memory, listing = (
        _joined(parts, table, list(files)) for table in ("ops", "memory", "files")
    )
    listing.insert(1, "file", [printable(file.location) for file in files.values()])
    return Trace(ops, memory, listing)


def _tabulate(reader: Reader) -> Tables:
    return _tables.tabulate(_files.contents(reader))


def _find(source: Source) -> dict[str, StoredFile]:
    """Name each trace by its file and, if they lie in several, its folder."""
    runs = source.find(is_json_name, required=_WHAT)
    # What gets past a filter that wants nothing was asked for by name.
    named = {file.location for files in source.find(lambda _: False).values() for file in files}
    found = [
        (run, file)
        for run, files in runs.items()
        for file in files
        if file.location in named or is_trace(file)
    ]
    if not found:
        raise nothing_found(str(source), _WHAT, exists=True)
    one_folder = len({run for run, _ in found}) == 1
    names = {
        printable(file.name if one_folder else f"{run}/{file.name}"): file for run, file in found
    }
    return {name: names[name] for name in sorted(names, key=natural_key)}


def _joined(parts: list[Tables], which: str, names: list[str]) -> pd.DataFrame:
    tables, first_row = [], 0
    for part in parts:
        table = part[which]
        for at, column in enumerate(table.column_names):
            if first_row and column in _ROW_COLUMNS:
                table = table.set_column(at, column, pc.add(table[column], first_row))
        tables.append(table)
        first_row += len(part["ops"])
    joined = pa.concat_tables(tables)
    codes = np.repeat(np.arange(len(tables)), [len(table) for table in tables])
    columns: dict[str, Any] = {"trace": pd.Categorical.from_codes(codes, pd.Index(names))}
    for name in joined.column_names:
        mapper = {joined[name].type: _NULLABLE[name]}.get if name in _NULLABLE else None
        columns[name] = joined[name].to_pandas(types_mapper=mapper)
    # The copy frees the frame from Arrow's read-only buffers.
    return pd.DataFrame(columns, copy=True)
