"""The rule across folders: which job does a job go on from? A wrong join is worse than none."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tbframe._conventions import (
    checkpoint_steps,
    is_log_folder,
    is_phase,
    is_same_sweep,
    is_schedule,
)
from tbframe._hparams import resume_of
from tbframe._lineage.agreement import Agreement
from tbframe._lineage.beginnings import Beginning
from tbframe._lineage.ends import Ends, Reach
from tbframe._lineage.jobs import Job
from tbframe._lineage.roles import MOST_INTERVALS, is_large_branch
from tbframe._lineage.tree import Tree
from tbframe._storage import Pattern
from tbframe._util.arrays import Array
from tbframe._util.messages import some

#: With more possible parents than this, no attempt is made to single one out.
_MOST_MATCHES = 16
#: Steps are evidence enough if look-alike jobs would fit them less often than this.
_COINCIDENCE = 0.002


class Link(NamedTuple):
    """How a job goes on from its parent."""

    parent: int
    #: The last step that they share. None for a job that only evaluates.
    step: int | None
    #: The parent's last step, and the job's, on the curve that links them.
    parent_end: float = 0
    end: float = 0
    #: Whether the parent would lose half of what it had trained, or more.
    is_large: bool = False


class Parents:
    """Jobs are known by their places in a list, and are to be asked about in the order begun."""

    def __init__(self, jobs: Sequence[Job], tree: Tree, ends: Ends, agreement: Agreement) -> None:
        self._jobs, self._tree, self._ends, self._agreement = jobs, tree, ends, agreement
        self.links: dict[int, Link] = {}
        #: For a job that has no parent, why not.
        self.reasons: dict[int, str] = {}
        #: The first job of each one's line, and those first jobs that themselves begin late.
        self._roots, self._orphans = np.arange(len(jobs)), set[int]()

    def find_evaluated(self, job: int) -> None:
        """Link a job that only evaluates to the one that its settings name."""
        if len(named := self._declared(job)):
            self.links[job] = Link(int(named[self._ends.last_time[named].argmax()]), None)

    def find(self, job: int, beginning: Beginning) -> None:
        reach = self._ends.of(beginning)
        parent = self._by_settings(job, beginning, reach)
        if parent is None:
            parent = self._by_steps(job, beginning, reach)
        if isinstance(parent, str):
            self.reasons[job] = parent
            self._orphans.add(job)
            return
        self._roots[job] = self._roots[parent]
        start, low, high = beginning.start, reach.low[parent], reach.high[parent]
        if beginning.is_by_epoch or np.isnan(high):
            self.links[job] = Link(parent, start.step)
            return
        interval = start.stride or reach.interval[parent]
        is_large = is_large_branch(start.step, interval, low, high)
        step = int(min(high, start.step - interval) if start.step <= high else high)
        self.links[job] = Link(
            parent, step, high, self._ends.steps(beginning.series).high[job], is_large
        )

    def _ended_before(self, job: int, others: Array) -> Array:
        is_before = self._ends.last_time[others] <= self._ends.first_time[job]
        return np.asarray(others[is_before & (others != job)])

    def _declared(self, job: int) -> Array:
        named = self._tree.named(job, resume_of(self._agreement.values[job]))
        return named[
            (self._ends.first_time[named] < self._ends.first_time[job])
            & self._ends.has_scalars[named]
        ]

    def _by_settings(self, job: int, beginning: Beginning, reach: Reach) -> int | str | None:
        if resume_of(self._agreement.values[job]).is_refused:
            return "its settings say that it resumes none"
        if not len(named := self._declared(job)):
            return None
        named = named[self._ends.last_time[named].argsort(kind="stable")]
        fitting = np.concatenate(reach.fitting(named)[::-1])
        if len(fitting):
            return int(fitting[-1])
        # Any experiment has a version_0, so that name is believed only if the steps fit.
        earlier = named[reach.high[named] < reach.first]
        if len(earlier) and not is_log_folder(self._jobs[earlier[-1]].place.name):
            return int(earlier[-1])
        names = resume_of(self._agreement.values[job]).paths
        steps = [step for path in names for step in checkpoint_steps(path)]
        start = beginning.start
        is_named = any(0 <= start.step - step <= MOST_INTERVALS * start.interval for step in steps)
        return (
            int(earlier[-1])
            if len(earlier) and (is_named or self._is_home_named(earlier[-1], names))
            else None
        )

    def _is_home_named(self, job: int, paths: list[str]) -> bool:
        home = next(p for p in self._jobs[job].place.ancestry() if not is_log_folder(p.name))
        return any(home.name in path.split("/") for path in paths)

    def _by_steps(self, job: int, beginning: Beginning, reach: Reach) -> int | str:
        why = "no job beside it ended before it, near the step at which it begins"
        circles = [self._ended_before(job, circle) for circle in self._tree.circles(job)]
        circles = [circle[~np.isnan(reach.high[circle])] for circle in circles]
        if not circles or not any(map(len, reach.fitting(circles[-1]))):
            return why  # With no need to read their settings.
        for circle in circles:
            candidates = self._agreement.agreeing(job, circle)
            seamless, overlapping = reach.fitting(candidates)
            if len(seamless) or len(overlapping):
                matches = seamless if len(seamless) else overlapping
                return self._choose(job, beginning, reach, candidates, matches, len(seamless) > 0)
            if len(near := np.concatenate(reach.fitting(circle)[::-1])):
                keys = self._agreement.conflicts(job, other := int(near[-1]))
                why = f"it differs from {self._jobs[other].name!r} in {some(keys)}"
            if len(candidates):
                break
        return why

    def _choose(
        self,
        job: int,
        beginning: Beginning,
        reach: Reach,
        candidates: Array,
        matches: Array,
        is_seamless: bool,
    ) -> int | str:
        """Settle on one of the candidates whose steps fit, unless that could be chance."""
        last_time, names = self._ends.last_time, self._jobs
        if len(matches) > _MOST_MATCHES:
            return f"it could go on from any of {len(matches):,} jobs"
        heads = self._latest_of_lines(matches[last_time[matches].argsort(kind="stable")].tolist())
        heads = [each for each in heads if not _are_phases(names[each], names[job])]
        if not heads:
            return "it is another phase than the job before it"
        if beginning.launch.epoch and not beginning.is_by_epoch:
            heads = [each for each in heads if not self._has_epoch_fallen(beginning, each)]
            if not heads:
                return "its epoch is back at the start"
        parent = heads[-1]
        others = candidates[self._roots[candidates] != self._roots[parent]]
        if heads[1:] or (
            len(others) and not self._is_beyond_chance(parent, others, reach, is_seamless)
        ):
            shown = [each for each in heads if self._logs_again(beginning, each)]
            if len(shown) != 1:
                shown = [each for each in shown or heads if self._has_checkpoint(beginning, each)]
            if len(shown) != 1:
                listed = some(sorted(names[each].name for each in heads))
                return (
                    f"it could resume any of {listed}"
                    if heads[1:]
                    else f"it fits {listed} only by steps that could be chance"
                )
            [parent] = shown
        if not self._agreement.are_comparable(parent, job):
            return f"its hyperparameters or those of {names[parent].name!r} could not be read"
        return parent

    def _latest_of_lines(self, matches: list[int]) -> list[int]:
        """Leave out each job that a later one goes on from, or is another attempt at."""
        passed = set()
        for job in matches:
            while (link := self.links.get(job)) and link.parent in matches:
                passed.add(job := link.parent)
        for at, job in enumerate(matches):
            for later in matches[at + 1 :]:
                if self.is_second_attempt(job, later):
                    passed.add(job)
        return [job for job in matches if job not in passed]

    def is_second_attempt(
        self, first: int, second: int, ends: tuple[float, float] | None = None
    ) -> bool:
        """It began later, got further, and is named as a logger names the next attempt."""
        old, new = self.links.get(first), self.links.get(second)
        if not old or not new or old.parent != new.parent or old.step is None or new.step is None:
            return False
        reached, further = ends or (old.end, new.end)
        return bool(
            self._ends.last_time[first] <= self._ends.first_time[second]
            and new.step <= old.step
            and reached < further
            and is_same_sweep(self._jobs[first].place.path, self._jobs[second].place.path)
            and not self._agreement.conflicts(first, second)
        )

    def _is_beyond_chance(
        self, parent: int, others: Array, reach: Reach, is_seamless: bool
    ) -> bool:
        """Among many jobs that log alike, some end at any given step."""
        if is_seamless and len(others) * reach.window <= _COINCIDENCE * reach.first:
            return True
        # In a queue of jobs that all begin late, each follows the last by chance.
        last_time = self._ends.last_time
        return (
            bool(last_time[parent] > last_time[others].max())
            and int(self._roots[parent]) not in self._orphans
        )

    def _has_epoch_fallen(self, beginning: Beginning, parent: int) -> bool:
        assert beginning.launch.epoch
        first, stride = beginning.launch.first_epochs()
        last = self._ends.last_epochs(beginning.launch.epoch)[parent]
        if first.is_integer() and stride.is_integer():
            return bool(first < 1 <= last)
        # A fraction of an epoch grows with the steps, from 0 at step 0.
        start = beginning.launch.starts[beginning.launch.epoch]
        reached = self._ends.steps(beginning.launch.epoch).high[parent]
        expected = last * min(1.0, start.step / reached) if reached > 0 else 0
        return bool(first < 1 and 2 * first < expected)

    def _logs_again(self, beginning: Beginning, parent: int) -> bool:
        """Whether a resume logged again, to the bit, what a job logged after its checkpoint."""
        launch = beginning.launch
        for series in launch.witnesses:
            if not is_schedule(series[1]):
                steps, values = launch.extents.rows(launch.spans[series][0])
                theirs = self._ends.rows(parent, series)
                _, new, old = np.intersect1d(steps, theirs[0], return_indices=True)
                telling = {each for each in values[new].tolist() if not each.is_integer()}
                if len(telling) > 1 and np.array_equal(values[new], theirs[1][old]):
                    return True
        return False

    def _has_checkpoint(self, beginning: Beginning, parent: int) -> bool:
        """Whether a file of a job is named after the step from which another goes on."""
        place, start = self._jobs[parent].place, beginning.start
        for _ in range(self._tree.levels_alone(parent)):
            place = place.parent if is_log_folder(place.name) else place
        try:
            files = list(place.storage.find(Pattern(place.path), lambda name: True))
        except OSError:
            return False
        steps = (step for file in files for step in checkpoint_steps(file.path[len(place.path) :]))
        return any(start.step - start.interval - 1 <= step <= start.step + 1 for step in steps)


def _are_phases(one: Job, other: Job) -> bool:
    names = one.place.name, other.place.name
    return all(map(is_phase, names)) and not is_same_sweep(*names)
