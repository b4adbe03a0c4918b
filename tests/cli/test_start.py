"""The command's script, which does without ``tbframe/__init__.py``."""

import subprocess
import sys

import pytest

from tbframe import _kinds
from tbframe._cli import arguments


def imported_by(*line):
    command = [sys.executable, "-X", "importtime", "-m", "_tbframe_command", *line]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return {each.rpartition("|")[2].strip() for each in done.stderr.splitlines()}


@pytest.mark.parametrize("line", ["--help", "--version", "export --help"])
def test_help_loads_no_library(line):
    assert not imported_by(*line.split()) & {"numpy", "pandas", "pyarrow", "msgspec"}


def test_ls_loads_only_what_reads(sweep):
    loaded = imported_by("ls", "logs")
    assert "pandas" in loaded
    assert not loaded & {"tbframe._analysis", "tbframe._charts", "tbframe._copy", "scipy"}


@pytest.mark.parametrize("line", ["report logs -o a.html", "plot logs -o a.png --tags val/loss"])
def test_commands_that_draw_need_no_accessor_registered_for_them(sweep, line):
    imported_by(*line.split())
    assert sweep.with_name(line.split()[3]).stat().st_size


def test_the_help_knows_every_kind():
    assert tuple(_kinds.KINDS) == arguments.KINDS
