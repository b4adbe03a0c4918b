"""Read 100 small runs from S3 with 30 ms added to each request, against fetching them in turn."""

import multiprocessing
import os
import tempfile
from pathlib import Path

import s3fs

import tbframe
from tests.benchmarks.peers import best_seconds
from tests.events import curve, write
from tests.remote import servers

RUNS, POINTS, DELAY_SECONDS = 100, 1000, 0.03


def _delay(upstream_port, ports):
    proxy = servers.Proxy(upstream_port, delay=DELAY_SECONDS)
    ports.put(proxy.port)
    proxy.serve_forever()


def run(work: Path) -> None:
    if not servers.RCLONE:
        print(f"Skipped: {servers.NO_RCLONE}.")
        return
    os.environ.update(servers.ENVIRONMENT)
    root = work / "buckets"
    for number in range(RUNS):
        write(root / f"sweep/run{number}", curve(range(POINTS), plus=number))

    # In a process of its own, as a network takes none of the client's time.
    context = multiprocessing.get_context("spawn")
    with servers.rclone("s3", root) as port, tempfile.TemporaryDirectory(dir=work) as caches:
        ports = context.SimpleQueue()
        proxy = context.Process(target=_delay, args=(port, ports), daemon=True)
        proxy.start()
        try:
            options = servers.s3_options(ports.get())
            system = s3fs.S3FileSystem(**options, use_listings_cache=False)

            def fetch_in_turn():
                for path, details in system.find("sweep", detail=True).items():
                    system.cat_file(path, start=0, end=details["size"])

            def read(cache):
                frame = tbframe.read_tfevents("s3://sweep", cache=cache, storage_options=options)
                assert len(frame) == RUNS * POINTS

            peer = best_seconds(fetch_in_turn, 2)
            cold = best_seconds(lambda: read(tempfile.mkdtemp(dir=caches)), 5)
            warm = best_seconds(lambda: read(caches))
        finally:
            proxy.kill()
            proxy.join()

    print(f"| {RUNS} runs on S3, 30 ms a request | tbframe | Fetching in turn | Ratio | Target |")
    print("|---|---|---|---|---|")
    for case, ours, target in [("cold", cold, "8x"), ("warm", warm, "-")]:
        print(f"| {case} | {ours:.3f} s | {peer:.2f} s | {peer / ours:.1f}x | {target} |")
