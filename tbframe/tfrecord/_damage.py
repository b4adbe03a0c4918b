"""Gather the damage that one call meets, and report it as ``on_corrupt`` asks."""

from collections.abc import Iterable
from typing import Literal

import pandas as pd

from tbframe._query import ON_CORRUPT, Problem, problem_table
from tbframe._scan import Damage
from tbframe._storage import StoredFile
from tbframe._util.messages import check_choice, plural, warn
from tbframe.errors import CorruptLogError, CorruptLogWarning

OnCorrupt = Literal["warn", "raise", "ignore"]

_MOST_SHOWN = 3
_SKIP_IT = 'Pass on_corrupt="warn" to skip the damage and read the other records.'


def check_on_corrupt(on_corrupt: object) -> None:
    check_choice("on_corrupt", on_corrupt, ON_CORRUPT)


class DamageLog:
    """Unlike a live log, a data set is finished: a half-written last record counts as damage."""

    def __init__(self, on_corrupt: OnCorrupt, remedy: str = _SKIP_IT) -> None:
        self._on_corrupt = on_corrupt
        self._remedy = remedy
        self._found: dict[tuple[str, int], Damage] = {}
        self._warned = False

    def add(self, file: StoredFile, damage: Damage) -> None:
        self.extend([(file, damage)])

    def extend(self, found: Iterable[tuple[StoredFile, Damage]]) -> None:
        for file, damage in found:
            self._found[file.location, damage.offset] = damage
        if self._found and self._on_corrupt == "raise":
            raise CorruptLogError(f"{self._summary()} {self._remedy}", self.problems())

    def report(self) -> None:
        """Warn, once at most."""
        if self._found and self._on_corrupt == "warn" and not self._warned:
            self._warned = True
            message = (
                f"Skipped {plural(len(self._found), 'part')} of the data set. {self._summary()} "
                'Copy or write those files again, or pass on_corrupt="ignore".'
            )
            warn(CorruptLogWarning(message, self.problems()))

    def problems(self) -> pd.DataFrame:
        return problem_table(self._sorted()).drop(columns="run")

    def _sorted(self) -> list[Problem]:
        return [Problem("", file, damage) for (file, _), damage in sorted(self._found.items())]

    def _summary(self) -> str:
        lines = [f"{problem}." for problem in self._sorted()[:_MOST_SHOWN]]
        if (more := len(self._found) - _MOST_SHOWN) > 0:
            lines.append(f"The attribute .problems lists these and {more:,} more.")
        return " ".join(lines)
