"""Write frames of one shape to a file, one after another."""

import re
from abc import ABC, abstractmethod
from typing import Any, BinaryIO, Self

import msgspec
import numpy as np
import pandas as pd
import pyarrow as pa

from tbframe._kinds import Kind, arrow_array, as_plain, as_text, texts_of

# What a spreadsheet takes for the start of a formula. An apostrophe makes the cell text.
_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_JSON_ROWS = 4096


class Writer(ABC):
    """Takes the columns from an empty frame, so that a file without rows still has them."""

    def __init__(self, file: BinaryIO, empty: pd.DataFrame, kind: Kind, is_wide: bool) -> None:
        self._file = file
        #: That of the column of values, unless the table is wide.
        self._kind = None if is_wide else kind
        self._begin(empty)

    def _begin(self, empty: pd.DataFrame) -> None:  # noqa: B027 - not every format has a header
        pass

    @abstractmethod
    def write(self, frame: pd.DataFrame) -> None: ...

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:  # noqa: B027 - nor a footer
        pass


class _ArrowWriter(Writer):
    _sink: Any

    def _begin(self, empty: pd.DataFrame) -> None:
        self._sink = self._open(self._table(empty).schema)

    @abstractmethod
    def _open(self, schema: pa.Schema) -> Any: ...

    def write(self, frame: pd.DataFrame) -> None:
        self._sink.write_table(self._table(frame))

    def __exit__(self, *exception: object) -> None:
        self._sink.close()

    def _table(self, frame: pd.DataFrame) -> pa.Table:
        arrays = [self._array(str(name), column) for name, column in frame.items()]
        return pa.table(arrays, names=list(frame.columns))

    def _array(self, name: str, column: pd.Series) -> pa.Array:
        return arrow_array(column, self._kind if name == "value" else None)


class _TypedWriter(_ArrowWriter):
    def _begin(self, empty: pd.DataFrame) -> None:
        # Lets pandas read integers and booleans with gaps back as what they were.
        metadata = pa.Schema.from_pandas(empty, preserve_index=False).metadata
        self._sink = self._open(self._table(empty).schema.with_metadata(metadata))


class _Parquet(_TypedWriter):
    def _open(self, schema: pa.Schema) -> Any:
        import pyarrow.parquet

        return pyarrow.parquet.ParquetWriter(self._file, schema)


class _Feather(_TypedWriter):
    def _open(self, schema: pa.Schema) -> Any:
        return pa.ipc.new_file(
            self._file, schema, options=pa.ipc.IpcWriteOptions(compression="lz4")
        )


class _Csv(_ArrowWriter):
    def _open(self, schema: pa.Schema) -> Any:
        import pyarrow.csv

        return pyarrow.csv.CSVWriter(self._file, schema)

    def _table(self, frame: pd.DataFrame) -> pa.Table:
        return super()._table(frame).rename_columns(list(map(_inert, frame.columns)))

    def _array(self, name: str, column: pd.Series) -> pa.Array:
        if isinstance(column.dtype, pd.CategoricalDtype):
            used = column.cat.remove_unused_categories().cat
            codes = used.codes.to_numpy()
            return texts_of(used.categories, _inert).take(pa.array(codes, mask=codes < 0))
        if column.dtype.kind == "O":
            return texts_of(column, _inert)
        if isinstance(column.dtype, pd.DatetimeTZDtype):
            import pyarrow.compute

            # To print even UTC, Arrow wants a time zone database, which Windows lacks.
            times = pa.array(column.dt.tz_localize(None)).cast(pa.string())
            return pyarrow.compute.binary_join_element_wise(times, "Z", "")
        return super()._array(name, column)


class _JsonLines(Writer):
    def write(self, frame: pd.DataFrame) -> None:
        for start in range(0, len(frame), _JSON_ROWS):
            rows = json_rows(frame[start : start + _JSON_ROWS])
            self._file.write(msgspec.json.Encoder().encode_lines(rows))


def json_rows(frame: pd.DataFrame) -> list[dict[str, Any]]:
    """An object for each row, which holds only what strict JSON can."""
    names, columns = list(frame.columns), [_json_values(each) for _, each in frame.items()]
    return [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]


def _json_values(column: pd.Series) -> list[Any]:
    if isinstance(column.dtype, pd.DatetimeTZDtype):
        times = np.datetime_as_string(column.dt.tz_localize(None).to_numpy(), timezone="UTC")
        return [None if each == "NaT" else each for each in times.tolist()]
    is_plain = isinstance(column.dtype, np.dtype) and column.dtype.kind != "O"
    if is_plain and np.isfinite(column.to_numpy()).all():
        return column.tolist()
    return [each if type(each) is str else as_plain(each) for each in column.tolist()]


def _inert(value: Any) -> str | None:
    text = as_text(value)
    is_risky = text and _FORMULA.match(text) and not isinstance(as_plain(value), int | float)
    return f"'{text}" if is_risky else text


FORMATS: dict[str, type[Writer]] = {
    ".parquet": _Parquet,
    ".pq": _Parquet,
    ".csv": _Csv,
    ".jsonl": _JsonLines,
    ".ndjson": _JsonLines,
    ".feather": _Feather,
    ".arrow": _Feather,
}
