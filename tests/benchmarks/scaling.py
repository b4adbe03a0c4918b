"""How time grows with the input, memory with the result, and the index with appends."""

import random
import tempfile
from pathlib import Path

import tbframe
from tests.benchmarks import workloads
from tests.benchmarks.measure import duration, megabytes, print_table, read, size_of


def one_file(root: Path, records) -> Path:
    root.mkdir(parents=True)
    path = root / "events.out.tfevents.1700000000.host"
    with path.open("wb") as file:
        file.write(workloads.version())
        file.writelines(records)
    return path


def tenfold(work: Path, scratch: Path) -> None:
    rng = random.Random(0)
    pairs = {
        "points (1M, 10M)": (one_file(scratch / "points", workloads.curves(rng, 100_000)), "long"),
        "runs (500, 5,000)": (workloads.ensure("many", work, 500), "many"),
        "tags (1,000, 10,000)": (
            one_file(scratch / "tags", workloads.many_tags(rng, 1000)),
            "tags",
        ),
    }
    rows = []
    for label, (small, large) in pairs.items():
        roots, cache = [small, workloads.ensure(large, work)], scratch / "cache"
        times = [
            (read(root, cache, cold=True).seconds, read(root, cache).seconds) for root in roots
        ]
        rows.append(
            [label, *(f"{after / before:.1f}x" for before, after in zip(*times, strict=True))]
        )
    print_table(["ten times the", "cold time", "warm time"], rows)


def narrow_reads(work: Path, scratch: Path) -> None:
    rows, cache = [], scratch / "cache"
    for name in ("scalars", "long"):
        root = workloads.ensure(name, work)
        for option, value in (("tags", "train/loss"), ("steps", "last"), ("max_points", 1000)):
            cold, warm = (read(root, cache, cold=cold, **{option: value}) for cold in (True, False))
            sizes = cold.frame_bytes, cold.peak_bytes, warm.peak_bytes
            rows.append([f"`{name}`, `{option}={value!r}`", *map(megabytes, sizes)])
    print_table(["read", "frame", "peak memory, cold", "warm"], rows)


def appends(scratch: Path) -> None:
    records = list(workloads.curves(random.Random(0), 10_000))
    path, grown, fresh = one_file(scratch / "growing", []), scratch / "grown", scratch / "fresh"
    for start in range(0, len(records), 100):
        with path.open("ab") as file:
            file.writelines(records[start : start + 100])
        tbframe.read_tfevents(path, cache=grown)
    read(path, fresh, cold=True)
    times = [read(path, cache).seconds for cache in (grown, fresh)]
    sizes = [size_of(cache) for cache in (grown, fresh)]
    rows = [
        ["warm read", *map(duration, times), f"{times[0] / times[1]:.2f}x"],
        ["index", *(f"{size / 1e6:.2f} MB" for size in sizes), f"{sizes[0] / sizes[1]:.2f}x"],
    ]
    print_table(["", "after 1,000 appends and reads", "built at once", "ratio"], rows)


def run(work: Path) -> None:
    with tempfile.TemporaryDirectory(dir=work) as folder:
        tenfold(work, Path(folder))
        narrow_reads(work, Path(folder))
        appends(Path(folder))
