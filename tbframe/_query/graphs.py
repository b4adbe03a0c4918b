"""Find the graphs in a run's event files, and load their nodes."""

from typing import Any, NamedTuple

from tbframe._events import MARKED_EVENTS, Address, Mark, RecordFetcher, Undecodable
from tbframe._index import Manifest, Store
from tbframe._kinds import GRAPH_PLUGINS, GRAPH_TAG, Node, nodes_of_event, nodes_of_tensor
from tbframe._lineage import Lineage, Run, kept, pieces_of
from tbframe._scan import Damage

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


def graph_marks(run: Run, what: int, keep_all: bool) -> list[tuple[int, Mark]]:
    """A run's graph events of one sort, each with its row. As in TensorBoard, the latest wins."""
    marks = [(at, m) for at, log in enumerate(run.logs) for m in log.marks() if m.what == what]
    marks.sort(key=lambda each: each[1].wall_time)
    return marks if keep_all else marks[-1:]


def graph_tensors(run: Run) -> dict[str, str]:
    """The plugin of each of a run's tensor tags that holds a graph, by the tag as shown."""
    return {
        owner.tag_map(("tensors", tag))[1]: plugin
        for log, owner in zip(run.logs, run.owners, strict=True)
        for tag, plugin in log.plugins().items()
        if plugin in GRAPH_PLUGINS
    }


def graphs_in(lineage: Lineage, store: Store) -> list[Graph]:
    """The graphs of a lineage's one run. Those of one tag and step are in written order."""
    [run], keep_all = lineage, lineage.keeps_all
    marks = graph_marks(run, GRAPH, keep_all) or graph_marks(run, META_GRAPH, keep_all)
    graphs = [
        Graph(
            GRAPH_TAG,
            mark.step,
            mark.wall_time,
            run.logs[at],
            Address(mark.offset, mark.size, mark.crc),
        )
        for at, mark in marks
    ]
    if plugins := graph_tensors(run):
        tags = list(plugins)
        series = [("tensors", tag) for tag in tags]
        pieces = kept(pieces_of(lineage, series, store))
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
