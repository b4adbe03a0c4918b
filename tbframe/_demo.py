"""A small synthetic sweep, and the tour of it that ``tbframe demo`` gives."""

import os
import struct
import tempfile
import time
import zlib
from itertools import product
from pathlib import Path

import numpy as np

from tbframe._events import EventWriter
from tbframe._logs import Logs
from tbframe._scan import kernel
from tbframe._util.arrays import Array
from tbframe._util.messages import printable

STEPS = 2000
_START_TIME = 1_767_225_600.0
_SECONDS_PER_STEP = 0.4
_IMAGE_SIDE = 48


def write_sweep(folder: str | os.PathLike[str]) -> list[Path]:
    """Write 12 runs (two learning rates, two optimizers, three seeds) and return their files."""
    paths = []
    for number, (lr, optimizer, seed) in enumerate(
        product((1e-3, 1e-2), ("adam", "sgd"), range(3))
    ):
        run = Path(folder, f"lr={lr},optimizer={optimizer},seed={seed}")
        run.mkdir(parents=True)
        start = _START_TIME + 60 * number
        paths.append(run / f"events.out.tfevents.{start:.0f}.demo.{number}.0")
        with EventWriter(paths[-1], wall_time=start) as writer:
            writer.text("notes", f"**{optimizer}** with a peak learning rate of {lr}", 0, start)
            _train(writer, lr, optimizer, np.random.default_rng(number), start)
    return paths


def run_demo(folder: str | os.PathLike[str] | None = None) -> None:
    """Write the sweep, and open it cold, warm and after an append, with an index of its own."""
    with tempfile.TemporaryDirectory(prefix="tbframe-demo-") as scratch:
        root = Path(scratch, "logs") if folder is None else Path(folder).expanduser()
        if root.exists() and (not root.is_dir() or any(root.iterdir())):
            raise FileExistsError(
                f"{str(root)!r} is in use, and the demo overwrites nothing. Name a new folder."
            )
        paths = write_sweep(root)
        size = sum(path.stat().st_size for path in paths)
        print(f"Wrote {len(paths)} runs, {size:,} bytes, to {printable(root)}")
        print(f"Scanner: {'C kernel' if kernel() else 'Python (the slow path)'}\n")

        lines = []
        for label in ("cold", "warm", "after an append"):
            if label == "after an append":
                with EventWriter(paths[0], append=True) as writer:
                    for step in range(STEPS + 1, STEPS + 11):
                        writer.scalar(
                            "train/loss", 0.35, step, _START_TIME + step * _SECONDS_PER_STEP
                        )
            began = time.perf_counter()
            logs = Logs(root, cache=Path(scratch, "cache"))
            frame = logs.read()
            milliseconds = 1000 * (time.perf_counter() - began)
            lines.append(
                f"{label:<16}{len(frame):>8,} rows{milliseconds:>8.1f} ms"
                f"{logs.stats.bytes_read:>12,} log bytes read"
            )
        print(frame.to_string(max_rows=10), end="\n\n")
        print("\n".join(lines))


def _train(
    writer: EventWriter, lr: float, optimizer: str, rng: np.random.Generator, start: float
) -> None:
    pace = {"adam": 9.0, "sgd": 3.5}[optimizer] * (lr / 0.01) ** 0.35 * rng.normal(1, 0.1)
    floor = {"adam": 0.22, "sgd": 0.3}[optimizer] + rng.normal(0, 0.02)
    overfit = 0.05 * max(0.0, pace - 4)
    for step in range(0, STEPS + 1, 5):
        now, done = start + step * _SECONDS_PER_STEP, step / STEPS
        loss = floor + 2.0 * np.exp(-pace * done**0.8)
        schedule = min(1, (step + 5) / 100) * (0.55 + 0.45 * np.cos(np.pi * done))
        writer.scalar("train/loss", loss * rng.lognormal(0, 0.12), step, now)
        writer.scalar("train/lr", lr * schedule, step, now)
        if step % 50 == 0:
            val_loss = (loss + 0.08 + overfit * done**2) * rng.lognormal(0, 0.025)
            writer.scalar("val/loss", val_loss, step, now)
            writer.scalar("val/accuracy", min(0.99, 1.1 * np.exp(-0.6 * val_loss)), step, now)
        if step % 100 == 0:
            counts, edges = np.histogram(rng.normal(0.1 * done, 0.1 + 0.3 * done, 2000), 24)
            writer.histogram("weights", edges.tolist(), counts.tolist(), step, now)
        if step % 500 == 0:
            png = _png(_sample(noise=min(1.0, loss / 2.3) ** 2, rng=rng))
            writer.image("samples", png, (_IMAGE_SIDE, _IMAGE_SIDE), step, now)


def _sample(noise: float, rng: np.random.Generator) -> Array:
    """Coloured rings that emerge from noise."""
    y, x = np.mgrid[-1 : 1 : _IMAGE_SIDE * 1j, -1 : 1 : _IMAGE_SIDE * 1j]
    rings = 0.5 + 0.5 * np.cos(9 * np.hypot(x, y)[..., None] + [0, 2, 4])
    pixels: Array = 255 * ((1 - noise) * rings + noise * rng.random(rings.shape))
    return pixels.astype(np.uint8)


def _png(pixels: Array) -> bytes:
    """Encode RGB pixels by hand, since the demo runs without the ``notebook`` extra."""

    def chunk(body: bytes) -> bytes:
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    height, width, _ = pixels.shape
    header = b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0)
    data = b"IDAT" + zlib.compress(b"".join(b"\0" + row.tobytes() for row in pixels))
    return b"\x89PNG\r\n\x1a\n" + chunk(header) + chunk(data) + chunk(b"IEND")
