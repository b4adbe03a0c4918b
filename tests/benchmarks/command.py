"""How soon the command answers, beside importing pandas."""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.benchmarks.measure import duration, print_table, ratio

COMMAND = [sys.executable, "-m", "_tbframe_command"]


def seconds(command: list[str]) -> float:
    start = time.perf_counter()
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - start


def run(work: Path) -> None:
    with tempfile.TemporaryDirectory(dir=work) as folder:
        logs = str(Path(folder, "logs"))
        seconds([*COMMAND, "demo", logs])
        commands = {
            "`import pandas`": [sys.executable, "-c", "import pandas"],
            "`tbframe --help`": [*COMMAND, "--help"],
            "`tbframe ls` of the demo, warm": [*COMMAND, "ls", logs],
        }
        rounds = [list(map(seconds, commands.values())) for _ in range(9)]
    times = list(map(statistics.median, zip(*rounds, strict=True)))
    rows = [
        [name, duration(each), ratio(each / times[0])]
        for name, each in zip(commands, times, strict=True)
    ]
    print_table(["In a new process", "Time", "Beside pandas"], rows)
