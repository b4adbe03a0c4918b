"""``EventAccumulator``."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any, NamedTuple, Self

import numpy as np

from tbframe._index import Cache
from tbframe._query import Options, Problem, Scan, Snapshot, open_scan, report
from tbframe._util.messages import some, warn
from tbframe.compat import _results as results
from tbframe.compat._folder import Folder
from tbframe.compat._history import History
from tbframe.compat._purging import Purges
from tbframe.errors import SamplingWarning


class _Reservoir(NamedTuple):
    """Stands in for attributes such as ``scalars``, which many scripts use directly."""

    owner: EventAccumulator
    key: str

    def Keys(self) -> list[str]:
        return self.owner._history.tags(_stored_as(self.key))

    def Items(self, key: str) -> list[Any]:
        return self.owner._items(self.key, key)


class EventAccumulator:
    """A drop-in for TensorBoard's class of this name, with its methods, results and purging.

    ``Reload`` brings the index up to date. Images and other large values stay in the log until a
    getter asks for them. Getters raise ``KeyError`` for an unknown tag.

    Parameters
    ----------
    path : path or URL
        An event file, or a folder of them. Subfolders are not read.
    size_guidance : dict, optional
        How many values of each tag to return, by key; 0 means all. A sample is evenly spaced,
        ends with the newest value, and comes with one ``SamplingWarning``.
    compression_bps : sequence of int
        The quantiles that ``CompressedHistograms`` gives, in hundredths of a percent.
    purge_orphaned_data : bool
        Drop the values that TensorBoard takes a restart to have superseded.
    cache, storage_options
        As for ``read_tfevents``.

    Examples
    --------
    >>> from tbframe.compat import EventAccumulator
    >>> events = EventAccumulator("logs/lr=0.01,optimizer=adam,seed=0").Reload()
    >>> events.Tags()["scalars"]
    ['train/loss', 'train/lr', 'val/loss', 'val/accuracy']
    >>> events.Scalars("val/loss")[-1].step
    2000
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        size_guidance: Mapping[str, int] | None = None,
        compression_bps: Sequence[float] = results.NORMAL_HISTOGRAM_BPS,
        purge_orphaned_data: bool = True,
        *,
        cache: Cache = True,
        storage_options: Mapping[str, Any] | None = None,
    ) -> None:
        if not path or not isinstance(path, str | bytes | os.PathLike):
            raise ValueError(f"path={path!r} is not valid. Use one event file or one folder.")
        self._sizes = {
            key: _size(key, (size_guidance or {}).get(key, default))
            for key, default in results.DEFAULT_SIZE_GUIDANCE.items()
        }
        self.path = path
        self.purge_orphaned_data = purge_orphaned_data
        self._basis_points = compression_bps
        self._folder = Folder(path, storage_options)
        self._snapshot = Snapshot(self._folder, Options(cache=cache, progress=False, join=False))
        self._inventory = self._snapshot.inventory
        self._reported: set[Problem] = set()
        self._said_sampling = False
        self._adopt(History([], self._snapshot.store))
        self.scalars = _Reservoir(self, results.SCALARS)
        self.histograms = _Reservoir(self, results.HISTOGRAMS)
        self.compressed_histograms = _Reservoir(self, results.COMPRESSED_HISTOGRAMS)
        self.images = _Reservoir(self, results.IMAGES)
        self.audios = _Reservoir(self, results.AUDIO)
        self.tensors = _Reservoir(self, results.TENSORS)
        #: The attributes above that a restart purges.
        self.accumulated_attrs = (
            "scalars",
            "histograms",
            "compressed_histograms",
            "images",
            "audios",
        )

    def Reload(self) -> Self:
        """Take in what was written since the last call, and return this object.

        Examples
        --------
        >>> events = EventAccumulator("logs/lr=0.01,optimizer=sgd,seed=0").Reload()
        >>> events.Reload() is events
        True
        """

        def read(scan: Scan) -> None:
            inventory = scan.whole.inventory
            if inventory is not self._inventory:
                logs = sorted(inventory.manifests, key=lambda log: log.file.name)
                self._adopt(History(logs, scan.store))
                self._inventory = inventory

        with open_scan(self._snapshot, refresh=True) as scan:
            scan.compute(read)
            problems = [p for p in scan.problems() if p not in self._reported]
            self._reported.update(problems)
        report(problems, "warn")
        return self

    def Tags(self) -> dict[str, Any]:
        """Return the tags under each key, and whether there is a graph and a meta graph.

        Examples
        --------
        >>> events = EventAccumulator("logs/lr=0.01,optimizer=sgd,seed=0").Reload()
        >>> events.Tags()["images"]
        ['samples']
        """
        marks = self._history.marks
        return {
            **{key: _Reservoir(self, key).Keys() for key in self._sizes},
            results.GRAPH: bool(marks["graph_def"] or marks["meta_graph_def"]),
            results.META_GRAPH: bool(marks["meta_graph_def"]),
            results.RUN_METADATA: list(self._run_metadata()),
        }

    def Scalars(self, tag: str) -> list[results.ScalarEvent]:
        """Return a tag's scalars. Those that TensorFlow 2 wrote are under ``Tensors``.

        Examples
        --------
        >>> events = EventAccumulator("logs/lr=0.01,optimizer=sgd,seed=0").Reload()
        >>> events.Scalars("val/loss")[1].step
        50
        """
        return self.scalars.Items(tag)

    def Histograms(self, tag: str) -> list[results.HistogramEvent]:
        """Return a tag's histograms.

        Examples
        --------
        >>> run = "logs/lr=0.01,optimizer=sgd,seed=0"
        >>> events = EventAccumulator(run, {"histograms": 0}).Reload()
        >>> events.Histograms("weights")[0].histogram_value.num
        2000.0
        """
        return self.histograms.Items(tag)

    def CompressedHistograms(self, tag: str) -> list[results.CompressedHistogramEvent]:
        """Return the quantiles of a tag's histograms.

        Examples
        --------
        >>> events = EventAccumulator("logs/lr=0.01,optimizer=sgd,seed=0").Reload()
        >>> events.CompressedHistograms("weights")[1].step
        100
        """
        return self.compressed_histograms.Items(tag)

    def Images(self, tag: str) -> list[results.ImageEvent]:
        """Return a tag's images.

        Examples
        --------
        >>> events = EventAccumulator("logs/lr=0.01,optimizer=sgd,seed=0", {"images": 0}).Reload()
        >>> events.Images("samples")[0].width
        48
        """
        return self.images.Items(tag)

    def Audio(self, tag: str) -> list[results.AudioEvent]:
        """Return a tag's audio clips."""
        return self.audios.Items(tag)

    def Tensors(self, tag: str) -> list[results.TensorEvent]:
        """Return a tag's tensors, which are never purged. Needs tensorboard.

        Examples
        --------
        >>> events = EventAccumulator("logs/lr=0.01,optimizer=sgd,seed=0").Reload()
        >>> events.Tensors("notes")[0].step
        0
        """
        return self.tensors.Items(tag)

    def Graph(self) -> Any:
        """Return the newest ``GraphDef``, or raise ``ValueError``. Needs tensorboard."""
        if self._history.marks["graph_def"] or not self._history.marks["meta_graph_def"]:
            return results.message("graph_pb2", "GraphDef", self._newest("graph_def"))
        return self.MetaGraph().graph_def

    def MetaGraph(self) -> Any:
        """Return the newest ``MetaGraphDef``, or raise ``ValueError``. Needs tensorboard."""
        return results.message("meta_graph_pb2", "MetaGraphDef", self._newest("meta_graph_def"))

    def RunMetadata(self, tag: str) -> Any:
        """Return a tag's ``RunMetadata``, or raise ``ValueError``. Needs tensorboard."""
        if tag not in self._run_metadata():
            raise ValueError(f"{self.path!r} has no run metadata with the tag {tag!r}.")
        [(_, event)] = self._history.events([self._run_metadata()[tag]])
        return results.message("config_pb2", "RunMetadata", event.tagged_run_metadata.run_metadata)

    def SummaryMetadata(self, tag: str) -> Any:
        """Return the ``SummaryMetadata`` of a tag's first value. Needs tensorboard."""
        data = self._metadata()[tag].SerializeToString()
        return results.message("summary_pb2", "SummaryMetadata", data)

    @property
    def summary_metadata(self) -> dict[str, Any]:
        """``SummaryMetadata`` for every tag that has any."""
        return {tag: self.SummaryMetadata(tag) for tag in self._metadata()}

    def PluginTagToContent(self, plugin_name: str) -> dict[str, bytes]:
        """Return the content that each of a plugin's tags carries, or raise ``KeyError``."""
        contents = {
            tag: metadata.plugin_data.content
            for tag, metadata in self._metadata().items()
            if plugin_name and metadata.plugin_data.plugin_name == plugin_name.encode()
        }
        if not contents:
            raise KeyError(f"No tag in {self.path!r} belongs to the plugin {plugin_name!r}.")
        return contents

    def FirstEventTimestamp(self) -> float:
        """Return the wall time of the first event, or raise ``ValueError`` if there is none.

        Examples
        --------
        >>> events = EventAccumulator("logs/lr=0.01,optimizer=sgd,seed=0").Reload()
        >>> events.FirstEventTimestamp()
        1767226140.0
        """
        history = self._loaded()._history
        for _, event in history.events(history.record_positions()[:1]):
            return float(event.wall_time)
        raise ValueError(f"{self.path!r} holds no event, so it has no first timestamp.")

    def GetSourceWriter(self) -> str | None:
        """Return the name of the library that wrote the events, if it gave one."""
        return self._loaded()._purges.writer

    def PluginAssets(self, plugin_name: str) -> list[str]:
        """List the names in the folder ``plugins/<plugin_name>``."""
        return self._folder.assets(plugin_name)

    def RetrievePluginAsset(self, plugin_name: str, asset_name: str) -> str:
        """Return the text of one of a plugin's assets, or raise ``KeyError``."""
        return self._folder.asset(plugin_name, asset_name)

    def _adopt(self, history: History) -> None:
        purges = Purges(history, self.purge_orphaned_data)
        self._history, self._purges = history, purges
        self._metadata_by_tag: dict[str, Any] | None = None
        self._run_metadata_at: dict[str, int] | None = None
        self.file_version = purges.file_version
        self.most_recent_step, self.most_recent_wall_time = purges.latest_step, purges.latest_time

    def _loaded(self) -> Self:
        return self if len(self._history.record_positions()) else self.Reload()

    def _items(self, key: str, tag: str) -> list[Any]:
        with self._snapshot.lock:
            history, purges = self._history, self._purges
        stored = _stored_as(key)
        if (rows := history.streams(stored).get(tag)) is None:
            raise KeyError(_unknown_tag(history, key, tag))
        if key != results.TENSORS:
            rows = purges.survivors(tag, rows)
        if len(rows) > (size := self._sizes[key]) > 0:
            rows = rows[len(rows) - 1 - np.arange(size)[::-1] * (len(rows) - 1) // max(size - 1, 1)]
            self._say_sampling(key, size)
        if key == results.SCALARS:
            columns = (history.rows[name][rows].tolist() for name in ("wall_time", "step", "value"))
            return list(map(results.ScalarEvent, *columns))
        loaded = history.values(stored, tag, rows)
        return [results.result_of(key, event, value, self._basis_points) for event, value in loaded]

    def _say_sampling(self, key: str, size: int) -> None:
        if not self._said_sampling:
            self._said_sampling = True
            # With no tag or path in it, Python shows this once for a whole loop over runs.
            text = (
                f"Returning a sample of {size:,} for each tag under {key!r}, as TensorBoard does. "
                f"Pass size_guidance={{{key!r}: 0}} to get all, or "
                f"size_guidance=STORE_EVERYTHING_SIZE_GUIDANCE for every key."
            )
            warn(SamplingWarning(text))

    def _newest(self, field: str) -> bytes:
        for _, event in self._history.events([at for at, _ in self._history.marks[field][-1:]]):
            return bytes(getattr(event, field))
        raise ValueError(f"{self.path!r} has no {field.removesuffix('_def').replace('_', ' ')}.")

    def _run_metadata(self) -> dict[str, int]:
        if self._run_metadata_at is None:
            history = self._history
            events = history.events([at for at, _ in history.marks["tagged_run_metadata"]])
            self._run_metadata_at = {
                event.tagged_run_metadata.tag.decode(errors="replace"): at for at, event in events
            }
        return self._run_metadata_at

    def _metadata(self) -> dict[str, Any]:
        if self._metadata_by_tag is None:
            found: dict[str, Any] = {}
            for value in self._history.first_values():
                if value.HasField("metadata"):
                    found.setdefault(value.tag, value.metadata)
            self._metadata_by_tag = found
        return self._metadata_by_tag


def _stored_as(key: str) -> str:
    return results.HISTOGRAMS if key == results.COMPRESSED_HISTOGRAMS else key


def _size(key: str, size: Any) -> int:
    if not isinstance(size, Real) or size < 0 or not float(size).is_integer():
        raise ValueError(
            f"size_guidance[{key!r}]={size!r} is not valid. Use a count, or 0 for all."
        )
    return int(float(size))


def _unknown_tag(history: History, key: str, tag: str) -> str:
    others = [other for other in results.DEFAULT_SIZE_GUIDANCE if tag in history.streams(other)]
    if others:
        remedy = f"It is under {some(others)}: use {others[0].capitalize()}()."
    elif tags := history.tags(_stored_as(key)):
        remedy = f"The tags there are {some(tags)}."
    else:
        remedy = "There are none." if history.logs else "No file has been loaded: call Reload()."
    return f"There is no tag {tag!r} under {key!r}. {remedy}"
