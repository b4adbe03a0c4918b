"""Whether jobs' settings allow them to be one training, asked of many at once."""

from collections.abc import Hashable, Sequence

import numpy as np

from tbframe._hparams import Finder, Values, settings, stated_name
from tbframe._lineage.jobs import Job
from tbframe._lineage.settings import parts_of
from tbframe._sources import Inventory
from tbframe._util.arrays import Array

#: Stands among the keys for the name that a person gave the training.
_NAME = "its stated name"


class Agreement:
    """Jobs are known by their places in a list. Their settings are read when first asked for."""

    def __init__(self, jobs: Sequence[Job], inventory: Inventory, finder: Finder) -> None:
        self._jobs, self._inventory, self._finder = jobs, inventory, finder
        self._is_read = np.zeros(len(jobs), bool)
        self.values: dict[int, Values] = {}
        #: Each job's real settings, with a number for each value.
        self._codes: dict[int, dict[str, int]] = {}
        self._numbers: dict[str, dict[Hashable, int]] = {}
        #: By key, each job's number, or -1. Only keys that vary have a column.
        self._columns: dict[str, Array] = {}
        #: The jobs with a source of settings that could not be read.
        self._unread: set[int] = set()

    def read(self, jobs: Array) -> None:
        if not (new := jobs[~self._is_read[jobs]].tolist()):
            return
        self._is_read[new] = True
        runs = [self._jobs[job].as_run(self._inventory) for job in new]
        values, faults = self._finder.values_of(list(map(parts_of, runs)))
        is_damaged = self._inventory.manifests.is_damaged
        for job, run, own, faulty in zip(new, runs, values, faults, strict=True):
            self.values[job] = own
            real = settings(own, self._jobs[job].place.path) if own else {}
            if own and (name := stated_name(own)):
                real[_NAME] = name
            self._encode(job, real)
            logs = run.logs if any(is_damaged[row.file] for row in run.rows) else []
            if faulty or any(damage.is_fault for log in logs for damage in log.damage):
                self._unread.add(job)

    def agreeing(self, job: int, others: Array) -> Array:
        """Those of some jobs that state no setting differently."""
        self.read(np.append(others, job))
        for key, code in self._codes[job].items():
            if key in self._columns:
                theirs = self._columns[key][others]
                others = others[(theirs < 0) | (theirs == code)]
        return others

    def conflicts(self, one: int, other: int) -> list[str]:
        if one not in self._codes or other not in self._codes:
            self.read(np.array([one, other]))
        ours, theirs = self._codes[one], self._codes[other]
        return sorted(key for key, code in ours.items() if theirs.get(key, code) != code)

    def are_comparable(self, one: int, other: int) -> bool:
        """A value that could not be read may differ. None is missing if both state the same."""
        names = self._codes[one].keys()
        is_complete = bool(names) and names == self._codes[other].keys()
        return is_complete or self._unread.isdisjoint([one, other])

    def _encode(self, job: int, real: Values) -> None:
        self._codes[job] = codes = {}
        for key, value in real.items():
            numbers = self._numbers.setdefault(key, {})
            codes[key] = numbers.setdefault(
                value if isinstance(value, Hashable) else repr(value), len(numbers)
            )
            if key in self._columns:
                self._columns[key][job] = codes[key]
            elif len(numbers) > 1:
                self._columns[key] = column = np.full(len(self._jobs), -1, np.int32)
                column[list(self._codes)] = [each.get(key, -1) for each in self._codes.values()]
