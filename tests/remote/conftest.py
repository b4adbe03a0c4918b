import os
import uuid
from pathlib import Path
from typing import NamedTuple

import pytest

from tbframe._storage.remote import connection
from tests.remote import servers


class Served(NamedTuple):
    """A folder, and how to reach it through the proxy."""

    folder: Path
    url: str
    options: dict
    proxy: servers.Proxy


@pytest.fixture(autouse=True)
def _only_this_machine(monkeypatch):
    for name in [name for name in os.environ if name.startswith(("AWS_", "FSSPEC_"))]:
        monkeypatch.delenv(name)
    for name, value in servers.ENVIRONMENT.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(connection, "BACKOFF_SECONDS", (0.001,) * len(connection.BACKOFF_SECONDS))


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
