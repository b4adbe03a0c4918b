"""The selection of runs and of tags, which keeps what was asked of it while names come and go."""

import re
from collections.abc import Callable, Sequence
from typing import Any

import traitlets

from tbframe._conventions import is_bookkeeping, is_headline
from tbframe._explorer.filters import filter_runs, names_in, searched
from tbframe._explorer.frame_origin import FrameOrigin
from tbframe._explorer.origin import Origin
from tbframe._explorer.survey import Survey
from tbframe._kinds import Kind
from tbframe._util.names import Selection, Selector, match_names, match_quietly, suggest

_EVERYTHING = re.compile("")


class Choice(traitlets.HasTraits):
    """Some names, those of them that are selected, and those that pass the filters."""

    value: Any = traitlets.TraitType(())  # Unlike Any, it lets the validator see None.
    search = traitlets.Unicode()
    #: Where ``names`` came from.
    survey: Any = traitlets.Any()

    noun: str
    #: The traits that a user sets.
    settable: tuple[str, ...] = ("value", "search")
    #: How many names are selected by default, and how many once newcomers have joined them.
    _first: int
    _most: int

    def __init__(self, origin: Origin, wanted: Selection = None, kind: Kind | None = None) -> None:
        super().__init__()
        self.origin, self._kind = origin, kind
        #: The user's selectors, or else the names that were picked. With neither, we choose.
        self._wanted, self._picked = wanted, set[str]()
        #: What the last ``carry_over`` made of those two; and what they and ``value`` had been.
        self._undo: tuple[Any, Any] | None = None
        self._catching_up = False
        self._list_names()
        self.survey = origin.survey
        self.observe(self._narrow, self.settable[1:])
        self.observe(self._on_pick, "value")

    @property
    def kind(self) -> Kind:
        return self._kind or self.origin.survey.kind

    def pick(self, names: Sequence[str]) -> None:
        """Select those of these names that exist. A page may be a moment behind."""
        self.value = set(names).intersection(self.names)

    def catch_up(self, ranked: Sequence[str]) -> None:
        """List the names of the latest survey. ``ranked`` has our own choice at its head."""
        self._catching_up = True
        try:
            self._list_names()
            self.value = self._chosen(ranked)
            self.survey = self.origin.survey
        finally:
            self._catching_up = False

    def carry_over(self, renamed: Callable[[Sequence[str]], list[str]]) -> None:
        """Before ``catch_up``, when names have changed: go on to choose what they have become."""
        if self._wanted is None and not self._picked:
            return
        now = (self._wanted, self._picked)
        names = list(filter(set(self._all_names()).__contains__, renamed(self.value)))
        # Joining merges names, so only a memory of them can undo it.
        if self._undo is not None and self._undo[0] == now:
            wanted, picked, value = self._undo[1]
            if set(value) <= set(names):
                self._wanted, self._picked, self._undo = wanted, picked, None
                return
        matched = self._match(self._wanted or [])[0]
        if set(matched) != set(names):
            self._wanted, self._picked = None, set(names)
        self._undo = (self._wanted, self._picked), (*now, self.value)

    def warn_unless_matched(self) -> None:
        """Warn of those of the user's selectors that match nothing."""
        match_names(self.names, self._match(self._wanted or [])[1], self.noun)

    def _match(self, wanted: Selection) -> tuple[list[str], list[Selector]]:
        """As in a read, a name that joining has taken away selects what it became."""
        names, aliases = self._all_names(), self.origin.aliases(self.noun)
        gone = aliases.keys() - names
        chosen, unmatched = match_quietly([*names, *gone], wanted, self.noun)
        found = set(chosen).union(*(aliases[name] for name in gone.intersection(chosen)))
        return [name for name in names if name in found], unmatched

    def _all_names(self) -> list[str]:
        raise NotImplementedError

    def _filtered(self) -> tuple[list[str], str]:
        """The names that pass the filters, and what is wrong with those."""
        return searched(self.names, self.search), ""

    def _list_names(self) -> None:
        self.names = self._all_names()
        self._narrow()

    def _narrow(self, _: object = None) -> None:
        with self.origin.lock:
            self.matches, self.problem = self._filtered()

    @traitlets.validate("value")
    def _as_names(self, proposal: Any) -> tuple[str, ...]:
        chosen, unmatched = self._match(proposal["value"])
        if unmatched:
            hint = suggest(unmatched[0], self.names, self.noun)
            raise traitlets.TraitError(f"No {self.noun} matches {unmatched[0]!r}. {hint}")
        return tuple(chosen)

    def _chosen(self, ranked: Sequence[str]) -> list[str]:
        if self._wanted is not None:
            return self._match(self._wanted)[0]
        # Names that are gone stay picked, for logs that are wiped and written again.
        if self._picked:
            known = {*self.names, *self.origin.aliases(self.noun)}
            return self._match(self._picked & known)[0]
        names = set(self.names)
        kept = [name for name in self.value if name in names]
        return self._with_newcomers(kept, [n for n in ranked[: self._first] if n not in kept])

    def _with_newcomers(self, kept: list[str], newcomers: list[str]) -> list[str]:
        return [*kept, *newcomers][: self._most]

    def _on_pick(self, change: Any) -> None:
        if not self._catching_up:
            is_all = len(self.value) == len(self.names)
            self._wanted = [] if not self.value else _EVERYTHING if is_all else None
            self._picked = set(self.value)


class RunChoice(Choice):
    where = traitlets.Unicode()

    noun = "run"
    settable = ("value", "search", "where")
    _first, _most = 20, 100

    def _all_names(self) -> list[str]:
        return list(self.origin.survey.runs.index)

    def _filtered(self) -> tuple[list[str], str]:
        self.origin.reveal("filters", [*names_in(self.search), *names_in(self.where)])
        return filter_runs(self.origin.survey, self.search, self.where)

    def _with_newcomers(self, kept: list[str], newcomers: list[str]) -> list[str]:
        """A run that has just begun is the one to watch, so at the limit it displaces another."""
        return [*kept, *newcomers][-self._most :]


class TagChoice(Choice):
    noun = "tag"
    _first, _most = 4, 12

    @property
    def counts(self) -> dict[str, int]:
        """How many runs have each tag."""
        return self.origin.survey.tags(None if isinstance(self.origin, FrameOrigin) else self.kind)

    def _all_names(self) -> list[str]:
        return list(self.counts)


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
        return (
            is_bookkeeping(tag),
            tag not in curves,
            not is_headline(tag),
            -counts[tag],
            tag.count("/"),
        )

    return sorted(counts, key=rank)
