"""Time tbframe beside its peers: ``python -m tests.benchmarks [NAME ...]``. Run it alone."""

import argparse
import os
import platform
import subprocess
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path

NAMES = [
    "reading",
    "growth",
    "scaling",
    "trainings",
    "arrow",
    "copying",
    "command",
    "accumulator",
    "accessor",
    "explorer",
    "serving",
    "remote",
    "traces",
    "datasets",
    "checksum",
]
RUN = """
import pathlib, sys
from tests.benchmarks.{} import run
run(pathlib.Path(sys.argv[1]), *sys.argv[2:])
"""
WITH_PARTS = ("reading", "growth")

parser = argparse.ArgumentParser(prog="python -m tests.benchmarks", description=__doc__)
parser.add_argument(
    "names",
    nargs="*",
    metavar="NAME",
    help=f"default: {' '.join(NAMES)}. Some rows of the first two: reading:many,scalars",
)
parser.add_argument(
    "--quick",
    action="store_true",
    help="`reading` times the Rust loader once and no Python reader; `growth`, not the release",
)
parser.add_argument(
    "--work",
    type=Path,
    default=Path(tempfile.gettempdir(), "tbframe-benchmarks"),
    help="where the workloads are written and kept, about 22 GB (default: %(default)s)",
)
parser.add_argument(
    "--release",
    metavar="DIR",
    help="an earlier tbframe with its kernel built (default: the last release, built from git)",
)
arguments = parser.parse_args()
if arguments.release:
    if not Path(arguments.release, "tbframe").is_dir():
        parser.error(f"{arguments.release!r} holds no tbframe package")
    os.environ["TBFRAME_BENCH_RELEASE"] = os.path.abspath(arguments.release)
if arguments.quick:
    os.environ["TBFRAME_BENCH_QUICK"] = "1"
chosen = [name.partition(":")[::2] for name in arguments.names or NAMES]
if any(rows and name not in WITH_PARTS for name, rows in chosen):
    parser.error(f"rows can be chosen only of {' and '.join(WITH_PARTS)}")
if unknown := {name for name, _ in chosen} - set(NAMES):
    parser.error(f"no benchmark is called {unknown.pop()!r}; choose from {', '.join(NAMES)}")
arguments.work.mkdir(parents=True, exist_ok=True)

libraries = ", ".join(f"{name} {version(name)}" for name in ("pandas", "pyarrow", "tensorboard"))
print(
    f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}, {libraries}"
)
for name, rows in chosen:
    print(f"\n## {name}\n", flush=True)
    with tempfile.TemporaryDirectory(dir=arguments.work) as cache:
        os.environ["TBFRAME_CACHE_DIR"] = cache
        # In a process of its own, so that none pays for the heap that another left.
        command = [sys.executable, "-c", RUN.format(name), arguments.work.resolve()]
        subprocess.run([*command, *filter(None, rows.split(","))], check=True)
