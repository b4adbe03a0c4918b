"""What speaks for or against a job being another's parent, beyond steps that fit."""

import numpy as np

from tbframe._conventions import (
    checkpoint_steps,
    is_log_folder,
    is_phase,
    is_same_sweep,
    is_schedule,
    is_timing,
)
from tbframe._lineage.beginnings import Beginning
from tbframe._lineage.ends import Ends
from tbframe._lineage.jobs import Job
from tbframe._lineage.launches import Launch
from tbframe._storage import Pattern


def has_epoch_fallen(beginning: Beginning, parent: int, ends: Ends) -> bool:
    launch = beginning.launch
    if not launch.epoch or beginning.is_by_epoch:
        return False
    (first, stride), last = launch.first_epochs(), ends.last_epochs(launch.epoch)[parent]
    if first.is_integer() and stride.is_integer():
        return bool(first < 1 <= last)
    # A fraction of an epoch grows with the steps, from 0 at step 0.
    step, reached = launch.starts[launch.epoch].step, ends.steps(launch.epoch).high[parent]
    expected = last * min(1.0, step / reached) if reached > 0 else 0
    return bool(first < 1 and 2 * first < expected)


def logs_again(launch: Launch, earlier: Launch) -> bool:
    """Whether a resume logged again, to the bit, what a job logged after its checkpoint."""
    telling: set[float] = set()
    for series in launch.witnesses:
        if series in earlier.spans and not is_timing(series[1]):
            new, old = (launch.extents.rows(each.spans[series][0]) for each in (launch, earlier))
            _, ours, theirs = np.intersect1d(new[0], old[0], return_indices=True)
            if not np.array_equal(new[1][ours], old[1][theirs]):
                return False
            if not is_schedule(series[1]):
                telling.update(each for each in new[1][ours].tolist() if not each.is_integer())
    return len(telling) > 1


def logs_other_tags(launch: Launch, earlier: Launch) -> bool:
    """Whether each has a frequent curve that the other lacks, as different programs do."""

    def has_own(one: Launch, other: Launch) -> bool:
        most = max((one.starts[series].rows for series in one.curves), default=0)
        return any(2 * one.starts[s].rows >= most and s not in other.spans for s in one.curves)

    return has_own(launch, earlier) and has_own(earlier, launch)


def has_checkpoint(beginning: Beginning, job: Job, levels_alone: int) -> bool:
    """Whether a file of a job is named after the step from which another goes on."""
    place, start = job.place, beginning.start
    for _ in range(levels_alone):
        place = place.parent if is_log_folder(place.name) else place
    try:
        files = list(place.storage.find(Pattern(place.path), lambda name: True))
    except OSError:
        return False
    steps = (step for file in files for step in checkpoint_steps(file.path[len(place.path) :]))
    return any(start.step - start.interval - 1 <= step <= start.step + 1 for step in steps)


def is_named_by(paths: list[str], job: Job, beginning: Beginning) -> bool:
    """Whether a path surely means this job. Any experiment has a ``version_0``."""
    home = next(place for place in job.place.ancestry() if not is_log_folder(place.name))
    start, steps = beginning.start, (step for path in paths for step in checkpoint_steps(path))
    is_at_step = any(0 <= start.step - step <= 2 * start.interval for step in steps)
    return is_at_step or any(home.name in path.split("/") for path in paths)


def are_phases(one: Job, other: Job) -> bool:
    """Whether they are, say, ``train`` and ``test``, of which neither resumes the other."""
    names = one.place.name, other.place.name
    return all(map(is_phase, names)) and not is_same_sweep(*names)
