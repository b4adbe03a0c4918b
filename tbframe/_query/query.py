"""A read's arguments, checked."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

from tbframe._hparams import Wanted
from tbframe._kinds import KINDS, Kind
from tbframe._lineage import RESTART_POLICIES, RestartPolicy
from tbframe._query.steps import StepFilter, Steps, parse_steps
from tbframe._util.messages import check_choice, check_count
from tbframe._util.names import (
    Selection,
    Selector,
    selectors,
)

Hparams = bool | str | Iterable[str]


@dataclass(frozen=True, slots=True)
class Query:
    kind: Kind
    runs: list[Selector] | None
    tags: list[Selector] | None
    steps: StepFilter | None
    hparams: Wanted
    restarts: RestartPolicy
    max_points: int | None
    exclude: list[Selector] | None = None

    @classmethod
    def parse(
        cls,
        kind: Kind = "scalars",
        runs: Selection = None,
        tags: Selection = None,
        steps: Steps = None,
        hparams: Hparams = False,
        restarts: RestartPolicy = "drop",
        max_points: int | None = None,
        exclude: Selection = None,
    ) -> Self:
        check_choice("kind", kind, KINDS)
        check_choice("restarts", restarts, RESTART_POLICIES)
        if max_points is not None:
            max_points = check_count("max_points", max_points)
        return cls(
            kind,
            selectors(runs, "run"),
            selectors(tags, "tag"),
            parse_steps(steps),
            _hparam_names(hparams),
            restarts,
            max_points,
            selectors(exclude, "run"),
        )


def _hparam_names(hparams: Any) -> Wanted:
    if isinstance(hparams, bool):
        return hparams
    if isinstance(hparams, str) and hparams == "varying":
        return "varying"
    several = isinstance(hparams, Iterable) and not isinstance(hparams, str)
    names = list(hparams) if several else [hparams]
    if not all(isinstance(name, str) for name in names):
        raise TypeError(
            f"hparams={hparams!r} is not valid. Use True, 'varying' or a list of names."
        )
    return names
