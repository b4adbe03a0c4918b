"""``tbframe serve`` beside ``tensorboard --logdir``, and its memory over many polls."""

import json
import os
import shutil
import statistics
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

from tests.benchmarks import workloads
from tests.benchmarks.measure import REPEATS, duration, megabytes, print_table, ratio
from tests.benchmarks.reading import prepare
from tests.notebook.browser import Screen, chromium, find_chromium
from tests.notebook.served import Tab, serving

_POLLS = 1000
_PATIENCE_SECONDS = 600
_TAG = "train/loss"
# It waits for the frame after the one that shows the chart.
_UNTIL_DRAWN = """async () => {
    const frame = () => new Promise(requestAnimationFrame);
    const plots = () => [...document.querySelectorAll(".tbframe-plot")];
    while (!plots().some(plot => plot.drawn().lines.length)) await frame();
    await frame();
}"""


def until_drawn(browser, folder: Path, cache: Path, *options: str) -> float:
    """From the command to the first chart, in a browser that is already open."""
    screen = Screen(browser)
    start = time.perf_counter()
    with serving(folder, "--cache", cache, *options) as server:
        screen.page.goto(server.url, wait_until="commit")
        screen.page.evaluate(_UNTIL_DRAWN)
        seconds = time.perf_counter() - start
        screen.page.close()
    return seconds


def until_tensorboard_has_loaded(folder: Path, last_step: int) -> float:
    """From the command until it gives every run's last step. No browser has to draw that."""
    command = [sys.executable, "-m", "tensorboard.main", "--logdir", folder, "--load_fast=true"]
    command += ["--host=127.0.0.1", "--port=0"]
    waiting = sorted(run.name for run in folder.iterdir())
    opener, start = build_opener(ProxyHandler({})), time.perf_counter()
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as board:
        try:
            line = next(line for line in board.stderr if " at http://127.0.0.1" in line)
            url = f"{line.partition(' at ')[2].split()[0]}data/plugin/scalars/scalars?tag={_TAG}"
            while waiting:
                assert time.perf_counter() - start < _PATIENCE_SECONDS
                with suppress(OSError), opener.open(f"{url}&run={waiting[-1]}") as response:
                    if json.load(response)[-1][1] == last_step:
                        waiting.pop()
                        continue
                time.sleep(0.1)
            return time.perf_counter() - start
        finally:
            board.terminate()


def start_up(work: Path, runs: int | None) -> None:
    rows, cache = [], Path(os.environ["TBFRAME_CACHE_DIR"], "serving")
    with chromium() as browser:
        for name in ("scalars", "images"):
            folder, cold, warm, lazy = workloads.ensure(name, work, runs), [], [], []
            for _ in range(REPEATS):
                prepare(folder, is_evicted=False)
                shutil.rmtree(cache, ignore_errors=True)
                if name == "images":
                    lazy.append(until_drawn(browser, folder, cache, "--checksum", "lazy"))
                    shutil.rmtree(cache)
                cold.append(until_drawn(browser, folder, cache))
                warm.append(until_drawn(browser, folder, cache))
            with serving(folder, "--cache", cache, "--tags", _TAG) as server:
                last_step = max(steps[-1] for steps in Tab(server).steps().values())
            peer = statistics.median(
                until_tensorboard_has_loaded(folder, last_step) for _ in range(REPEATS)
            )
            for how, times in (("cold", cold), ("cold, lazy", lazy), ("warm", warm)):
                if times:
                    ours = statistics.median(times)
                    cells = duration(ours), duration(peer), ratio(peer / ours)
                    rows.append([f"`{name}`, {how}", *cells])
    print_table(["To the first chart", "`tbframe serve`", "TensorBoard", "Ratio"], rows)


def memory(work: Path) -> None:
    """20 runs, of which one has grown before each poll."""
    folder = work / "polled"
    shutil.rmtree(folder, ignore_errors=True)
    workloads.write("many", folder, 20)
    files, rows = sorted(folder.glob("*/*")), []
    with serving(folder, "--tags", _TAG) as server:
        tab = Tab(server)
        for poll in range(1, _POLLS + 1):
            scalar = workloads.simple_scalar(_TAG, 1 / poll)
            with files[poll % len(files)].open("ab") as file:
                file.write(workloads.event(workloads.START + 1000 + poll, 1000 + poll, scalar))
            assert "content" in tab.send()
            if poll in (100, _POLLS // 2, _POLLS):
                pages = int(Path(f"/proc/{server.process.pid}/statm").read_text().split()[1])
                rows.append([f"{poll:,}", megabytes(pages * os.sysconf("SC_PAGESIZE"))])
    print_table(["Polls that each find a new point", "The server's resident memory"], rows)


def run(work: Path, runs: int | None = None) -> None:
    """``runs`` makes the workloads smaller."""
    if find_chromium() is None:
        print("Skipped the browser: install chromium.")
    else:
        start_up(work, runs)
    memory(work)
