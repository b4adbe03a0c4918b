"""A read's arguments, checked."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, Self, get_args

from tbframe._events.collector import Series
from tbframe._hparams.table import Wanted
from tbframe._kinds import KINDS, Kind
from tbframe._query.steps import StepFilter, Steps, parse_steps
from tbframe._runs.run import Run, series_in
from tbframe._util.garbage import collection_paused
from tbframe._util.messages import check_choice, check_count, some
from tbframe._util.names import (
    Selection,
    Selector,
    match_names,
    match_quietly,
    natural_key,
    selectors,
)

RestartPolicy = Literal["drop", "keep", "split"]
Hparams = bool | str | Iterable[str]


@dataclass(frozen=True, slots=True)
class Query:
    kind: Kind
    runs: list[Selector] | None
    tags: list[Selector] | None
    steps: StepFilter | None
    hparams: Wanted
    restarts: str
    max_points: int | None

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
    ) -> Self:
        check_choice("kind", kind, KINDS)
        check_choice("restarts", restarts, get_args(RestartPolicy))
        if max_points is not None:
            max_points = check_count("max_points", max_points)
        return cls(
            kind, selectors(runs, "run"), selectors(tags, "tag"), parse_steps(steps),
            _hparam_names(hparams), restarts, max_points,
        )  # fmt: skip

    def runs_to_index(self, names: list[str]) -> list[str]:
        chosen, unmatched = match_quietly(names, self.runs, "run")
        # Suggestions need every name, and hyperparameters can come from other runs.
        return names if unmatched or self.hparams or self.restarts == "split" else chosen

    def select_runs(
        self, names: list[str], parts: Mapping[str, list[str]] = {}, *, quiet: bool = False
    ) -> list[str]:
        """A run that was split stands for its ``parts``. Unless ``quiet``, warn of no match."""
        offered = [*names, *parts]
        if quiet:
            chosen = match_quietly(offered, self.runs, "run")[0]
        else:
            chosen = match_names(offered, self.runs, "run")
        if not parts:
            return chosen
        wanted = {part for name in chosen for part in parts.get(name, [name])}
        return [name for name in names if name in wanted]

    @collection_paused()
    def select_tags(self, runs: list[Run], *, quiet: bool = False) -> list[Series]:
        series = series_in(runs)
        known = [tag for kind, tag in series if kind == self.kind]
        tags, unmatched = match_quietly(known, self.tags, "tag")
        if unmatched and runs and not quiet:
            match_names(sorted(known), unmatched, "tag", lambda tag: _other_kinds(tag, series))
        ordered = sorted(tags)  # Nearly the natural order, which then takes few comparisons.
        ordered.sort(key=natural_key)
        return [(self.kind, tag) for tag in ordered]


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


def _other_kinds(selector: Selector, series: set[Series]) -> str | None:
    found = [
        kind
        for kind in KINDS
        if match_quietly([tag for other, tag in series if other == kind], selector, "tag")[0]
    ]
    return f"It is logged as {some(found)}: pass kind={found[0]!r}." if found else None
