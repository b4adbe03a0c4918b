"""``read_tfevents`` beside TensorBoard's Rust loader, the Python readers, and the floor."""

import os
import statistics
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from crc32c import crc32c
from tensorboard_data_server import server_binary

from tests.benchmarks import workloads
from tests.benchmarks.measure import (
    REPEATS,
    Read,
    duration,
    median_of,
    megabytes,
    numbers_from,
    print_table,
    ratio,
    read,
    repeated_reads,
    size_of,
)

# A workload, its runs if not the default, and the speed-ups aimed for: cold, warm, one tag.
CASES = [
    ("images", 20, (12, 300, 300)),
    ("images", None, (12, 300, 300)),
    ("scalars", None, (8, 40, 200)),
    ("tensors", None, (8, 40, 200)),
    ("long", None, (8, 40, 200)),
    ("many", None, (0.5, 1.5, 1.5)),
    ("tags", None, None),
    ("batched", None, None),
]
ONE_TAG = "train/loss"

SLOW_PEERS = {
    "EventAccumulator": (
        "from tensorboard.backend.event_processing.event_accumulator import EventAccumulator",
        "EventAccumulator(path, {'scalars': 0}).Reload().Scalars('train/loss')",
    ),
    "tbparse": ("from tbparse import SummaryReader", "SummaryReader(path).scalars"),
}
_TIMED = """
import sys, time
sys.modules["tensorflow"] = None
{0}
path, start = sys.argv[1], time.perf_counter()
{1}
print(time.perf_counter() - start)
"""


def rust_loader(root: Path, checksum: str) -> float:
    command = [
        server_binary(), "--logdir", str(root), "--host", "127.0.0.1", "--port", "0", "--reload",
        "once", "-v", checksum, "--samples-per-plugin", "scalars=all,images=0",
    ]  # fmt: skip
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as server:
        try:
            next(line for line in server.stderr if b"Finished load cycle" in line)
            return time.perf_counter() - start
        finally:
            server.kill()


def floor(root: Path) -> float:
    """Read and checksum every byte on all cores, and do nothing else."""

    def check(paths: list[Path]) -> None:
        buffer = memoryview(bytearray(1 << 20))
        for path in paths:
            with open(path, "rb", buffering=0) as file:
                while count := file.readinto(buffer):
                    crc32c(buffer[:count])

    paths, cores = sorted(root.rglob("*tfevents*")), os.cpu_count()
    start = time.perf_counter()
    with ThreadPoolExecutor(cores) as pool:
        list(pool.map(check, [paths[core::cores] for core in range(cores)]))
    return time.perf_counter() - start


def speed_row(pick, rust: list[float], ours: list[list[Read]]) -> list[str]:
    """The Rust loader's time, then each of ours with its speed-up, all chosen by one statistic."""
    theirs, times = pick(rust), [pick([each.seconds for each in reads]) for reads in ours]
    return [duration(theirs), *(f"{duration(time)}, **{ratio(theirs / time)}**" for time in times)]


def run(work: Path) -> None:
    typical, fastest, peers, space = [], [], [], []
    for name, runs, targets in CASES:
        root = workloads.ensure(name, work, runs)
        label = f"`{name}`" + (f", {runs or 100} runs" if name == "images" else "")
        least = floor(root)  # This also fills the page cache.
        rust, unchecked, ours = [], [], [[], [], []]
        with tempfile.TemporaryDirectory(dir=work) as folder:
            cache = Path(folder, "cache")
            for _ in range(REPEATS):  # Taking turns evens out a machine whose speed drifts.
                rust.append(rust_loader(root, "--checksum"))
                unchecked.append(rust_loader(root, "--no-checksum"))
                least = min(least, floor(root))
                ours[0] += repeated_reads(root, cache, cold=True)
                ours[1] += repeated_reads(root, cache)
                ours[2] += repeated_reads(root, cache, tags=ONE_TAG)
            index = size_of(cache)
        aims = ", ".join(f"{aim}x" for aim in targets or ())
        typical.append([label, *speed_row(statistics.median, rust, ours), aims])
        fastest.append([label, *speed_row(min, rust, ours)])
        cold = median_of(ours[0])
        peers.append(
            [
                label,
                duration(statistics.median(unchecked)),
                f"{statistics.median(unchecked) / cold.seconds:.3g}x",
                duration(least),
                f"{cold.seconds / least:.3g}x",
            ]
        )
        space.append(
            [
                label,
                megabytes(size_of(root)),
                f"{index / size_of(root):.2%}",
                f"{cold.rows:,.0f}",
                megabytes(cold.frame_bytes),
                megabytes(cold.peak_bytes),
            ]
        )
    columns = ["Rust, `--checksum`", "cold", "warm", "one tag, warm"]
    print_table(["median", *columns, "targets"], typical)
    print_table(["fastest", *columns], fastest)
    print_table(
        ["workload", "Rust, `--no-checksum`", "cold speed-up", "floor", "cold / floor"], peers
    )
    print_table(["workload", "logs", "index / logs", "rows", "frame", "peak memory, cold"], space)

    rows = []
    for name in ("images", "scalars"):
        one_run = min(workloads.ensure(name, work).iterdir())
        with tempfile.TemporaryDirectory(dir=work) as folder:
            ours = read(one_run, Path(folder, "cache"), cold=True).seconds
        theirs = [numbers_from(_TIMED.format(*peer), one_run)[0] for peer in SLOW_PEERS.values()]
        cells = [f"{duration(seconds)}, {seconds / ours:.0f}x" for seconds in theirs]
        rows.append([f"`{name}`", duration(ours), *cells])
    print_table(["first run of", "tbframe, cold", *SLOW_PEERS], rows)
