"""The rule for a launch in one folder: is it a resume, another training or an evaluation?

A launch is judged as a whole, against what is left of the files that it follows.
"""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from tbframe._conventions import is_own_counter, per_epoch
from tbframe._events import Series
from tbframe._lineage.history import Held, History
from tbframe._lineage.launches import Launch
from tbframe._lineage.spans import Start
from tbframe._lineage.table import Role
from tbframe._util.arrays import HIGHEST
from tbframe._util.messages import plural, some

#: A curve goes on just where it stopped if it skips at most this many logging intervals.
MOST_INTERVALS = 1.5


class Branch(NamedTuple):
    """The steps of its most frequent curve that a resume takes back."""

    series: Series
    step: int
    top: int
    #: Whether they are too many ever to be dropped.
    is_large: bool


@dataclass(frozen=True, slots=True)
class Verdict:
    role: Role
    reason: str
    #: The step from which each series' earlier points are superseded.
    cuts: dict[Series, int] = field(default_factory=dict)
    #: What to add to the steps of the series whose counter was reset.
    shifts: dict[Series, int] = field(default_factory=dict)
    #: The series whose earlier points make way, as ``tag#1``.
    displaced: list[Series] = field(default_factory=list)
    branch: Branch | None = None
    #: Whether a resume begins well past the end of what it follows.
    has_gap: bool = False


class Epochs(NamedTuple):
    """What a launch's first epoch says, beside those of the run."""

    #: It is back at the start, at a step where the run had been past that.
    has_fallen: bool = False
    #: It begins just where the run's stopped.
    goes_on: bool = False
    #: The steps go back, while it does not.
    is_ahead: bool = False


def judge(launch: Launch, history: History) -> Verdict:
    is_new_lane = history.lanes.isdisjoint(log.lane for log in launch.logs)
    if math.isnan(launch.main.first_time) and not is_new_lane:
        return Verdict("extra", "it holds no summary with a time")
    known = [series for series in launch.spans if history.precedes(launch, series)]
    if is_new_lane and not known:
        return Verdict("start", "it is the first")
    if not history.is_followed:
        return Verdict("parallel", "it began while the files before it were being written")
    has_scalars = any(kind == "scalars" for kind, _ in history.held)
    if launch.scalars and not has_scalars:
        return Verdict("start", "it is the first to log a number")
    if not launch.witnesses or (
        has_scalars and not launch.scalars and not _goes_on(launch, history)
    ):
        if _scores_again(launch, history, known):
            return Verdict("rerun", "it logs the same tags at the same steps again")
        return Verdict("evaluation", "it goes on with no curve")

    epochs, going = _epochs(launch, history), _goes_on(launch, history)
    witnesses = [series for series in launch.witnesses if series in known]
    if epochs.has_fallen:
        return _starting_over(launch, history, known, "its epoch is back at the start")
    if epochs.goes_on or _is_resume(launch, history, witnesses, going):
        return _resuming(launch, history, known, going, epochs.is_ahead)
    if not witnesses:
        return Verdict("extra", "it goes on with no earlier curve")
    over = [series for series in known if series not in going]
    count = len(set(witnesses).difference(going))
    return _starting_over(launch, history, over, f"it starts {plural(count, 'curve')} over")


def is_another_seed(kept: float, lost: float, interval: float) -> bool:
    """Whether a resume would keep only the first steps of a long curve.

    Seeds that log by episode each begin at a step of their own.
    """
    return kept < 3 * interval and lost > 10 * kept


def is_large_branch(step: float, interval: float, began: float, top: float) -> bool:
    """Whether going on from a step takes back half of what had been trained, or more."""
    return step <= top and 2 * (top - step + interval) >= top - min(began - interval, 0)


def _as_curve(launch: Launch, series: Series, held: Held) -> Start:
    """A lone training loss has the interval of the curve that it adds to."""
    start = launch.starts[series]
    return start if start.interval else start._replace(interval=held.interval or held.top)


def _starts_over(start: Start, held: Held) -> bool:
    """Whether a series goes back to within one of its intervals of where it began."""
    if not start.interval:
        return start.step <= held.began
    return start.step <= held.top and start.step - start.interval < held.began


