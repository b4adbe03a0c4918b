"""Where TensorBoard's table of hyperparameters finds its metrics in a copy.

An experiment's summary names each metric by a tag and a *group*, which is the path from a trial's
folder to the folder that logs the tag. Joining and renaming change both.
"""

import os
from collections import Counter
from pathlib import Path

from tbframe._copy.destination import Folders
from tbframe._copy.editor import EXPERIMENT, Metric
from tbframe._copy.selection import Selection
from tbframe._events import HPARAMS, HPARAMS_TAG
from tbframe._lineage import Run
from tbframe._sources import Place


def moved_metrics(runs: list[Run], selection: Selection, folders: Folders) -> dict[Metric, Metric]:
    """The metrics that get another name, which is what most trials would call them."""
    if EXPERIMENT not in selection.hparams:
        return {}
    logs = [(run, *pair) for run in runs for pair in zip(run.logs, run.owners, strict=True)]
    trials: dict[Place, list[str]] = {}
    for run, log, owner in logs:
        if (HPARAMS, HPARAMS_TAG) in log.series():
            trials.setdefault(owner.place, []).append(run.name)
    votes: dict[Metric, Counter[Metric]] = {}
    for run, log, owner in logs:
        place = owner.place
        for trial in filter(trials.__contains__, place.ancestry()):
            home = run.name if run.name in trials[trial] else trials[trial][-1]
            old_group = place.path[len(trial.path) + 1 :] or "."
            group = Path(os.path.relpath(folders.of(run.name), folders.of(home))).as_posix()
            for series in log.series():
                kind, shown = owner.tag_map(series)
                if kind == "scalars" and (tag := selection.new_tags.get(shown)):
                    votes.setdefault((old_group, series[1]), Counter())[group, tag] += 1
    names = {old: counts.most_common(1)[0][0] for old, counts in votes.items()}
    return {old: new for old, new in names.items() if old != new}
