"""The projector's tensors, which are files beside a log, named in a config."""

from __future__ import annotations

import os
import posixpath
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any, NamedTuple
from urllib.parse import unquote

import pandas as pd

from tbframe._events import Schema, Undecodable, build
from tbframe._kinds.projector import measure, read_labels, read_vectors
from tbframe._storage import LOCAL, Reader, Storage, StoredFile, describe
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
#: Enough for 20,000 tensors, which take seconds to parse.
_LARGEST_CONFIG_BYTES = 4_000_000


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
        with self._opened(self._tensor_path) as reader:
            return read_vectors(reader, self._shape)

    def metadata(self) -> pd.DataFrame:
        """Return a row of text for each vector. Labels without a header are the column ``label``.

        If none were logged, the frame is empty.

        Raises
        ------
        TbframeError
            If their file is missing, is not UTF-8, or has more or fewer rows than the tensor.

        Examples
        --------
        >>> embeddings = tbframe.read_tfevents("logs/*", kind="embeddings")
        >>> labels = [each.metadata() for each in embeddings["value"]]
        """
        if not self._metadata_path:
            return pd.DataFrame()
        rows = self._shape[0] if self._shape else None
        if self._tensor_path:
            with self._opened(self._tensor_path) as reader:
                rows = measure(reader, self._shape)[0]
        with self._opened(self._metadata_path) as reader:
            return read_labels(reader, rows)

    @contextmanager
    def _opened(self, path: str) -> Iterator[Reader]:
        try:
            with file_in(self._storage, self._folder, path).open() as reader:
                yield reader
        except OSError as error:
            config = self._storage.location(f"{self._folder}/{CONFIG_NAME}")
            raise TbframeError(
                f"{printable(config)}: embedding {self._name!r} needs the file {path!r}, but "
                f"{describe(error)}. Mend the file, or its path in the config."
            ) from None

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


def read_config(reader: Reader) -> bytes:
    if reader.size > _LARGEST_CONFIG_BYTES:
        raise OSError(f"a projector config of more than {_LARGEST_CONFIG_BYTES:,} bytes, the limit")
    return reader.read(0, reader.size)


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