def _goes_on(launch: Launch, history: History) -> dict[Series, Start]:
    """The witnesses that go on from the run's."""
    found = {}
    for series in launch.witnesses:
        if held := history.held.get(series):
            start = _as_curve(launch, series, held)
            kept, lost = start.step - held.began, held.top - start.step
            is_back = _starts_over(start, held) or is_another_seed(kept, lost, start.interval)
            if start.is_late and not is_back:
                found[series] = start
    return found


def _is_resume(
    launch: Launch, history: History, witnesses: list[Series], going: dict[Series, Start]
) -> bool:
    if not witnesses:
        return False
    # Keras counts batches anew in each call of fit, so only an epoch can tell.
    if all(
        per_epoch(tag) != tag and (kind, per_epoch(tag)) in history.held for kind, tag in witnesses
    ):
        return True
    if any(_is_seamless(start, history.held[series]) for series, start in going.items()):
        return True
    most_frequent = max(witnesses, key=lambda series: launch.starts[series].rows)
    return 2 * len(going) + (most_frequent in going) > len(witnesses)


def _is_seamless(start: Start, held: Held) -> bool:
    return 0 < start.step - held.top <= MOST_INTERVALS * start.interval


def _epochs(launch: Launch, history: History) -> Epochs:
    if not launch.epoch or not (held := history.held.get(launch.epoch)):
        return Epochs()
    rows, step = launch.extents.rows, launch.starts[launch.epoch].step
    first, stride = launch.first_epochs()
    began, last = float(rows(held.spans[0])[1][0]), float(rows(held.spans[-1])[1][-1])
    # The run's epoch where the launch begins lies between these two.
    before = after = last
    if reaching := held.reaching(step):
        steps, values = rows(min(reaching, key=lambda span: span.low))
        before = values[max(steps.searchsorted(step, "right") - 1, 0)]
        after = values[min(steps.searchsorted(step), len(steps) - 1)]
    is_whole = all(each.is_integer() for each in (first, stride, began, last))
    is_at_start = first <= began or (not is_whole and first <= 1.01 * stride)
    is_past = before >= first + 1 or (is_at_start and not is_whole and before > 2 * first + stride)
    goes_on = not is_at_start and last <= first <= last + max(1, MOST_INTERVALS * stride)
    is_ahead = bool(reaching) and not is_at_start and first >= last and first > after + 1e-3
    return Epochs(
        (is_at_start or first < 1) and first <= max(1, stride) and is_past, goes_on, is_ahead
    )


def _resuming(
    launch: Launch,
    history: History,
    known: list[Series],
    going: dict[Series, Start],
    is_ahead: bool,
) -> Verdict:
    starts, held = launch.starts, history.held
    if is_ahead:
        shifts = _following_on(
            launch, history, [each for each in known if _is_behind(starts[each], held[each])], True
        )
        return Verdict("resume", "its epoch goes on, and it counts its steps anew", shifts=shifts)
    lead = max(going, key=lambda series: going[series].rows, default=None)
    pace = going[lead] if lead else None
    back = [each for each in known if starts[each].step <= held[each].top]
    reset = [
        each
        for each in back
        if _is_reset(each, starts[each], held[each], pace, held.get(lead or each))
    ]
    over = [each for each in reset if starts[each].interval and each[0] == "scalars"]
    if over and _logs_again(launch, history, over, pace):
        reset = [each for each in reset if is_own_counter(each[1])]
    shifts = _following_on(launch, history, reset, False)
    # A lone value at a series' first step, such as a config, is logged by each launch.
    cuts = {
        series: starts[series].step
        for series in back
        if series not in shifts
        and (series in going or _is_behind(starts[series], held[series], lone=False))
    }
    reason, branch = "it goes on", None
    if lead and pace:
        reason += (
            f" with {plural(len(going), 'curve')} from step {min(s.step for s in going.values()):,}"
        )
        if lead in cuts:
            is_large = is_large_branch(pace.step, pace.interval, held[lead].began, held[lead].top)
            branch = Branch(lead, pace.step, held[lead].top, is_large)
    if shifts:
        reason += f", and counts {some(sorted(tag for _, tag in shifts))} anew"
    has_gap = bool(lead and pace and pace.step - held[lead].top > MOST_INTERVALS * pace.interval)
    return Verdict("resume", reason, cuts, shifts, branch=branch, has_gap=has_gap)


