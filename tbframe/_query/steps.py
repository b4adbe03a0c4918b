"""The ``steps`` argument."""

from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Integral
from typing import Any, Literal

import numpy as np

from tbframe._util.arrays import HIGHEST, LOWEST, Array

Steps = slice | int | Iterable[int] | Literal["last"] | None


@dataclass(frozen=True, slots=True)
class StepFilter:
    #: Whether to keep only each series' final point. If so, the other fields keep everything.
    last: bool = False
    #: Inclusive bounds, both within int64.
    low: int = LOWEST
    high: int = HIGHEST
    #: Only steps that leave ``phase`` when divided by ``stride``.
    stride: int = 1
    phase: int = 0
    listed: Array | None = None

    @property
    def has_gaps(self) -> bool:
        """Whether some steps within the bounds are left out."""
        return self.stride > 1 or self.listed is not None

    def mask(self, steps: Array) -> Array:
        keep: Array = (steps >= self.low) & (steps <= self.high)
        if self.stride > 1:
            keep &= steps % self.stride == self.phase
        if self.listed is not None:
            keep &= np.isin(steps, self.listed)
        return keep


def parse_steps(steps: Steps) -> StepFilter | None:
    if steps is None:
        return None
    if isinstance(steps, str):
        if steps != "last":
            raise ValueError(_remedy(steps))
        return StepFilter(last=True)
    if isinstance(steps, slice) or (isinstance(steps, range) and steps.step > 0):
        low = LOWEST if steps.start is None else _whole(steps.start, steps)
        high = HIGHEST if steps.stop is None else _whole(steps.stop, steps) - 1
        stride = 1 if steps.step is None else _whole(steps.step, steps)
        if not 1 <= stride <= HIGHEST:
            raise ValueError(f"steps={steps!r} has a stride of {stride}. Use a positive one.")
        if low > HIGHEST or high < LOWEST:
            return StepFilter(low=1, high=0)
        phase = 0 if steps.start is None else low % stride
        return StepFilter(False, max(low, LOWEST), min(high, HIGHEST), stride, phase)
    given = steps if isinstance(steps, Iterable) and not isinstance(steps, bytes) else [steps]
    listed = sorted({s for s in (_whole(each, steps) for each in given) if LOWEST <= s <= HIGHEST})
    if not listed:
        return StepFilter(low=1, high=0)
    exact = np.array(listed, np.int64) if len(listed) > 1 else None
    return StepFilter(low=listed[0], high=listed[-1], listed=exact)


def _whole(number: Any, steps: Any) -> int:
    is_integer = isinstance(number, Integral) and not isinstance(number, bool)
    if is_integer or (isinstance(number, float) and number.is_integer()):  # As in 1e6.
        return int(number)
    raise TypeError(_remedy(steps))


def _remedy(steps: object) -> str:
    return (
        f"steps={steps!r} is not valid. Use a slice such as slice(0, 1000), a whole number, "
        f"a list of them, or 'last'."
    )
