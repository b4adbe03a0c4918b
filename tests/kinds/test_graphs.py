"""Graphs as tables of nodes. TensorBoard's own messages give the right answers."""

import json
from pathlib import Path

import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tensorboard.compat.proto.config_pb2 import RunMetadata
from tensorboard.compat.proto.graph_pb2 import GraphDef
from tensorboard.compat.proto.meta_graph_pb2 import MetaGraphDef

import tbframe
from tests.events import T0, curve, event, read_every_way, tensor, write

DATA = Path(__file__).parents[1] / "data"


def nodes(path, *columns, **options):
    frame = read_every_way(path, kind="graphs", **options)
    return frame[list(columns or ("name", "op", "inputs", "shape"))].values.tolist()


def as_tensorboard_reads(folder):
    graph = EventAccumulator(str(folder)).Reload().Graph()
    return [[node.name, node.op, list(node.input)] for node in graph.node]


def graph(name):
    return GraphDef(node=[{"name": name, "op": "Const"}])


def logged(plugin, data, time=None):
    return tensor("model", 0, time, plugin=plugin, dtype=7, string_val=[data])


@pytest.mark.parametrize("folder", ["models/torch", "writers/tf1"])
def test_torch_and_tensorflow_1(folder):
    assert nodes(DATA / folder, "name", "op", "inputs") == as_tensorboard_reads(DATA / folder)


def test_real_models(corpus):
    for folder in ("events/tf1-mnist-summaries/train", "frameworks/torch/exp_a"):
        assert nodes(corpus / folder, "name", "op", "inputs") == as_tensorboard_reads(
            corpus / folder
        )
    mnist = dict(nodes(corpus / "events/tf1-mnist-summaries/train", "name", "shape"))
    assert mnist["input/x-input"] == (None, 784)


def test_shapes_are_those_of_outputs():
    shapes = dict(nodes(DATA / "models/torch", "op", "shape"))
    assert (shapes["aten::linear"], shapes["prim::GetAttr"]) == ((4, 2), None)


def test_keras_3_with_a_model_inside_a_model():
    assert nodes(DATA / "models/keras") == [
        ["left", "InputLayer", [], (None, 3)],
        ["block", "Sequential", ["left"], (None, 2)],
        ["block/in", "InputLayer", [], (None, 3)],
        ["block/dense", "Dense", ["block/in"], None],
        ["right", "InputLayer", [], (None, 2)],
        ["add", "Add", ["block", "right"], (None, 2)],
        ["out", "Dense", ["add"], None],
    ]


def test_the_accessor_takes_a_graph_for_one_point():
    frame = tbframe.read_tfevents(DATA / "models", kind="graphs")
    assert len(frame.tb.select(steps="last")) == len(frame.tb.downsample(1)) == len(frame) == 12


def test_a_model_that_each_fit_logs_again_is_copied_once_without_a_warning(tmp_path):
    layers = [{"class_name": "InputLayer", "name": "x", "config": {}}]
    model = json.dumps({"class_name": "Functional", "config": {"layers": layers}}).encode()
    for fit in range(2):
        record = logged("graph_keras_model", model, time=T0 + 100 * fit)
        write(tmp_path / "logs", record, name=f"tfevents.{fit}")
    tbframe.Logs(tmp_path / "logs").copy(tmp_path / "copy")
    assert nodes(tmp_path / "copy", "name") == [["x"]]


def test_keras_2(tmp_path):
    layers = [
        {"class_name": "InputLayer", "name": "x", "config": {"batch_input_shape": [None, 1]}},
        {"class_name": "Add", "name": "twice", "config": {}},
    ]
    layers[1]["inbound_nodes"] = [[["x", 0, 0, {}], ["x", 0, 0, {}]]]
    model = {"class_name": "Functional", "config": {"layers": layers}}
    write(tmp_path, logged("graph_keras_model", json.dumps(model).encode()))
    assert nodes(tmp_path) == [
        ["x", "InputLayer", [], (None, 1)],
        ["twice", "Add", ["x", "x"], None],
    ]


def test_meta_graphs_and_traced_functions(tmp_path):
    traced = RunMetadata(function_graphs=[{"pre_optimization_graph": graph("traced")}])
    meta = event(meta_graph_def=MetaGraphDef(graph_def=graph("meta")).SerializeToString())
    write(tmp_path, meta, logged("graph_run_metadata_graph", traced.SerializeToString()))
    assert nodes(tmp_path, "tag", "name") == [["graph", "meta"], ["model", "traced"]]


def test_the_latest_graph_replaces_the_others(tmp_path):
    old, new = (graph(name).SerializeToString() for name in ("old", "new"))
    write(tmp_path, event(graph_def=old), event(0, T0 + 9, graph_def=new))
    assert nodes(tmp_path, "name") == [["new"]]
    assert nodes(tmp_path, "name", "attempt", restarts="keep") == [["old", 0], ["new", 1]]


def test_a_graph_stays_with_its_training(tmp_path):
    for run, steps in {"rerun": range(5), "resume": range(4, 9)}.items():
        write(tmp_path / run, event(graph_def=graph("old").SerializeToString()), curve(range(5)))
        write(tmp_path / run, curve(steps, time=T0 + 99), name="later.tfevents")
    assert nodes(tmp_path, "run") == [["rerun#1"], ["resume"]]
    assert nodes(tmp_path, "run", restarts="split") == [["rerun#1"], ["resume"]]


def test_a_joined_run_has_the_graphs_of_its_subfolders():
    found = nodes(DATA / "frameworks/keras", "run", "tag", join=True, runs="run-0")
    assert found == [["run-0", "train/keras"]] * 4


def test_a_graph_that_does_not_decode_is_reported(tmp_path):
    write(tmp_path, event(graph_def=b"\xff"), logged("graph_keras_model", b"[1]"))
    with pytest.warns(tbframe.CorruptLogWarning, match="2 problems"):
        assert tbframe.read_tfevents(tmp_path, kind="graphs").empty
