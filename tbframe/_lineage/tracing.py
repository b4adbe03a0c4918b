"""Make the lineage table."""

import math
from collections.abc import Sequence

import numpy as np

from tbframe._events import PLACEHOLDER
from tbframe._hparams.conflicts import conflicts, settings
from tbframe._hparams.finder import Finder, Part
from tbframe._index import Pieces, Store
from tbframe._kinds import GRAPH_PLUGINS
from tbframe._lineage import run as judged
from tbframe._lineage.joining import join_folders
from tbframe._lineage.options import Joining, RestartPolicy
from tbframe._lineage.restarts import attempts, verdict_of
from tbframe._lineage.settings import parts_of
from tbframe._lineage.splitting import split
from tbframe._lineage.table import Edit, Fate, Lineage, Row, Run
from tbframe._sources import Inventory
from tbframe._util.arrays import LOWEST

_CAUSES = {"rerun": "a rerun", "extra": "a later value at the same step"}


def trace_lineage(
    inventory: Inventory, finder: Finder, store: Store, joining: Joining, restarts: RestartPolicy
) -> Lineage:
    """Say for each file which run it is in, and what it gives to it."""
    folders = {}
    for at, name in enumerate(inventory.names):
        files = inventory.logs_in(at)
        logs = [inventory.manifests[file] for file in files]
        ids = {log.file.location: file for log, file in zip(logs, files, strict=True)}
        folders[name] = judged.Folder(name, inventory.place(at), logs, logs, ids)
    evidence, notes, join = _Evidence(inventory, finder), dict[str, str](), joining.join
    runs = [judged.Run.of(folder) for folder in folders.values()]
    if join is not False:
        trainings, notes, _ = join_folders(folders, join, inventory.roots, store, evidence)
        runs = [training.run() for training in trainings]
    if restarts == "split":
        taken, parts = {run.name for run in runs}, [split(run, store, evidence) for run in runs]
        for part in (part for each in parts if each[1:] for part in each):
            while part.name in taken:  # A folder is called just that.
                part.name += "#"
        runs = [part for each in parts for part in each]
    alone = "its folder is not joined, as it is no part or resume of another"
    listed = []
    for run in runs:
        verdict, rows = verdict_of(run, store), []
        is_judged = isinstance(join, bool | str) and join and len(run.members) == 1
        counted = attempts(run)
        for at, row in enumerate(_rows(run)):
            note = notes.get(run.owners[at].folder.name, alone if is_judged else "")
            reason = "; ".join(filter(None, [verdict.reasons[at], note]))
            row = row._replace(role=verdict.roles[at], reason=reason)
            if restarts == "keep":
                rows.append(row._replace(attempts=tuple(counted[at].tolist())))
            else:
                rows.append(row._replace(edits=_edits(run, at, store)))
        listed.append(Run(inventory, run.name, rows, None, run.members[0].folder.period))
    return Lineage.of(inventory, restarts == "keep", listed)


def _rows(run: judged.Run) -> list[Row]:
    return [
        Row(owner.folder.ids[log.file.location], owner.tag_map)
        for log, owner in zip(run.logs, run.owners, strict=True)
    ]


def _edits(run: judged.Run, at: int, store: Store) -> tuple[Edit, ...]:
    verdict, log, edits = verdict_of(run, store), run.logs[at], []
    for (scan_id, series, section), (step, by) in verdict.cuts.items():
        if scan_id != log.scan_id:
            continue
        low = LOWEST if step == -math.inf else int(step)
        cause = "a resume" if by == at else _CAUSES.get(verdict.roles[by], "a resume")
        fate = Fate.ABSENT if series[0] == PLACEHOLDER else Fate.DROPPED
        if fate == Fate.DROPPED and verdict.roles[by] == "extra":
            old, new = (
                set(Pieces.of([each], [series], store).load(["value"])["value"].tolist())
                for each in (log, run.logs[by])
            )
            is_graph = log.plugins().get(series[1]) in GRAPH_PLUGINS
            fate = Fate.REPEATED if (old <= new if series[0] == "scalars" else is_graph) else fate
        if low > LOWEST:
            edits.append(Edit(series, section, high=low - 1))
        edits.append(Edit(series, section, low, fate=fate, by=run.logs[by].file.name, cause=cause))
    return tuple(edits)


class _Evidence:
    conflicts = staticmethod(conflicts)

    def __init__(self, inventory: Inventory, finder: Finder) -> None:
        self._inventory, self._finder = inventory, finder

    def logged(self, folders: Sequence[judged.Folder]) -> list[judged.Values]:
        return self._finder.logged([[f.ids[log.file.location] for log in f.logs] for f in folders])

    def settings(self, runs: Sequence[judged.Run]) -> tuple[list[judged.Values], list[bool]]:
        asked: list[list[Part]] = [parts_of(Run(self._inventory, "", _rows(run))) for run in runs]
        values, faults = self._finder.values_of(asked)
        is_damaged = (np.any([d.is_fault for f in run.files for d in f.damage]) for run in runs)
        return list(map(settings, values)), [
            not (a or b) for a, b in zip(faults, is_damaged, strict=True)
        ]
