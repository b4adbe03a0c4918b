"""What joining and hyperparameters add to a read, and costs that must grow no faster than input."""

import json
import random
import tempfile
from pathlib import Path

import tbframe
from tests.benchmarks import workloads
from tests.benchmarks.measure import duration, median_of, print_table, repeated_reads
from tests.benchmarks.peers import best_seconds
from tests.benchmarks.workloads import START, TAGS, event, simple_scalar, version


def write(path: Path, *records: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(b"".join(records))


def training(began: float, steps: range, rng: random.Random, tags=TAGS) -> list[bytes]:
    points = ((step, simple_scalar(tag, rng.random())) for step in steps for tag in tags)
    return [version(began), *(event(began + step / 10, step, body) for step, body in points)]


def versions(root: Path, resumes: int) -> None:
    """5,000 siblings as Lightning writes them, one after another. Some resume the one before."""
    rng = random.Random(0)
    for number in range(5000):
        is_resume = resumes and (number + 1) % (5000 // resumes) == 0
        steps = range(84, 184, 5) if is_resume else range(4, 104, 5)
        folder = root / f"version_{number}"
        write(folder / "events.out.tfevents.1", *training(START + 100 * number, steps, rng))
        (folder / "hparams.yaml").write_text(f"seed: {number - is_resume}\n")


def configs(root: Path) -> None:
    """2,000 runs with 500 keys each, of which no value is the same in all."""
    rng = random.Random(0)
    draws = [rng.random, lambda: rng.randrange(1000), lambda: rng.choice(["adam", "sgd"])]
    for number in range(2000):
        folder = root / f"run{number}"
        write(folder / "events.out.tfevents.1", *training(START, range(2), rng, TAGS[:1]))
        groups = (
            f"group{group}:\n"
            + "".join(f"  option_{key}: {draws[key % 3]()}\n" for key in range(25))
            for group in range(20)
        )
        (folder / "hparams.yaml").write_text("".join(groups))


def kept(root: Path, make, *arguments) -> Path:
    if not root.exists():
        make(partial := root.with_suffix(".partial"), *arguments)
        partial.rename(root)
    return root


def joining(work: Path, cache: Path) -> None:
    cases = {
        "`many`": workloads.ensure("many", work),
        "5,000 versions": kept(work / "versions-0", versions, 0),
        "the same, 50 of them resumes": kept(work / "versions-50", versions, 50),
    }
    rows = []
    for label, root in cases.items():
        reads: dict[bool, list] = {False: [], True: []}
        repeated_reads(root, cache, join=True)
        for _ in range(2):
            for join, each in reads.items():
                each += repeated_reads(root, cache, join=join)
        plain, joined = (median_of(each).seconds for each in reads.values())
        rows.append([label, duration(plain), duration(joined), f"{joined / plain:.2f}x"])
    print_table(["warm read of", "`join=False`", "as trainings", "ratio"], rows)


def hyperparameters(work: Path, cache: Path) -> None:
    root = kept(work / "configs", configs)
    times = [
        median_of(repeated_reads(root, cache, cold=cold, hparams=True)).seconds
        for cold in (True, False)
    ]
    follower = tbframe.Logs(root, cache=cache).follow(hparams=True)
    row = ["2,000 runs, 500 keys", *map(duration, [*times, best_seconds(follower.poll)])]
    print_table(["`hparams=True`", "cold", "warm", "idle poll"], [row])


def tenfold(scratch: Path) -> None:
    rng = random.Random(0)

    def ranks(root: Path, count: int):
        first = event(START, 0, simple_scalar("lr", 1))
        for rank in range(count):
            records = training(START, range(1, 20), rng, TAGS[:2])
            write(root / f"events.out.tfevents.{rank}", records[0], first, *records[1:])
        return lambda: tbframe.Logs(root)

    def resumes(root: Path, count: int):
        for at in range(count):
            steps = range(15 * at, 15 * at + 20)
            write(root / f"events.out.tfevents.{at}", *training(START + 100 * at, steps, rng))
        return lambda: tbframe.Logs(root).runs()

    def tags(root: Path, count: int):
        write(root / "events.out.tfevents.1", *workloads.many_tags(rng, count, 1))
        return tbframe.Logs(root).follow().poll

    def digits(root: Path, count: int):
        write(root / "events.out.tfevents.1", *training(START, range(2), rng))
        (root / "config.yaml").write_text(f"a: {'1' * count}x")
        return lambda: tbframe.Logs(root, cache=False).hparams()

    def aliases(root: Path, count: int):
        write(root / "events.out.tfevents.1", *training(START, range(2), rng))
        lines = [f"a: &a {json.dumps(dict.fromkeys(map(str, range(100)), 1))}"]
        (root / "config.yaml").write_text(
            "\n".join([*lines, *(f"b{n}: *a" for n in range(count // 100))])
        )
        return lambda: tbframe.Logs(root, cache=False).hparams()

    rows = []
    for label, make, count in [
        ("rank files that share a first point, warm", ranks, 100),
        ("resumes in one folder, warm", resumes, 100),
        ("tags, idle poll", tags, 10_000),
        ("digits in a config's value", digits, 20_000),
        ("names that a config's aliases make", aliases, 1900),
    ]:
        times = [
            best_seconds(make(scratch / f"{make.__name__}{n}", n)) for n in (count, 10 * count)
        ]
        rows.append([f"{count:,} {label}", *map(duration, times), f"{times[1] / times[0]:.1f}x"])
    print_table(["", "time", "with ten times as many", "ratio"], rows)


def run(work: Path) -> None:
    with tempfile.TemporaryDirectory(dir=work) as folder:
        joining(work, Path(folder, "cache"))
        hyperparameters(work, Path(folder, "cache"))
        tenfold(Path(folder))
