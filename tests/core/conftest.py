import os
import shutil

import pytest


@pytest.fixture(autouse=True)
def _on_both_scanners(scanner):
    """Everything in this folder runs on the kernel and on its twin."""


@pytest.fixture
def logs(tmp_path):
    return tmp_path / "logs"


@pytest.fixture
def unprivileged(python):
    """Like ``python``, but bound by file permissions even as root."""
    if os.name == "nt":
        pytest.skip("needs POSIX for permission bits")
    if os.geteuid() != 0:
        return python
    if not shutil.which("setpriv"):
        pytest.skip("root ignores permissions, and setpriv is not there to change that")
    return lambda script: python(script, "setpriv", "--bounding-set=-dac_override,-dac_read_search")
