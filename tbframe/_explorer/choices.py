"""The explorer's pickers, which keep what was asked of them while runs and tags come and go."""

import re
from collections.abc import Sequence
from typing import Any

from tbframe._util.names import Selection, match_quietly
from tbframe._explorer.pickers import Picker, RunPicker, TagPicker
from tbframe._explorer.sources import Origin, Survey

_HEADLINE = re.compile(r"loss|acc|reward|return|rew_mean|error|score|perplexity|map", re.IGNORECASE)
_BOOKKEEPING = re.compile(
    r"^(hp_metric|epoch|step|global_step)$|^(sys|system|perf|time)/|/epoch$|runtime$|per_second$"
)
_EVERYTHING = re.compile("")


class _Choice(Picker):
    #: How many names are selected by default, and how many once newcomers have joined them.
    _first: int
    _most: int

    def __init__(self, origin: Origin, wanted: Selection) -> None:
        super().__init__(origin, value=(), kind=origin.survey.kind)
        #: The user's selectors, or else the names that were picked. With neither, we choose.
        self._wanted, self._picked = wanted, set[str]()
        self._catching_up = False
        self.observe(self._on_pick, "value")

    @property
    def matches(self) -> list[str]:
        """The names that pass the filters."""
        return self._matches

    def pick(self, names: Sequence[str]) -> None:
        """Select those of these names that exist. A page may be a moment behind."""
        self.value = [name for name in names if name in self._labels]

    def catch_up(self, ranked: Sequence[str]) -> None:
        """List the names of the latest survey. ``ranked`` has our own choice at its head."""
        self._kind, self._catching_up = self._origin.survey.kind, True
        try:
            self._labels = self._label_all()
            self.value = self._chosen(ranked)
            self._relist()
        finally:
            self._catching_up = False

    def _chosen(self, ranked: Sequence[str]) -> list[str]:
        if self._wanted is not None:
            return match_quietly(list(self._labels), self._wanted, self._noun)[0]
        # Names that are gone stay picked, for logs that are wiped and written again.
        if present := [name for name in self._labels if name in self._picked]:
            return present
        kept = [name for name in self.value if name in self._labels]
        return self._with_newcomers(kept, [n for n in ranked[: self._first] if n not in kept])

    def _with_newcomers(self, kept: list[str], newcomers: list[str]) -> list[str]:
        return [*kept, *newcomers][: self._most]

    def _on_pick(self, change: Any) -> None:
        if not self._catching_up:
            is_all = len(self.value) == len(self._labels)
            self._wanted = [] if not self.value else _EVERYTHING if is_all else None
            self._picked = set(self.value)


class RunChoice(_Choice, RunPicker):
    _first, _most = 20, 100

    def _with_newcomers(self, kept: list[str], newcomers: list[str]) -> list[str]:
        """A run that has just begun is the one to watch, so at the limit it displaces another."""
        return [*kept, *newcomers][-self._most :]


class TagChoice(_Choice, TagPicker):
    _first, _most = 4, 12


def ranked_runs(survey: Survey) -> list[str]:
    """The runs that were written to last come first, of those that have anything to show."""
    drawable = survey.series["run"][survey.series["kind"].isin(["scalars", "images"])]
    runs = survey.runs[survey.runs.index.isin(drawable)] if len(drawable) else survey.runs
    # Growing runs tie, or they would take turns at being the latest.
    runs = runs.assign(last_time=runs["last_time"].mask(runs["growing"].astype(bool)))
    return list(runs.sort_values(["growing", "last_time"], ascending=False, kind="stable").index)


def ranked_tags(survey: Survey, runs: Sequence[str]) -> list[str]:
    """Curves come first; then losses and scores, the tags of most runs, the least nested."""
    counts, series = survey.tags(survey.kind, runs), survey.series
    curves = set(series["tag"][series["count"] > 1].unique())

    def rank(tag: str) -> tuple[bool, bool, bool, int, int]:
        is_bookkeeping, is_headline = bool(_BOOKKEEPING.search(tag)), bool(_HEADLINE.search(tag))
        return is_bookkeeping, tag not in curves, not is_headline, -counts[tag], tag.count("/")

    return sorted(counts, key=rank)
