"""Find the sibling folders of which one continues another. A wrong join is worse than none."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from tbframe._index import Store
from tbframe._lineage.continuation import Outline, may_be_resumes, repeats_values
from tbframe._lineage.run import Evidence, Place, Training, Values
from tbframe._lineage.subfolders import is_phase, is_same_sweep
from tbframe._storage import Pattern
from tbframe._util.messages import some

#: With more possible parents than this, no attempt is made to single one out.
_MOST_CANDIDATES = 16
#: Where NeMo moves the files of earlier attempts.
_EARLIER_ATTEMPT = re.compile(r"run_[0-9]+")
_CHECKPOINT = re.compile(r"(?:step|checkpoint|ckpt|iter)[=_-]?([0-9]{1,18})", re.IGNORECASE)
_MONTH = re.compile("Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec")

Chain = list[Training]


def join_resumes(
    trainings: list[Training], store: Store, evidence: Evidence, notes: dict[str, str]
) -> list[Training]:
    """Join each chain under its first name. ``notes`` gets, by folder, why it was joined or not."""
    late = may_be_resumes(trainings, store)
    if not late:
        return trainings
    # Earlier attempts are first joined to their parent, which keeps its name.
    places = {training.place for training in trainings}
    for moved in (True, False):
        groups: dict[Place, list[Training]] = defaultdict(list)
        for each in trainings:
            place = each.place
            is_attempt = place.parent in places and _EARLIER_ATTEMPT.fullmatch(place.name)
            groups[place if moved and not is_attempt else place.parent].append(each)
        trainings = []
        for place, group in groups.items():
            if len(group) == 1 or late.isdisjoint(group):
                trainings += group
                continue
            for chain in _Siblings(group, store, evidence, notes).chains(late):
                named = next((each for each in chain if each.place == place), chain[0])
                members = [member for each in chain for member in each.members]
                trainings.append(Training(named.name, named.place, members) if chain[1:] else named)
                if chain[0] in late:
                    late.add(trainings[-1])
    return trainings


class _Siblings:
    def __init__(
        self, group: list[Training], store: Store, evidence: Evidence, notes: dict[str, str]
    ) -> None:
        self._store, self._evidence, self._notes = store, evidence, notes
        self._outlines = {each: Outline(each.run(), store) for each in group}
        self._timed = [each for each in group if not math.isnan(self._outlines[each].first_time)]
        self._timed.sort(key=lambda each: self._outlines[each].first_time)
        self._chain = {each: [each] for each in group}
        self._values: dict[Training, Values] = {}
        self._unread: set[Training] = set()
        #: Where several went on from one, so that none of them is the continuation.
        self._branches: dict[Training, list[Training]] = {}

    def chains(self, late: set[Training]) -> list[Chain]:
        resumes = [e for e in self._timed if e in late and not self._outlines[e].is_fresh]
        if resumes:  # Later ones are no one's parent, and need not have their configs read.
            del self._timed[self._timed.index(resumes[-1]) + 1 :]
        alike = self._by_hyperparameters() if resumes else {}
        for training in resumes:
            if chain := self._parent(training, alike[training]):
                self._extend(chain, training)
        return list({id(chain): chain for chain in self._chain.values()}.values())

    def _by_hyperparameters(self) -> dict[Training, list[Training]]:
        """For each, those that agree on what all of them state. That spares comparing all pairs."""
        values, are_whole = self._evidence.settings([each.run() for each in self._timed])
        self._values = dict(zip(self._timed, values, strict=True))
        self._unread = {e for e, whole in zip(self._timed, are_whole, strict=True) if not whole}
        shared = sorted(set(values[0]).intersection(*values))
        groups: dict[tuple[object, ...], list[Training]] = defaultdict(list)
        for training, own in self._values.items():
            groups[tuple([own[k] for k in shared if not isinstance(own[k], list | dict)])].append(
                training
            )
        return {training: group for group in groups.values() for training in group}

    def _parent(self, training: Training, alike: list[Training]) -> Chain | None:
        new, found = self._outlines[training], dict[int, Training]()
        for old in self._continued(training, alike):
            if not self._conflicts(old, training):
                found.setdefault(id(self._chain[old]), old)
                if len(found) > _MOST_CANDIDATES:
                    break
        candidates = list(found.values())
        if 1 < len(candidates) <= _MOST_CANDIDATES:
            shown = [e for e in candidates if repeats_values(self._outlines[e], new, self._store)]
            if len(shown) != 1:
                shown = [e for e in shown or candidates if _has_checkpoint(e.place, *new.gap)]
            candidates = shown if len(shown) == 1 else candidates
        if len(candidates) == 1 and self._are_comparable(candidates[0], training):
            return self._chain[candidates[0]]

        why = "no sibling ended before it, near the step at which it begins"
        if len(candidates) == 1:
            why = f"its hyperparameters or those of {candidates[0].name!r} could not be read"
        elif candidates:
            why = f"it could resume any of {some(sorted(each.name for each in candidates))}"
        else:
            at = self._timed.index(training)
            for old in self._continued(training, self._timed[max(at - _MOST_CANDIDATES, 0) : at]):
                why = f"it differs from {old.name!r} in {some(self._conflicts(old, training))}"
                break
        self._note(training, f"its folder is not joined, as {why}")
        return None

    def _conflicts(self, one: Training, other: Training) -> list[str]:
        return self._evidence.conflicts(self._values[one], self._values[other])

    def _are_comparable(self, one: Training, other: Training) -> bool:
        """A value that could not be read may differ. None is missing if both state the same."""
        names = self._values[one].keys()
        is_complete = bool(names) and names == self._values[other].keys()
        return is_complete or self._unread.isdisjoint([one, other])

    def _continued(self, training: Training, siblings: Sequence[Training]) -> Iterator[Training]:
        """Those that it could go on from by its times and steps, the latest first."""
        new = self._outlines[training]
        for old in reversed(siblings):
            if self._outlines[old].last_time <= new.first_time and old is not training:
                are_phases = is_phase(old.place.name) and is_phase(training.place.name)
                are_apart = are_phases and not is_same_sweep(old.place.name, training.place.name)
                if not are_apart and new.continues(self._outlines[old]):
                    yield old

    def _extend(self, chain: Chain, training: Training) -> None:
        new = self._outlines[training]
        # What it would wipe out whole is an attempt that failed, or else another fork.
        rivals = [
            each
            for each in chain[1:]
            if (old := self._outlines[each]).last_time > new.first_time
            or new.gap[1] <= old.gap[1]
            or self._conflicts(each, training)
        ]
        heads = self._branches.get(chain[-1], [])
        branches = [each for head in heads for each in self._chain[head]]
        if not all(self._has_failed(each, training) for each in rivals + branches):
            if rivals:
                branch = chain[chain.index(rivals[0]) :]
                del chain[-len(branch) :]
                self._chain.update(dict.fromkeys(branch, branch))
            self._branches.setdefault(chain[-1], []).extend([*rivals[:1], training])
            for each in [*rivals[:1], training]:
                why = f"it is one of several that go on from {chain[-1].name!r}"
                self._note(each, f"its folder is not joined, as {why}")
            return
        trunk = chain[-1]
        self._branches.pop(trunk, None)
        for each in [*branches, training]:
            self._note(each, f"its folder is joined, as it resumes {trunk.name!r}")
            chain.append(each)
            self._chain[each] = chain

    def _has_failed(self, attempt: Training, training: Training) -> bool:
        """It ended first, got less far, and is named as a logger names the next attempt."""
        old, new = self._outlines[attempt], self._outlines[training]
        names = (_MONTH.sub("", each.place.name) for each in (attempt, training))
        is_behind = old.last_time <= new.first_time and old.last_step < new.last_step
        return is_behind and is_same_sweep(*names) and not self._conflicts(attempt, training)

    def _note(self, training: Training, note: str) -> None:
        self._notes[training.members[0].folder.name] = note


def _has_checkpoint(place: Place, after: float, until: float) -> bool:
    """Whether a file below a folder is named after a step in this range."""
    try:
        files = list(place.storage.find(Pattern(place.path), lambda name: True))
    except OSError:
        return False
    steps = np.array(
        [s for f in files for s in _CHECKPOINT.findall(f.path[len(place.path) :])], int
    )
    return bool(((after <= steps) & (steps <= until)).any())
