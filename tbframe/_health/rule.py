"""The rule that gives each run its status. Where the evidence is short, a run is finished."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from tbframe import _conventions as conventions
from tbframe._health.curves import (
    Curves,
    dead_losses,
    is_past_its_best,
    is_set_aside,
    step_counters,
)
from tbframe._util.arrays import LOWEST, Array
from tbframe._util.names import split_number

#: Lengths agree if they are within this part of each other.
_TOLERANCE = 0.1


@dataclass(frozen=True, slots=True)
class Statuses:
    """The arrays have an item for each run."""

    #: "diverged", "running", "unfinished" or "finished".
    status: Array
    #: In words. Empty where there is nothing to explain.
    reason: Array
    #: ``LOWEST`` for a run without scalars.
    last_step: Array
    #: NaN where nothing tells.
    expected_steps: Array
    #: Whether it has no curve at all, though others like it have one of the tag being scored.
    only_evaluates: Array


def statuses(
    curves: Curves,
    settings: pd.DataFrame,
    *,
    groups: Array | None = None,
    scored: str | None = None,
    is_running: Array | None = None,
) -> Statuses:
    """Judge each run by its own series, and by the lengths of the runs like it.

    ``settings`` has a row for each run. ``groups`` numbers the sets of runs that are meant to be
    alike, which by default are those of one task. ``scored`` is a tag that must end finite too.
    """
    count = curves.run_count
    groups = _combined(np.zeros(count, int) if groups is None else groups, _task_codes(settings))
    # A run's guides to how long it should be are those with its planned lengths and batch sizes.
    cohorts = setting_codes(settings, _named(settings, _bears_on_length))
    alike = _combined(groups, cohorts)

    is_own = ~curves.tagged(lambda tag: is_set_aside(tag) and tag != scored)
    last_step = _last_steps(curves, is_own)
    ends = np.where(last_step == LOWEST, np.nan, last_step)
    has_curve = curves.any_in_run(curves.is_curve)
    scored_curves = curves.any_in_run(curves.is_curve & curves.tagged(lambda tag: tag == scored))

    reason = _divergences(curves, is_own, scored)
    has_diverged = reason != ""
    planned, is_reached = _planned_steps(settings, ends, cohorts)
    interval = curves.least_in_run(curves.interval, curves.is_curve & is_own)
    next_step = ends + np.where(np.isfinite(interval), interval, 0)
    has_mark = _closing_marks(curves, last_step)
    is_complete = is_reached & ((ends + 1 >= planned) | (next_step > planned))
    is_running = np.zeros(count, bool) if is_running is None else is_running
    is_running = is_running & ~has_mark & ~is_complete
    # A run that is still on its way to the same plan bears it out too.
    ahead = _most_in(cohorts, ends, is_running & (ends <= planned))
    is_reached |= ends < (1 - _TOLERANCE) * ahead
    is_guide = ~np.isnan(ends) & ~is_running & (has_curve | ~_any_in(cohorts, has_curve))
    # A run that died early says nothing of the length, and neither does a fork.
    is_guide &= ~has_diverged | (ends >= (1 - _TOLERANCE) * _most_in(alike, ends, is_guide))
    is_fork = begins_late(curves, alike)
    usual = _usual_ends(ends, is_guide & ~is_fork, alike, cohorts)
    expected = np.where(is_reached, planned, np.where(is_fork, np.nan, usual))

    # A run that logs rarely is short only once it has missed a point.
    is_short = (ends < (1 - _TOLERANCE) * expected) & (next_step <= expected)
    is_short &= ~has_diverged & ~is_running
    twins = _combined(cohorts, last_step)
    has_twin = np.bincount(twins, is_guide & ~has_diverged)[twins] > 1
    signs = _signs_of_intent(curves, is_short, has_mark, has_twin & is_guide, scored)
    for run in np.flatnonzero(is_short).tolist():
        goal = "the planned" if is_reached[run] else "the usual"
        reason[run] = f"ends at step {last_step[run]:,} of {goal} {expected[run]:,.0f}"
        if signs[run]:
            reason[run] += f", but {signs[run]}"
    is_unproven = ~is_reached & (ends < (1 - _TOLERANCE) * planned)
    for run in np.flatnonzero(is_unproven & ~is_running & (reason == "")).tolist():
        reason[run] = f"no run reaches the planned {planned[run]:,.0f} steps"

    status = np.full(count, "finished", object)
    status[is_short & (signs == "")] = "unfinished"
    never_began = np.isnan(ends) & is_reached & ~is_running
    status[never_began], reason[never_began] = "unfinished", "has logged no scalar"
    status[is_running] = "running"
    status[has_diverged] = "diverged"
    # While the first runs of a sweep are under way, their plan is all that there is to go by.
    expected = np.where(is_running & (ends <= planned), planned, expected)
    only_evaluates = ~has_curve & _any_in(alike, scored_curves)
    return Statuses(status, reason, last_step, expected, only_evaluates)


def bears_on_status(tag: str) -> bool:
    """Whether ``statuses`` could make anything of a tag but its steps."""
    is_held_out = conventions.phase_of(tag) in ("validation", "test")
    is_mark = conventions.is_closing_mark(tag) or is_set_aside(tag)
    return is_held_out or is_mark or conventions.is_loss(tag)


def begins_late(curves: Curves, groups: Array) -> Array:
    """Whether each run's curves all begin well after those of another in its group."""
    has_curve = curves.any_in_run(curves.is_curve)
    first = curves.first_step.astype(float)
    earliest = -_most_in(groups, -curves.least_in_run(first, curves.is_curve), has_curve)
    latest = _most_in(groups, curves.most_in_run(curves.last_step, curves.is_curve), has_curve)
    # Half an interval spares steps that are irregular, as the ends of episodes are.
    reach = curves.least_in_run(first - 1.5 * curves.interval, curves.is_curve)
    with np.errstate(invalid="ignore"):
        return np.asarray(has_curve & (reach - earliest > _TOLERANCE / 2 * (latest - earliest)))


