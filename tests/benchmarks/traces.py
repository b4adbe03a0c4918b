"""Load a real profiler trace of over 50 MB, against torch-tb-profiler."""

import tempfile
from pathlib import Path

from tbframe.profiles import read_trace
from tests.benchmarks.peers import best_seconds, has_peer, run_peer

# Few steps of many operators, as in real jobs: the plugin slows down with the number of steps.
RECORD = """
import os, sys, torch
layers = [each for _ in range(400) for each in (torch.nn.Linear(32, 32), torch.nn.ReLU())]
model = torch.nn.Sequential(*layers)
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
schedule = torch.profiler.schedule(wait=0, warmup=1, active=7, repeat=1)
with torch.profiler.profile(profile_memory=True, record_shapes=True, schedule=schedule) as profiler:
    for _ in range(8):
        optimizer.zero_grad()
        model(torch.randn(8, 32)).sum().backward()
        optimizer.step()
        profiler.step()
profiler.export_chrome_trace(sys.argv[1])
print(os.path.getsize(sys.argv[1]))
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
        run_peer(RECORD, path)
    peer, allocated = run_peer(PLUGIN, path)

    with tempfile.TemporaryDirectory(dir=work) as caches:
        cold = best_seconds(lambda: summarize(path, tempfile.mkdtemp(dir=caches)))
        assert summarize(path, caches) == allocated
        warm = best_seconds(lambda: summarize(path, caches))

    megabytes = path.stat().st_size / 1e6
    print(f"| Trace of {megabytes:.0f} MB | tbframe | torch-tb-profiler | Ratio | Target |")
    print("|---|---|---|---|---|")
    for case, ours, target in [("cold", cold, 3), ("warm", warm, 30)]:
        print(f"| {case} | {ours:.3f} s | {peer:.2f} s | {peer / ours:.1f}x | {target}x |")
