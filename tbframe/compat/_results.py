"""TensorBoard's names and result classes, and how a summary value becomes one."""

import importlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

SCALARS = "scalars"
HISTOGRAMS = "histograms"
COMPRESSED_HISTOGRAMS = "distributions"
IMAGES = "images"
AUDIO = "audio"
TENSORS = "tensors"
GRAPH = "graph"
META_GRAPH = "meta_graph"
RUN_METADATA = "run_metadata"

#: The median, and up to three half standard deviations either side, between the two ends.
NORMAL_HISTOGRAM_BPS = (0, 668, 1587, 3085, 5000, 6915, 8413, 9332, 10000)

DEFAULT_SIZE_GUIDANCE = {
    SCALARS: 10000,
    HISTOGRAMS: 1,
    COMPRESSED_HISTOGRAMS: 500,
    IMAGES: 4,
    AUDIO: 4,
    TENSORS: 10,
}
STORE_EVERYTHING_SIZE_GUIDANCE = dict.fromkeys(DEFAULT_SIZE_GUIDANCE, 0)

#: The fields of a summary value that are read, each with the name of TensorBoard's method for it.
SUMMARY_TYPES = {"simple_value": "_ProcessScalar", "histo": "_ProcessHistogram"} | {
    field: f"_Process{field.title()}" for field in ("image", "audio", "tensor")
}


@dataclass(frozen=True)
class _Event:
    wall_time: float
    step: int


@dataclass(frozen=True)
class ScalarEvent(_Event):
    """A scalar in the encoding of PyTorch and TensorFlow 1."""

    value: float


@dataclass(frozen=True)
class HistogramValue:
    """A histogram's statistics, and each bucket's right edge and count."""

    min: float
    max: float
    num: float
    sum: float
    sum_squares: float
    bucket_limit: Sequence[float]
    bucket: Sequence[float]


@dataclass(frozen=True)
class HistogramEvent(_Event):
    """A histogram as it was logged."""

    histogram_value: HistogramValue


@dataclass(frozen=True)
class CompressedHistogramEvent(_Event):
    """A histogram's quantiles, as pairs of basis point and value."""

    compressed_histogram_values: Sequence[tuple[float, float]]


@dataclass(frozen=True)
class ImageEvent(_Event):
    """An encoded image."""

    encoded_image_string: bytes
    width: int
    height: int


@dataclass(frozen=True)
class AudioEvent(_Event):
    """An encoded audio clip."""

    encoded_audio_string: bytes
    content_type: str
    sample_rate: float
    length_frames: int


@dataclass(frozen=True)
class TensorEvent(_Event):
    """A tensor, as TensorBoard's ``TensorProto``."""

    tensor_proto: Any


def result_of(key: str, event: Any, value: Any, basis_points: Sequence[float]) -> Any:
    """Build what the getter for a size-guidance key returns. Scalars need no record."""
    when = event.wall_time, event.step
    if key == TENSORS:
        proto = message("tensor_pb2", "TensorProto", value.tensor.SerializeToString())
        return TensorEvent(*when, proto)
    if key == IMAGES:
        image = value.image
        return ImageEvent(*when, image.encoded_image_string, image.width, image.height)
    if key == AUDIO:
        clip = value.audio
        facts = clip.content_type.decode(errors="replace"), clip.sample_rate, clip.length_frames
        return AudioEvent(*when, clip.encoded_audio_string, *facts)
    histo = value.histo
    if key == COMPRESSED_HISTOGRAMS:
        return CompressedHistogramEvent(*when, _quantiles(histo, basis_points))
    statistics = histo.min, histo.max, histo.num, histo.sum, histo.sum_squares
    buckets = list(histo.bucket_limit), list(histo.bucket)
    return HistogramEvent(*when, HistogramValue(*statistics, *buckets))


def message(module: str, name: str, data: bytes) -> Any:
    """Parse one of TensorBoard's own messages, which callers hand on to its functions."""
    try:
        classes = importlib.import_module(f"tensorboard.compat.proto.{module}")
    except ImportError as error:
        raise ImportError(
            f"This returns TensorBoard's own {name} message, and tensorboard could not be imported "
            f"({error}). Run pip install tensorboard, or use read_tfevents, which needs none."
        ) from error
    return getattr(classes, name).FromString(data)


def _quantiles(histo: Any, basis_points: Sequence[float]) -> list[tuple[float, float]]:
    """Interpolate within the bucket that holds each quantile, clipped to the data's range."""
    if not histo.num:
        return [(point, 0.0) for point in basis_points]
    counts, limits = np.array(histo.bucket), histo.bucket_limit
    reached = (counts * basis_points[-1] / (counts.sum() or 1.0)).cumsum()
    found = []
    for point, at in zip(basis_points, reached.searchsorted(basis_points, "right"), strict=True):
        value = histo.max
        if at < len(reached):
            before = float(reached[at - 1]) if at else 0.0
            left = max(limits[at - 1], histo.min) if before else histo.min
            width = min(limits[at], histo.max) - left
            value = left + (point - before) * width / (float(reached[at]) - before)
        found.append((point, value))
    return found
