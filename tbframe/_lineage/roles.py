"""The rule for a launch in one folder: is it a resume, another training or an evaluation?

A launch is judged as a whole, against what is left of the files that it follows.
"""

import math
from typing import NamedTuple

from tbframe._conventions import is_training_loss, per_epoch, phase_of
from tbframe._events import Series
from tbframe._lineage.history import Held, History
from tbframe._lineage.launches import Launch
from tbframe._lineage.resuming import counting_anew, going_on
from tbframe._lineage.spans import MOST_INTERVALS, Start
from tbframe._lineage.verdicts import Verdict
from tbframe._util.messages import plural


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
    # Pictures at several steps do not make a training of a pass that logs no number.
    is_aside = has_scalars and not launch.scalars and not _goes_on(launch, history)
    if is_aside or not launch.witnesses:
        if _scores_again(launch, history, known):
            return Verdict("rerun", "it logs the same tags at the same steps again")
        return Verdict("evaluation", "it goes on with no curve")
    verdict = _by_curves(launch, history, known)
    if verdict.role != "extra" and _validates_again(launch, history):
        return Verdict("evaluation", "it only validates, at steps that the training has passed")
    return verdict


def _by_curves(launch: Launch, history: History, known: list[Series]) -> Verdict:
    epochs, going = _epochs(launch, history), _goes_on(launch, history)
    witnesses = [series for series in launch.witnesses if series in known]
    if epochs.has_fallen:
        return _starting_over(launch, history, known, "its epoch is back at the start")
    if epochs.goes_on or _is_resume(launch, history, witnesses, going):
        back = [each for each in known if launch.starts[each].step <= history.held[each].top]
        if epochs.is_ahead:
            return counting_anew(launch, history, back)
        return going_on(launch, history, back, going)
    if not witnesses:
        return Verdict("extra", "it goes on with no earlier curve")
    over = [series for series in known if series not in going]
    count = len(set(witnesses).difference(going))
    return _starting_over(launch, history, over, f"it starts {plural(count, 'curve')} over")


def _goes_on(launch: Launch, history: History) -> dict[Series, Start]:
    """The witnesses that go on from the run's."""
    found = {}
    for series in launch.witnesses:
        if held := history.held.get(series):
            start = launch.starts[series]
            is_next = not start.interval and start.step > held.top
            # A lone training loss has the interval of the curve that it adds to.
            start = start._replace(interval=start.interval or held.interval or max(held.top, 1))
            is_back = held.is_begun_again(start) or _is_another_seed(start, held)
            if is_next or (start.is_late and not is_back):
                found[series] = start
    return found


def _validates_again(launch: Launch, history: History) -> bool:
    """Whether the training's own program scores it again, at several steps, but does not train."""
    if not all(log.lane.tag_map.is_main for log in launch.logs):
        return False
    if not all(phase_of(tag) in ("validation", "test") for _, tag in launch.witnesses):
        return False
    if any(is_training_loss(tag) for _, tag in launch.scalars):
        return False
    losses = [held for (_, tag), held in history.held.items() if is_training_loss(tag)]
    known = [series for series in launch.witnesses if series in history.held]
    is_back = all(launch.starts[each].last_step <= history.held[each].top for each in known)
    return any(held.curves for held in losses) and bool(known) and is_back


def _is_another_seed(start: Start, held: Held) -> bool:
    """Whether a resume would keep only the first steps of a long curve.

    Seeds that log by episode each begin at a step of their own.
    """
    kept, lost = start.step - held.began, held.top - start.step
    return kept < 3 * start.interval and lost > 10 * kept


def _is_resume(
    launch: Launch, history: History, witnesses: list[Series], going: dict[Series, Start]
) -> bool:
    if not witnesses:
        return False
    # Keras counts batches anew in each call of fit, so only an epoch can tell.
    by_epoch = {(kind, per_epoch(tag)) for kind, tag in witnesses}
    if by_epoch.isdisjoint(witnesses) and by_epoch <= history.held.keys():
        return True
    if any(_is_seamless(start, history.held[series]) for series, start in going.items()):
        return True
    rows = [launch.starts[series].rows for series in witnesses]
    leads = witnesses[rows.index(max(rows))] in going
    has_most_points = 2 * sum(start.rows for start in going.values()) > sum(rows)
    is_led = has_most_points and any(is_training_loss(tag) for _, tag in going)
    return is_led or 2 * len(going) + leads > len(witnesses)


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
        before = values[max(int(steps.searchsorted(step, "right")) - 1, 0)]
        after = values[min(int(steps.searchsorted(step)), len(steps) - 1)]
    is_whole = all(each.is_integer() for each in (first, stride, began, last))
    is_at_start = first <= began or first < stride or (not is_whole and first <= 1.01 * stride)
    is_past = before >= first + 1 or (is_at_start and not is_whole and before > 2 * first + stride)
    goes_on = not is_at_start and last <= first <= last + max(1, MOST_INTERVALS * stride)
    is_ahead = bool(reaching) and not is_at_start and first >= last and first > after + 1e-3
    has_fallen = (is_at_start or first < 1) and first <= max(1, stride) and is_past
    return Epochs(has_fallen, goes_on, is_ahead)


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
        and series in over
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
    rows = sum(span.rows_left for spans in again for span in spans)
    return all(again) and 2 * rows > sum(held.rows for held in scalars)
