"""A colour for each name, kept for as long as the explorer lives."""

from collections.abc import Hashable, Iterable

# Of middle lightness, so that each stands out on a white page and on a dark one.
_FIRST = (
    "#3b82f6", "#f28118", "#22a355", "#e5484d", "#9b6bdf", "#12b0c4",
    "#e566b3", "#c2a510", "#a9714b", "#7f8b9c", "#84bd28", "#5a5fe0",
)  # fmt: skip
_GOLDEN_ANGLE = 137.508


class Colours:
    def __init__(self) -> None:
        self._numbers: dict[Hashable, int] = {}

    def reserve(self, names: Iterable[Hashable]) -> None:
        for name in names:
            self._numbers.setdefault(name, len(self._numbers))

    def __getitem__(self, name: Hashable) -> str:
        number = self._numbers.setdefault(name, len(self._numbers))
        if number < len(_FIRST):
            return _FIRST[number]
        return f"hsl({number * _GOLDEN_ANGLE % 360:.0f}, 62%, {42 + 9 * (number % 3)}%)"
