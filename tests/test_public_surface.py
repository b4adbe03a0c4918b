"""A snapshot of the public names, signatures, flags and columns.

After changing one, write the snapshot anew with ``python -m tests.test_public_surface``, and say in
docs/changelog.md what the change means for users.
"""

import argparse
import importlib
import inspect
import os
import pkgutil
import re
import tempfile
from contextlib import chdir
from pathlib import Path

import pandas as pd

import tbframe
from tbframe._cli import arguments
from tbframe._demo import write_sweep

ROOT = Path(__file__).parents[1]
LISTING = ROOT / "tests" / "data" / "public_surface.txt"
KINDS = ("scalars", "histograms", "images", "audio", "text", "pr_curves", "tensors")
KINDS += ("embeddings", "graphs")

# Users receive these and never construct them.
RETURNED_ONLY = ("Audio", "CacheInfo", "Explorer", "Follower", "Image", "Stats", "Trace", "Update")
RETURNED_ONLY += ("Embedding",)


def signature(function):
    parameters = [
        parameter.replace(annotation=parameter.empty)
        for parameter in inspect.signature(function).parameters.values()
        if parameter.name != "self"
    ]
    return str(inspect.Signature(parameters))


def members(prefix, owner):
    ours = [base for base in owner.__mro__ if base.__module__.startswith("tbframe")]
    names = {
        name for base in ours for name in [*vars(base), *vars(base).get("__annotations__", ())]
    }
    for name in sorted(name for name in names if not name.startswith("_")):
        value = getattr(owner, name, None)
        yield f"{prefix}.{name}{signature(value) if inspect.isfunction(value) else ''}"


def names():
    found = pkgutil.walk_packages(tbframe.__path__, "tbframe.")
    for module in ["tbframe", *sorted(each.name for each in found if "._" not in each.name)]:
        for name in sorted(importlib.import_module(module).__all__):
            value = getattr(importlib.import_module(module), name)
            is_error = inspect.isclass(value) and issubclass(value, BaseException)
            is_called = callable(value) and not is_error and name not in RETURNED_ONLY
            yield f"{module}.{name}{signature(value) if is_called else ''}"
            if inspect.isclass(value):
                yield from members(f"{module}.{name}", value)
    yield from members("df.tb", pd.DataFrame.tb)
    yield from members(
        "explorer", importlib.import_module("tbframe._explorer.hosts.notebook").Explorer
    )


def flags(parser, command="tbframe"):
    yield f"{command}: " + " ".join(o for action in parser._actions for o in action.option_strings)
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for name, subparser in action.choices.items():
                yield from flags(subparser, f"{command} {name}")


def columns():
    logs, data = tbframe.Logs("logs"), ROOT / "tests" / "data"
    df = logs.read(tags="val/loss")
    trace = tbframe.profiles.read_trace(min(data.glob("profiles/**/*.pt.trace.json*")))
    report = tbframe.profiles.read_perf_report(min(data.glob("profiles/**/*.txt")))
    frames = {
        **{f"read {kind}": logs.read(kind=kind) for kind in KINDS},
        "read keep": logs.read(restarts="keep"),
        "tags by_run": logs.tags(by_run=True),
        **{n: getattr(logs, n)() for n in ("runs", "tags", "records", "problems", "traces")},
        "files": logs.files(),
        **{n: getattr(df.tb, n)() for n in ("smooth", "with_time", "summary", "across_runs")},
        "best": df.tb.best("val/loss", "min"),
        "best by": df.assign(group=1).tb.best("val/loss", "min", by="group"),
        "trace ops": trace.ops,
        "trace memory": trace.memory,
        "time_by_op": trace.time_by_op(),
        "memory_by_op": trace.memory_by_op(),
        "perf report": report,
        "compare": tbframe.profiles.compare(report, report),
    }
    return [f"columns of {name}: {' '.join(frame.columns)}" for name, frame in frames.items()]


def surface():
    return [*names(), *flags(arguments.parser()), *columns()]


def test_the_surface_equals_its_snapshot(sweep):
    assert surface() == LISTING.read_text().splitlines(), __doc__


def test_nothing_else_at_the_top_level_looks_public():
    modules = {"compat", "dask", "profiles", "tfrecord"}
    assert {name for name in dir(tbframe) if name[0] != "_"} - modules == set(tbframe.__all__)


def test_the_reference_names_everything():
    documented = set(re.findall(r"\w+", (ROOT / "docs" / "api.md").read_text()))
    own = [line for line in names() if not line.startswith("tbframe.compat.")]
    assert {line.partition("(")[0].rpartition(".")[2] for line in own} <= documented


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        os.environ["TBFRAME_CACHE_DIR"] = os.path.join(folder, "cache")
        write_sweep(Path("logs"))
        LISTING.write_text("".join(f"{line}\n" for line in surface()))
