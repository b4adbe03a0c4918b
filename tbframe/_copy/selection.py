"""What a copy is to hold, and under which tags."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from itertools import combinations
from typing import Any, Self

import numpy as np

from tbframe._copy.editor import Metric
from tbframe._events import EMPTY, HPARAMS, Series
from tbframe._index import Pieces
from tbframe._kinds import GRAPH_TAG, KINDS, Kind
from tbframe._lineage import Lineage, Run
from tbframe._query import Query, graph_tensors, renamed_tags
from tbframe._util.messages import check_choice, some, warn
from tbframe._util.names import match_names, match_quietly, natural_key, suggest
from tbframe.errors import SelectionWarning

Kinds = Kind | Iterable[Kind] | None
Rename = Mapping[str, str] | Callable[[str], str] | None


@dataclass(frozen=True, slots=True)
class Request:
    """A copy's arguments, checked. The query's own kind plays no part."""

    query: Query
    kinds: frozenset[str]
    rename: Rename
    #: Graphs that are logged as tensors are of both kinds. This leaves them out all the same.
    drops_graphs: bool = False

    @classmethod
    def parse(cls, query: Query, kinds: Kinds, rename: Rename, drop: Iterable[str] = ()) -> Self:
        several = isinstance(kinds, Iterable) and not isinstance(kinds, str)
        listed: list[Any] = list(KINDS if kinds is None else kinds if several else [kinds])
        for kind in listed:
            check_choice("kinds", kind, KINDS)
        if not (rename is None or isinstance(rename, Mapping) or callable(rename)):
            raise TypeError(f"rename={rename!r} is not valid. Use {{old tag: new}} or a function.")
        return cls(query, frozenset(listed).difference(drop), rename, "graphs" in drop)


@dataclass(frozen=True, slots=True)
class Selection:
    """A request, worked out for some runs. Tags are as frames show them."""

    query: Query
    #: The summaries that the filters pick.
    series: list[Series]
    #: The hparams plugin's, which no filter touches.
    hparams: list[Series]
    embedding_tags: set[str]
    #: Whether to keep the graphs that are events of their own, and their run metadata.
    has_graph_events: bool
    #: For each tag picked, its name in the copy.
    new_tags: dict[str, str]
    #: The same for the metrics that an experiment names, once the copy has its folders.
    new_metrics: dict[Metric, Metric] = field(default_factory=dict)

    @classmethod
    def of(cls, request: Request, runs: Lineage, embedding_tags: set[str]) -> Self:
        present, kinds = runs.series, request.kinds
        graphs = {("tensors", tag) for run in runs for tag in graph_tensors(run)}
        # Values without data carry only metadata, for a plugin that has no kind of its own.
        wanted = {s for s in present if ("tensors" if s[0] == EMPTY else s[0]) in kinds}
        if "graphs" in kinds:
            wanted |= graphs
        elif request.drops_graphs:
            wanted -= graphs
        known = {tag for _, tag in wanted} | embedding_tags
        # Every run may have one, so it is not offered where a name is misspelled.
        graph_tag = [GRAPH_TAG] if _names_graph(request) else []
        renamed = {old: new & known for old, new in renamed_tags(runs).items() if new & known}
        offered = sorted(known.union(graph_tag, renamed), key=natural_key)
        chosen = match_names(offered, request.query.tags, "tag")
        tags = sorted(set(chosen).union(*(renamed.get(tag, ()) for tag in chosen)), key=natural_key)
        new_tags = _renamed([tag for tag in tags if tag in known], request.rename)
        return cls(
            request.query,
            sorted(series for series in wanted if series[1] in new_tags),
            sorted(series for series in present if series[0] == HPARAMS),
            embedding_tags.intersection(tags),
            bool(graph_tag),
            new_tags,
        )

    @property
    def keeps_all(self) -> bool:
        return self.query.restarts == "keep"


def warn_of_clashes(selection: Selection, runs: list[Run], pieces: Pieces) -> None:
    """Tags merge cleanly only if they are of one kind, and one ends before the other begins."""
    sharers = Counter(selection.new_tags.values())
    is_merged = np.array([sharers[selection.new_tags[tag]] > 1 for _, tag in selection.series])
    if not is_merged.any():
        return
    merged = pieces.take(is_merged[pieces["tag"]])
    spans: dict[tuple[int, str], dict[Series, tuple[int, int]]] = {}
    columns = (merged[name].tolist() for name in ("run", "tag", "min_step", "max_step"))
    for run, number, low, high in zip(*columns, strict=True):
        series = selection.series[number]
        known = spans.setdefault((run, selection.new_tags[series[1]]), {})
        before = known.get(series, (low, high))
        known[series] = min(low, before[0]), max(high, before[1])
    clashes: dict[tuple[str, str, str], list[str]] = {}
    for (run, new), known in spans.items():
        for (one, first), (other, second) in combinations(sorted(known.items()), 2):
            overlaps = first[0] <= second[1] and second[0] <= first[1]
            if one[1] != other[1] and (overlaps or one[0] != other[0]):
                clashes.setdefault((one[1], other[1], new), []).append(runs[run].name)
    if clashes:
        (old, another, new), names = next(iter(clashes.items()))
        message = (
            f"{old!r} and {another!r} are both {new!r} in the copy, though they overlap in steps "
            f"or differ in kind in {some(names)}. Every value is copied, but TensorBoard shows one "
            "kind for a tag and may show one value for a step. To keep them apart, rename both."
        )
        warn(SelectionWarning(message))


def _names_graph(request: Request) -> bool:
    tags = request.query.tags
    return "graphs" in request.kinds and bool(match_quietly([GRAPH_TAG], tags, "tag")[0])


def _renamed(tags: list[str], rename: Rename) -> dict[str, str]:
    if isinstance(rename, Mapping):
        new = {tag: rename.get(tag, tag) for tag in tags}
        for old in [old for old in rename if old not in new]:
            hint = suggest(str(old), tags, "tag")
            warn(SelectionWarning(f"No tag {old!r} is copied, so none is renamed. {hint}"))
    else:
        new = {tag: rename(tag) if rename else tag for tag in tags}
    for old, tag in new.items():
        if not isinstance(tag, str) or (old and not tag):
            raise ValueError(f"rename turns {old!r} into {tag!r}, which is no tag. Use some text.")
    return new
