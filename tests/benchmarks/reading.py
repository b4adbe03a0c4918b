"""``read_tfevents`` beside TensorBoard's Rust loader, and beside a release if one is named."""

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


class Case(NamedTuple):
    workload: str
    runs: int | None = None
    kind: str = "scalars"
    tag: str = "train/loss"
    is_lazy: bool = False
    is_evicted: bool = False

    @property
    def label(self) -> str:
        runs = [f"{self.runs or 100} runs"] * (self.workload == "images")
        how = ["lazy"] * self.is_lazy + ["evicted"] * self.is_evicted
        return ", ".join([f"`{self.workload}`", *runs, *how])


# A lazy case comes after its plain one, whose peers' times it shares.
CASES = [
    Case("images"),
    Case("images", is_lazy=True),
    Case("images", 20),
    Case("images", 20, is_lazy=True),
    Case("images", 20, is_evicted=True),
    Case("images", 20, is_lazy=True, is_evicted=True),
    *map(Case, ["scalars", "tensors", "long", "many", "tags", "batched"]),
    Case("histograms", kind="histograms", tag="layer0/kernel"),
    Case("torch-histograms", kind="histograms", tag="layer0/kernel"),
    Case("text", kind="text", tag="sample0"),
]
TURNS = 3
READS_A_TURN = 2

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


class Peers(NamedTuple):
    checked_seconds: float
    unchecked_seconds: float
    release: Times | None


def rust_loader(root: Path, checksum: str, kind: str) -> float:
    samples = ",".join(dict.fromkeys(["scalars=all", f"{kind}=all", "images=0"]))
    command = [
        server_binary(), "--logdir", str(root), "--host", "127.0.0.1", "--port", "0", "--reload",
        "once", "-v", checksum, "--samples-per-plugin", samples,
    ]  # fmt: skip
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

    def take_turn(self, *, only_cold: bool) -> None:
        shutil.rmtree(self.cache, ignore_errors=True)
        if self.case.is_evicted:
            prepare(self.root, is_evicted=True)
        for reads, more in zip(self.reads, [{}, {}, {"tags": self.case.tag}], strict=True):
            reads.append(one_read(self.root, self.cache, self.package, **self.options, **more))
            if only_cold:
                break

    def times(self) -> Times:
        return Times(*map(median_of, self.reads), size_of(self.cache))


def measure(case: Case, work: Path, release: str | None) -> tuple[Times, Peers | None]:
    root, rust = workloads.ensure(case.workload, work, case.runs), []
    with tempfile.TemporaryDirectory(dir=work) as folder:
        ours = Side(case, root, Path(folder, "ours"))
        theirs = Side(case, root, Path(folder, "theirs"), release) if release else None
        prepare(root, case.is_evicted)  # A first pass from the disk may not leave them all in.
        for turn in range(TURNS):  # Taking turns evens out a machine whose speed drifts.
            prepare(root, case.is_evicted)
            for again in range(READS_A_TURN):
                ours.take_turn(only_cold=case.is_evicted and bool(again))
            if not case.is_lazy:
                if theirs:
                    theirs.take_turn(
                        only_cold=bool(turn) and case.workload not in ("tags", "batched")
                    )
                if turn != 1 or rust[0] < 10:  # A long turn varies little.
                    prepare(root, case.is_evicted)
                    rust.append(rust_loader(root, "--checksum", case.kind))
        if case.is_lazy:
            return ours.times(), None
        prepare(root, case.is_evicted)
        unchecked = rust_loader(root, "--no-checksum", case.kind)
        return ours.times(), Peers(statistics.median(rust), unchecked, theirs and theirs.times())


def run(work: Path) -> None:
    rows, comparisons, peers = [], [], None
    for case in CASES:
        ours, own_peers = measure(case, work, os.environ.get("TBFRAME_BENCH_RELEASE"))
        rust, unchecked, release = peers = own_peers or peers
        speeds = [f"{duration(r.seconds)}, **{ratio(rust / r.seconds)}**" for r in ours[:3]]
        stored = f"{ours.index_bytes / workloads.points(case.workload, case.runs):.1f}"
        memory = map(megabytes, (ours.cold.frame_bytes, ours.cold.peak_bytes))
        rows.append([case.label, duration(rust), duration(unchecked), *speeds, stored, *memory])
        if release:
            pairs = zip(ours[:3], release[:3], strict=True)
            gains = [f"{duration(b.seconds)}, {ratio(b.seconds / a.seconds)}" for a, b in pairs]
            comparisons.append([case.label, *gains, megabytes(release.cold.peak_bytes)])
    reads = ["cold", "warm", "one tag, warm"]
    sizes = ["index, bytes a point", "frame", "peak memory"]
    print_table(["workload", "Rust, checked", "Rust, unchecked", *reads, *sizes], rows)
    if comparisons:
        print_table(["the release, and our speed-up", *reads, "peak memory"], comparisons)

    one_run = min(workloads.ensure("scalars", work).iterdir())
    with tempfile.TemporaryDirectory(dir=work) as folder:
        seconds = read(one_run, Path(folder, "cache"), cold=True).seconds
    others = " and ".join(
        f"{name} {duration(numbers_from(_TIMED.format(*peer), one_run)[0])}"
        for name, peer in SLOW_PEERS.items()
    )
    print(f"On one run of `scalars`, a cold read takes {duration(seconds)}, {others}.")
