"""A query becomes a ``Scan``: a schema, batches and diagnostics, for every kind alike."""

from tbframe._query.arrow import record_batches
from tbframe._query.diagnostics import Diagnostics
from tbframe._query.graphs import GRAPH, META_GRAPH, graph_marks, graph_tensors
from tbframe._query.indexed import IndexedRows, select_pieces
from tbframe._query.listed import picked
from tbframe._query.problems import Problem, problem_table, report
from tbframe._query.query import Hparams, Query
from tbframe._query.rows import read_rows, with_series
from tbframe._query.scan import Scan, open_scan
from tbframe._query.selection import choose_names, folders_needed, renamed_tags
from tbframe._query.snapshot import ON_CORRUPT, OnCorrupt, Options, Snapshot
from tbframe._query.steps import Steps, parse_steps
from tbframe._query.thinning import thin
from tbframe._query.traces import is_json_name, is_trace, trace_table

__all__ = [
    "GRAPH",
    "META_GRAPH",
    "ON_CORRUPT",
    "Diagnostics",
    "Hparams",
    "IndexedRows",
    "OnCorrupt",
    "Options",
    "Problem",
    "Query",
    "Scan",
    "Snapshot",
    "Steps",
    "choose_names",
    "folders_needed",
    "graph_marks",
    "graph_tensors",
    "is_json_name",
    "is_trace",
    "open_scan",
    "parse_steps",
    "picked",
    "problem_table",
    "read_rows",
    "record_batches",
    "renamed_tags",
    "report",
    "select_pieces",
    "thin",
    "trace_table",
    "with_series",
]
