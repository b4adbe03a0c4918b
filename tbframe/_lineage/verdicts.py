"""What a launch is, and what that means for the series that were logged before it."""

from dataclasses import dataclass, field
from typing import NamedTuple

from tbframe._events import Series
from tbframe._lineage.table import Role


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
