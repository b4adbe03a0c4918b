"""TensorBoard's two loaders read a copy whole."""

import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

import grpc
import pytest
from tensorboard.backend.event_processing.data_provider import MultiplexerDataProvider
from tensorboard.backend.event_processing.plugin_event_multiplexer import EventMultiplexer
from tensorboard.context import RequestContext
from tensorboard.data.grpc_provider import GrpcDataProvider, make_stub
from tensorboard.plugins.base_plugin import TBContext
from tensorboard.plugins.hparams import api_pb2, backend_context, list_session_groups
from tensorboard.plugins.hparams import summary_v2 as hp
from tensorboard_data_server import server_binary

import tbframe
from tests.copying.test_copy import HISTORIES
from tests.events import NAME, event, flipped, version, write

pytestmark = pytest.mark.filterwarnings("ignore::tbframe.TbframeWarning")

WRITERS = Path(__file__).parents[1] / "data" / "writers"
ALL = 100_000
PLUGINS = {
    "scalars": "read_scalars",
    "histograms": "read_tensors",
    "text": "read_tensors",
    "pr_curves": "read_tensors",
    "images": "read_blob_sequences",
    "audio": "read_blob_sequences",
}


@contextmanager
def python_loader(folder):
    multiplexer = EventMultiplexer(tensor_size_guidance=dict.fromkeys(PLUGINS, ALL))
    yield MultiplexerDataProvider(multiplexer.AddRunsFromDirectory(str(folder)).Reload(), "")


@contextmanager
def rust_loader(folder):
    samples = ",".join(f"{plugin}=all" for plugin in PLUGINS)
    command = [
        server_binary(),
        "--logdir",
        folder,
        "--host",
        "127.0.0.1",
        "--port",
        "0",
        "--reload",
        "once",
        "-v",
        "--checksum",
        "--samples-per-plugin",
        samples,
        "--port-file",
        port_file := folder.with_name("port"),
    ]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as server:
        try:
            next(line for line in server.stderr if b"Finished load cycle" in line)
            address = f"127.0.0.1:{int(port_file.read_text())}"
            options = [("grpc.enable_http_proxy", 0), ("grpc.max_receive_message_length", -1)]
            with grpc.insecure_channel(address, options) as channel:
                yield GrpcDataProvider(address, make_stub(channel))
        finally:
            server.kill()


def check(logs, dest, loader, **filters):
    """Each series has the steps of the source's, in order. Rust keeps one point for each step."""
    logs.copy(dest, **filters)
    with loader(dest) as provider:
        for kind, method in PLUGINS.items():
            frame = logs.read(kind=kind, **filters)
            if kind != "scalars" or loader is rust_loader:
                frame = frame.drop_duplicates(["run", "tag", "step"])
            groups = frame.groupby(["run", "tag"], observed=True)["step"]
            expected = {key: steps.tolist() for key, steps in groups if key[1] != "double_val"}
            read = getattr(provider, method)
            runs = read(RequestContext(), experiment_id="", plugin_name=kind, downsample=ALL)
            found = {
                (run, tag.removesuffix("/text_summary")): [point.step for point in points]
                for run, tags in runs.items()
                for tag, points in tags.items()
                if tag != "double_val"  # Rust serves no float64 scalars.
            }
            assert all(steps == sorted(steps) for steps in found.values())
            if kind != "scalars":
                found = {key: sorted(set(steps)) for key, steps in found.items()}
            assert found == expected, kind


both_loaders = pytest.mark.parametrize("loader", [python_loader, rust_loader])


@both_loaders
def test_every_writer_without_its_first_records(tmp_path, loader):
    logs = tbframe.Logs([WRITERS / name for name in ("tf1", "tf2", "torch", "tensorboardx")])
    check(logs, tmp_path / "copy", loader, steps=slice(1, None))


@both_loaders
def test_restarted_and_damaged_runs(tmp_path, loader):
    for name, files in HISTORIES.items():
        for number, records in enumerate(files):
            damaged = flipped(records[0], 20)
            write(tmp_path / "logs" / name, damaged, records, name=f"{NAME}.{number}")
    check(tbframe.Logs(tmp_path / "logs"), tmp_path / "copy", loader)


@both_loaders
def test_the_corpus(corpus, tmp_path, loader):
    check(tbframe.Logs(corpus / "events"), tmp_path / "copy", loader, max_points=50)


@both_loaders
def test_joined_trainings(tmp_path, loader):
    check(tbframe.Logs(WRITERS.with_name("frameworks")), tmp_path / "copy", loader)


def trials(folder):
    """What TensorBoard's own plugin finds: the trials, and the experiment."""
    with python_loader(folder) as provider:
        context = backend_context.Context(TBContext(data_provider=provider))
        request = api_pb2.ListSessionGroupsRequest(
            slice_size=99, allowed_statuses=api_pb2.Status.values()
        )
        groups = list_session_groups.Handler(RequestContext(), context, "", request).run()
        metadata = context.hparams_metadata(RequestContext(), "")
        experiment = context.experiment_from_metadata(RequestContext(), "", True, metadata, [])
    return groups, experiment


def hparams_table(folder):
    """Each trial's units, and its metrics by display name."""
    groups, experiment = trials(folder)
    shown = {
        (each.name.group, each.name.tag): each.display_name for each in experiment.metric_infos
    }
    return sorted(
        (group.hparams["units"].number_value, shown[each.name.group, each.name.tag], each.value)
        for group in groups.session_groups
        for each in group.metric_values
    )


@pytest.mark.parametrize("renames", [False, True])
@pytest.mark.parametrize("join", [False, True])
def test_the_metrics_of_keras_stay_in_the_table_of_hyperparameters(tmp_path, join, renames):
    for trial in ("run-0", "run-1"):
        shutil.copytree(
            WRITERS.with_name("frameworks") / "keras" / trial, tmp_path / "logs" / trial
        )
    metrics = [
        hp.Metric("epoch_loss", group=group, display_name=group)
        for group in ("train", "validation")
    ]
    experiment = hp.hparams_config_pb([hp.HParam("units")], metrics)
    write(tmp_path / "logs", version(), event(summary=experiment))
    rename = (lambda tag: tag.replace("epoch_", "")) if renames else None
    copy = tbframe.Logs(tmp_path / "logs", join=join).copy(tmp_path / "copy", rename=rename)
    expected = hparams_table(tmp_path / "logs")
    assert len(expected) == 4
    assert hparams_table(copy) == expected


def test_lightnings_trials_stay_in_the_table_without_their_placeholder(tmp_path):
    source = WRITERS.with_name("frameworks") / "lightning-hydra"
    copy = tbframe.Logs(source).copy(tmp_path / "copy")
    assert "hp_metric" in set(tbframe.read_tfevents(source, restarts="keep")["tag"])
    assert "hp_metric" not in set(tbframe.read_tfevents(copy, restarts="keep")["tag"])
    groups, experiment = trials(copy)
    sessions = [each.name for group in groups.session_groups for each in group.sessions]
    assert sorted(sessions) == tbframe.Logs(source).runs()["run"].tolist()
    assert experiment.hparam_infos == trials(source)[1].hparam_infos
