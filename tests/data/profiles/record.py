"""Record the traces and perf reports in this folder, and what other tools make of the traces.

    python tests/data/profiles/record.py [CORPUS]

Needs torch, torch-tb-profiler, perf and a C compiler. With the corpus of real files, it also
writes the operator times that torch-tb-profiler finds in its traces.
"""

import gzip
import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import torch

HERE = Path(__file__).parent

PROGRAM = """
#include <stdlib.h>
volatile long sink;
void multiply(long n) { while (n--) sink *= 3; }
void add(long n) { while (n--) sink += n; }
void step(long n) { multiply(n); add(20000000); }
int main(int count, char **arguments) { step(atol(arguments[1])); }
"""

REPORTS = {
    "before.txt": ("before", []),
    "after.txt": ("after", []),
    "separated.txt": ("before", ["-t", ";", "-n", "--show-total-period"]),
    "folded.txt": ("before", ["-g", "folded", "--show-cpu-utilization"]),
    "self-only.txt": ("before", ["--no-children", "-g", "flat", "--sort", "sym"]),
    "verbose.txt": ("before", ["-v", "-g", "none"]),
    "quiet.txt": ("before", ["-q"]),
    "header.txt": ("before", ["--header", "-g", "none"]),
    "hierarchy.txt": ("before", ["--hierarchy", "--no-children", "-g", "none"]),
    "two-events.txt": ("group", ["--no-group"]),
    "group.txt": ("group", ["--group"]),
    "group-periods.txt": ("group", ["--group", "--show-total-period", "-t", ","]),
}


def profile_training(path, width, steps=2, **options):
    """Export a trace of a small model in training, and return the profiler."""
    torch.manual_seed(0)
    layers = [torch.nn.Linear(64, width), torch.nn.ReLU(), torch.nn.Linear(width, 8)]
    model = torch.nn.Sequential(*layers)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    schedule = torch.profiler.schedule(wait=0, warmup=1, active=steps, repeat=1)
    with torch.profiler.profile(profile_memory=True, schedule=schedule, **options) as profiler:
        for _ in range(1 + steps):
            with torch.profiler.record_function("forward"):
                loss = model(torch.randn(256, 64)).square().mean()
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            profiler.step()
    profiler.export_chrome_trace(str(path))
    return profiler


def plugin_answers(path):
    """Each operator's times and memory, and the peak, according to torch-tb-profiler."""
    from torch_tb_profiler.profiler.data import RunProfileData

    data = Path(path).read_bytes()
    data = gzip.decompress(data) if str(path).endswith(".gz") else data
    # It knows runtime calls only by their old category, and only the object form.
    trace = json.loads(data.replace(b'"cuda_runtime"', b'"Runtime"'))
    trace = {"traceEvents": trace} if isinstance(trace, list) else trace
    profile = RunProfileData.from_json("worker", None, trace)
    times = ("self_host_duration", "host_duration", "self_device_duration", "device_duration")
    answers = {
        "time": {
            op.name: [op.calls, *(round(getattr(op, name), 3) for name in times)]
            for op in profile.op_list_groupby_name
        }
    }
    if snapshot := profile.memory_snapshot:
        answers["memory"] = snapshot.get_memory_statistics(profile.tid2tree)["CPU"]
        answers["peak"] = max(snapshot.get_peak_memory().values())
    return answers


def record_traces(scratch):
    answers = {}
    for name, width, options in [
        ("narrow", 32, {}),
        ("wide", 512, {"record_shapes": True}),
        ("stacks", 32, {"with_stack": True, "steps": 1}),
    ]:
        profile_training(scratch / "trace.json", width, **options)
        text = (scratch / "trace.json").read_text()
        text = re.sub(r'("(?:traceName|host_name)": *)"[^"]*"', rf'\1"{name}"', text)
        text = re.sub(r'"/[^"]*/([^"/]*\.py)', r'"\1', text)
        path = HERE / f"{name}.pt.trace.json.gz"
        path.write_bytes(gzip.compress(text.encode(), mtime=0))
        answers[name] = plugin_answers(path)
    return answers


def record_reports(scratch):
    def run(*command):
        return subprocess.run(
            command, cwd=scratch, check=True, capture_output=True, text=True
        ).stdout

    (scratch / "work.c").write_text(PROGRAM)
    run("cc", "-O0", "-o", "work", "work.c")
    for name, options, rounds in [
        ("before", ["-g", "-e", "cpu-clock:u"], 60_000_000),
        ("after", ["-g", "-e", "cpu-clock:u"], 20_000_000),
        ("group", ["-e", "{cpu-clock:u,page-faults:u}"], 20_000_000),
    ]:
        run("perf", "record", "-o", name, *options, "--", "./work", str(rounds))
    for name, (recording, options) in REPORTS.items():
        text = run("perf", "report", "--stdio", "-i", recording, *options)
        text = re.sub(r"(?m)^# (hostname|os release|cmdline) :.*\n", "", text)
        # Verbose reports give whole paths. Blanks in their place keep the columns aligned.
        text = re.sub(r"(?<= )(/\S+/)(\S+)", lambda path: path[2] + " " * len(path[1]), text)
        (HERE / "perf" / name).write_text(text)


def main(corpus=None):
    (HERE / "perf").mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        answers = record_traces(Path(scratch))
        record_reports(Path(scratch))
    (HERE / "plugin.json").write_text(json.dumps(answers) + "\n")
    if corpus:
        traces = sorted(Path(corpus, "traces").glob("*/*"))
        times = {path.parent.name: plugin_answers(path)["time"] for path in traces}
        (HERE / "plugin-corpus.json").write_text(json.dumps(times) + "\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
