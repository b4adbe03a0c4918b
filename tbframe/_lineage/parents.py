"""The rule across folders: which job does a job go on from? A wrong join is worse than none."""

from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np

from tbframe._conventions import may_be_attempts
from tbframe._hparams import resume_of
from tbframe._lineage.agreement import Agreement
from tbframe._lineage.beginnings import Beginning
from tbframe._lineage.ends import Ends, Reach
from tbframe._lineage.jobs import Job
from tbframe._lineage.resuming import is_large_branch
from tbframe._lineage.signs import (
    are_phases,
    has_checkpoint,
    has_epoch_fallen,
    is_named_by,
    logs_again,
    logs_other_tags,
)
from tbframe._lineage.tree import Tree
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
    #: Why an overlap of steps is not evidence enough to join them, if it is not.
    doubt: str = ""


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
        declared = self._by_settings(job, beginning, reach)
        parent = self._by_steps(job, beginning, reach) if declared is None else declared
        if isinstance(parent, str):
            self.reasons[job] = parent
            self._orphans.add(job)
            return
        self._roots[job] = self._roots[parent]
        start, low, high = beginning.start, reach.low[parent], reach.high[parent]
        end = self._ends.steps(beginning.series).high[job]
        if beginning.is_by_epoch:
            self.links[job] = Link(parent, int(self._ends.steps(beginning.series).high[parent]))
        elif start.step > high:
            self.links[job] = Link(parent, int(high), high, end)
        else:
            interval = start.stride or reach.interval[parent]
            is_large = is_large_branch(start.step, interval, low, high)
            doubt = self._doubt(beginning, parent, end == high) if declared is None else ""
            self.links[job] = Link(parent, int(start.step - interval), high, end, is_large, doubt)

    def _doubt(self, beginning: Beginning, parent: int, ends_alike: bool) -> str:
        """Any job that is long enough has passed a given step."""
        if ends_alike:
            doubt = "it ends at the very same step, as a run like it would"
        elif int(self._roots[parent]) in self._orphans:
            doubt = "that begins late too"
        elif logs_other_tags(beginning.launch, self._ends.latest(parent, beginning.series)):
            doubt = "it logs other tags"
        else:
            return ""
        # Equal values would not settle it: runs with one seed have them too.
        return "" if self._has_checkpoint(beginning, parent) else doubt

    def _singled_out(self, beginning: Beginning, jobs: list[int]) -> list[int]:
        """Those that a second sign speaks for."""
        latest = (self._ends.latest(job, beginning.series) for job in jobs)
        shown = list(compress(jobs, (logs_again(beginning.launch, each) for each in latest)))
        if len(shown) == 1:
            return shown
        return [job for job in shown or jobs if self._has_checkpoint(beginning, job)]

    def _has_checkpoint(self, beginning: Beginning, job: int) -> bool:
        return has_checkpoint(beginning, self._jobs[job], self._tree.levels_alone(job))

    def _ended_before(self, job: int, others: Array) -> Array:
        is_before = self._ends.last_time[others] <= self._ends.first_time[job]
        return np.asarray(others[is_before & (others != job)])

    def _declared(self, job: int) -> Array:
        named = self._tree.named(job, resume_of(self._agreement.values[job]))
        is_earlier = self._ends.first_time[named] < self._ends.first_time[job]
        return np.asarray(named[is_earlier & self._ends.has_scalars[named]])

    def _by_settings(self, job: int, beginning: Beginning, reach: Reach) -> int | str | None:
        if (resume := resume_of(self._agreement.values[job])).is_refused:
            return "its settings say that it resumes none"
        if not len(named := self._declared(job)):
            return None
        named = named[self._ends.last_time[named].argsort(kind="stable")]
        if len(fitting := np.concatenate(reach.fitting(named)[::-1])):
            # The settings of lone parents are read later, all at once.
            agreeing = self._agreement.agreeing(job, fitting) if len(fitting) > 1 else fitting
            return int((agreeing if len(agreeing) else fitting)[-1])
        # It was killed with some steps unflushed.
        for earlier in named[reach.high[named] < reach.first][-1:].tolist():
            if resume.pattern or is_named_by(resume.paths, self._jobs[earlier], beginning):
                return int(earlier)
        return None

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
        jobs, by_end = self._jobs, self._ends.last_time[matches].argsort(kind="stable")
        if len(matches) > _MOST_MATCHES:
            return f"it could go on from any of {len(matches):,} jobs"
        heads = self._latest_of_lines(matches[by_end].tolist())
        if not (heads := [each for each in heads if not are_phases(jobs[each], jobs[job])]):
            return "it is another phase than the job before it"
        heads = [each for each in heads if not has_epoch_fallen(beginning, each, self._ends)]
        if not heads:
            return "its epoch is back at the start"
        parent, listed = heads[-1], some(sorted(jobs[each].name for each in heads))
        others = candidates[self._roots[candidates] != self._roots[parent]]
        if heads[1:] or not self._is_beyond_chance(parent, others, reach, is_seamless):
            if len(shown := self._singled_out(beginning, heads)) != 1 and heads[1:]:
                return f"it could resume any of {listed}"
            if not shown:
                return f"it fits {listed} only by steps that could be chance"
            [parent] = shown
        if not self._agreement.are_comparable(parent, job):
            return f"its hyperparameters or those of {jobs[parent].name!r} could not be read"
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
            and may_be_attempts(self._jobs[first].place.path, self._jobs[second].place.path)
            and not self._agreement.conflicts(first, second)
        )

    def _is_beyond_chance(
        self, parent: int, others: Array, reach: Reach, is_seamless: bool
    ) -> bool:
        """Among many jobs that log alike, some end at any given step."""
        is_fine = is_seamless and len(others) * reach.window <= _COINCIDENCE * reach.first
        if is_fine or not len(others):
            return True
        # In a queue of jobs that all begin late, each follows the last by chance.
        last_time = self._ends.last_time
        return (
            bool(last_time[parent] > last_time[others].max())
            and int(self._roots[parent]) not in self._orphans
        )
