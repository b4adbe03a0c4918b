import subprocess
import sys
from contextlib import ExitStack
from typing import NamedTuple

import pytest

from tbframe._cli import main


class Done(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def rows(self):
        return [line.split() for line in self.out.splitlines()]


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Run the command in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        try:
            status = main(list(map(str, arguments)))
        except SystemExit as stop:
            status = stop.code
        return Done(status, *capsys.readouterr())

    return run


@pytest.fixture
def spawn():
    """Start the command as a process with pipes, the way its script does."""

    def start(*arguments):
        command = [sys.executable, "-m", "_tbframe_command", *map(str, arguments)]
        process = subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
        )
        stack.enter_context(process)
        stack.callback(process.kill)
        return process

    with ExitStack() as stack:
        yield start