def setting_codes(settings: pd.DataFrame, names: Sequence[Any]) -> Array:
    """A number for each run, which is the same where these settings are."""
    codes = np.zeros(len(settings), int)
    for name in names:
        column = settings[name]
        # Lists and dicts have no hash.
        codes = _combined(codes, column.map(repr) if column.dtype == object else column)
    return codes


def _named(settings: pd.DataFrame, predicate: Callable[[str], object]) -> list[str]:
    return [name for name in settings.columns if isinstance(name, str) and predicate(name)]


def _bears_on_length(name: str) -> bool:
    return bool(conventions.length_unit(name)) or conventions.is_batch_size(name)


def _task_codes(settings: pd.DataFrame) -> Array:
    return setting_codes(settings, _named(settings, conventions.is_task))


def _combined(codes: Array, column: Any) -> Array:
    """A number for each distinct pair."""
    other, distinct = pd.factorize(column, use_na_sentinel=False)
    return np.asarray(pd.factorize(codes * len(distinct) + other)[0])


def _any_in(groups: Array, chosen: Array) -> Array:
    """For each run, whether any of its group is chosen."""
    return np.asarray(np.bincount(groups, chosen)[groups] > 0)


def _most_in(groups: Array, column: Array, chosen: Array) -> Array:
    """For each run, the greatest item among the chosen of its group."""
    most = np.full(len(groups), -np.inf)
    np.maximum.at(most, groups[chosen], column[chosen].astype(float))
    return np.asarray(most[groups])


def _last_steps(curves: Curves, is_own: Array) -> Array:
    """Where each run ends, by the tags that count its own steps if it has any."""
    counts_steps = is_own & (np.array(step_counters(curves.tags), object)[curves.tag] == "")
    chosen = counts_steps | ~curves.any_in_run(counts_steps)[curves.run]
    return curves.most_in_run(curves.last_step, chosen)


def _divergences(curves: Curves, is_own: Array, scored: str | None) -> Array:
    """Why each run has diverged, or ""."""
    is_loss = curves.tagged(conventions.is_loss) & is_own
    watched = np.flatnonzero(is_loss | curves.tagged(lambda tag: tag == scored))
    last = np.full(len(curves.run), 1.0)
    last[watched] = curves.last_values(watched)
    reasons = np.full(curves.run_count, "", object)
    for at in np.flatnonzero(~np.isfinite(last))[::-1].tolist():
        ending = "NaN" if np.isnan(last[at]) else "infinity"
        reasons[curves.run[at]] = f"{curves.tags[curves.tag[at]]} ends in {ending}"

    for at in dead_losses(curves):
        reasons[curves.run[at]] = f"{curves.tags[curves.tag[at]]} leaps to exactly 0 and stays"
    return reasons


