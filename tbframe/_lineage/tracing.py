"""Make the lineage table: from folders to jobs, to trainings, to chains of them, to named runs."""

from collections.abc import Iterator, Mapping
from itertools import compress

import numpy as np

from tbframe._conventions import has_closing_score
from tbframe._hparams import Finder, conflicts
from tbframe._index import Store
from tbframe._lineage.beginnings import Curves, may_go_on
from tbframe._lineage.chains import Chains, find_chains
from tbframe._lineage.history import History
from tbframe._lineage.jobs import Job
from tbframe._lineage.launches import Launch
from tbframe._lineage.named import jobs_by_name, jobs_by_setting
from tbframe._lineage.naming import Draft, named_runs, periods
from tbframe._lineage.options import Joining, RestartPolicy
from tbframe._lineage.spans import Extents
from tbframe._lineage.subfolders import join_subfolders
from tbframe._lineage.table import Lineage, Row
from tbframe._lineage.trainings import Trainings
from tbframe._sources import Inventory, written_order
from tbframe._util.arrays import Array

_ALONE = "its folder is not joined, as it is no part or resume of another"


def trace_lineage(
    inventory: Inventory, finder: Finder, store: Store, joining: Joining, restarts: RestartPolicy
) -> Lineage:
    """Say for each file which run it is in, and what it gives to it.

    The answer depends on nothing but the files' extents and settings.
    """
    return _Tracer(inventory, finder, store, joining, restarts).lineage()


