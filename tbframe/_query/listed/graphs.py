"""Find the graphs in a run's event files, and load their nodes."""

import math
from typing import Any, NamedTuple

from tbframe._events.collector import MARKED_EVENTS, Mark
from tbframe._events.records import Address, RecordFetcher
from tbframe._events.schema import Undecodable
from tbframe._index.manifest import Manifest
from tbframe._index.store import Store
from tbframe._kinds import GRAPH_PLUGINS, GRAPH_TAG, KINDS, Node, nodes_of_event, nodes_of_tensor
from tbframe._runs.pieces import pieces_of, surviving
from tbframe._runs.restarts import verdict_of
from tbframe._runs.run import Run
from tbframe._scan.recovery import Damage

GRAPH, META_GRAPH = map(MARKED_EVENTS.index, ("graph_def", "meta_graph_def"))


class Graph(NamedTuple):
    tag: str
    step: int
    wall_time: float
    log: Manifest
    address: Address
    #: For one that is a tensor, its plugin and its place among the record's values.
    plugin: str = ""
    slot: int = 0


def graph_marks(run: Run, what: int, store: Store, keep_all: bool) -> list[tuple[Manifest, Mark]]:
    """A run's graph events of one sort. As in TensorBoard, the latest replaces the others."""
    marks = [(log, mark) for log in run.logs for mark in log.marks() if mark.what == what]
    marks.sort(key=lambda each: each[1].wall_time)
    return (
        marks if keep_all else [each for each in marks[-1:] if not _is_rerun(each[0], run, store)]
    )


def _is_rerun(log: Manifest, run: Run, store: Store) -> bool:
    """Whether a rerun has superseded all of a file's summaries, and so its graph too."""
    if len(run.logs) < 2:
        return False
    verdict = verdict_of(run, store)
    ranges = [each for each in log.step_ranges() if each.series[0] in KINDS]
    cuts = [verdict.cuts.get((log.scan_id, each.series, each.section)) for each in ranges]
    return bool(cuts) and all(
        cut and cut.step == -math.inf and verdict.roles[cut.by] == "rerun" for cut in cuts
    )


def graph_tensors(run: Run) -> dict[str, str]:
    """The plugin of each of a run's tensor tags that holds a graph, by the tag as shown."""
    return {
        owner.tag_map(("tensors", tag))[1]: plugin
        for log, owner in zip(run.logs, run.owners, strict=True)
        for tag, plugin in log.plugins().items()
        if plugin in GRAPH_PLUGINS
    }


def graphs_in(run: Run, store: Store, keep_all: bool) -> list[Graph]:
    """Those of one tag and step are in written order."""
    marks = graph_marks(run, GRAPH, store, keep_all)
    marks = marks or graph_marks(run, META_GRAPH, store, keep_all)
    graphs = [
        Graph(GRAPH_TAG, mark.step, mark.wall_time, log, Address(mark.offset, mark.size, mark.crc))
        for log, mark in marks
    ]
    if plugins := graph_tensors(run):
        tags = list(plugins)
        series = [("tensors", tag) for tag in tags]
        pieces = surviving(pieces_of([run], series, store, keep_all=keep_all))
        columns = pieces.load(["tag", "step", "wall_time", "file", "slot", *Address._fields])
        rows = zip(*(column.tolist() for column in columns.values()), strict=True)
        graphs += [
            Graph(tags[tag], step, time, pieces.files[file], Address(*at), plugins[tags[tag]], slot)
            for tag, step, time, file, slot, *at in rows
        ]
    return graphs if keep_all else list({graph[:2]: graph for graph in graphs}.values())


def load_nodes(graph: Graph) -> list[Node] | Damage:
    event: Any
    [(_, event)] = RecordFetcher(graph.log.file, graph.log.packed).fetch([graph.address])
    if isinstance(event, Damage):
        return event
    try:
        if graph.plugin:
            return nodes_of_tensor(event.summary.value[graph.slot].tensor, graph.plugin)
        return nodes_of_event(event)
    except Undecodable as error:
        return Damage(*graph.address[:2], "undecodable", str(error))
