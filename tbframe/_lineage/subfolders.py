"""Find the subfolders that are parts of one job, such as ``train`` and ``validation``."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence

from tbframe._conventions import (
    is_keras_tag,
    is_phase,
    is_same_sweep,
    is_training_phase,
    may_be_parts,
    rank_of,
)
from tbframe._events import HPARAMS, HPARAMS_TAG, Series
from tbframe._hparams import Finder, Part, Values, conflicts
from tbframe._lineage.jobs import Job
from tbframe._lineage.launches import Lane
from tbframe._lineage.tag_map import TagMap
from tbframe._sources import Inventory, Place
from tbframe._util.messages import some
from tbframe._util.names import shapes_of


def join_subfolders(
    inventory: Inventory, folders: Sequence[int], finder: Finder, *, are_named: bool = False
) -> tuple[list[Job], dict[int, str]]:
    """The jobs that have parts, and by folder why it was joined or not.

    Folders that the user has ``named`` as one run need less evidence.
    """
    if not may_have_parts([inventory.paths[folder] for folder in folders]):
        return [], {}
    joiner = _Joiner(inventory, folders, finder, are_named)
    return joiner.jobs(), joiner.notes


def may_have_parts(paths: Sequence[str]) -> bool:
    """Whether any folder lies in another, or is named like a part. In most sweeps none does."""
    # Without their digits, the paths of a sweep are few. That can only turn a no into a yes.
    shapes = shapes_of(paths)
    return _may_have_parts(shapes) and _may_have_parts(paths)


def _may_have_parts(paths: Collection[str]) -> bool:
    split = [path.rpartition("/") for path in paths]
    if may_be_parts({each[2] for each in split}):
        return True
    above = {each[0] for each in split}
    everything = set(above)
    while above := {path.rpartition("/")[0] for path in above if path}:
        everything |= above
    return not everything.isdisjoint(paths)


class _Joiner:
    def __init__(
        self, inventory: Inventory, folders: Sequence[int], finder: Finder, are_named: bool
    ) -> None:
        self._inventory, self._finder, self._are_named = inventory, finder, are_named
        self._places = {folder: inventory.place(folder) for folder in folders}
        self._at = {place: folder for folder, place in self._places.items()}
        #: For each part, the folder that it is a part of.
        self._links: dict[Place, tuple[Place, Lane]] = {}
        self.notes: dict[int, str] = {}
        children: dict[Place, list[int]] = defaultdict(list)
        for place, folder in self._at.items():
            children[place.parent].append(folder)
        self._link_ranks()
        for parent, below in children.items():
            self._link_added(parent, below)
        self._link_phases(children)

    def jobs(self) -> list[Job]:
        inventory, at, links = self._inventory, self._at, self._links
        members: dict[Place, list[tuple[int, Lane]]] = {}
        names: dict[Place, str] = {}
        taken = set(inventory.names) if links else set()
        for place, (top, lane) in links.items():
            last = place
            while top in links:
                last, (top, outer) = top, links[top]
                tag_map = lane.tag_map._replace(prefix=outer.tag_map.prefix + lane.tag_map.prefix)
                lane = Lane(tag_map, lane.rank or outer.rank)
            if top not in members:
                members[top] = [(at[top], Lane())] if top in at else []
                names[top] = inventory.names[at[top]] if top in at else self._name(top, last, taken)
            members[top].append((at[place], lane))
        return [Job.of(inventory, names[top], top, own) for top, own in members.items()]

    def _name(self, top: Place, part: Place, taken: set[str]) -> str:
        """What to call a folder that has no logs of its own."""
        levels = part.path[len(top.path) :].count("/")
        name = "/".join(self._inventory.names[self._at[part]].split("/")[:-levels]) or top.name
        return name if name and name not in taken else "."

    def _link(self, folder: int, parent: Place, lane: Lane, why: str) -> None:
        self._links[self._places[folder]] = parent, lane
        self.notes[folder] = f"its folder is joined as {why}"

    def _refuse(self, folders: Iterable[int], why: str) -> None:
        self.notes.update(dict.fromkeys(folders, f"its folder is not joined, as {why}"))

    def _is_called(self, folder: int, name: str) -> bool:
        """A folder that the user gave another name is meant to stay apart."""
        return self._inventory.names[folder].endswith(name)

    def _link_ranks(self) -> None:
        jobs: dict[Place, dict[int, str]] = defaultdict(dict)
        for place, folder in self._at.items():
            job = next(above for above in place.ancestry() if rank_of(above.name) is None)
            if job != place and self._is_called(folder, rank := place.path[len(job.path) + 1 :]):
                jobs[job][folder] = rank
        for job, ranks in jobs.items():
            # A sweep over the rank of a matrix has no rank 0.
            numbers = [[rank_of(name) for name in rank.split("/")] for rank in ranks.values()]
            if all(map(any, numbers)) and not (job in self._at and [1] in numbers):
                continue
            logs = self._inventory.logs_in
            first, *others = self._finder.values_of([[Part(f, tuple(logs(f)))] for f in ranks])[0]
            if keys := {key for each in others for key in conflicts(first, each, parallel=True)}:
                self._refuse(ranks, f"those beside it differ in {some(sorted(keys))}")
                continue
            for folder, rank in ranks.items():
                self._link(folder, job, Lane(rank=rank), "one of its job's parallel writers")

    def _link_added(self, parent: Place, below: list[int]) -> None:
        """Link the folders of ``add_scalars`` and ``add_hparams``."""
        if not (above := [place for place in parent.ancestry() if place in self._at]):
            return
        for folder in below:
            if keyed := self._added_scalars(folder, above):
                self._link(
                    folder, keyed[0], Lane(TagMap(suffix=f"/{keyed[1]}")), "one of add_scalars"
                )
        added = list(filter(self._is_added_hparams, below)) if parent in self._at else []
        if added and (objection := self._objection(added, below, self._at[parent])):
            self._refuse(added, objection)
        else:
            for folder in added:
                self._link(folder, parent, Lane(TagMap(is_hparams=True)), "one of add_hparams")

    def _link_phases(self, children: dict[Place, list[int]]) -> None:
        phases = {
            parent: found
            for parent, below in children.items()
            if (found := self._phases(below, parent in self._at))
        }
        crowded = self._with_other_runs(phases) if phases else set()
        for parent, found in phases.items():
            is_run = parent in self._at
            if not is_run and (keys := self._differences(found)):
                self._refuse(found, f"those beside it differ in {some(keys)}")
            elif not is_run and parent in crowded:
                self._refuse(found, "other runs lie beside it")
            elif is_run or found[1:] or not self._stands_alone(found[0]):
                for folder in found:
                    tag_map = TagMap(f"{self._places[folder].name}/")
                    self._link(folder, parent, Lane(tag_map), "a phase of one training")

    def _stands_alone(self, folder: int) -> bool:
        """Whether a phase with no other is a run of its own, as Ultralytics's ``train`` is."""
        place = self._places[folder]
        if place in self._inventory.roots and "/" not in self._inventory.names[folder]:
            return not self._are_named
        is_keras = any(is_keras_tag(tag) for _, tag in self._series(folder))
        return is_training_phase(place.name) and not is_keras and not self._are_named

    def _series(self, folder: int) -> set[Series]:
        logs = self._inventory.logs_in(folder)
        return {each for file in logs for each in self._inventory.manifests[file].series()}

    def _logged(self, folders: Sequence[int]) -> list[Values]:
        return self._finder.logged([self._inventory.logs_in(folder) for folder in folders])

    def _is_added_hparams(self, folder: int) -> bool:
        """Whether it holds what ``add_hparams`` writes, and no training."""
        logs = [self._inventory.manifests[file] for file in self._inventory.logs_in(folder)]
        states = (HPARAMS, HPARAMS_TAG) in self._series(folder)
        return states and all(log.rows <= len(log.series()) for log in logs)

    def _added_scalars(self, folder: int, above: list[Place]) -> tuple[Place, str] | None:
        series = self._series(folder)
        if len(series) == 1 and (only := series.pop())[0] == "scalars":
            for place in above:
                if key := _scalars_key(self._places[folder].path[len(place.path) + 1 :], only[1]):
                    return place, key
        return None

    def _objection(self, added: list[int], below: list[int], parent: int) -> str | None:
        """Why folders that look like those of ``add_hparams`` are trials, if they are."""
        name = self._places[added[0]].name
        if any(is_same_sweep(self._places[other].name, name) for other in {*below} - {*added}):
            return "it is numbered like the trials beside it"
        *values, own = self._logged([*added, parent])
        keys = {key for each in values for key in each.keys() ^ values[0].keys()}
        keys.update(key for each in [*values, own] for key in conflicts(values[0], each))
        return f"calls of add_hparams differ in {some(sorted(keys))}" if keys else None

    def _phases(self, below: list[int], is_run: bool) -> list[int]:
        names = {f: self._places[f].name for f in below if self._places[f] not in self._links}
        found = [f for f, name in names.items() if is_phase(name) and self._is_called(f, name)]
        has_training = is_run or self._has_training(found)
        return [folder for folder in found if is_phase(names[folder], has_training=has_training)]

    def _has_training(self, phases: list[int]) -> bool:
        return any(is_training_phase(self._places[folder].name) for folder in phases)

    def _differences(self, phases: list[int]) -> list[str]:
        """With no training beside them, folders that log other values are a sweep."""
        if len(phases) == 1 or self._has_training(phases):
            return []
        first, *others = self._logged(phases)
        return sorted({key for values in others for key in conflicts(first, values)})

    def _with_other_runs(self, phases: dict[Place, list[int]]) -> set[Place]:
        """The folders that have a run at any depth below them, other than their own phases."""
        own = {self._places[folder] for found in phases.values() for folder in found}
        crowded: set[Place] = set()
        for place in self._at.keys() - self._links.keys():
            for above in (place.parent.parent if place in own else place.parent).ancestry():
                if above in crowded:
                    break
                crowded.add(above)
        return crowded


def _scalars_key(path: str, tag: str) -> str | None:
    """The key under which ``add_scalars`` would write this tag to this path below its folder."""
    start, key = path[: len(tag) + 1], path[len(tag) + 1 :]
    # tensorboardX nests folders, and replaces odd characters in the tag but not in their names.
    as_nested = start[:-1] == tag or re.sub(r"[^-/\w.]", "_", start[:-1]) == tag
    is_laid_out = start == f"{tag.replace('/', '_')}_" or (as_nested and start.endswith("/"))
    return key if key and is_laid_out else None
