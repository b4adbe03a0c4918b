"""Time one read in a new process, so that nothing but the index and the page cache is warm."""

import json
import os
import shutil
import statistics
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

REPEATS = 3
IS_QUICK = bool(os.environ.get("TBFRAME_BENCH_QUICK"))

_READ = """
import json, sys, time, warnings
import pandas as pd, tbframe

warnings.simplefilter("ignore", tbframe.RestartWarning)

def peak():
    with open("/proc/self/status") as status:
        return 1024 * int(next(line for line in status if "VmHWM" in line).split()[1])

imports, start = peak(), time.perf_counter()
frame = pd.read_tfevents(sys.argv[1], **json.loads(sys.argv[2]))
seconds = time.perf_counter() - start
print(seconds, peak() - imports, frame.memory_usage(deep=True).sum(), len(frame))
"""


class Read(NamedTuple):
    seconds: float
    #: Resident memory at its highest, above that after the imports.
    peak_bytes: float
    frame_bytes: float
    rows: float


def numbers_from(script: str, *arguments: object, package: str | None = None) -> list[float]:
    """``package`` is a folder that holds another tbframe, to be imported in place of this one."""
    command = [sys.executable, "-c", script, *map(str, arguments)]
    output = subprocess.check_output(command, text=True, cwd=package)
    return [float(word) for word in output.split()]


def one_read(root: Path, cache: Path, package: str | None = None, **options: object) -> Read:
    arguments = json.dumps({"cache": str(cache.resolve()), **options})
    return Read(*numbers_from(_READ, root.resolve(), arguments, package=package))


def repeated_reads(root: Path, cache: Path, *, cold: bool = False, **options: object) -> list[Read]:
    """A cold read starts with no index, and leaves one."""
    reads = []
    for _ in range(REPEATS):
        if cold:
            shutil.rmtree(cache, ignore_errors=True)
        reads.append(one_read(root, cache, **options))
    return reads


def median_of(reads: list[Read]) -> Read:
    return Read(*map(statistics.median, zip(*reads, strict=True)))


def read(root: Path, cache: Path, **options: object) -> Read:
    return median_of(repeated_reads(root, cache, **options))


def size_of(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def print_table(header: list[str], rows: list[list[str]]) -> None:
    for row in [header, ["---"] * len(header), *rows]:
        print(f"| {' | '.join(row)} |")
    print(flush=True)


def duration(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 1 else f"{1000 * seconds:.3g} ms"


def megabytes(size: float) -> str:
    return f"{size / 1e6:,.0f} MB"


def ratio(value: float) -> str:
    return f"{value:,.0f}x" if value >= 100 else f"{value:.3g}x"
