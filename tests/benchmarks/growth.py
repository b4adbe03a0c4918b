"""Shapes of logs whose cost must grow no faster than their size, in time and in memory."""

import json
import random
import shutil
import statistics
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from tests.benchmarks.measure import (
    IS_QUICK,
    REPEATS,
    duration,
    megabytes,
    numbers_from,
    print_table,
    ratio,
)
from tests.benchmarks.release import release
from tests.benchmarks.trainings import kept, training, write
from tests.benchmarks.workloads import START, TAGS

_TIMED = """
import sys, time, warnings
import tbframe

warnings.simplefilter("ignore", tbframe.RestartWarning)
path, cache = sys.argv[1:]

def read(**options):
    return tbframe.read_tfevents(path, cache=cache, join=True, **options)["run"].nunique()

def peak():
    with open("/proc/self/status") as status:
        return 1024 * int(next(line for line in status if "VmHWM" in line).split()[1])

imports = peak()
{0}
start = time.perf_counter()
runs = {1}
print(time.perf_counter() - start, peak() - imports, runs)
"""
_FOLLOW = "follower = tbframe.Logs(path, cache=cache, join=True).follow({})"
_POLL = "int(follower.poll() is not None)"
_SOURCE = """
try:
    from tbframe._sources import Source
    listing = lambda: Source(path).listing().names
except ImportError:  # The release.
    from tbframe._runs.source import Source
    listing = Source(path).find
"""


def job(
    folder: Path, number: int, steps: range, rng: random.Random, logs: str = "", **settings: object
) -> None:
    records = training(START + 100 * number, steps, rng, TAGS[:2])
    write(folder / logs / f"events.out.tfevents.{number}", *records)
    lines = [f"{key}: {json.dumps(value)}\n" for key, value in settings.items()]
    (folder / "config.yaml").write_text("".join(lines))


def resumed(root: Path, count: int) -> None:
    """Each job goes on from a checkpoint a little before the end of the last."""
    rng = random.Random(0)
    for number in range(count):
        job(root / f"job{number}", number, range(90 * number, 90 * number + 100), rng, lr=0.1)


def fine_tunings(root: Path, count: int) -> None:
    rng = random.Random(0)
    job(root / "trunk", 0, range(1000), rng, lr=0.1)
    for number in range(1, count + 1):
        job(root / f"tuning{number}", number + 1, range(1000, 1100), rng, lr=0.1)


def reruns(root: Path, count: int) -> None:
    rng = random.Random(0)
    for number in range(count):
        records = training(START + 100 * number, range(20), rng, TAGS[:2])
        write(root / f"events.out.tfevents.{number}", *records)


def jobs(root: Path, count: int) -> None:
    """A sweep on a cluster. Every hundredth job resumes the one before it."""
    rng = random.Random(0)
    for number in range(count):
        is_resume = number % 100 == 99
        seed = number - 1 if is_resume else number
        settings = {
            "run_name": f"lm-{seed}",
            "lr": [1e-3, 3e-4][seed % 2],
            "seed": seed,
            "dropout": random.Random(seed).random(),
            "layers": [64, 64 << seed % 3],
            "schedule": "constant",
            "output_dir": f"/scratch/{number}",
            "resume_from": f"/scratch/job{seed}/last.ckpt" if is_resume else None,
        }
        steps = range(20, 40) if is_resume else range(20)
        job(root / f"job{number}", number, steps, rng, "tensorboard", **settings)


class Shape(NamedTuple):
    label: str
    write: Callable[[Path, int], None]
    #: The larger of its two sizes.
    size: int
    #: An expression for the number of runs that it gives, and what comes before it untimed.
    timed: str = "read()"
    setup: str = ""
    is_cold: bool = False


SHAPES = {
    "resumed": Shape("one training resumed through {} folders", resumed, 1000),
    "tunings": Shape("{} fine-tunings of one trunk", fine_tunings, 1000),
    "reruns": Shape("{} reruns in one folder", reruns, 5000),
    "cold": Shape("{} jobs, `hparams=True`, cold", jobs, 50_000, "read(hparams=True)", "", True),
    "warm": Shape("the same, warm", jobs, 50_000, "read(hparams=True)"),
    "one": Shape("one run picked from those", jobs, 50_000, "read(runs='job7/*')"),
    "listing": Shape("listing their folders", jobs, 50_000, "len(listing())", _SOURCE),
    "poll": Shape("an idle `follow` poll", jobs, 50_000, _POLL, _FOLLOW.format("")),
}


def measure(
    shape: Shape, root: Path, cache: Path, package: str | None, repeats: int
) -> list[float]:
    """Seconds, peak memory and runs."""
    script, results = _TIMED.format(shape.setup, shape.timed), []
    if not (shape.is_cold or cache.exists()):
        numbers_from(script, root, cache, package=package)
    for _ in range(repeats):
        if shape.is_cold:
            shutil.rmtree(cache, ignore_errors=True)
        results.append(numbers_from(script, root, cache, package=package))
    return list(map(statistics.median, zip(*results, strict=True)))


def run(work: Path, *names: str) -> None:
    rows, earlier = [], None if IS_QUICK else release(work)
    with tempfile.TemporaryDirectory(dir=work) as caches:
        for shape in [SHAPES[name] for name in names or SHAPES]:
            results = []
            for size in (shape.size // 10, shape.size):
                root = kept(work / f"{shape.write.__name__}-{size}", shape.write, size).resolve()
                results.append(measure(shape, root, Path(caches, root.name), None, REPEATS))
            (small_time, small_peak, _), (seconds, peak, runs) = results
            row = [shape.label.format(f"{shape.size:,}"), f"{runs:,.0f}" if runs else ""]
            row += [duration(seconds), ratio(seconds / small_time)]
            row += [megabytes(peak), ratio(peak / max(small_peak, 1))]
            if earlier:
                before = measure(shape, root, Path(caches, f"release-{root.name}"), earlier, 1)
                row.append(f"{duration(before[0])}, {megabytes(before[1])}")
            rows.append(row)
    header = ["shape", "runs", "time", "beside a tenth", "peak memory", "beside a tenth"]
    print_table([*header, "the release"] if earlier else header, rows)
