"""The projector's two tables: a tensor's vectors, and their labels.

Each function raises ``OSError`` with a cause that follows the file's name in a message.
"""

import io
import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from tbframe._storage import Reader
from tbframe._util.arrays import Array
from tbframe._util.messages import plural

#: The largest published sets of word vectors have 3 million rows.
MOST_LINES = 10_000_000
#: A flattened photograph, at 150,000 numbers, takes a quarter of this.
LONGEST_VECTOR_BYTES = 16_000_000
LARGEST_METADATA_BYTES = 128_000_000
MOST_METADATA_COLUMNS = 1_000
MOST_METADATA_CELLS = 20_000_000

_BATCH_CHARACTERS = 1 << 20
_NOT_TEXT = re.compile(rb"[^\t\r\n\x20-\x7e]")
_QUOTED = re.compile(r'"(?:[^"]|"")*+"')


def measure(reader: Reader, declared: tuple[int, ...]) -> tuple[int, int]:
    """Count a tensor file's rows and dimensions. Only its first row is parsed."""
    if _is_raw(reader, declared):
        return declared[0], declared[1]
    rows = dimensions = 0
    for batch in _rows(reader):
        dimensions = dimensions or _numbers(iter(batch[:1])).shape[1]
        rows += len(batch)
    return rows, dimensions


def read_vectors(reader: Reader, declared: tuple[int, ...]) -> Array:
    if _is_raw(reader, declared):
        vectors = np.empty(declared, "<f4")
        reader.read_into(vectors.data.cast("B"), 0)
        return vectors
    return _numbers(chain.from_iterable(_rows(reader)))


def read_labels(reader: Reader, rows: int | None) -> pd.DataFrame:
    """The metadata of a tensor with this many rows, if that is known."""
    _check_limit(reader.size, LARGEST_METADATA_BYTES, "bytes")
    with _as_text(reader, newline="") as file:
        text = file.read()
    # A label may hold a carriage return, so that ends a line only where nothing else does.
    ending = "\n" if "\n" in text else "\r"
    _check_limit(text.count(ending), MOST_LINES, "lines")
    lines = text.replace("\r\n", "\n").removesuffix(ending).split(ending) if text else []
    header = lines.pop(0) if lines and "\t" in lines[0] else None
    # An empty last line is a label only if a vector needs it.
    while len(lines) > (rows or 0) and not lines[-1].strip():
        lines.pop()
    if rows is not None and len(lines) != rows:
        below = " below its first line, which has a tab and so is the header" if header else ""
        raise OSError(
            f"it has {plural(len(lines), 'row')}{below}, and the tensor has {rows:,}. It needs one "
            "line for each vector, and a header only if it has several columns"
        )
    cells, width = _cells(header, lines) if header else (["label", *lines], 1)
    if '"' in text and _is_quoted(cells if header else lines, is_from_windows="\r\n" in text):
        cells = [each[1:-1].replace('""', '"') if '"' in each else each for each in cells]
    table = np.array(cells, object).reshape(-1, width)
    return pd.DataFrame(table[1:], columns=cells[:width], dtype=str)


def _cells(header: str, lines: list[str]) -> tuple[list[str], int]:
    """Every cell, row after row from the header on, and the number of columns."""
    width = header.rstrip("\t").count("\t") + 1
    _check_limit(width, MOST_METADATA_COLUMNS, "columns")
    _check_limit(width * len(lines), MOST_METADATA_CELLS, "cells")
    cells = []
    for number, line in enumerate([header, *lines], 1):
        row = line.rstrip("\t").split("\t", width)
        if len(row) > width:
            raise OSError(f"its line {number:,} has more cells than the {width:,} of its header")
        cells += row + [""] * (width - len(row))
    return cells, width


def _is_quoted(cells: list[str], *, is_from_windows: bool) -> bool:
    """Whether a spreadsheet or R added the quotes. No writer of logs does, so most are text."""
    quoted = [each for each in cells if '"' in each]
    if not all(map(_QUOTED.fullmatch, quoted)):
        return False
    return (
        len(quoted) == len(cells) - cells.count("")
        or any('""' in each[1:-1] and each.strip('"') for each in quoted)
        or (is_from_windows and all("," in each for each in quoted))
    )


def _is_raw(reader: Reader, shape: tuple[int, ...]) -> bool:
    """Whether a file holds float32 values end to end, and not text."""
    fits = len(shape) == 2 and reader.size == 4 * math.prod(shape)
    return fits and _NOT_TEXT.search(reader.read(0, min(reader.size, 4096))) is not None


def _rows(reader: Reader) -> Iterator[list[str]]:
    """The lines of a tensor file that are not blank, a batch at a time."""
    count = 0
    with _as_text(reader, newline=None) as file:
        while text := file.read(_BATCH_CHARACTERS):
            rest = file.readline(LONGEST_VECTOR_BYTES + 1)
            _check_limit(len(rest), LONGEST_VECTOR_BYTES, "bytes in a line")
            text += rest
            _check_limit(count := count + text.count("\n"), MOST_LINES, "lines")
            if rows := list(filter(None, map(str.strip, text.strip().split("\n")))):
                yield rows


def _numbers(rows: Iterator[str]) -> Array:
    if (first := next(rows, None)) is None:
        return np.empty((0, 0))
    delimiter = "\t" if "\t" in first else None
    try:
        # With comments on, a row would silently end at a spreadsheet's #N/A.
        return np.loadtxt(
            chain([first], rows), delimiter=delimiter, comments=None, quotechar='"', ndmin=2
        )
    except ValueError as error:
        cause = str(error).partition("; use `usecols`")[0].rstrip(".")
        raise OSError(f"it is not a table of numbers with tabs between them ({cause})") from None


def _check_limit(count: int, most: int, what: str) -> None:
    if count > most:
        raise OSError(f"it has more than {most:,} {what}, which is the limit")


@contextmanager
def _as_text(reader: Reader, newline: str | None) -> Iterator[io.TextIOWrapper]:
    reader.expect(0)
    file = io.BufferedReader(_Stream(reader), reader.chunk_size)
    try:
        yield io.TextIOWrapper(file, "utf-8-sig", newline=newline)
    except UnicodeDecodeError:
        raise OSError(
            "it is not UTF-8 text. Save it as UTF-8, not as UTF-16 ('Unicode text') or in a local "
            "encoding"
        ) from None


class _Stream(io.RawIOBase):
    """A reader as a file, from its start."""

    def __init__(self, reader: Reader) -> None:
        self._reader, self._offset = reader, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        part = memoryview(buffer)[: self._reader.size - self._offset]
        self._reader.read_into(part, self._offset)
        self._offset += len(part)
        return len(part)
