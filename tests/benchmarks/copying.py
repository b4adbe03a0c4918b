"""Copy logs with a warm index, against ``cp -r`` of the same folder."""

import os
import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from tests.benchmarks import workloads
from tests.benchmarks.measure import (
    REPEATS,
    duration,
    megabytes,
    numbers_from,
    print_table,
    ratio,
    size_of,
)

# A workload, its runs, what to copy, the arguments for that, and the most it may take beside cp.
CASES = [
    ("images", 20, "without images", "kinds='scalars'", "1x"),
    ("images", 20, "whole", "", "2x"),
    ("scalars", None, "whole", "", ""),
    ("scalars", None, "one tag of ten", "tags='val/loss'", "4x"),
    ("scalars", None, "five tags of ten", "tags='train/*'", "4x"),
    ("scalars", None, "from step 1,000 on", "steps=slice(1000, None)", "4x"),
    ("scalars", None, "1,000 points a series", "max_points=1000", "4x"),
    ("long", None, "whole", "", ""),
    ("long", None, "1,000 points a series", "max_points=1000", "4x"),
]

_COPY = """
import sys, time
import tbframe

def peak():
    with open("/proc/self/status") as status:
        return 1024 * int(next(line for line in status if "VmHWM" in line).split()[1])

imports, start = peak(), time.perf_counter()
tbframe.Logs(sys.argv[1]).copy(sys.argv[2], {})
print(time.perf_counter() - start, peak() - imports)
"""


def cp_seconds(root: Path, dest: Path) -> float:
    start = time.perf_counter()
    subprocess.run(["cp", "-r", root, dest], check=True)
    return time.perf_counter() - start


def clear(dest: Path) -> None:
    """Neither side pays for writing back the other's pages."""
    shutil.rmtree(dest)
    os.sync()


def run(work: Path) -> None:
    rows = []
    for name, runs, label, arguments, target in CASES:
        root, script = workloads.ensure(name, work, runs), _COPY.format(arguments)
        ours, theirs = [], []
        with tempfile.TemporaryDirectory(dir=work) as folder:
            dest = Path(folder, "copy")
            numbers_from(script, root, dest)  # This fills the index and the page cache.
            size = size_of(dest)
            for _ in range(REPEATS):
                clear(dest)
                theirs.append(cp_seconds(root, dest))
                clear(dest)
                ours.append(numbers_from(script, root, dest))
        cp, (seconds, peak) = (
            statistics.median(theirs),
            map(statistics.median, zip(*ours, strict=True)),
        )
        case = f"`{name}`, {megabytes(size_of(root))}, {label}"
        times = [duration(seconds), duration(cp), f"**{ratio(seconds / cp)}**", target]
        rows.append([case, megabytes(size), *times, megabytes(peak)])
    header = ["Copy", "Written", "tbframe", "`cp -r`", "Time beside cp", "Target", "Peak memory"]
    print_table(header, rows)
