"""The rows of embeddings and graphs. They have few points, so each is listed as an object."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby
from operator import attrgetter
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from tbframe._events import Series
from tbframe._kinds import CONFIG_NAME, KINDS, Embedding, Entry
from tbframe._lineage import Lineage
from tbframe._query.diagnostics import Batch, Diagnostics
from tbframe._query.graphs import Graph, graphs_in, load_nodes
from tbframe._query.problems import Problem
from tbframe._query.projector import size_of
from tbframe._query.query import Query
from tbframe._query.snapshot import Snapshot
from tbframe._query.thinning import thin
from tbframe._scan import Damage
from tbframe._storage import describe
from tbframe._util.arrays import to_microseconds
from tbframe._util.frames import categorical, frame_of, objects, strings, timestamps
from tbframe._util.names import match_names, match_quietly, natural_key

Point = TypeVar("Point", Entry, Graph)


def picked(points: list[Point], query: Query) -> list[Point]:
    """Those of a run's points that ``steps`` and ``max_points`` leave, by tag and step."""
    kept = []
    ordered = sorted(points, key=lambda point: (natural_key(point.tag), point.step))
    for _, group in groupby(ordered, attrgetter("tag")):
        series = list(group)
        places = np.arange(len(series))
        if query.steps and query.steps.last:
            places = places[-1:]
        elif query.steps:
            places = places[query.steps.mask(np.array([point.step for point in series]))]
        if query.max_points:
            places = places[thin(None, np.array([len(places)]), query.max_points)]
        kept += [series[at] for at in places.tolist()]
    return kept


class ListedRows:
    def __init__(self, snapshot: Snapshot, lineage: Lineage, query: Query, quiet: bool) -> None:
        self._store, self._query, self.names = snapshot.store, query, lineage.names
        self._points: dict[str, list[Any]]
        self._unread: list[Problem] = []
        if query.kind == "embeddings":
            self._points, self._unread = snapshot.projector.embeddings(
                lineage, query, snapshot.options.exclude
            )
            self.names = sorted({*self.names, *self._points}, key=natural_key)
        else:
            self._points = {
                name: graphs_in(lineage.take_runs(np.array([run])), snapshot.store)
                for run, name in enumerate(self.names)
            }
        known = sorted({p.tag for each in self._points.values() for p in each}, key=natural_key)
        if quiet or not self.names:
            self._chosen = match_quietly(known, query.tags, "tag")[0]
        else:
            self._chosen = match_names(known, query.tags, "tag")
        self.tags: list[Series] = [(query.kind, tag) for tag in self._chosen]

    def filled(self) -> tuple[dict[str, int], list[str]]:
        """The runs and tags that may have points."""
        return dict.fromkeys(self.names, 1), self._chosen

    def stream(self, size: int) -> Iterator[Batch]:
        """All rows, a run at a time."""
        return (self.read([name]) for name in self.names)

    def files_read(self) -> dict[str, set[int]]:
        return {}

    def read(self, names: Sequence[str] | None = None) -> Batch:
        names = self.names if names is None else names
        problems = [problem for problem in self._unread if problem.run in names]
        kind, numbers = self._query.kind, {tag: at for at, tag in enumerate(self._chosen)}
        load: Any = self._embedding if kind == "embeddings" else self._nodes
        rows: list[tuple[Any, ...]] = []
        for run, name in enumerate(names):
            attempts = Counter[tuple[str, int]]()
            points = [point for point in self._points.get(name, []) if point.tag in numbers]
            for point in picked(points, self._query):
                head = run, numbers[point.tag], point.step, attempts[point.tag, point.step]
                rows += [(*head, *row) for row in load(name, point, problems)]
                attempts[point.tag, point.step] += 1
        own = KINDS[kind].columns
        columns = [[row[at] for row in rows] for at in range(5 + len(own))]
        runs, tags, steps, attempt = (np.array(column, np.int64) for column in columns[:4])
        frame = {
            "run": categorical(names, runs),
            "tag": categorical(self._chosen, tags),
            "step": steps,
            "wall_time": timestamps(to_microseconds(np.array(columns[4], np.float64))),
            **{name: _typed(name, column) for name, column in zip(own, columns[5:], strict=True)},
        }
        if self._query.restarts == "keep":
            frame["attempt"] = attempt
        return Batch(frame_of(frame), Diagnostics(tuple(problems)))

    def _embedding(self, run: str, entry: Entry, problems: list[Problem]) -> list[tuple[Any, ...]]:
        """The rows of one point: ``wall_time``, then the kind's columns."""
        value, path = Embedding(entry.storage, entry.folder, entry.info), entry.info.tensor_path
        if not path:  # It is in a checkpoint.
            shape = entry.info.tensor_shape
            return [(math.nan, *(shape if len(shape) == 2 else (None, None)), value)]
        try:
            file, rows, dimensions = size_of(entry, self._store)
        except OSError as error:
            config = entry.storage.location(f"{entry.folder}/{CONFIG_NAME}")
            damage = Damage(0, 0, "unreadable", f"it names {path!r}, but {describe(error)}")
            problems.append(Problem(run, config, damage))
            return []
        return [(file.stamp.mtime_ns / 1e9 or math.nan, rows, dimensions, value)]

    def _nodes(self, run: str, graph: Graph, problems: list[Problem]) -> list[tuple[Any, ...]]:
        if isinstance(nodes := load_nodes(graph), Damage):
            problems.append(Problem(run, graph.log.file.location, nodes))
            return []
        return [(graph.wall_time, *node) for node in nodes]


def _typed(name: str, values: list[Any]) -> Any:
    if name in ("rows", "dimensions"):
        return pd.array(values, "Int64")
    return strings(values) if name in ("name", "op") else objects(values)
