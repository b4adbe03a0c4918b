"""``read_tfevents`` beside TensorBoard's Rust loader, and beside the last release."""

import os
import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from tensorboard_data_server import server_binary

from tests.benchmarks import workloads
from tests.benchmarks.measure import (
    IS_QUICK,
    Read,
    duration,
    median_of,
    megabytes,
    numbers_from,
    one_read,
    print_table,
    ratio,
    read,
    size_of,
)
from tests.benchmarks.release import release


class Case(NamedTuple):
    workload: str
    runs: int | None = None
    kind: str = "scalars"
    tag: str = "train/loss"
    is_lazy: bool = False
    is_evicted: bool = False

    @property
    def label(self) -> str:
        words = [f"`{self.workload}`"]
        if self.workload == "images":
            words.append(f"{self.runs or 100} runs")
        if self.is_lazy:
            words.append("lazy")
        if self.is_evicted:
            words.append("evicted")
        return ", ".join(words)


CASES = {
    "images-100": Case("images"),
    "images": Case("images", 20),
    "lazy": Case("images", 20, is_lazy=True),
    "evicted": Case("images", 20, is_evicted=True),
    "lazy-evicted": Case("images", 20, is_lazy=True, is_evicted=True),
    **{name: Case(name) for name in ["scalars", "tensors", "long", "many", "tags", "batched"]},
    "histograms": Case("histograms", kind="histograms", tag="layer0/kernel"),
    "torch-histograms": Case("torch-histograms", kind="histograms", tag="layer0/kernel"),
    "text": Case("text", kind="text", tag="sample0"),
}
TURNS = 5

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


class Times(NamedTuple):
    cold: Read
    warm: Read
    one_tag: Read
    index_bytes: int


def rust_loader(root: Path, checksum: str, kind: str) -> float:
    samples = ",".join(dict.fromkeys(["scalars=all", f"{kind}=all", "images=0"]))
    command = [
        server_binary(),
        "--logdir",
        str(root),
        "--host",
        "127.0.0.1",
        "--port",
        "0",
        "--reload",
        "once",
        "-v",
        checksum,
        "--samples-per-plugin",
        samples,
    ]
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as server:
        try:
            next(line for line in server.stderr if b"Finished load cycle" in line)
            return time.perf_counter() - start
        finally:
            server.kill()


def prepare(root: Path, is_evicted: bool) -> None:
    """Put the logs in the page cache, or take them out of it."""
    buffer = bytearray(1 << 20)
    for path in root.rglob("*tfevents*"):
        with open(path, "rb", buffering=0) as file:
            if is_evicted:
                os.fsync(file.fileno())
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
            else:
                while file.readinto(buffer):
                    pass


class Side:
    """This checkout's reads of a case, or those of the release in ``package``."""

    def __init__(self, case: Case, root: Path, cache: Path, package: str | None = None) -> None:
        self.case, self.root, self.cache, self.package = case, root, cache, package
        self.options = {"kind": case.kind, "checksum": "lazy" if case.is_lazy else True}
        self.reads: tuple[list[Read], ...] = [], [], []

    def take_turn(self) -> None:
        shutil.rmtree(self.cache, ignore_errors=True)
        if self.case.is_evicted:
            prepare(self.root, is_evicted=True)
        for reads, more in zip(self.reads, [{}, {}, {"tags": self.case.tag}], strict=True):
            reads.append(one_read(self.root, self.cache, self.package, **self.options, **more))

    def times(self) -> Times:
        """The first turn only settles the machine after whatever ran before."""
        return Times(*(median_of(reads[1:]) for reads in self.reads), size_of(self.cache))


def rust_seconds(case: Case, root: Path, checksum: str, repeats: int) -> float:
    times = []
    for _ in range(repeats):
        prepare(root, case.is_evicted)
        times.append(rust_loader(root, checksum, case.kind))
    return statistics.median(times)


def measure(case: Case, root: Path, work: Path, packages: list[str | None]) -> list[Times]:
    with tempfile.TemporaryDirectory(dir=work) as folder:
        sides = [Side(case, root, Path(folder, str(at)), each) for at, each in enumerate(packages)]
        for _ in range(1 + TURNS):  # Taking turns evens out a machine whose speed drifts.
            for side in sides:
                side.take_turn()
        return [side.times() for side in sides]


def run(work: Path, *names: str) -> None:
    rows, comparisons, earlier = [], [], release(work)
    for case in [CASES[name] for name in names or CASES]:
        root = workloads.ensure(case.workload, work, case.runs)
        prepare(root, case.is_evicted)  # A first pass from the disk may not leave them all in.
        rust = rust_seconds(case, root, "--checksum", 1 if IS_QUICK else 3)
        unchecked = "" if IS_QUICK else duration(rust_seconds(case, root, "--no-checksum", 1))
        ours, *others = measure(case, root, work, [None, earlier] if earlier else [None])
        speeds = [f"{duration(r.seconds)}, **{ratio(rust / r.seconds)}**" for r in ours[:3]]
        stored = f"{ours.index_bytes / workloads.points(case.workload, case.runs):.1f}"
        memory = map(megabytes, (ours.cold.frame_bytes, ours.cold.peak_bytes))
        rows.append([case.label, duration(rust), unchecked, *speeds, stored, *memory])
        for theirs in others:
            pairs = zip(ours[:3], theirs[:3], strict=True)
            gains = [f"{duration(b.seconds)}, {ratio(b.seconds / a.seconds)}" for a, b in pairs]
            comparisons.append([case.label, *gains, megabytes(theirs.cold.peak_bytes)])
    reads = ["cold", "warm", "one tag, warm"]
    sizes = ["index, bytes a point", "frame", "peak memory"]
    print_table(["workload", "Rust, checked", "Rust, unchecked", *reads, *sizes], rows)
    if comparisons:
        print_table(["the release, and our speed-up", *reads, "peak memory"], comparisons)
    if not (IS_QUICK or names):
        slow_peers(work)


def slow_peers(work: Path) -> None:
    one_run = min(workloads.ensure("scalars", work).iterdir())
    with tempfile.TemporaryDirectory(dir=work) as folder:
        seconds = read(one_run, Path(folder, "cache"), cold=True).seconds
    others = " and ".join(
        f"{name} {duration(numbers_from(_TIMED.format(*peer), one_run)[0])}"
        for name, peer in SLOW_PEERS.items()
    )
    print(f"On one run of `scalars`, a cold read takes {duration(seconds)}, {others}.")
