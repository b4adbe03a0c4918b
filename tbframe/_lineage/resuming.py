"""What a resume does to each series: it takes back a branch, or follows on after a reset."""

import numpy as np

from tbframe._conventions import is_own_counter
from tbframe._events import Series
from tbframe._lineage.history import Held, History
from tbframe._lineage.launches import Launch
from tbframe._lineage.spans import MOST_INTERVALS, Start
from tbframe._lineage.verdicts import Branch, Verdict
from tbframe._util.arrays import HIGHEST
from tbframe._util.messages import plural, some


def going_on(
    launch: Launch, history: History, back: list[Series], going: dict[Series, Start]
) -> Verdict:
    """A resume of which some curves are ``going`` on. The series in ``back`` overlap the run's."""
    starts, held = launch.starts, history.held
    lead = max(going, key=lambda series: going[series].rows, default=None)
    pace, top = (going[lead], held[lead].top) if lead else (None, 0)
    reset = [each for each in back if _is_reset(each, starts[each], held[each], pace, top)]
    curves = [each for each in reset if starts[each].interval and each[0] == "scalars"]
    if curves and _logs_again(launch, history, curves, pace):
        reset = [each for each in reset if is_own_counter(each[1])]
    shifts = _following_on(launch, history, reset)
    cuts = {
        series: starts[series].step
        for series in back
        if series not in shifts
        and (series in going or not _is_restated(starts[series], held[series]))
    }
    reason, branch, has_gap = "it goes on", None, False
    if lead and pace:
        first = min(start.step for start in going.values())
        reason += f" with {plural(len(going), 'curve')} from step {first:,}"
        has_gap = pace.step - top > MOST_INTERVALS * pace.interval
        if lead in cuts:
            is_large = is_large_branch(pace.step, pace.interval, held[lead].began, top)
            branch = Branch(lead, pace.step, top, is_large)
    if shifts:
        reason += f", and counts {some(sorted(tag for _, tag in shifts))} anew"
    return Verdict("resume", reason, cuts, shifts, branch=branch, has_gap=has_gap)


def counting_anew(launch: Launch, history: History, back: list[Series]) -> Verdict:
    """A resume whose epoch goes on, while the training's own steps go back."""
    starts, held = launch.starts, history.held
    reset = [
        each for each in back if held[each].curves or not _is_restated(starts[each], held[each])
    ]
    if shifts := _following_on(launch, history, reset):
        lead = max(shifts, key=lambda series: starts[series].rows)
        first, last = starts[lead].step, starts[lead].last_step + max(starts[lead].stride, 1)
        # New tags move along, and sparse ones that stopped too early to seem to go back.
        along = [series for series, start in starts.items() if first < start.last_step <= last]
        shifts = dict.fromkeys(along, shifts[lead]) | shifts
    return Verdict("resume", "its epoch goes on, and it counts its steps anew", shifts=shifts)


def is_large_branch(step: float, interval: float, began: float, top: float) -> bool:
    """Whether going on from a step takes back half of what had been trained, or more."""
    return step <= top and 2 * (top - step + interval) >= top - min(began - interval, 0)


def _is_restated(start: Start, held: Held) -> bool:
    """Whether it is a lone value where its series began, as each launch logs its config."""
    return not start.interval and start.step <= held.began


def _is_reset(series: Series, start: Start, held: Held, pace: Start | None, top: int) -> bool:
    """Whether a series goes back because its counter began again.

    ``pace`` is the most frequent of the curves that go on, which had reached the step ``top``.
    """
    is_along = pace is not None and start.keeps_step_with(pace)
    if is_own_counter(series[1]):
        return not (is_along and start.is_late)
    if is_along:
        return False
    if start.interval:
        return held.is_begun_again(start) or bool(held.spans[-1].shift)
    # On the training's own steps, a lone point at 0 is a validation before it goes on.
    is_stray = not start.step and 2 * held.top >= top
    return bool(held.curves) and start.step == held.began and not is_stray


def _logs_again(launch: Launch, history: History, curves: list[Series], pace: Start | None) -> bool:
    """Whether some curves that start over only repeat, exactly, what they had logged."""
    varies = False
    for series in curves:
        start, held = launch.starts[series], history.held[series]
        old, new = (
            [np.concatenate(each) for each in zip(*map(launch.extents.rows, spans), strict=True)]
            for spans in (held.spans, launch.spans[series])
        )
        _, ours, theirs = np.intersect1d(old[0], new[0], return_indices=True)
        if not len(ours) or not np.array_equal(old[1][ours], new[1][theirs], equal_nan=True):
            return False
        # A constant repeats itself under any counter, so there its last step has to tell.
        is_along = pace is not None and abs(start.last_step - pace.last_step) <= start.interval
        varies |= is_along or len(np.unique(old[1][ours])) > 1
    return varies


def _following_on(launch: Launch, history: History, reset: list[Series]) -> dict[Series, int]:
    """The shifts that put each series one interval past its end. Those of one counter share one."""
    starts, held, shifts = launch.starts, history.held, {}
    for series in reset:
        stride = starts[series].stride or max(round(held[series].interval), 1)
        shifts[series] = held[series].top + stride - starts[series].step
    if not shifts:
        return {}
    top = held[max(shifts, key=lambda series: starts[series].rows)].top
    along = [series for series in shifts if top / 2 <= held[series].top <= 2 * top]
    shifts |= dict.fromkeys(along, max(map(shifts.__getitem__, along), default=0))
    return {s: by for s, by in shifts.items() if max(by, starts[s].last_step + by) <= HIGHEST}
