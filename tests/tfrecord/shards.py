"""Shards written without tbframe's help, and where those that TensorFlow wrote lie."""

import gzip
import zlib
from pathlib import Path

from tests.benchmarks.workloads import field, masked_crc, varint

DATA = Path(__file__).parent.parent / "data" / "tfrecord"
PACKERS = {"plain": bytes, "gzip": gzip.compress, "zlib": zlib.compress}


def framed(*payloads):
    parts = []
    for payload in payloads:
        length = len(payload).to_bytes(8, "little")
        parts += [length, masked_crc(length), payload, masked_crc(payload)]
    return b"".join(parts)


def feature(*values):
    if values and isinstance(values[0], bytes):
        return field(1, b"".join(field(1, value) for value in values))
    return field(3, field(1, b"".join(map(varint, values))))


def entries(named):
    return b"".join(
        field(1, field(1, name.encode()) + field(2, value)) for name, value in named.items()
    )


def example(**features):
    return field(1, entries({name: feature(*values) for name, values in features.items()}))


def numbered(folder, *sizes, packing=("plain", "gzip", "zlib"), padding=0):
    """Write shards whose records count up from 0 in the feature ``id``."""
    first = 0
    for at, size in enumerate(sizes):
        records = [example(id=[i], pad=[b"x" * padding]) for i in range(first, first + size)]
        (folder / f"shard{at}").write_bytes(PACKERS[packing[at % len(packing)]](framed(*records)))
        first += size
    return folder


def id_of(record):
    return int(record["id"][0])
