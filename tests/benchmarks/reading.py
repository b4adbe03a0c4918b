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
    duration,
    megabytes,
    numbers_from,
    print_table,
    read,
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


def run(work: Path) -> None:
    speed, peers, space = [], [], []
    for name, runs, targets in CASES:
        root = workloads.ensure(name, work, runs)
        label = f"`{name}`" + (f", {runs or 100} runs" if name == "images" else "")
        least = min(floor(root) for _ in range(REPEATS))  # This also fills the page cache.
        rust = rust_loader(root, "--checksum")
        unchecked = [
            rust_loader(root, "--no-checksum") for _ in range(REPEATS if name == "images" else 1)
        ]
        with tempfile.TemporaryDirectory(dir=work) as folder:
            cache = Path(folder, "cache")
            reads = [
                read(root, cache, cold=True),
                read(root, cache),
                read(root, cache, tags=ONE_TAG),
            ]
            index = size_of(cache)
        cells = [
            f"{duration(each.seconds)}, **{rust / each.seconds:.3g}x**"
            + (f" ({aim}x)" if aim else "")
            for each, aim in zip(reads, targets or [None] * 3, strict=True)
        ]
        cold = reads[0]
        speed.append([label, duration(rust), *cells])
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
    print_table(["workload", "Rust, `--checksum`", "cold (target)", "warm", "one tag, warm"], speed)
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
