"""The runs that a query chooses from: a snapshot's folders, joined and split as it asks."""

from typing import NamedTuple

from tbframe._hparams.finder import finder_of
from tbframe._runs.joining import join_folders
from tbframe._runs.run import Place, Run
from tbframe._runs.snapshot import Snapshot
from tbframe._runs.splitting import split
from tbframe._util.names import Selector, natural_key


class Trainings(NamedTuple):
    #: In natural order. A run that is as it was at the last refresh keeps its object.
    runs: dict[str, Run]
    #: By folder, why it was joined or not.
    notes: dict[str, str]
    #: The selectors in ``join`` that match no folder.
    unmatched: list[Selector]
    #: For each run that was split, the names of its parts.
    parts: dict[str, list[str]]


def trainings_of(snapshot: Snapshot, *, is_split: bool = False) -> Trainings:
    """Call it through ``Snapshot.restoring``."""
    if not is_split and snapshot.options.join is False:
        return Trainings(snapshot.runs, {}, [], {})
    if (Trainings, is_split) not in snapshot.memo:
        snapshot.memo[Trainings, is_split] = (_split if is_split else _join)(snapshot)
    trainings: Trainings = snapshot.memo[Trainings, is_split]
    return trainings


def _join(snapshot: Snapshot) -> Trainings:
    folders = {name: run.members[0].folder for name, run in snapshot.runs.items()}
    roots = {Place(*root) for root in snapshot.source.roots()}
    joined = join_folders(
        folders, snapshot.options.join, roots, snapshot.store, finder_of(snapshot)
    )
    before, runs = snapshot.kept.get(_join, {}), {}
    for training in joined.trainings:
        known = before.get(training.name) or snapshot.runs.get(training.name)
        runs[training.name] = (
            known if known and known.members == training.members else training.run()
        )
    snapshot.kept[_join] = runs = _in_order(runs, snapshot.runs)
    return Trainings(runs, joined.notes, joined.unmatched, {})


def _split(snapshot: Snapshot) -> Trainings:
    whole, before = trainings_of(snapshot), snapshot.kept.get(_split, {})
    found = {
        run: before.get(run) or split(run, snapshot.store, finder_of(snapshot))
        for run in whole.runs.values()
    }
    snapshot.kept[_split] = found
    for part in (part for parts in found.values() if parts[1:] for part in parts):
        while part.name in whole.runs:  # A folder is called just that.
            part.name += "#"
    runs = _in_order({part.name: part for parts in found.values() for part in parts}, whole.runs)
    names = {run.name: [part.name for part in parts] for run, parts in found.items() if parts[1:]}
    return whole._replace(runs=runs, parts=names)


def _in_order(runs: dict[str, Run], ordered: dict[str, Run]) -> dict[str, Run]:
    """Sorting thousands of names takes longer than joining them, and is seldom needed."""
    if runs.keys() <= ordered.keys():
        return {name: runs[name] for name in ordered if name in runs}
    return {name: runs[name] for name in sorted(runs, key=natural_key)}
