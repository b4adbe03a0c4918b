"""For answers that come in parts: hyperparameter columns with the same names and types in all."""

import pandas as pd

from tbframe._hparams.table import with_hparams


def hparam_columns(
    empty: pd.DataFrame, table: pd.DataFrame, wanted: bool | list[str]
) -> pd.DataFrame:
    """The columns that a whole frame like ``empty`` would gain, indexed by run name."""
    row_per_run = empty.reindex(table.index).assign(run=table["run"])
    columns = with_hparams(row_per_run, table, wanted).drop(columns=list(empty.columns))
    return columns.set_axis(table["run"].astype(str))


def with_run_columns(part: pd.DataFrame, columns: pd.DataFrame | None) -> pd.DataFrame:
    """Give each row of a part its run's row of ``columns``."""
    if columns is None:
        return part
    runs = part["run"].cat
    rows = columns.index.get_indexer(runs.categories)[runs.codes.to_numpy()]
    return pd.concat([part, columns.reset_index(drop=True).take(rows).set_axis(part.index)], axis=1)
