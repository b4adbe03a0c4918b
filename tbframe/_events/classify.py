"""Decide what kind a summary value is, and what the index keeps of it."""

import math
import struct
from typing import Any, NamedTuple

from tbframe._events import tensors
from tbframe._events.schema import Undecodable
from tbframe._scan import FORM_LEGACY, FORM_TENSOR, FORM_WIDE_TENSOR

#: Indexed like a kind, but read only as hyperparameters.
HPARAMS = "hparams"
HPARAMS_TAG = "_hparams_/session_start_info"

#: Lightning's stand-in for a score, which every writer logs at step 0. It is indexed apart from
#: the scalars of its tag, since the restart rule treats it apart.
PLACEHOLDER = "placeholder"

#: Values with no data of any kind. They are indexed for their times and their metadata.
EMPTY = "empty"

_LAID_OUT_BY_PLUGIN = ("histograms", "text", "pr_curves")


class Entry(NamedTuple):
    """One summary value, less its payload."""

    kind: str
    form: int = FORM_LEGACY
    #: The scalar, or the sample rate of audio.
    value: float = 0.0
    #: How many images or clips. For other kinds 1, but 0 for a tensor of no known plugin.
    samples: int = 1
    width: int = 0
    height: int = 0


def classify_value(value: Any, field: str | None, plugin: str, outlined: bool) -> Entry:
    """Describe a value whose data is in ``field``. If ``outlined``, that data was cut short."""
    if field == "simple_value":
        return Entry("scalars", value=value.simple_value)
    if field == "image":
        return Entry("images", width=value.image.width, height=value.image.height)
    if field == "audio":
        return Entry("audio", value=value.audio.sample_rate)
    if field == "histo":
        if not outlined and len(value.histo.bucket) != len(value.histo.bucket_limit):
            raise Undecodable("a histogram whose counts and edges differ in number")
        return Entry("histograms")
    if plugin == HPARAMS:
        return Entry(HPARAMS, FORM_TENSOR if field == "tensor" else FORM_LEGACY)
    if field != "tensor":
        return Entry(EMPTY)
    return _classify_tensor(value.tensor, plugin, outlined)


def kind_of_plugin(plugin: str) -> str:
    """The kind of a plugin's well-formed tensors."""
    has_own = plugin in ("scalars", "images", "audio", HPARAMS, *_LAID_OUT_BY_PLUGIN)
    return plugin if has_own else "tensors"


def _classify_tensor(tensor: Any, plugin: str, outlined: bool) -> Entry:
    if plugin == "scalars" and tensors.is_real_number(tensor):
        form = FORM_TENSOR if tensor.dtype == tensors.FLOAT32 else FORM_WIDE_TENSOR
        return Entry("scalars", form, float(tensors.to_array(tensor).item()))
    elements = math.prod(tensors.shape_of(tensor))
    if not outlined:
        tensors.check(tensor)
    if plugin in ("images", "audio") and tensor.dtype == tensors.STRING:
        strings = tensor.string_val
        if len(strings) != elements:
            raise Undecodable(f"{plugin} whose data does not fit their shape")
        if plugin == "audio":
            rate = sample_rate(strings[0]) if strings else math.nan
            return Entry("audio", FORM_TENSOR, rate, samples=clips_in(tensor)[0])
        if len(strings) < 2 or not all(s.isdigit() and len(s) < 10 for s in strings[:2]):
            raise Undecodable("images without a width and a height")
        return Entry("images", FORM_TENSOR, 0.0, elements - 2, int(strings[0]), int(strings[1]))
    kind = plugin if plugin in _LAID_OUT_BY_PLUGIN else "tensors"
    return Entry(kind, FORM_TENSOR, samples=int(bool(plugin)))


def clips_in(tensor: Any) -> tuple[int, int]:
    """How many clips an audio tensor holds, and the strings that each takes."""
    shape = tensors.shape_of(tensor)
    stride = max(1, math.prod(shape[1:]))
    return len(tensor.string_val) // stride, stride


def sample_rate(wav: bytes) -> float:
    at = wav.find(b"fmt ", 12, 200)
    if not wav.startswith(b"RIFF") or at < 0 or len(wav) < at + 16:
        return math.nan
    return float(struct.unpack_from("<I", wav, at + 12)[0])
