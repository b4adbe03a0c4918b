"""Print frames: in columns for people, or as JSON for programs."""

import json
import sys

import pandas as pd

from tbframe._cli.formats import json_rows
from tbframe._cli.terminal import width_of
from tbframe._util.messages import printable


def print_table(frame: pd.DataFrame, *, as_json: bool) -> None:
    """Print a whole table. As JSON, it is an array with an object for each row, on one line."""
    if as_json:
        _print_json(json_rows(frame))
        sys.stdout.flush()
    else:
        Table(as_json=False).print(frame)


class Table:
    """Prints frames as they come, as one table: under one header, or as JSON Lines."""

    def __init__(self, *, as_json: bool) -> None:
        self._as_json = as_json
        self._widths: dict[str, int] = {}

    def print(self, frame: pd.DataFrame) -> None:
        if self._as_json:
            for row in json_rows(frame):
                _print_json(row)
        else:
            is_first = not self._widths
            columns = [self._padded(str(name), each, is_first) for name, each in frame.items()]
            for cells in zip(*columns, strict=True):
                print("  ".join(cells).rstrip())
        sys.stdout.flush()

    def _padded(self, name: str, column: pd.Series, with_header: bool) -> list[str]:
        """Columns widen as needed; nothing is cut."""
        is_numeric = pd.api.types.is_numeric_dtype(column)
        # Among numbers, NaN is a value that was logged.
        values = column if is_numeric else column.astype(object).where(column.notna(), pd.NA)
        cells = [cell(value) for value in values.tolist()]
        if with_header:
            cells.insert(0, printable(name))
        widths = [width_of(each) for each in cells]
        most = self._widths[name] = max([self._widths.get(name, 0), *widths])
        pad = str.rjust if is_numeric else str.ljust
        return [pad(each, len(each) + most - own) for each, own in zip(cells, widths, strict=True)]


def cell(value: object) -> str:
    if value is pd.NA or value is pd.NaT:
        return "-"
    if isinstance(value, pd.Timestamp):
        return value.isoformat(timespec="seconds").replace("+00:00", "Z")
    return f"{value:.7g}" if isinstance(value, float) else printable(value)


def _print_json(value: object) -> None:
    # In ASCII, which means the same in any locale and cannot drive a terminal.
    print(json.dumps(value, allow_nan=False))
