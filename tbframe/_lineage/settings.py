"""The settings of runs, from those of their folders and files."""

import math
from collections.abc import Iterable, Mapping

from tbframe._hparams import Finder, Found, Part, Values, conflicts
from tbframe._lineage.table import Lineage, Row, Run
from tbframe._util.garbage import collection_paused


def parts_of(run: Run) -> list[Part]:
    """The latest of the folders that were joined has the last word, ahead of any subfolder."""
    by_folder: dict[int, list[Row]] = {}
    for row in reversed(run.rows):
        by_folder.setdefault(int(run.inventory.folder[row.file]), []).append(row)
    folders = sorted(by_folder, key=lambda folder: not by_folder[folder][0].tag_map.is_main)
    parts = []
    for folder in folders:
        rows = by_folder[folder][::-1]
        files = tuple(row.file for row in rows if row.role != "evaluation")
        evaluations = tuple(row.file for row in rows if row.role == "evaluation")
        if files:  # A job that only evaluates has settings of its own, which are not the run's.
            parts.append(Part(folder, files, run.period, evaluations))
    return parts


@collection_paused()
def settings_of(lineage: Lineage, finder: Finder, read: Mapping[str, set[int]] = {}) -> Found:
    """``read`` has, for runs of several files, those that gave rows."""
    folders, files = (each[lineage.starts[:-1]].tolist() for each in (lineage.folder, lineage.file))
    asked = [
        [Part(folder, (file,), period)]
        for folder, file, period in zip(folders, files, lineage.period, strict=True)
    ]
    several = (lineage.starts[1:] - lineage.starts[:-1] > 1).nonzero()[0].tolist()
    for at in several:
        asked[at] = parts_of(lineage[at])
    values, faults = finder.values_of(asked)
    mixed = {}
    for at in several:
        if (name := lineage.name[at]) in read:
            latest = int(lineage.file[lineage.starts[at + 1] - 1])
            then = _as_they_were(asked[at], read[name] - {latest}, finder)
            if keys := _differences(finder.values_of([[part] for part in then])[0], values[at]):
                mixed[name] = keys
    by_run = dict(zip(lineage.names, values, strict=True))
    return Found(by_run, list(dict.fromkeys(fault for own in faults for fault in own)), mixed)


def _as_they_were(parts: list[Part], files: set[int], finder: Finder) -> list[Part]:
    """A run's folders at the times when some of its files were written."""
    found = []
    for part in parts:
        logged = finder.logged([[file] for file in part.files])
        stating = [at for at, values in enumerate(logged) if values]
        # Each file was logged under the values of the latest that states any, or else of the first.
        latest, ends = stating[0] if stating else 0, set()
        for at, file in enumerate(part.files):
            latest = at if logged[at] else latest
            if file in files and (len(parts) > 1 or not stating or at < stating[-1]):
                ends.add(latest + 1)
        found += [Part(part.folder, part.files[:end], (-math.inf, math.inf)) for end in ends]
    return found


def _differences(earlier: Iterable[Values], latest: Values) -> list[str]:
    return sorted({key for values in earlier for key in conflicts(values, latest, parallel=True)})
