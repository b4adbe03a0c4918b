"""The settings of a folder or a file, which differences in them count, and their table."""

from tbframe._hparams.differences import Resume, conflicts, resume_of, settings, stated_name
from tbframe._hparams.finder import Finder, Found, Part
from tbframe._hparams.table import (
    Wanted,
    chosen_columns,
    hparam_columns,
    table_of,
    with_hparams,
    with_run_columns,
)
from tbframe._hparams.values import Values

__all__ = [
    "Finder",
    "Found",
    "Part",
    "Resume",
    "Values",
    "Wanted",
    "chosen_columns",
    "conflicts",
    "hparam_columns",
    "resume_of",
    "settings",
    "stated_name",
    "table_of",
    "with_hparams",
    "with_run_columns",
]
