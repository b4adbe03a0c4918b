"""Which jobs join their parent, and which are forks of it."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tbframe._hparams import Finder
from tbframe._lineage.agreement import Agreement
from tbframe._lineage.beginnings import Curves, beginning_of, begins_after_any
from tbframe._lineage.ends import Ends
from tbframe._lineage.jobs import Job
from tbframe._lineage.parents import Link, Parents
from tbframe._lineage.spans import Extents
from tbframe._lineage.tree import Tree, label_of
from tbframe._sources import Inventory
from tbframe._util.arrays import Array
from tbframe._util.messages import some


class Chains(NamedTuple):
    #: The jobs of each training that has several, in the order begun.
    joined: list[list[Job]]
    #: For the first job of each fork: its parent, and the last step that they share.
    forks: dict[Job, tuple[Job, int | None]]
    #: Why a job was joined or not, where there is something to say.
    notes: dict[Job, str]


def find_chains(
    jobs: list[Job],
    may_go_on: Array,
    curves: Curves,
    extents: Extents,
    inventory: Inventory,
    finder: Finder,
) -> Chains:
    """``may_go_on`` has, for each file, whether it may not be the beginning of a training."""
    doubtful = [at for at, job in enumerate(jobs) if any(may_go_on[file] for file in job.lanes)]
    extents.add(file for at in doubtful for file in jobs[at].lanes)
    launches = {at: jobs[at].launches(extents) for at in doubtful}
    late = {at: found for at, own in launches.items() if (found := beginning_of(own))}
    is_later = begins_after_any(inventory.manifests)
    late = {
        at: found
        for at, found in late.items()
        if not found.is_by_epoch or is_later[found.launch.log_of[found.series].file]
    }
    scoring = [at for at, own in launches.items() if not any(each.witnesses for each in own)]
    if not late and len(scoring) in (0, len(jobs)):
        return Chains([], {}, {})
    is_final = inventory.is_final[inventory.folder]
    final = {at for at in doubtful if all(is_final[file] for file in jobs[at].lanes)}
    labels = (
        [label_of(job.name, inventory.source.labels) for job in jobs]
        if inventory.source.labels
        else [""] * len(jobs)
    )
    ends, agreement = (
        Ends(jobs, curves, extents),
        Agreement(jobs, inventory, finder),
    )
    parents = Parents(jobs, Tree([job.place for job in jobs], labels), ends, agreement)
    asking = np.array([*late, *scoring], np.int64)
    agreement.read(asking)
    order = asking[ends.first_time[asking].argsort(kind="stable")].tolist()
    for job in order:
        if job in late:
            parents.find(job, late[job])
        elif job not in final:
            parents.find_evaluated(job)
    agreement.read(np.unique(np.array([link.parent for link in parents.links.values()], np.int64)))
    return _Joiner(jobs, parents, ends, agreement, final).chains(order)


class _Joiner:
    def __init__(
        self,
        jobs: Sequence[Job],
        parents: Parents,
        ends: Ends,
        agreement: Agreement,
        final: set[int],
    ) -> None:
        """The ``final`` jobs were written as runs of their own."""
        self._final = final
        self._jobs, self._parents, self._ends, self._agreement = jobs, parents, ends, agreement
        #: How far each job gets, with those that join it.
        self._reach = {job: link.end for job, link in parents.links.items()}
        #: For each fork, why it is one.
        self._forks: dict[int, str] = {}

    def chains(self, order: list[int]) -> Chains:
        """``order`` has every job that may have a parent, in the order begun."""
        jobs, links = self._jobs, self._parents.links
        children: dict[int, list[int]] = defaultdict(list)
        for job in order:
            if job in links and links[job].step is not None:
                children[links[job].parent].append(job)
        # The latest first, since a job has got as far as those that go on from it.
        for job in sorted(children, key=lambda job: -self._ends.first_time[job]):
            self._decide(job, children[job])

        found, first_of = Chains([], {}, {}), dict[int, int]()
        members: dict[int, list[Job]] = {}
        for job in order:
            if (link := links.get(job)) is None:
                if why := self._parents.reasons.get(job):
                    found.notes[jobs[job]] = f"its folder is not joined, as {why}"
                continue
            parent = jobs[link.parent]
            if job in self._forks:
                found.forks[jobs[job]] = parent, link.step
                why = self._forks[job]
                found.notes[jobs[job]] = f"its folder is a fork of {parent.name!r}, as {why}"
                continue
            first_of[job] = first = first_of.get(link.parent, link.parent)
            members.setdefault(first, [jobs[first]]).append(jobs[job])
            verb = "evaluates" if link.step is None else "resumes"
            found.notes[jobs[job]] = f"its folder is joined, as it {verb} {parent.name!r}"
        return found._replace(joined=list(members.values()))

    def _decide(self, parent: int, children: list[int]) -> None:
        links, able = self._parents.links, []
        for job in children:
            if why := self._objection(job, links[job]):
                self._forks[job] = why
            else:
                able.append(job)
        if not able:
            return
        heir = max(able, key=self._reach.__getitem__)
        others = [
            job for job in children if job != heir and not self._agreement.conflicts(job, parent)
        ]
        attempts = {
            job
            for job in others
            if self._parents.is_second_attempt(job, heir, (self._reach[job], self._reach[heir]))
        }
        able_set = set(able)
        rivals = [
            job
            for job in others
            if job not in attempts
            and (
                links[job].step == links[heir].step
                or (job in able_set and not self._follows(job, heir))
            )
        ]
        why = f"it is one of several that go on from {self._jobs[parent].name!r}"
        if rivals:
            self._forks |= dict.fromkeys([*able, *rivals], why)
            return
        self._forks |= dict.fromkeys(able_set - attempts - {heir}, why)
        for job in attempts:
            self._forks.pop(job, None)
        if parent in self._reach:
            self._reach[parent] = max(self._reach[parent], self._reach[heir])

    def _objection(self, job: int, link: Link) -> str | None:
        if job in self._final:
            return "it was written as a run of its own"
        if keys := self._agreement.conflicts(job, link.parent):
            return f"it differs in {some(keys)}"
        if self._ends.last_time[link.parent] > self._ends.first_time[job]:
            return "that went on at the same time"
        if link.is_large:
            return "that would lose half of its steps or more"
        if self._reach[job] < link.parent_end:
            return "it has not got as far"
        is_passed = self._reach[job] > link.end == link.parent_end
        return None if is_passed else link.doubt

    def _follows(self, job: int, other: int) -> bool:
        """Whether a job began after another had ended, and got less far: a later experiment."""
        is_after = self._ends.last_time[other] <= self._ends.first_time[job]
        return bool(is_after) and self._reach[job] < self._reach[other]
