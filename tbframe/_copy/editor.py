"""Change a record that cannot be copied as it is. A value's data is never decoded."""

import posixpath
from dataclasses import dataclass, field
from functools import cache
from typing import Any, NamedTuple

from tbframe._events import (
    EVENTS,
    HPARAMS,
    PLACEHOLDER,
    Schema,
    Series,
    Undecodable,
    build,
    classify_value,
    parse,
)
from tbframe._index import Manifest
from tbframe._scan import HEADER, framed

_SHALLOW: Schema = {
    "Event": "1 wall_time double, 2 step int64, 5 summary Summary",
    "Summary": "1 value Value[]",
    "Value": """1 tag string, 7 node_name string, 9 metadata bytes, 2 simple_value fixed32?,
        3 obsolete_histogram bytes?, 4 image bytes?, 5 histo bytes?, 6 audio bytes?,
        8 tensor bytes?""",
}
EXPERIMENT: Series = (HPARAMS, "_hparams_/experiment")
#: The way from that series' metadata to the names of its metrics.
_METRICS: Schema = {
    "Metadata": "1 plugin_data PluginData",
    "PluginData": "2 content Content",
    "Content": "2 experiment Experiment",
    "Experiment": "5 metric_infos Metric[]",
    "Metric": "1 name Name",
    "Name": "1 group string, 2 tag string",
}

#: A group, which is "." for a trial's own folder, and a tag.
Metric = tuple[str, str]


def plain(series: Series) -> Series:
    """A series as its values say, without the index's distinction of placeholders."""
    return ("scalars", series[1]) if series[0] == PLACEHOLDER else series


class Outlet(NamedTuple):
    """Where some values of a series go. Those of one series, in one file, may go to several."""

    #: As written.
    series: Series
    #: As it is to be written.
    tag: str
    #: Added to their steps.
    shift: int = 0


@dataclass(slots=True)
class Editor:
    """The changes to one event file's records. Series are as written."""

    log: Manifest
    new_metrics: dict[Metric, Metric]
    #: The tags that several plugins come to share. Each of their values must name its own.
    contested: set[str]
    #: What to give a value of a series that has no metadata of its own, if its tag is contested
    #: or it is the first in the copy. The records of the latter are at the offsets of ``takers``.
    metadata: dict[Series, bytes] = field(default_factory=dict)
    takers: set[int] = field(default_factory=set)
    _by_tag: dict[str, list[Series]] = field(default_factory=dict)

    def changes(self, outlet: Outlet) -> bool:
        """Whether its records get metadata, or another step or tag, be that a metric's."""
        has_metrics = outlet.series == EXPERIMENT and bool(self.new_metrics)
        is_moved = bool(outlet.shift) or outlet.tag != outlet.series[1]
        return has_metrics or is_moved or outlet.tag in self.contested

    def only_renames(self, outlet: Outlet) -> bool:
        is_renamed = outlet.tag != outlet.series[1]
        return is_renamed and not outlet.shift and outlet.tag not in self.contested

    def edit(self, offset: int, record: memoryview, outlets: list[Outlet]) -> bytes:
        """Return a record with a value for each of some outlets, which have one shift."""
        event = parse(_shallow_event(), record[HEADER:-4])
        event.step += outlets[0].shift
        values, left = event.summary.value, dict[Series, list[str]]()
        for outlet in outlets:
            left.setdefault(outlet.series, []).append(outlet.tag)
        for slot in reversed(range(len(values))):
            value = values[slot]
            series = self._series_of(value)
            if not left.get(series):
                del values[slot]
                continue
            if (tag := left[series].pop()) != series[1]:
                value.tag = tag
            takes = offset in self.takers or tag in self.contested
            if takes and series in self.metadata and not value.metadata:
                value.metadata = self.metadata[series]
            if series == EXPERIMENT:
                value.metadata = self._with_new_metrics(value.metadata)
        return framed(event.SerializeToString())

    def adopt_metadata(self, series: Series, first_event: Any) -> None:
        """Take a series' metadata from its first event, as TensorFlow 1 writes it only there."""
        for value in first_event.summary.value:
            if (value.tag or value.node_name) == series[1] and value.metadata.ByteSize():
                self.metadata[series] = value.metadata.SerializeToString()
                return

    def _with_new_metrics(self, metadata: bytes) -> bytes:
        try:
            parsed = parse(_metrics(), metadata)
        except Undecodable:
            return metadata
        for metric in parsed.plugin_data.content.experiment.metric_infos:
            if new := self.new_metrics.get(
                (posixpath.normpath(metric.name.group), metric.name.tag)
            ):
                metric.name.group, metric.name.tag = "" if new[0] == "." else new[0], new[1]
        return bytes(parsed.SerializeToString())

    def _series_of(self, value: Any) -> Series:
        if not self._by_tag:
            for series in dict.fromkeys(map(plain, self.log.series())):
                self._by_tag.setdefault(series[1], []).append(series)
        tag = value.tag or value.node_name
        if len(candidates := self._by_tag.get(tag, [("", tag)])) == 1:
            return candidates[0]
        whole = parse(_whole_value(), value.SerializeToString())
        plugin = whole.metadata.plugin_data.plugin_name.decode(errors="replace")
        try:
            plugin = plugin or self.log.plugins().get(tag, "")
            series = classify_value(whole, whole.WhichOneof("what"), plugin, False).kind, tag
        except Undecodable:
            series = "", tag
        # Before its tag names a plugin, a value is a tensor like any other.
        return series if series in candidates else ("tensors", tag)


@cache
def _shallow_event() -> Any:
    return build(_SHALLOW)["Event"]


@cache
def _metrics() -> Any:
    return build(_METRICS)["Metadata"]


@cache
def _whole_value() -> Any:
    return build(EVENTS)["Value"]
