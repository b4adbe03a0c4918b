"""The kernel checking records in the CPU's cache, against the crc32c package."""

import os
import timeit
from pathlib import Path

import numpy as np
from crc32c import crc32c

from tbframe._scan import _kernel
from tbframe._scan.checksums import framed
from tests.benchmarks.measure import print_table, ratio


def rates(size: int) -> list[float]:
    payloads = [os.urandom(size) for _ in range((1 << 20) // size)]
    records, sizes = b"".join(map(framed, payloads)), np.empty(len(payloads), np.int64)
    assert _kernel.frame(records, True, sizes)[0] == len(payloads)
    sides = (lambda: _kernel.frame(records, True, sizes), lambda: list(map(crc32c, payloads)))
    rounds = [[timeit.timeit(side, number=2) / 2 for side in sides] for _ in range(500)]
    return list(size * len(payloads) / np.median(rounds, axis=0))


def run(work: Path) -> None:
    rows = []
    for size in (40, 3000, 50_000, 1 << 20):
        ours, peer = rates(size)
        rows.append([f"{size:,}", f"{ours / 1e9:.1f}", f"{peer / 1e9:.1f}", ratio(ours / peer)])
    print_table(["Bytes in a record", "Kernel, GB/s", "crc32c, GB/s", "Ratio"], rows)
