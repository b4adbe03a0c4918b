"""A launch: the files that one start of a program writes, at most one in each subfolder."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from tbframe._conventions import (
    is_closing_score,
    is_epoch,
    is_own_counter,
    is_training_loss,
    phase_of,
)
from tbframe._events import HPARAMS, PLACEHOLDER, Series
from tbframe._index import Manifest
from tbframe._lineage.spans import Extents, Span, Start, starts_of
from tbframe._lineage.tag_map import TagMap

_SESSION_END = HPARAMS, "_hparams_/session_end_info"


class Lane(NamedTuple):
    """A subfolder's place in its job. Files of different lanes are written side by side."""

    tag_map: TagMap = TagMap()
    #: The folder of one of several parallel writers, below the job's.
    rank: str = ""


@dataclass(eq=False)
class Log:
    """One event file, as the rules see it."""

    file: int
    lane: Lane
    manifest: Manifest
    spans: list[Span]
    #: Scores that a framework added to some curves after their end.
    closing: list[Span]

    @classmethod
    def of(cls, file: int, lane: Lane, extents: Extents) -> "Log":
        return cls(
            file,
            lane,
            extents.manifests[file],
            *_without_closing_scores(extents.spans[file], extents),
        )

    @cached_property
    def first_time(self) -> float:
        return self.manifest.first_time

    @cached_property
    def last_time(self) -> float:
        return self.manifest.last_time

    @cached_property
    def is_quiet(self) -> bool:
        """Whether it shows no progress, as a file with only settings or a graph does."""
        is_config = (s.series[0] in ("text", "tensors") and not s.steps.high for s in self.spans)
        return all(is_config) and not self.manifest.start_markers

    @property
    def may_state_settings(self) -> bool:
        return any(kind in (HPARAMS, "text") for kind, _ in self.manifest.series())

    @property
    def is_added_hparams(self) -> bool:
        """Whether ``add_hparams`` wrote it. Lightning logs the same, but with its placeholder."""
        series = self.manifest.series()
        return _SESSION_END in series and all(kind != PLACEHOLDER for kind, _ in series)


class Launch:
    def __init__(self, logs: list[Log], extents: Extents) -> None:
        self.logs, self.extents = logs, extents
        self.spans = by_series({log: log.spans for log in logs})
        self.log_of = {log.lane.tag_map(span.series): log for log in logs for span in log.spans}
        #: The file that says when it began: that of the training itself, if it has one.
        self.main = min(logs, key=lambda log: (log.is_quiet, not log.lane.tag_map.is_main))

    @cached_property
    def starts(self) -> dict[Series, Start]:
        return starts_of({each: self.extents.steps_of(own) for each, own in self.spans.items()})

    @cached_property
    def curves(self) -> list[Series]:
        """The series that it logs at several steps: its scalars, or for want of any, the others."""
        curves = [series for series, start in self.starts.items() if start.interval]
        return curves if not self.scalars else [each for each in curves if each[0] == "scalars"]

    @cached_property
    def scalars(self) -> list[Series]:
        return [series for series in self.spans if series[0] == "scalars"]

    @cached_property
    def witnesses(self) -> list[Series]:
        """The series that tell where it goes on. A launch that has any *trains*.

        They are its curves, or else its training loss. Those with a counter of their own come last.
        """
        curves = [series for series in self.curves if not is_own_counter(series[1])]
        return curves or [s for s in self.scalars if self._is_lone_loss(s)] or self.curves

    @cached_property
    def epoch(self) -> Series | None:
        """The series whose value is the epoch."""
        found = [series for series in self.scalars if is_epoch(series[1])]
        return max(found, key=lambda series: self.starts[series].rows, default=None)

    def first_epochs(self) -> tuple[float, float]:
        """The epoch at which it begins, and by how much that first moves: 0 if it never does."""
        assert self.epoch
        steps, values = self.extents.rows(self.spans[self.epoch][0])
        first = int(steps.searchsorted(self.starts[self.epoch].step))
        values = values[min(first, len(values) - 1) :]
        return float(values[0]), float(values[(values != values[0]).argmax()] - values[0])

    def _is_lone_loss(self, series: Series) -> bool:
        log = self.log_of[series]
        is_score = log.lane.tag_map.is_hparams or log.is_added_hparams
        return is_training_loss(series[1]) and not is_score and not is_own_counter(series[1])


def by_series(spans: Mapping[Log, list[Span]]) -> dict[Series, list[Span]]:
    """Some files' spans, by the series that they are shown as."""
    found: dict[Series, list[Span]] = {}
    for log, own in spans.items():
        for span in own:
            found.setdefault(log.lane.tag_map(span.series), []).append(span)
    return found


def launches_of(logs: Sequence[Log], extents: Extents) -> list[Launch]:
    """Group the files of one job, which are in the order written."""
    groups: list[list[Log]] = []
    for log in logs:
        if groups and _belongs_to(groups[-1], log):
            groups[-1].append(log)
        else:
            groups.append([log])
    return [Launch(group, extents) for group in groups]


def _belongs_to(launch: list[Log], log: Log) -> bool:
    if math.isnan(log.first_time):
        return False
    active = [each for each in launch if not each.is_quiet]
    overlaps = any(log.first_time <= each.last_time for each in active)
    if log.is_quiet:
        # Settings are logged before their training or after it, but not both.
        return overlaps or not any(each.is_quiet or each.may_state_settings for each in launch)
    is_new_lane = all(each.lane != log.lane for each in active)
    is_rank = bool(log.lane.rank) and all(each.lane.rank for each in active)
    return is_new_lane and (overlaps or is_rank or not active)


def _without_closing_scores(spans: list[Span], extents: Extents) -> tuple[list[Span], list[Span]]:
    """Ultralytics scores ``best.pt`` one step past the training's last, or at that step again."""
    scored = [span for span in spans if span.is_curve and is_closing_score(span.series[1])]
    trained = [span.steps for span in spans if scored and phase_of(span.series[1]) == "train"]
    if not trained:
        return spans, []
    last = max(trained, key=lambda steps: steps.high)
    parted, closing = {}, []
    for span in scored:
        steps, repeats = span.steps, span.steps.rows - span.steps.distinct
        if steps.high == last.high + 1:
            parted[span] = span._replace(until=last.high)
        elif (
            steps.high == last.high
            and repeats > last.rows - last.distinct
            and extents.rows(span)[0][-2] == steps.high
        ):
            parted[span] = span._replace(rows="all but the last")
        if span in parted:
            closing.append(span._replace(rows="the last"))
    return [parted.get(span, span) for span in spans], closing
