"""Images and audio clips that stay in the log until they are opened."""

from __future__ import annotations

import base64
import io
import warnings
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from tbframe._events.classify import clips_in
from tbframe._events.records import Address, fetch_intact
from tbframe._storage import StoredFile
from tbframe._util.arrays import Array
from tbframe._util.messages import require

if TYPE_CHECKING:
    import PIL.Image

_SIGNATURES = {
    b"\x89PNG": "image/png",
    b"\xff\xd8\xff": "image/jpeg",
    b"GIF8": "image/gif",
    b"BM": "image/bmp",
    b"RIFF": "audio/wav",
    b"OggS": "audio/ogg",
    b"fLaC": "audio/flac",
    b"ID3": "audio/mpeg",
}
_EXTENSIONS = {"jpeg": "jpg", "mpeg": "mp3", "octet-stream": "bin"}


class _LazyValue:
    __slots__ = ("_address", "_file", "_packed", "_sample", "_slot")

    def __init__(
        self, file: StoredFile, packed: bool, address: Address, slot: int, sample: int
    ) -> None:
        self._file = file
        self._packed = packed
        self._address = address
        self._slot = slot
        self._sample = sample

    def read(self) -> bytes:
        """Return the encoded bytes as they were logged, reading and checking only their record.

        Raises
        ------
        LogChangedError
            If the log no longer holds that record.

        Examples
        --------
        >>> image = tbframe.read_tfevents("logs/*", kind="images")["value"][0]
        >>> image.read()[1:4]
        b'PNG'
        """
        [(_, event)] = fetch_intact(self._file, self._packed, [self._address])
        return self._extract(event.summary.value[self._slot])

    @property
    def mime_type(self) -> str:
        """The media type. Finding it out reads the record.

        Examples
        --------
        >>> tbframe.read_tfevents("logs/*", kind="images")["value"][0].mime_type
        'image/png'
        """
        return _mime_type(self.read())

    @staticmethod
    def _read_all(values: Sequence[_LazyValue]) -> Iterator[tuple[int, bytes]]:
        """Yield each value's place and bytes, in one pass over each log."""
        logs: dict[str, dict[Address, list[int]]] = {}
        for at, value in enumerate(values):
            logs.setdefault(value._file.location, {}).setdefault(value._address, []).append(at)
        for places in logs.values():
            first = values[next(iter(places.values()))[0]]
            for address, event in fetch_intact(first._file, first._packed, places):
                for at in places[address]:
                    yield at, values[at]._extract(event.summary.value[values[at]._slot])

    def _extract(self, value: Any) -> bytes:
        raise NotImplementedError

    def _identity(self) -> tuple[Any, ...]:
        return self._file.location, self._address, self._slot, self._sample

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _LazyValue) and self._identity() == other._identity()

    def __hash__(self) -> int:
        return hash(self._identity())

    def __repr__(self) -> str:
        return f"<{type(self).__name__} at byte {self._address.offset:,}>"


read_all = _LazyValue._read_all


class Image(_LazyValue):
    """An image in a log. It is loaded when asked for, and shows itself in a notebook."""

    __slots__ = ()

    def to_pil(self) -> PIL.Image.Image:
        """Decode with Pillow. A video is a GIF with several frames.

        Examples
        --------
        >>> tbframe.read_tfevents("logs/*", kind="images")["value"][0].to_pil().size
        (48, 48)
        """
        image: PIL.Image.Image = require("PIL.Image", "notebook").open(io.BytesIO(self.read()))
        return image

    def to_numpy(self) -> Array:
        """Return the pixels: height by width, then channels unless it is grey.

        Of a video this is only the first frame. ``frames`` gives them all.

        Examples
        --------
        >>> tbframe.read_tfevents("logs/*", kind="images")["value"][0].to_numpy().shape
        (48, 48, 3)
        """
        image = self.to_pil()
        return np.array(image.convert(_pixel_mode(image)))

    def frames(self) -> Array:
        """Return the pixels of every frame: frames by height by width, then channels unless grey.

        A video is logged as a GIF. Any other image has one frame.

        Examples
        --------
        >>> tbframe.read_tfevents("logs/*", kind="images")["value"][0].frames().shape
        (1, 48, 48, 3)
        """
        image = self.to_pil()
        return np.stack([np.array(frame) for frame in frames_of(image, _pixel_mode(image))])

    def _extract(self, value: Any) -> bytes:
        if value.HasField("image"):
            return bytes(value.image.encoded_image_string)
        return bytes(value.tensor.string_val[2 + self._sample])

    def _repr_png_(self) -> bytes | None:
        data = self.read()
        return data if _mime_type(data) == "image/png" else None

    def _repr_html_(self) -> str:
        return f'<img src="{_data_url(self.read())}">'


class Audio(_LazyValue):
    """An audio clip in a log. It is loaded when asked for, and plays in a notebook."""

    __slots__ = ()

    def to_numpy(self) -> Array:
        """Return the samples of a WAV clip as float32 from -1 to 1, frames by channels.

        Examples
        --------
        >>> clips = tbframe.read_tfevents("logs/*", kind="audio")
        >>> waves = [clip.to_numpy() for clip in clips["value"]]
        """
        from scipy.io import wavfile

        with warnings.catch_warnings(action="ignore", category=wavfile.WavFileWarning):
            samples: Array = wavfile.read(io.BytesIO(self.read()))[1]
        if samples.dtype.kind == "u":
            samples = samples / 128 - 1
        elif samples.dtype.kind == "i":
            samples = samples / 2.0 ** (8 * samples.itemsize - 1)
        return (samples if samples.ndim == 2 else samples[:, None]).astype(np.float32)

    def _extract(self, value: Any) -> bytes:
        if value.HasField("audio"):
            return bytes(value.audio.encoded_audio_string)
        return bytes(value.tensor.string_val[self._sample * clips_in(value.tensor)[1]])

    def _repr_html_(self) -> str:
        return f'<audio controls src="{_data_url(self.read())}"></audio>'


def frames_of(image: PIL.Image.Image, mode: str) -> Iterator[PIL.Image.Image]:
    for frame in require("PIL.ImageSequence", "notebook").Iterator(image):
        yield frame.convert(mode)


def _pixel_mode(image: PIL.Image.Image) -> str:
    # Indices into a palette mean nothing on their own, and colour may follow a grey first frame.
    if image.mode == "P" or (image.mode == "L" and getattr(image, "is_animated", False)):
        return "RGBA" if "transparency" in image.info else "RGB"
    return image.mode


def extension_of(data: bytes) -> str:
    subtype = _mime_type(data).partition("/")[2]
    return f".{_EXTENSIONS.get(subtype, subtype)}"


def _mime_type(data: bytes) -> str:
    if data.startswith(b"RIFF") and data[8:12] == b"WEBP":
        return "image/webp"
    known = (name for magic, name in _SIGNATURES.items() if data.startswith(magic))
    return next(known, "application/octet-stream")


def _data_url(data: bytes) -> str:
    return f"data:{_mime_type(data)};base64,{base64.b64encode(data).decode()}"
