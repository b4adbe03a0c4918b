"""``restarts="split"``: make each training in a run a run of its own."""

import math
from itertools import pairwise

from msgspec.structs import replace

from tbframe._index import Store
from tbframe._lineage.restarts import verdict_of
from tbframe._lineage.run import Evidence, Folder, Member, Run, Values


def split(run: Run, store: Store, evidence: Evidence) -> list[Run]:
    """A new training begins with a rerun of the last, or with other hyperparameters."""
    if len(run.logs) < 2:
        return [run]
    verdict = verdict_of(run, store)
    places = {log.scan_id: at for at, log in enumerate(run.logs)}
    latest_cut: dict[int, int] = {}
    for (scan_id, _, _), cut in verdict.cuts.items():
        if verdict.roles[cut.by] == "rerun" and places[scan_id] != cut.by:
            latest_cut[cut.by] = max(places[scan_id], latest_cut.get(cut.by, 0))
    alone = [replace(o.folder, logs=[log]) for log, o in zip(run.logs, run.owners, strict=True)]
    firsts, settings = [0], Values()
    for at, own in enumerate(evidence.logged(alone)):
        if latest_cut.get(at, -1) >= firsts[-1] or evidence.conflicts(settings, own, parallel=True):
            firsts.append(at)
            settings = {}
        settings |= own
    if len(firsts) == 1:
        return [run]

    times = [-math.inf, *(run.logs[at].first_time for at in firsts[1:]), math.inf]
    trainings = []
    for number, (first, stop) in enumerate(pairwise([*firsts, len(run.logs)])):
        own_logs, period = set(map(id, run.logs[first:stop])), (times[number], times[number + 1])
        members = [
            Member(part, tag_map)
            for folder, tag_map in run.members
            if (part := _part(folder, own_logs, period)).logs
        ]
        trainings.append(Run.joining(f"{run.name}#{number + 1}", members))
    return trainings


def _part(folder: Folder, own: set[int], period: tuple[float, float]) -> Folder:
    logs = [log for log in folder.logs if id(log) in own]
    # Copies go with the folder's first log.
    left_out = set(map(id, folder.logs if id(folder.logs[0]) in own else folder.files)) - own
    files = [file for file in folder.files if id(file) not in left_out]
    return replace(folder, files=files, logs=logs, period=period)