class _Tracer:
    def __init__(
        self,
        inventory: Inventory,
        finder: Finder,
        store: Store,
        joining: Joining,
        restarts: RestartPolicy,
    ) -> None:
        self._inventory, self._finder, self._store = inventory, finder, store
        self._joining, self._restarts = joining, restarts
        self._extents = Extents(inventory.manifests, store)
        #: By file, why it was joined or not.
        self._notes: dict[int, str] = {}
        #: The runs of each job that has been judged.
        self._rows: dict[Job, list[list[Row]]] = {}
        #: For each file: whether it needs judging even with no other beside it.
        lists, which = inventory.manifests.series
        has_closing = np.array(
            [has_closing_score([tag for _, tag in each]) for each in lists], bool
        )
        self._is_special = has_closing[which] | (inventory.manifests.start_markers > 0)
        if self._is_special.any():
            self._is_special &= ~inventory.is_whole_run

    def lineage(self) -> Lineage:
        inventory, joining, named = self._inventory, self._joining, {}
        if isinstance(joining.join, Mapping):
            named = jobs_by_name(joining.join, inventory, self._finder)
            self._note(named, "join= names it")
        jobs, plain = self._jobs(named)
        jobs = self._trainings_in(jobs)
        if joining.by is not None:
            jobs, plain = self._group_by(joining.by, jobs + self._as_jobs(plain), named), plain[:0]
        chains = Chains([], {}, {})
        if joining.resumes and len(jobs) + len(plain) > 1:
            chains, jobs, plain = self._chains(jobs, plain)
        joined = {job for chain in chains.joined for job in chain}
        groups = [(_name_of(chain), chain) for chain in chains.joined]
        groups += [(job.name, [job]) for job in jobs if job not in joined]
        groups += self._without_clashes(named, {name for name, _ in groups}, plain)
        runs = named_runs(self._drafted(groups), chains.forks, inventory, self._restarts)
        reason = f"it is the first; {_ALONE}" if joining.join else "it is the first"
        return Lineage.of(inventory, self._restarts == "keep", runs, plain, reason)

    def _group_by(self, key: str, jobs: list[Job], named: dict[str, list[Job]]) -> list[Job]:
        """Add the jobs that have a setting to the ``named`` ones, and return the others."""
        by_value = jobs_by_setting(key, jobs, self._inventory, self._finder)
        self._note(by_value, f"it has this value of {key!r}")
        for name, own in by_value.items():
            named.setdefault(name, []).extend(own)
        taken = {job for own in by_value.values() for job in own}
        return [job for job in jobs if job not in taken]

    def _chains(self, jobs: list[Job], plain: Array) -> tuple[Chains, list[Job], Array]:
        """Link the jobs. A plain file that this says anything about is plain no more."""
        logs = self._inventory.manifests
        if not (is_doubtful := may_go_on(logs, self._store)).any():
            return Chains([], {}, {}), jobs, plain
        singles, curves = self._as_jobs(plain), Curves(logs, self._store)
        chains = find_chains(
            jobs + singles, is_doubtful, curves, self._extents, self._inventory, self._finder
        )
        self._notes |= {file: note for job, note in chains.notes.items() for file in job.lanes}
        involved = {*chains.notes, *(chain[0] for chain in chains.joined)}
        involved.update(parent for parent, _ in chains.forks.values())
        is_plain = np.array([job not in involved for job in singles], bool)
        return chains, jobs + [job for job in singles if job in involved], plain[is_plain]

    def _note(self, named: dict[str, list[Job]], why: str) -> None:
        files = (file for jobs in named.values() for job in jobs for file in job.lanes)
        self._notes |= dict.fromkeys(files, f"its folder is joined, as {why}")

    def _jobs(self, named: dict[str, list[Job]]) -> tuple[list[Job], Array]:
        """The jobs that are not named, and apart from them the files that are each all of one."""
        inventory, jobs = self._inventory, list[Job]()
        is_free = np.ones(len(inventory.names), bool)
        is_free[
            inventory.folder[[f for own in named.values() for job in own for f in job.lanes]]
        ] = False
        has_note = np.zeros(len(is_free), bool)
        if self._joining.subfolders:
            folders = np.flatnonzero(is_free & ~inventory.is_final).tolist()
            jobs, notes = join_subfolders(inventory, folders, self._finder)
            self._notes |= {
                file: note for f, note in notes.items() for file in inventory.logs_in(f)
            }
            is_free[inventory.folder[[file for job in jobs for file in job.lanes]]] = False
            has_note[list(notes)] = True
        firsts = inventory.starts[:-1]
        counts = np.bincount(inventory.folder[~inventory.is_copy], minlength=len(is_free))
        is_plain = is_free & (counts == 1) & ~self._is_special[firsts] & ~has_note
        jobs += [Job.of_folder(inventory, f) for f in np.flatnonzero(is_free & ~is_plain).tolist()]
        return jobs, firsts[is_plain]

    def _as_jobs(self, plain: Array) -> list[Job]:
        inventory = self._inventory
        folders = zip(inventory.folder[plain].tolist(), plain.tolist(), strict=True)
        return [Job.of_file(inventory, folder, file) for folder, file in folders]

    def _needs_judging(self, job: Job) -> bool:
        """Not if each subfolder has one file, as with most that Keras writes."""
        lanes = job.lanes
        maps = {lane.tag_map for lane in lanes.values()}
        return len(maps) < len(lanes) or any(self._is_special[f] for f in lanes)

    def _judged(self, groups: list[list[Job]]) -> Iterator[Trainings]:
        """Judge the launches of each group of jobs as if they lay in one folder."""
        self._extents.add(file for jobs in groups for job in jobs for file in job.lanes)
        for jobs in groups:
            launches = [launch for job in jobs for launch in job.launches(self._extents)]
            if len(jobs) > 1:
                launches.sort(key=lambda launch: written_order(launch.main.manifest))
            yield Trainings(launches, self._differs if self._restarts == "split" else None)

    def _trainings_in(self, jobs: list[Job]) -> list[Job]:
        """Make a job of each training in a folder, since each may go on from another elsewhere."""
        found = [job for job in jobs if not self._needs_judging(job)]
        several = [job for job in jobs if self._needs_judging(job)]
        for job, trainings in zip(several, self._judged([[job] for job in several]), strict=True):
            parts = dict.fromkeys(trainings.launches, job)
            if len(parts) > 1:
                lasting = periods(
                    [own[0].logs[0].first_time for own in trainings.launches.values()]
                )
                pairs = zip(trainings.launches.items(), lasting, strict=True)
                parts = {number: job.part(own, period) for (number, own), period in pairs}
            for history, rows in zip(trainings.histories, trainings.rows(), strict=True):
                self._rows.setdefault(parts[history.training], []).append(rows)
            found += parts.values()
        return found

    def _differs(self, launch: Launch, history: History) -> bool:
        if not launch.witnesses and any(held.curves for held in history.held.values()):
            return False
        earlier = [entry.log.file for entry in history.entries if entry.log.may_state_settings]
        before, now = self._finder.logged([earlier[-2:], [log.file for log in launch.logs]])
        return bool(conflicts(before, now, parallel=True))

    def _without_clashes(
        self, named: dict[str, list[Job]], others: set[str], plain: Array
    ) -> list[tuple[str, list[Job]]]:
        if not named:
            return []
        others = others.union(self._inventory.names[f] for f in self._inventory.folder[plain])
        join = self._joining.join
        if taken := [name for name in join if name in others] if isinstance(join, Mapping) else []:
            raise ValueError(
                f"join= gives the name {taken[0]!r} to other runs, but it is a run's already. "
                f"Select that run too, or choose another name."
            )
        key = self._joining.by
        return [(f"{key}={name}" if name in others else name, own) for name, own in named.items()]

    def _drafted(self, groups: list[tuple[str, list[Job]]]) -> dict[str, list[Draft]]:
        """The runs that each group of jobs makes, by the name that it would take."""
        is_new = [
            len(jobs) > 1 or (jobs[0] not in self._rows and self._needs_judging(jobs[0]))
            for _, jobs in groups
        ]
        judged = self._judged([jobs for _, jobs in compress(groups, is_new)])
        drafts: dict[str, list[Draft]] = {}
        for (name, (job, *_)), is_unjudged in zip(groups, is_new, strict=True):
            runs = next(judged).rows() if is_unjudged else self._rows.get(job)
            for rows in runs or [job.as_run(self._inventory).rows]:
                drafts.setdefault(name, []).append(Draft(self._noted(rows), job))
        return drafts

    def _noted(self, rows: list[Row]) -> list[Row]:
        is_alone = (
            self._joining.join and len({int(self._inventory.folder[r.file]) for r in rows}) == 1
        )
        notes = (self._notes.get(row.file, _ALONE if is_alone else "") for row in rows)
        return [
            row._replace(reason=f"{row.reason}; {note}") if note else row
            for row, note in zip(rows, notes, strict=True)
        ]


def _name_of(chain: list[Job]) -> str:
    """That of the first job, or of a later one that holds it in its own folder, as NeMo's does."""
    holders = (job for job in chain if job.place == chain[0].place.parent)
    return next(holders, chain[0]).name
