"""The projector's tensors, which are files beside a log, named in a config."""

from __future__ import annotations

import io
import math
import os
import posixpath
import re
from collections.abc import Iterable
from functools import cache
from typing import Any, NamedTuple
from urllib.parse import unquote

import numpy as np
import pandas as pd

from tbframe._events.schema import Schema, Undecodable, build
from tbframe._storage.files import Reader, Storage, StoredFile
from tbframe._storage.local import LOCAL
from tbframe._util.arrays import Array
from tbframe._util.messages import printable
from tbframe.errors import TbframeError

CONFIG_NAME = "projector_config.pbtxt"
#: Where torch and tensorboardX put a tensor, below the config: step, tag and this name.
TENSORS_NAME = "tensors.tsv"

_CONFIG: Schema = {
    "Config": "1 model_checkpoint_path string, 2 embeddings Info[], 3 model_checkpoint_dir string",
    "Info": """1 tensor_name string, 2 metadata_path string, 3 bookmarks_path string,
        4 tensor_shape uint32[], 5 sprite Sprite, 6 tensor_path string""",
    "Sprite": "1 image_path string, 2 single_image_dim uint32[]",
}
# A TensorFlow 1 variable is called "name:0", which is no step.
_NAME_AND_STEP = re.compile(r"(.*):(-[0-9]{4,18}|[0-9]{5,18})", re.DOTALL)
_NOT_TEXT = re.compile(rb"[^\t\r\n\x20-\x7e]")


class Embedding:
    """A tensor for TensorBoard's projector. It is loaded when asked for."""

    __slots__ = ("_folder", "_metadata_path", "_name", "_shape", "_storage", "_tensor_path")

    def __init__(self, storage: Storage, folder: str, info: Any) -> None:
        self._storage, self._folder = storage, folder
        self._name: str = info.tensor_name
        self._tensor_path: str = info.tensor_path
        self._metadata_path: str = info.metadata_path
        self._shape = tuple(info.tensor_shape)

    def to_numpy(self) -> Array:
        """Return the vectors, as rows by dimensions.

        Raises
        ------
        TbframeError
            If they are in a TensorFlow checkpoint, or their file is missing or damaged.

        Examples
        --------
        >>> embeddings = tbframe.read_tfevents("logs/*", kind="embeddings")
        >>> vectors = [each.to_numpy() for each in embeddings["value"]]
        """
        if not self._tensor_path:
            raise TbframeError(
                f"Embedding {self._name!r} is in a TensorFlow checkpoint, which only TensorFlow "
                f"can read. Use tf.train.load_variable({self._storage.location(self._folder)!r}, "
                f"{self._name!r}), with the checkpoint's own path if it lies elsewhere."
            )
        data = self._read(self._tensor_path)
        try:
            if _is_raw(data, len(data), self._shape):
                return np.frombuffer(data, "<f4").reshape(self._shape).copy()
            if not data.strip():
                return np.empty((0, 0))
            return np.loadtxt(io.BytesIO(data), ndmin=2, encoding="utf-8-sig")
        except ValueError as error:
            cause = f"it is not a table of numbers ({error})"
            raise self._unusable(self._tensor_path, cause) from None

    def metadata(self) -> pd.DataFrame:
        """Return a row of text for each vector. Labels without a header are the column ``label``.

        If none were logged, the frame is empty.

        Examples
        --------
        >>> embeddings = tbframe.read_tfevents("logs/*", kind="embeddings")
        >>> labels = [each.metadata() for each in embeddings["value"]]
        """
        if not self._metadata_path:
            return pd.DataFrame()
        text = self._read(self._metadata_path).decode("utf-8-sig", errors="backslashreplace")
        lines = text.replace("\r\n", "\n").removesuffix("\n").split("\n") if text else []
        if not lines or "\t" not in lines[0]:
            return pd.DataFrame({"label": lines}, dtype=str)
        header = lines[0].split("\t")
        rows = [(line.split("\t", len(header) - 1) + [""] * len(header)) for line in lines[1:]]
        return pd.DataFrame([row[: len(header)] for row in rows], columns=header, dtype=str)

    def _read(self, path: str) -> bytes:
        try:
            with file_in(self._storage, self._folder, path).open() as reader:
                return reader.read(0, reader.size)
        except OSError as error:
            raise self._unusable(path, error.strerror or str(error)) from None

    def _unusable(self, path: str, cause: str) -> TbframeError:
        config = self._storage.location(f"{self._folder}/{CONFIG_NAME}")
        return TbframeError(
            f"{printable(config)}: embedding {self._name!r} needs the file {path!r}, but {cause}. "
            "Mend the file, or its path in the config."
        )

    def _identity(self) -> tuple[str, ...]:
        return self._storage.location(self._folder), self._name, self._tensor_path

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Embedding) and self._identity() == other._identity()

    def __hash__(self) -> int:
        return hash(self._identity())

    def __repr__(self) -> str:
        return f"<Embedding {self._name!r}>"


