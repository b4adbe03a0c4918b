"""The manual's job scripts, run by a shell with a stand-in for the training."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import tbframe
from tests.events import curve, write

ROOT = Path(__file__).parents[2]
SLURM, CI = re.findall(r"```sh\n(.*?)```", (ROOT / "docs" / "health.md").read_text(), re.DOTALL)
TRAIN = """
import os, sys
from pathlib import Path
from tests.events import T0, scalar, write

first, last, level = map(int, os.environ["TRAINING"].split())
rows = [scalar("val/loss", s, level + 1 / s, T0 + 9 * first + s) for s in range(first, last + 1)]
write(Path(sys.argv[2]), rows, name=f"events.out.tfevents.{T0 + 10 * first:.0f}.node")
"""


@pytest.fixture
def shell(cli):
    Path("train.py").write_text(TRAIN)

    def run(script, **variables):
        commands = (
            f'python() {{ "{sys.executable}" "$@"; }}; tbframe() {{ python -m tbframe "$@"; }}'
        )
        environment = os.environ | variables | {"PYTHONPATH": str(ROOT)}
        done = subprocess.run(
            ["sh", "-ec", f"{commands}\n{script}"], env=environment, stdout=subprocess.PIPE
        )
        return done.returncode, done.stdout.decode()

    return run


def test_requeued_slurm_job(shell):
    for job in "12":
        write(Path("exp", job), curve(range(1, 101), "val/loss"))
    assert shell(SLURM, SLURM_JOB_ID="3", TRAINING="1 58 1") == (
        1,
        "3: unfinished: ends at step 58 of the usual 100\n",
    )
    assert shell(SLURM, SLURM_JOB_ID="3", TRAINING="51 100 1") == (0, "")
    row = tbframe.Logs("exp").status().set_index("run").loc["3"]
    assert row[["status", "restarts", "steps_redone"]].tolist() == ["finished", 1, 8]


def test_regression_check(shell, cli):
    assert shell(CI.replace("--baseline baseline", "--baseline new"), TRAINING="1 50 1") == (0, "")
    assert cli("copy", "new", "baseline", "--tags", "val/loss").status == 0
    status, said = shell(CI, TRAINING="1 50 2")
    assert (status, said.split(", which")[0]) == (
        1,
        "worse: val/loss is 2.02 against the baseline's 1.02",
    )
