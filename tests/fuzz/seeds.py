"""Records of every form that the kernel decodes: ``python -m tests.fuzz.seeds DIR`` saves them."""

import sys
from pathlib import Path

from tests.events import event, image, scalar, start, summary, tensor, version

HISTOGRAM = {"min": 1, "max": 2, "num": 3, "bucket_limit": [1, 2], "bucket": [1, 2]}
LARGE_IMAGES = {"dtype": 7, "shape": [4], "string_val": [b"3", b"2", bytes(1200), bytes(900)]}

SEEDS = [
    version(),
    start(2),
    scalar("a", 1, 1.5),
    scalar("a", -1, 2.5),
    event(3, summary={"value": [{"tag": "a", "simple_value": value} for value in range(3)]}),
    tensor("a", 4, plugin="scalars", dtype=1, tensor_content=b"\0\0\xc0?"),
    tensor("a", 5, plugin="scalars", dtype=1, float_val=[0.5], shape=[1]),
    tensor("a", 6, plugin="scalars", dtype=2, double_val=[0.1]),
    tensor("a", 7, dtype=1, float_val=[7]),
    tensor("a", 8, plugin="images", dtype=7, shape=[4], string_val=[b"3", b"20", b"x", b"y"]),
    tensor("a", 9, plugin="text", dtype=7, string_val=[b"words"]),
    tensor("a", 10, plugin="histograms", dtype=2, shape=[1, 3], tensor_content=bytes(24)),
    tensor("a", 13, plugin="histograms", dtype=1, shape=[2, 3], float_val=range(6)),
    tensor("a", 14, plugin="pr_curves", dtype=1, shape=[6, 2], float_val=range(12)),
    summary(15, tag="a", histo=HISTOGRAM | {"bucket_limit": range(5), "bucket": [0, 1, 0, 2, 0]}),
    event(0, file_version="brain.Event:2", source_metadata={"writer": "w"}),
    image("a", 11, b"pixels"),
    summary(12, tag="a", histo=HISTOGRAM),
]

if __name__ == "__main__":
    for number, seed in enumerate(SEEDS):
        Path(sys.argv[1], f"payload{number}").write_bytes(seed[12:-4])
    Path(sys.argv[1], "file").write_bytes(b"".join(SEEDS) * 5)
    large = [image("a", 1, bytes(1500)), tensor("a", 2, plugin="images", **LARGE_IMAGES)]
    Path(sys.argv[1], "large").write_bytes(SEEDS[2].join(large))
    Path(sys.argv[1], "scalars").write_bytes(b"".join(seed * 3 for seed in SEEDS[2:8]))