class Entry(NamedTuple):
    """One tensor of a config."""

    storage: Storage
    #: The config's.
    folder: str
    tag: str
    step: int
    #: Its message in the config.
    info: Any


def entries_of(storage: Storage, folder: str, config: bytes, tensors: Iterable[str]) -> list[Entry]:
    """The tensors that a config names, and those of ``tensors`` that it has forgotten.

    ``tensors`` are the paths, from ``folder``, of the files called ``TENSORS_NAME``.
    """
    from google.protobuf import text_format

    try:
        parsed = text_format.Merge(
            config.decode("utf-8-sig"), _config_class()(), allow_unknown_field=True
        )
    except (text_format.ParseError, ValueError, RecursionError) as error:
        raise Undecodable(f"a projector config that does not parse: {error}") from None
    infos = {info.tensor_name: info for info in parsed.embeddings}
    named = {_relative(folder, info.tensor_path) for info in infos.values()}
    for path in sorted(set(tensors) - named):
        step, tag, _ = path.split("/")
        if _NAME_AND_STEP.fullmatch(name := f"{unquote(tag)}:{step}") and name not in infos:
            infos[name] = parsed.embeddings.add(tensor_name=name, tensor_path=path)
            if storage.stat(f"{folder}/{step}/{tag}/metadata.tsv"):
                infos[name].metadata_path = f"{step}/{tag}/metadata.tsv"
    return [Entry(storage, folder, *_tag_and_step(name), info) for name, info in infos.items()]


def config_text(infos: Iterable[Any]) -> bytes:
    from google.protobuf import text_format

    return text_format.MessageToString(_config_class()(embeddings=infos)).encode()


def file_in(storage: Storage, folder: str, path: str) -> StoredFile:
    """Find a file that a config names. Raises ``OSError`` unless it is within its folder."""
    inner = _relative(folder, path)
    leaves = re.search(r"^(\.\.|[A-Za-z]\w*:|)/|\x00", inner) is not None  # A drive or URL, too.
    if storage is LOCAL and not leaves:
        inside = os.path.join(os.path.realpath(folder), "")
        leaves = not os.path.realpath(f"{folder}/{inner}").startswith(inside)
    if leaves:
        raise OSError("it lies outside the config's folder")
    file = storage.stat(f"{folder}/{inner}")
    if file is None or file.error:
        raise OSError(file.error if file else "there is no such file")
    return file


def measure(reader: Reader, declared: tuple[int, ...]) -> tuple[int, int]:
    """Count a tensor file's rows and dimensions, without parsing or holding it."""
    if _is_raw(reader.read(0, min(reader.size, 4096)), reader.size, declared):
        return declared[0], declared[1]
    rows = dimensions = 0
    rest = b""
    for at in range(0, reader.size, reader.chunk_size):
        chunk = reader.read(at, min(reader.chunk_size, reader.size - at))
        *lines, rest = (rest + chunk + b"\n" * (at + len(chunk) == reader.size)).split(b"\n")
        lines = [line for line in lines if line.strip()]
        rows += len(lines)
        dimensions = dimensions or (len(lines[0].split()) if lines else 0)
    return rows, dimensions


@cache
def _config_class() -> Any:
    return build(_CONFIG)["Config"]


def _tag_and_step(name: str) -> tuple[str, int]:
    match = _NAME_AND_STEP.fullmatch(name)
    return (match[1], int(match[2])) if match else (name, 0)


def _relative(folder: str, path: str) -> str:
    """A config's path as from its folder. On Windows, torch writes backslashes."""
    path = path.replace("\\", "/")
    return posixpath.normpath(path.removeprefix(f"{folder}/"))


def _is_raw(head: bytes, size: int, shape: tuple[int, ...]) -> bool:
    """Whether a file holds float32 values end to end, and not text."""
    fits = len(shape) == 2 and size == 4 * math.prod(shape)
    return fits and _NOT_TEXT.search(head[:4096]) is not None
