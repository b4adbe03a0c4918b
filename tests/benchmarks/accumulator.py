"""``Reload()`` then ``Scalars()`` on one 150 MB file, against TensorBoard's without TensorFlow."""

import subprocess
import sys
import tempfile
from pathlib import Path

from tests.benchmarks import workloads

# Each side is timed in a fresh process, from after its import. The ``notf`` module is how
# TensorBoard is told to do without TensorFlow.
SCRIPT = """
import importlib, os, sys, time, types
module, folder, os.environ["TBFRAME_CACHE_DIR"] = sys.argv[1:]
sys.modules["tensorboard.compat.notf"] = types.ModuleType("notf")
accumulator = importlib.import_module(module).EventAccumulator
start = time.perf_counter()
points = accumulator(folder).Reload().Scalars("train/loss")
print(time.perf_counter() - start, sum(point.value for point in points))
"""


def timed(module: str, folder: Path, cache: str) -> tuple[float, ...]:
    command = [sys.executable, "-c", SCRIPT, module, str(folder), cache]
    return tuple(map(float, subprocess.check_output(command, text=True).split()))


def run(work: Path) -> None:
    folder = workloads.ensure("images", work, runs=1) / "run0000"
    peer, total = timed("tensorboard.backend.event_processing.event_accumulator", folder, "")
    rounds = []
    for _ in range(3):
        with tempfile.TemporaryDirectory(dir=work) as cache:
            rounds.append([timed("tbframe.compat", folder, cache) for _ in ("cold", "warm")])
    assert {ours for both in rounds for _, ours in both} == {total}
    print("| EventAccumulator, 150 MB | tbframe | TensorBoard | Ratio | Target |")
    print("|---|---|---|---|---|")
    for at, (case, target) in enumerate([("cold", "300x"), ("warm", "")]):
        ours = min(both[at][0] for both in rounds)
        print(f"| {case} | {ours:.3f} s | {peer:.1f} s | {peer / ours:,.0f}x | {target} |")
