"""Runs that are not independent samples of their group: reruns, twins and forks."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from tbframe import _conventions as conventions
from tbframe._analysis.columns import Integers, Mask
from tbframe._analysis.series import setting_names
from tbframe._analysis.survey import Survey
from tbframe._health import begins_late, setting_codes
from tbframe._util.messages import some
from tbframe._util.names import split_number
from tbframe.errors import PoolingWarning


def superseded(
    runs: pd.DataFrame, groups: Integers, among: Mask, is_finished: Mask, apart: Sequence[str] = ()
) -> Mask:
    """The trainings of a folder for which another, of that group and seed, stands.

    That is the latest to have finished, or else the latest. Where the latest has a number too, as
    with ``restarts="split"``, they all count. So do those that differ in a column of ``apart``.
    """
    result = np.zeros(len(runs), bool)
    folders, numbers = _trainings(runs)
    places = np.flatnonzero(among & folders.isin(folders[np.isinf(numbers)]).to_numpy())
    if np.isfinite(numbers[places]).any():
        places = places[np.lexsort([numbers[places], is_finished[places]])]
        seeds = setting_codes(runs, [*_seed_columns(runs), *apart])
        seen = pd.DataFrame({"folder": folders, "group": groups, "seed": seeds}).take(places)
        result[places] = seen.duplicated(keep="last")
    return result


def has_reruns(runs: pd.DataFrame) -> bool:
    return bool(np.isfinite(_trainings(runs)[1]).any())


def real_settings(runs: pd.DataFrame) -> list[str]:
    """The columns that make two trainings differ, as an output folder does not."""
    return [
        name
        for name in setting_names(runs)
        if not conventions.is_incidental(str(name))
        or conventions.length_unit(name)
        # A name that runs share is that of a method, as CleanRL's exp_name is.
        or (conventions.role_of(name) == "name" and runs[name].astype(str).duplicated().any())
    ]


def pooling_warnings(found: Survey, groups: Integers, is_counted: Mask) -> list[PoolingWarning]:
    """Name the counted runs that repeat a seed of their group, or that go on from another run."""
    runs, messages = found.runs, []
    names = runs["run"].astype(str).to_numpy()
    if twins := _twins(runs, groups, is_counted):
        others = f", and so do {len(twins) - 1:,} more" if len(twins) > 1 else ""
        messages.append(
            f"{some(names[twins[0]].tolist())} have the same settings and the same seed, but "
            f"count as separate samples{others}. Leave out all but one, or add the column that "
            "tells them apart."
        )
    apart = np.where(is_counted, groups, -1)
    if (is_late := is_counted & begins_late(found.curves, pd.factorize(apart)[0])).any():
        messages.append(
            f"Counted as seeds, but beginning later than the others of their group, as a fork or "
            f"the rest of a training does: {some(names[is_late].tolist())}. Logs(path).files() "
            "says why each is a run of its own. Leave it out, or group by the setting it changes."
        )
    return [PoolingWarning(" ".join(messages))] if messages else []


def _twins(runs: pd.DataFrame, groups: Integers, is_counted: Mask) -> Sequence[Integers]:
    """Sets of runs, from different folders, with equal settings of which one is a seed."""
    if not (seeds := _seed_columns(runs)):
        return []
    places = np.flatnonzero(is_counted & runs[seeds].notna().any(axis=1).to_numpy())
    settings = setting_codes(runs, [*real_settings(runs), *seeds])
    table = pd.DataFrame({"folder": _trainings(runs)[0], "group": groups, "settings": settings})
    table = table.take(places).drop_duplicates(keep="last")
    table = table[table.duplicated(["group", "settings"], keep=False)]
    return [each.index.to_numpy() for _, each in table.groupby(["group", "settings"], sort=False)]


def _seed_columns(runs: pd.DataFrame) -> list[str]:
    return [name for name in setting_names(runs) if conventions.is_seed(str(name))]


def _trainings(runs: pd.DataFrame) -> tuple[pd.Series, np.ndarray]:
    """Each run's name less its number, as in ``name#2``, and that number or infinity."""
    parts = [split_number(str(name)) for name in runs["run"].tolist()]
    numbers = np.array([np.inf if number is None else number for _, number in parts], float)
    return pd.Series([folder for folder, _ in parts], dtype=object), numbers
