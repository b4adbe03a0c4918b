import os
import socket
import time
import uuid
from pathlib import Path
from types import SimpleNamespace
from typing import NamedTuple

import pytest

from tbframe._storage.remote import connection
from tests.remote import clouds, servers


class Served(NamedTuple):
    """A folder, and how to reach it through the proxy."""

    folder: Path
    url: str
    options: dict
    proxy: servers.Proxy
    #: The stand-in behind the proxy, if it is one of ours.
    cloud: clouds.Cloud | None = None


@pytest.fixture(autouse=True)
def _only_this_machine(monkeypatch):
    for name in [
        name
        for name in os.environ
        if name.startswith(("AWS_", "AZURE_", "FSSPEC_", "GOOGLE_", "HF_TOKEN", "STORAGE_EMULATOR"))
    ]:
        monkeypatch.delenv(name)
    for name, value in servers.ENVIRONMENT.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(connection, "BACKOFF_SECONDS", (0.001,) * len(connection.BACKOFF_SECONDS))


@pytest.fixture(autouse=True)
def _no_other_host(monkeypatch):
    """Fail before a client that ignores its endpoint can send anything."""
    resolve = socket.getaddrinfo

    def only_loopback(host, *more, **options):
        if host != "127.0.0.1":
            pytest.fail(f"a client asked for {host}")
        return resolve(host, *more, **options)

    monkeypatch.setattr(socket, "getaddrinfo", only_loopback)


def _serve(protocol, tmp_path_factory):
    if not servers.RCLONE:
        pytest.skip(servers.NO_RCLONE)
    root = tmp_path_factory.mktemp(protocol)
    uncached = "--dir-cache-time", "0s"
    with servers.rclone(protocol, root, *uncached) as port, servers.Proxy(port) as proxy:
        yield root, proxy


@pytest.fixture(scope="session")
def _s3(tmp_path_factory):
    yield from _serve("s3", tmp_path_factory)


@pytest.fixture(scope="session")
def _http(tmp_path_factory):
    yield from _serve("http", tmp_path_factory)


@pytest.fixture(scope="session")
def _cloud(tmp_path_factory):
    with (
        clouds.Cloud(tmp_path_factory.mktemp("cloud")) as cloud,
        servers.Proxy(cloud.port) as proxy,
    ):
        yield cloud, proxy


@pytest.fixture(params=["s3", "gs", "az", "hf"])
def store(request, monkeypatch):
    """A bucket, container or repository, for each real client."""
    if request.param == "s3":
        return request.getfixturevalue("bucket")
    cloud, proxy = request.getfixturevalue("_cloud")
    folder, endpoint = _new_folder(cloud.root, proxy), f"http://127.0.0.1:{proxy.port}"
    url = f"{request.param}://{folder.name}"
    if request.param == "hf":
        url = f"hf://me/{folder.name}"
        monkeypatch.setenv("HF_ENDPOINT", endpoint)
        monkeypatch.setattr("huggingface_hub.constants.HF_HUB_DISABLE_TELEMETRY", True)
        # Its own waits, which no option shortens, are noted and not waited for.
        clock = SimpleNamespace(**vars(time) | {"sleep": cloud.client_waits.append})
        monkeypatch.setattr("huggingface_hub.utils._http.time", clock)
    return Served(folder, url, clouds.options_for(request.param, endpoint), proxy, cloud)


def _new_folder(root, proxy):
    proxy.reset()
    (folder := root / uuid.uuid4().hex).mkdir()
    return folder


@pytest.fixture
def bucket(_s3):
    folder, proxy = _new_folder(*_s3), _s3[1]
    return Served(folder, f"s3://{folder.name}", servers.s3_options(proxy.port), proxy)


@pytest.fixture
def web(_http):
    folder, proxy = _new_folder(*_http), _http[1]
    return Served(folder, f"http://127.0.0.1:{proxy.port}/{folder.name}", {}, proxy)
