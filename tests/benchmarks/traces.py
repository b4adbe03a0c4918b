"""Load a real profiler trace of over 50 MB, against torch-tb-profiler."""

import tempfile
from pathlib import Path

from tbframe.profiles import read_trace
from tests.benchmarks.peers import best_seconds, has_peer, run_peer

RECORDER = Path(__file__).parent.parent / "data" / "profiles" / "record.py"

RECORD = """
import os, runpy, sys
recorder, path = sys.argv[1:]
runpy.run_path(recorder)["profile_training"](path, 32, steps=1000, record_shapes=True)
print(os.path.getsize(path))
"""

PLUGIN = """
import sys, tempfile, time
from torch_tb_profiler.profiler.data import RunProfileData
times = []
for _ in range(2):
    start = time.perf_counter()
    with tempfile.TemporaryDirectory() as scratch:
        profile = RunProfileData.parse("worker", None, sys.argv[1], scratch)
    table = profile.memory_snapshot.get_memory_statistics(profile.tid2tree)["CPU"]
    times.append(time.perf_counter() - start)
    del profile
print(min(times), sum(row[1] for row in table.values()))
"""


def summarize(path: Path, cache: str) -> int:
    """Do what the plugin does on loading: build the tree, then sum time and memory by operator."""
    trace = read_trace(path, cache=cache)
    trace.time_by_op()
    return trace.memory_by_op()["self_allocated_bytes"].sum()


def run(work: Path) -> None:
    if not has_peer("torch", "torch_tb_profiler"):
        return
    work.mkdir(parents=True, exist_ok=True)
    path = work / "training.pt.trace.json"
    if not path.exists():
        run_peer(RECORD, RECORDER, path)
    peer, allocated = run_peer(PLUGIN, path)

    with tempfile.TemporaryDirectory(dir=work) as caches:
        cold = best_seconds(lambda: summarize(path, tempfile.mkdtemp(dir=caches)))
        assert summarize(path, caches) == allocated
        warm = best_seconds(lambda: summarize(path, caches))

    print(
        f"| Trace of {path.stat().st_size / 1e6:.0f} MB | tbframe | torch-tb-profiler | Ratio | Target |"
    )
    print("|---|---|---|---|---|")
    for case, ours, target in [("cold", cold, 3), ("warm", warm, 30)]:
        print(f"| {case} | {ours:.3f} s | {peer:.2f} s | {peer / ours:.1f}x | {target}x |")
