"""The facts about series that runs are judged by, and what the end of a curve says."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tbframe import _conventions as conventions
from tbframe._util.arrays import HIGHEST, LOWEST, Array
from tbframe._util.names import split_number

#: A loss is judged by its last quarter before the zeros, within these numbers of points.
_FEWEST_RECENT, _MOST_RECENT = 3, 20
#: One zero at the very end shows only against this many steady points.
_ENOUGH_FOR_ONE_ZERO = 10
#: A loss has all but vanished at this part of where it began, or where four decimals give out.
_VANISHED, _ROUNDED_AWAY = 0.002, 5e-4


@dataclass(frozen=True)
class Curves:
    """The scalar series of some runs. The arrays have an item for each series.

    Values come on demand, so that only a few are ever read.
    """

    run_count: int
    tags: Sequence[str]
    #: Places among the runs, and among ``tags``.
    run: Array
    tag: Array
    count: Array
    first_step: Array
    last_step: Array
    #: From some places among the series to the last value of each.
    last_values: Callable[[Array], Array]
    #: From some places among the series to all the values of each, in step order.
    values: Callable[[Array], list[Array]]

    @cached_property
    def is_curve(self) -> Array:
        """Whether each series has more than one step."""
        return np.asarray(self.last_step > self.first_step)

    @cached_property
    def interval(self) -> Array:
        """The mean number of steps between each series' points."""
        return np.asarray((self.last_step - self.first_step) / np.maximum(self.count - 1, 1))

    def tagged(self, predicate: Callable[[str], object]) -> Array:
        """Whether each series' tag is of some sort."""
        return np.array([bool(predicate(tag)) for tag in self.tags], bool)[self.tag]

    def any_in_run(self, chosen: Array) -> Array:
        """Whether each run has one of the chosen series."""
        return np.bincount(self.run[chosen], minlength=self.run_count) > 0

    def least_in_run(self, column: Array, chosen: Array) -> Array:
        """Each run's least item among the chosen series, or the greatest number if it has none."""
        least = np.full(self.run_count, np.inf if column.dtype.kind == "f" else HIGHEST)
        np.minimum.at(least, self.run[chosen], column[chosen])
        return least

    def most_in_run(self, column: Array, chosen: Array) -> Array:
        """Each run's greatest item among the chosen series, or the least number if it has none."""
        most = np.full(self.run_count, -np.inf if column.dtype.kind == "f" else LOWEST)
        np.maximum.at(most, self.run[chosen], column[chosen])
        return most


def is_set_aside(tag: str) -> bool:
    """Whether it holds what an evaluation, or an earlier phase, logged under a curve's tag."""
    return split_number(tag)[1] is not None


def step_counters(tags: Sequence[str]) -> list[str]:
    """What the steps of each tag count, or "" for the run's own. ``tag#1`` counts as ``tag``."""
    return conventions.counters_of([split_number(tag)[0] for tag in tags])


def dead_losses(curves: Curves) -> dict[int, int]:
    """The place of each loss that leapt to exactly 0 and stayed, and how many zeros end it.

    Hugging Face's Trainer logs a loss that is NaN like that.
    """
    is_loss = curves.tagged(lambda t: conventions.is_loss(t) and not is_set_aside(t))
    is_loss &= curves.is_curve
    last = np.full(len(curves.run), np.nan)
    last[is_loss] = curves.last_values(np.flatnonzero(is_loss))
    # One term of a loss may be switched off while the others go on.
    lives_on = curves.any_in_run(np.isfinite(last) & (last != 0))
    is_suspect = curves.tagged(conventions.is_whole_loss) | ~lives_on[curves.run]
    suspects = np.flatnonzero(is_suspect & (last == 0))
    zeros = map(_zeros_after_a_leap, curves.values(suspects))
    return {at: count for at, count in zip(suspects.tolist(), zeros, strict=True) if count}


def _zeros_after_a_leap(loss: Array) -> int:
    """How many zeros end a loss, or 0 if it sank there."""
    if not (nonzero := np.flatnonzero(loss)).size:
        return 0
    zeros, before = len(loss) - 1 - int(nonzero[-1]), loss[: nonzero[-1] + 1]
    before = before[np.isfinite(before)]
    signs = np.sign(before[-_MOST_RECENT:])
    if len(before) < 2 or np.ptp(signs):  # It had been touching 0, or crossing it.
        return 0
    before = np.abs(before)
    steady = before[-_ENOUGH_FOR_ONE_ZERO:]
    if zeros == 1 and (len(steady) < _ENOUGH_FOR_ONE_ZERO or steady.min() < steady.max() / 2):
        return 0
    recent = before[-min(max(len(before) // 4, _FEWEST_RECENT), _MOST_RECENT) :]
    level, start = np.median(recent), before[:_FEWEST_RECENT].max()
    if recent.min() < max(_VANISHED * start, min(_ROUNDED_AWAY, start / 4)):
        return 0
    # Where its trend would have taken it next. A loss often spikes just before it dies.
    heading = np.polyfit(np.arange(-len(recent), 0), np.minimum(recent, 3 * level), 1)[1]
    return zeros if heading > level / 3 else 0


def is_past_its_best(metric: Array, better: str | None) -> bool:
    """Whether two evaluations in a row brought no gain, as when training is stopped early.

    Unless ``better`` says "min" or "max", the way that the metric mostly moved is taken for it.
    """
    metric = metric[np.isfinite(metric)]
    if len(metric) < 3 or not np.ptp(metric):
        return False
    is_falling = better == "min" if better else np.median(metric) < metric[0]
    return bool((metric.argmin() if is_falling else metric.argmax()) < len(metric) - 2)
