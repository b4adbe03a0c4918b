"""Stream raw, checksummed records in batches, against tf.data.TFRecordDataset."""

import gzip
import random
from functools import partial
from pathlib import Path

from tbframe.tfrecord import Dataset
from tests.benchmarks.peers import best_seconds, has_peer, run_peer
from tests.tfrecord.shards import framed

SHARDS = 8
BATCH = 256

#: Bytes in a record, records in a shard, and compression.
CASES = [(100, 250_000, ""), (4_000, 20_000, ""), (110_000, 1_000, ""), (1_000, 20_000, "GZIP")]

# Each side gets the better of reading files in order and interleaved. Tensors stay tensors.
TENSORFLOW = """
import glob, sys, time
import tensorflow as tf
folder, compression, batch = sys.argv[1:]
times = []
for readers in (None, tf.data.AUTOTUNE) * 2:
    start = time.perf_counter()
    files = sorted(glob.glob(glob.escape(folder) + "/*"))
    records = tf.data.TFRecordDataset(files, compression, num_parallel_reads=readers)
    count = sum(len(each) for each in records.batch(int(batch)).prefetch(tf.data.AUTOTUNE))
    times.append(time.perf_counter() - start)
print(min(times), count)
"""


def write_shards(folder: Path, size: int, count: int, compression: str) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    generator = random.Random(0)
    for shard in range(SHARDS):
        if not (path := folder / f"part-{shard}").exists():
            data = framed(*(generator.randbytes(size // 2).hex().encode() for _ in range(count)))
            path.write_bytes(gzip.compress(data, 6) if compression else data)


def stream(folder: Path, cycle_length: int, expected: float) -> None:
    batches = Dataset(folder, raw=True).batches(BATCH, cycle_length=cycle_length)
    assert sum(map(len, batches)) == expected


def run(work: Path) -> None:
    if not has_peer("tensorflow"):
        return
    print("| Records | tbframe | tf.data | Ratio | Target |")
    print("|---|---|---|---|---|")
    for size, count, compression in CASES:
        folder = work / f"records-{size}{compression}"
        write_shards(folder, size, count, compression)
        peer, total = run_peer(TENSORFLOW, folder, compression, BATCH)
        ours = min(best_seconds(partial(stream, folder, n, total), repeats=2) for n in (1, 2))
        case = f"{SHARDS * count:,} of {size:,} bytes{compression and ', gzip'}"
        print(f"| {case} | {ours:.2f} s | {peer:.2f} s | {peer / ours:.1f}x | 1x |")
