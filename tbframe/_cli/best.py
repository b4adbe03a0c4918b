"""``tbframe best``."""

from argparse import Namespace
from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from tbframe import _analysis
from tbframe._analysis import COUNTS, Estimate, Grouping, Measure
from tbframe._cli.commands import query_of, unopened
from tbframe._cli.tables import print_table
from tbframe._health import bears_on_status
from tbframe._query import Query, Snapshot, open_scan
from tbframe._util.names import natural_key, suggest

_OF_GROUPS = ["mean", "std", "ci_low", "ci_high", "min", "max", "n"]


def best(arguments: Namespace) -> None:
    tag, by = arguments.tag, arguments.by
    frame = read_for_scoring(unopened(arguments), query_of(arguments), tag, by or ())
    if not (frame["tag"] == tag).any():
        raise ValueError(f"No value of {tag!r} is selected. 'tbframe ls' lists its steps.")
    grouping = Grouping(by, unfinished=arguments.unfinished)
    measure = Measure(tag, arguments.mode, arguments.window)
    table = _analysis.best(frame, measure, grouping, Estimate().ci, with_tags=False)
    if by:
        counts = [
            name for name in COUNTS if name in table and (arguments.json or table[name].any())
        ]
        table = table[[*table.columns[: len(by)], *_OF_GROUPS, *counts]]
    else:
        has_news = arguments.json or (table["status"] != "finished").any()
        shown = table.columns[: list(table.columns).index("status" if has_news else "value") + 1]
        table = table[[name for name in table if name in shown or _differs(table[name])]]
    print_table(table.head(arguments.top), as_json=arguments.json)


def read_for_scoring(
    snapshot: Snapshot, query: Query, tag: str, by: Sequence[str] = ()
) -> pd.DataFrame:
    """The tag's rows, with the other tags and the settings that tell how each run ended."""
    with open_scan(snapshot, query, first=True) as scan:
        tags = sorted((t for kind, t in scan.lineage.series if kind == "scalars"), key=natural_key)
        names = list(scan.hparams(quiet=True).columns)
    if tag not in tags:
        raise ValueError(f"No run has the scalar tag {tag!r}. {suggest(tag, tags, 'tag')}")
    for name in by:
        if name not in names:
            hint = suggest(name, names[1:], "hyperparameter")
            raise ValueError(f"No run has the hyperparameter {name!r}. {hint}")
    # Naming a setting reveals it even if it is a secret. Of groups, only those in --by are printed.
    wanted = names[1:] if by else True
    query = replace(query, tags=[t for t in tags if t == tag or bears_on_status(t)], hparams=wanted)
    with open_scan(snapshot, query, quiet=True) as scan:
        return scan.frame()


def _differs(column: pd.Series) -> bool:
    return len(set(map(repr, column.tolist()))) > 1
