"""Decode a model's graph into its nodes."""

import json
from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

from tbframe._events import Schema, Undecodable, build, parse, to_array

#: The tag of a graph that is an event of its own, as torch and TensorFlow 1 write it.
GRAPH_TAG = "graph"
#: The plugins whose tensors are graphs: a Keras model as JSON, and a traced ``tf.function``.
_KERAS, _TRACED = GRAPH_PLUGINS = "graph_keras_model", "graph_run_metadata_graph"

_GRAPHS: Schema = {
    "MetaGraph": "2 graph Graph",
    "RunMetadata": "4 functions Function[]",
    "Function": "2 graph Graph",
    "Graph": "1 nodes Node[]",
    "Node": "1 name string, 2 op string, 3 inputs string[], 5 attributes Attribute[]",
    "Attribute": "1 key bytes, 2 value Value",
    "Value": "1 list List, 7 shape Shape",
    "List": "7 shapes Shape[]",
    "Shape": "2 dim Dimension[], 3 unknown_rank bool",
    "Dimension": "1 size int64",
}

Shape = tuple[int | None, ...]


class Node(NamedTuple):
    name: str
    op: str
    inputs: list[str]
    #: Of its first output, with None for a size that is not fixed. None if the log does not say.
    shape: Shape | None


def nodes_of_event(event: Any) -> list[Node]:
    if event.HasField("graph_def"):
        return _nodes(parse(_classes()["Graph"], event.graph_def))
    return _nodes(parse(_classes()["MetaGraph"], event.meta_graph_def).graph)


def nodes_of_tensor(tensor: Any, plugin: str) -> list[Node]:
    strings = to_array(tensor).ravel().tolist()
    if len(strings) != 1 or not isinstance(strings[0], bytes):
        raise Undecodable("a graph that is not one string")
    if plugin == _TRACED:
        functions = parse(_classes()["RunMetadata"], strings[0]).functions
        return [node for function in functions for node in _nodes(function.graph)]
    try:
        model = json.loads(strings[0])
        name = model["config"].get("name", "") if isinstance(model["config"], dict) else ""
        # A subclassed model does not describe its layers.
        return list(_layers(model, "")) or [Node(str(name), str(model["class_name"]), [], None)]
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise Undecodable("a Keras model whose JSON is not laid out as Keras writes it") from error


@cache
def _classes() -> dict[str, Any]:
    return build(_GRAPHS)


def _nodes(graph: Any) -> list[Node]:
    return [Node(node.name, node.op, list(node.inputs), _shape(node)) for node in graph.nodes]


def _shape(node: Any) -> Shape | None:
    values = {attribute.key: attribute.value for attribute in node.attributes}
    shapes = list(values[b"_output_shapes"].list.shapes) if b"_output_shapes" in values else []
    if node.op.startswith(("Placeholder", "Variable")) and b"shape" in values:
        shapes.append(values[b"shape"].shape)
    if not shapes or shapes[0].unknown_rank:
        return None
    return tuple(None if each.size < 0 else each.size for each in shapes[0].dim)


def _layers(model: dict[str, Any], prefix: str) -> Iterator[Node]:
    """A node for each layer. Those of a model within the model follow it, as ``outer/inner``."""
    config = model["config"]
    layers = config if isinstance(config, list) else config.get("layers", [])
    names = [str(layer.get("name") or layer["config"]["name"]) for layer in layers]
    # Keras records only what goes into a layer, which is the output of the layer before.
    if any("inbound_nodes" in layer for layer in layers):
        links = [list(_links(layer.get("inbound_nodes"))) for layer in layers]
    else:
        links = [[]] + [
            [(name, (layer.get("build_config") or {}).get("input_shape"))]
            for name, layer in zip(names, layers[1:], strict=False)
        ]
    shapes = {name: shape for inbound in links for name, shape in inbound if shape}
    for name, layer, inbound in zip(names, layers, links, strict=False):
        shape, own = shapes.get(name), layer["config"]
        if layer["class_name"] == "InputLayer":
            shape = own.get("batch_shape") or own.get("batch_input_shape")
        is_one = isinstance(shape, list) and all(isinstance(size, int | None) for size in shape)
        inputs = [prefix + source for source, _ in inbound]
        yield Node(
            prefix + name, str(layer["class_name"]), inputs, tuple(shape or ()) if is_one else None
        )
        yield from _layers(layer, f"{prefix}{name}/")


def _links(inbound: Any) -> Iterator[tuple[str, Any]]:
    """The layers that a call takes its arguments from, each with its output's shape if known."""
    match inbound:
        case {"keras_history": [str(name), _, output]}:  # Keras 3
            yield name, None if output else inbound.get("shape")
        case [str(name), int(), int(), *keywords]:  # Keras 2
            yield name, None
            yield from _links(keywords)
        case dict() | list():
            for each in inbound.values() if isinstance(inbound, dict) else inbound:
                yield from _links(each)