def _is_behind(start: Start, held: Held, lone: bool = True) -> bool:
    """Whether a series begins at a step that it had reached, and is no mere restatement."""
    is_restated = not start.interval and start.step <= held.began and not (lone and held.curves)
    return start.step <= held.top and not is_restated


def _is_reset(
    series: Series, start: Start, held: Held, pace: Start | None, lead: Held | None
) -> bool:
    """Whether a series that goes back does so because its counter began again."""
    if is_own_counter(series[1]):
        return True
    if pace and pace.step - pace.interval <= start.step <= start.last_step <= pace.last_step + max(
        pace.interval, start.interval
    ):
        return False  # It keeps step with the curves that go on.
    if start.interval:
        return _starts_over(start, held) or bool(held.spans[-1].shift)
    # On the training's own steps, a lone point at 0 is a validation before it goes on.
    is_stray = not start.step and lead is not None and 2 * held.top >= lead.top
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
        is_along = pace is not None and abs(start.last_step - pace.last_step) <= start.interval
        varies |= is_along or len(np.unique(old[1][ours])) > 1
    return varies


def _following_on(
    launch: Launch, history: History, reset: list[Series], is_main: bool
) -> dict[Series, int]:
    """The shifts that put each series one interval past its end. Those of one counter share one.

    If it ``is_main``, the training's own counter, it also moves the series that are new.
    """
    starts, held = launch.starts, history.held
    own = {
        series: held[series].top
        + max(starts[series].stride or round(held[series].interval), 1)
        - starts[series].step
        for series in reset
    }
    if not own:
        return {}
    lead = max(own, key=lambda series: starts[series].rows)
    along = [
        series for series in own if held[lead].top / 2 <= held[series].top <= 2 * held[lead].top
    ]
    shared = max((own[series] for series in along), default=own[lead])
    # A sparse curve may have stopped so early that it does not seem to go back.
    if is_main:
        first, last = starts[lead].step, starts[lead].last_step
        along += [
            series
            for series, start in starts.items()
            if series not in own and first < start.last_step <= last + max(starts[lead].stride, 1)
        ]
    shifts = own | dict.fromkeys(along, shared)
    return {
        s: by for s, by in shifts.items() if by <= HIGHEST and starts[s].last_step + by <= HIGHEST
    }


def _starting_over(launch: Launch, history: History, over: list[Series], reason: str) -> Verdict:
    """It is another training, unless what it logs anew is a small part of the run."""
    maps = {log.lane.tag_map for log in launch.logs}
    counted = {
        series: held.rows
        for series, held in history.held.items()
        if (series[0] == "scalars" or not launch.scalars)
        and (held.tag_map in maps or held.tag_map.is_trainings_own)
    }
    # An evaluator's subfolder never begins a training, however much it logs.
    may_begin = any(each.is_trainings_own for each in maps) or not any(
        held.tag_map.is_trainings_own and held.curves for held in history.held.values()
    )
    if may_begin and 2 * sum(counted.get(series, 0) for series in over) >= sum(counted.values()):
        return Verdict("rerun", reason)
    displaced = [
        series
        for series, start in launch.starts.items()
        if (start.interval or series in launch.witnesses)
        and series in history.held
        and start.step <= history.held[series].top
    ]
    return Verdict("extra", f"{reason}, but they are a small part of the run", displaced=displaced)


def _scores_again(launch: Launch, history: History, known: list[Series]) -> bool:
    """Whether a run of lone scores gets most of them again."""
    scalars = [held for (kind, _), held in history.held.items() if kind == "scalars"]
    if not launch.scalars or any(held.curves for held in scalars):
        return False
    is_own = any(log.lane.tag_map.is_trainings_own for log in launch.logs)
    if not is_own or not set(known).issuperset(launch.scalars):
        return False
    again = [history.held[series].at(launch.starts[series].step) for series in launch.scalars]
    rows = sum(span.count for spans in again for span in spans)
    return all(again) and 2 * rows > sum(held.rows for held in scalars)
