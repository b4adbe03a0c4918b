"""Run peers that need TensorFlow or torch, which may live in an environment of their own."""

import os
import subprocess
import sys
import time

PYTHON = os.environ.get("TBFRAME_BENCH_PEER_PYTHON", sys.executable)


def has_peer(*modules: str) -> bool:
    probe = "import importlib.util as u, sys; sys.exit(not all(map(u.find_spec, sys.argv[1:])))"
    found = subprocess.run([PYTHON, "-c", probe, *modules], check=False).returncode == 0
    if not found:
        print(f"Skipped: set TBFRAME_BENCH_PEER_PYTHON to a Python with {', '.join(modules)}.")
    return found


def run_peer(script: str, *arguments: object) -> list[float]:
    """Return the numbers on the last line that a script prints."""
    command = [PYTHON, "-c", script, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        raise RuntimeError(done.stderr)
    return [float(word) for word in done.stdout.splitlines()[-1].split()]


def best_seconds(work, repeats: int = 3) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)
