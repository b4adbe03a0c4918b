"""What the explorer is set to show at one moment, and the rows and chart that follow from it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import pandas as pd

from tbframe._analysis import (
    OWN_COLUMNS,
    free_name,
    moving_average,
    select,
    smooth,
    with_tag,
    with_time,
)
from tbframe._charts import Chart, Colours, Group, Line, Panel, chart_of, group_rows
from tbframe._explorer.origin import Origin
from tbframe._kinds import Kind
from tbframe._util.messages import Notify

T = TypeVar("T")
Range = tuple[float, float]


@dataclass(frozen=True, slots=True)
class View:
    """The explorer's options, which ``explore`` documents, and its selection."""

    kind: Kind
    runs: tuple[str, ...]
    #: The runs that pass the filters, selected or not; and those of them that are.
    matching: tuple[str, ...]
    shown: tuple[str, ...]
    #: Only those that one of the runs has: a name that matches no tag would be taken for a glob.
    tags: tuple[str, ...]
    #: The selected tags that pass the search, whichever runs have them.
    matching_tags: tuple[str, ...]
    smoothing: float
    x: str
    #: Whether ``x`` is a tag, which has to be read beside the selected ones.
    x_is_tag: bool
    #: Empty if each run has a colour of its own.
    hue: tuple[str, ...]
    band: bool | str
    estimator: str
    logx: bool
    logy: bool
    ylim: str | None
    overlay: tuple[tuple[str, ...], ...]
    x_range: Range | None
    y_ranges: Mapping[str, Range]
    #: By panel, what the page has chosen in it, such as a ``tag`` and a ``step``.
    focus: Mapping[str, Mapping[str, Any]]
    #: The tags whose charts the page has scrolled to.
    in_view: Sequence[str]

    @property
    def is_averaged(self) -> bool:
        return bool(self.hue and self.band)

    @property
    def x_column(self) -> str:
        return str(free_name(self.x, "tag", OWN_COLUMNS)) if self.x_is_tag else self.x

    @property
    def tags_to_read(self) -> tuple[str, ...]:
        is_extra = self.x_is_tag and self.tags and self.x not in self.tags
        return (*self.tags, self.x) if is_extra else self.tags

    @property
    def estimate(self) -> dict[str, Any]:
        """The arguments of ``plot`` that choose a group's centre and band, less the defaults."""
        estimator = {} if self.estimator == "mean" else {"estimator": self.estimator}
        return estimator | ({"band": self.band} if isinstance(self.band, str) else {})

    def derive(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Add to the rows of ``tags_to_read`` what the charts draw."""
        if self.kind != "scalars":
            return rows
        if self.x_is_tag and self.tags:
            rows = with_tag(rows, self.x, interpolate=True)
            rows = rows if self.x in self.tags else select(rows, tags=self.tags)
        elif not self.x_is_tag and self.x not in rows.columns:
            rows = with_time(rows)
        return smooth(rows, self.smoothing) if self.smoothing else rows


def groups_of(view: View, colours: Colours, hparams: pd.DataFrame) -> dict[str, Group]:
    """The colour and legend entry of each selected run."""
    if len(view.hue) < 2:
        return colours.groups(view.runs, view.shown, next(iter(view.hue), None), hparams)
    # Each combination of values is coloured as one value of a single hyperparameter would be.
    _, keys, numbers = group_rows(hparams, view.hue)
    labels = group_rows(hparams, view.hue, "none", named=view.hue).labels
    name = ", ".join(view.hue)
    ordered = pd.Categorical(labels, list(dict.fromkeys(labels))).take(numbers)
    combined = pd.DataFrame({name: ordered}, hparams.index)
    number_of = dict(zip(hparams.index, numbers.tolist(), strict=True))
    return {
        run: Group(keys[number_of[run]], labels[number_of[run]], group.colour)
        for run, group in colours.groups(view.runs, view.shown, name, combined).items()
    }


class Memo:
    """Keeps the latest result of each kind of work, with the warnings that it gave."""

    def __init__(self) -> None:
        self._slots: dict[str, tuple[object, Any, list[Warning]]] = {}

    def recall(self, slot: str, key: object, work: Callable[[Notify], T], notify: Notify) -> T:
        if slot not in self._slots or self._slots[slot][0] != key:
            self._slots.pop(slot, None)  # Freed first: it may be gigabytes.
            warnings: list[Warning] = []
            self._slots[slot] = key, work(warnings.append), warnings
        result: T = self._slots[slot][1]
        for warning in self._slots[slot][2]:
            notify(warning)
        return result

    def clear(self) -> None:
        self._slots.clear()


@dataclass(frozen=True, slots=True)
class Scene:
    """All that a panel needs to make its content."""

    origin: Origin
    view: View
    #: The colour and legend entry of each selected run.
    groups: Mapping[str, Group]
    memo: Memo
    #: A report has no kernel to ask for more, and only the selected runs.
    is_report: bool = False
    #: What the reads so far have had to say.
    warnings: list[Warning] = field(default_factory=list)

    @property
    def runs(self) -> list[str]:
        """The runs that the page lists."""
        return list(self.view.runs if self.is_report else self.origin.survey.runs.index)

    @property
    def tags(self) -> tuple[str, ...]:
        """The tags of a panel that covers every listed run. A report searches them by itself."""
        return self.view.tags if self.is_report else self.view.matching_tags

    def recall(self, slot: str, key: object, work: Callable[[Notify], T]) -> T:
        """The result of some work, which is done again only if the key or the logs change."""
        return self.memo.recall(slot, (self.origin.version, key), work, self.warnings.append)

    def read(
        self, kind: Kind, runs: Sequence[str], tags: Sequence[str], max_points: int | None = None
    ) -> pd.DataFrame:
        def work(notify: Notify) -> pd.DataFrame:
            return self.origin.read(kind, runs, tags, notify, max_points=max_points)

        return self.recall(kind, (tuple(runs), tuple(tags), max_points), work)

    def chart(self) -> Chart:
        """The selected scalars at full resolution, with a panel for each tag."""
        view = self.view
        rows = self.read("scalars", view.runs, view.tags_to_read)
        key = view.runs, view.tags, view.smoothing, view.x
        if view.is_averaged:
            key_of_groups = view.shown, view.hue, view.band, view.estimator
            return self.recall("chart", (key, key_of_groups), lambda _: self._averages(rows))
        if view.x != "step":
            return self.recall("chart", key, lambda _: chart_of(view.derive(rows), x=view.x_column))
        # These lines are in step order, so each can be smoothed as it is, with no pass over rows.
        logged = self.recall("logged", (view.runs, view.tags), lambda _: chart_of(rows))
        return self.recall("chart", key, lambda _: _smoothed(logged, view.smoothing))

    def _averages(self, rows: pd.DataFrame) -> Chart:
        view = self.view
        frame = view.derive(rows).drop(columns="raw", errors="ignore")
        frame = frame if view.shown == view.runs else select(frame, view.shown)
        codes, runs = pd.factorize(frame["run"])
        labels = list(dict.fromkeys(group.label for group in self.groups.values()))
        hue = pd.Categorical([self.groups[str(run)].label for run in runs], labels).take(codes)
        return chart_of(frame.assign(_hue=hue), x=view.x_column, hue=["_hue"], **view.estimate)


def _smoothed(chart: Chart, weight: float) -> Chart:
    if not weight:
        return chart
    longest = max((len(line.y) for _, lines in chart.panels for line in lines), default=1)
    average = moving_average(weight, longest)

    def smoothed(line: Line) -> Line:
        return line._replace(y=average(line.y), raw=line.y if line.raw is None else line.raw)

    panels = [Panel(title, list(map(smoothed, lines))) for title, lines in chart.panels]
    return replace(chart, panels=panels)
