"""The real frameworks, run now. They may live in TBFRAME_TEST_FRAMEWORKS_PYTHON's environment."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import tbframe
from tests.events import read_and_warnings

PYTHON = os.environ.get("TBFRAME_TEST_FRAMEWORKS_PYTHON", sys.executable)
NEEDS = {
    "lightning": ["torch", "lightning"],
    "trainer": ["torch", "transformers"],
    "keras": ["tensorflow"],
}
PROBE = "import importlib.util as u, sys; sys.exit(not all(map(u.find_spec, sys.argv[1:])))"


@pytest.mark.parametrize("framework", NEEDS)
def test_an_interrupted_resumed_and_tested_training_reads_as_it_was_reported(framework, tmp_path):
    if subprocess.run([PYTHON, "-c", PROBE, *NEEDS[framework]], check=False).returncode:
        pytest.skip(f"{' or '.join(NEEDS[framework])} is not installed")
    command = [PYTHON, Path(__file__).with_name("live.py"), framework, tmp_path]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    frame, said = read_and_warnings(tmp_path, hparams=True)
    assert frame["run"].nunique() == 1
    # Lightning does the abandoned steps again to the bit, so it has nothing to warn of.
    assert [type(each) for each in said] == (
        [] if framework == "lightning" else [tbframe.RestartWarning]
    )
    for tag, reported in json.loads(done.stdout.splitlines()[-1]).items():
        assert frame.loc[frame["tag"] == tag, "value"].tolist() == pytest.approx(reported, 1e-6)
