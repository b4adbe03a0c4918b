"""Compressed files, unpacked as a stream and within a limit."""

import errno
import io
import tempfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import IO

from tbframe._storage.descriptors import OUT_OF_DESCRIPTORS
from tbframe._storage.files import MemoryReader, Reader
from tbframe._storage.local import LocalReader

#: A file may unpack to this much, plus ``MAX_RATIO`` times the bytes it was unpacked from.
#: Logs shrink about 4-fold; a file made to exhaust the disk, 1,000-fold.
FREE_BYTES = 256 << 20
MAX_RATIO = 200

_PIECE = 1 << 20


class BrokenStream(Exception):
    """A compressed stream is damaged or ends early. What it yielded before is its start."""


def inflate(reader: Reader) -> Iterator[bytes]:
    """Yield the contents of a gzip or zlib file in pieces of at most 1 MiB."""
    stream = zlib.decompressobj(wbits=47)
    produced = 0
    for offset in range(0, reader.size, reader.chunk_size):
        data = reader.read(offset, min(reader.chunk_size, reader.size - offset))
        end = offset + len(data)
        piece = b""
        while data or (len(piece) == _PIECE and not stream.eof):
            if stream.eof:  # Concatenated gzip files are one gzip file, and may be padded.
                if not (data := data.lstrip(b"\0")):
                    break
                stream = zlib.decompressobj(wbits=47)
            before = stream.copy()
            try:
                piece = stream.decompress(data, _PIECE)
            except zlib.error as error:
                yield _decompress_until_error(before, data)
                raise BrokenStream(f"a damaged compressed stream ({error})") from None
            data = stream.unused_data if stream.eof else stream.unconsumed_tail
            produced += len(piece)
            if produced > FREE_BYTES + MAX_RATIO * (end - len(data)):
                raise OSError(
                    errno.EFBIG,
                    f"it unpacks to over {MAX_RATIO} times its size, which is the limit; "
                    f"unpack it yourself if it is real",
                )
            yield piece
    if not stream.eof:
        raise BrokenStream("a compressed stream that ends early")


def _decompress_until_error(stream: "zlib._Decompress", data: bytes) -> bytes:
    """Repeat a failed call in small steps, since zlib drops that call's output."""
    pieces = []
    with suppress(zlib.error):
        for at in range(0, len(data), 4):
            pieces.append(stream.decompress(data[at : at + 4]))
    return b"".join(pieces)


def unpack(
    reader: Reader, on_piece: Callable[[], None] = lambda: None
) -> tuple[Reader, str | None]:
    """Unpack to a nameless temporary file. Also returns what cut the stream short, if anything."""
    file = _temporary_file()
    fault = None
    try:
        try:
            for piece in inflate(reader):
                file.write(piece)
                on_piece()
        except BrokenStream as error:
            fault = str(error)
        file.flush()
    except BaseException:
        file.close()
        raise
    return MemoryReader(file.getvalue()) if isinstance(file, io.BytesIO) else LocalReader(
        file
    ), fault


def _temporary_file() -> IO[bytes]:
    try:
        return tempfile.TemporaryFile()
    except OSError as error:
        # Waiting could be for the caller's own descriptor. tempfile says ENOENT on its first use.
        if error.errno not in (*OUT_OF_DESCRIPTORS, errno.ENOENT):
            raise
        return io.BytesIO()
