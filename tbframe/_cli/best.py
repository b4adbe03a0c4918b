"""``tbframe best``."""

import re
from argparse import Namespace
from dataclasses import replace

import pandas as pd

from tbframe import _analysis
from tbframe._cli.commands import query_of, unopened
from tbframe._cli.tables import print_table
from tbframe._query import open_scan
from tbframe._util.names import natural_key, suggest

_OF_GROUPS = ["mean", "std", "ci_low", "ci_high", "min", "max", "n", "nonfinite"]


def best(arguments: Namespace) -> None:
    """Rank runs by the best value of a tag, with the hyperparameters that differ.

    With --by, rank groups of runs by the mean of their best values.
    """
    tag, by = arguments.tag, arguments.by
    query = replace(query_of(arguments), tags=[re.compile(rf"\A{re.escape(tag)}\Z")])
    query = replace(query, hparams=[name for name in by or () if name != "run"] or True)
    snapshot = unopened(arguments)
    with open_scan(snapshot, query, first=True) as scan:
        tags = sorted((t for kind, t in scan.lineage.series if kind == "scalars"), key=natural_key)
        if tag not in tags:
            raise ValueError(f"No run has the scalar tag {tag!r}. {suggest(tag, tags, 'tag')}")
        names = list(scan.hparams(quiet=True).columns) if by else []
        for name in by or ():
            if name not in names:
                hint = suggest(name, names[1:], "hyperparameter")
                raise ValueError(f"No run has the hyperparameter {name!r}. {hint}")
        frame = scan.frame()
    if frame.empty:
        raise ValueError(f"No value of {tag!r} is selected. 'tbframe ls' lists its steps.")
    table = _analysis.best(frame, tag, arguments.mode, by=by)
    if by:
        table = table[[*table.columns[: len(by)], *_OF_GROUPS]]
        table = table if table["nonfinite"].any() else table.drop(columns="nonfinite")
    else:
        shown = table.columns[: list(table.columns).index("value") + 1]
        table = table[[name for name in table if name in shown or _differs(table[name])]]
    print_table(table.head(arguments.top), as_json=arguments.json)


def _differs(column: pd.Series) -> bool:
    return len(set(map(repr, column.tolist()))) > 1