def _planned_steps(settings: pd.DataFrame, ends: Array, cohorts: Array) -> tuple[Array, Array]:
    """Each run's planned steps or NaN, and whether the runs bear that number out."""
    lengths = {
        name: pd.to_numeric(settings[name].astype(object), errors="coerce").to_numpy(float)
        for name in _named(settings, conventions.length_unit)
    }
    # Where there is a limit of epochs too, it may be what ends this run and not that one.
    has_other_limit = np.zeros(len(ends), bool)
    for name, length in lengths.items():
        if conventions.length_unit(name) != "steps":
            has_other_limit |= length > 0
    furthest = np.where(
        has_other_limit, _most_in(cohorts, ends, ~np.isnan(ends)), np.fmax.reduce(ends, initial=0)
    )
    planned, is_reached = np.full(len(ends), np.nan), np.zeros(len(ends), bool)
    for name, length in lengths.items():
        if conventions.length_unit(name) == "steps":
            # A run that ends at its plan shows that the plan counts the steps that are logged.
            is_in_steps = (np.abs(ends - length) <= _TOLERANCE * length).any()
            holds = is_in_steps & (furthest >= (1 - _TOLERANCE) * length)
            taken = (length > 0) & ~is_reached & (holds | np.isnan(planned))
            planned[taken], is_reached[taken] = length[taken], holds[taken]
    return planned, is_reached


def _usual_ends(ends: Array, is_guide: Array, groups: Array, cohorts: Array) -> Array:
    """Where most guides of a run's group end; else of its cohort, if one of the group does too."""
    in_group, in_cohort = (_agreed_end(ends, is_guide, sets) for sets in (groups, cohorts))
    has_witness = _any_in(groups, is_guide & (np.abs(ends - in_cohort) <= _TOLERANCE * in_cohort))
    return np.where(np.isnan(in_group) & has_witness, in_cohort, in_group)


def _agreed_end(ends: Array, is_guide: Array, groups: Array) -> Array:
    """For each run, the end that more than half the guides of its group share, or NaN."""
    voters = np.flatnonzero(is_guide)
    if not len(voters):
        return np.full(len(ends), np.nan)
    sizes = np.bincount(groups[voters], minlength=groups.max() + 1)
    ordered = ends[voters[np.lexsort([ends[voters], groups[voters]])]]
    # Any majority takes in the middle one.
    middle = ordered.take(sizes.cumsum() - sizes + sizes // 2, mode="clip")[groups]
    agreeing = np.bincount(groups, is_guide & (np.abs(ends - middle) <= _TOLERANCE * middle))
    return np.where((2 * agreeing > sizes)[groups], middle, np.nan)


def _closing_marks(curves: Curves, last_step: Array) -> Array:
    """Whether each run's framework has marked its end."""
    end = last_step[curves.run]
    is_mark = curves.tagged(conventions.is_closing_mark)
    is_mark |= curves.tagged(
        lambda tag: is_set_aside(tag) and conventions.is_closing_score(split_number(tag)[0])
    )
    return curves.any_in_run(is_mark & (curves.last_step >= end))


def _signs_of_intent(
    curves: Curves, is_short: Array, has_mark: Array, has_twin: Array, scored: str | None
) -> Array:
    """What shows that each short run was meant to end where it did, or ""."""
    signs = np.full(curves.run_count, "", object)
    if not is_short.any():
        return signs
    signs[has_twin] = "another run ends at the very same step"
    is_test = curves.tagged(conventions.is_test_score)
    # Where the test set is scored all along, it serves for validation.
    is_ever_curve = np.isin(curves.tag, curves.tag[curves.is_curve])
    signs[curves.any_in_run(is_test & ~is_ever_curve)] = "it has a test score"
    signs[has_mark] = "it has its framework's closing mark"

    is_held_out = is_test | curves.tagged(lambda tag: conventions.phase_of(tag) == "validation")
    is_metric = curves.tagged(lambda tag: tag == scored or conventions.better_end(tag))
    is_open = (is_short & (signs == ""))[curves.run]
    metrics = np.flatnonzero(is_held_out & is_metric & is_open & (curves.count > 2))
    for at, values in zip(metrics.tolist(), curves.values(metrics), strict=True):
        tag = curves.tags[curves.tag[at]]
        if is_past_its_best(values, conventions.better_end(tag)):
            signs[curves.run[at]] = f"{tag} was past its best"
    return signs
