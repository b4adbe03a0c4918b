"""What the command prints. Every name goes through ``printable``."""

import io
import re
import sys

import pandas as pd

from tbframe._util.messages import printable

# The library's advice names its arguments, and the command's options are named after them.
_ARGUMENT = re.compile(r"""\b(on_corrupt|restarts|kind|join)=["'](\w+)["']""")
_IN_SHELL_TERMS = {
    "Logs(path).problems()": "'tbframe verify'",
    "Logs.verify()": "'tbframe verify'",
    "Logs(path).files()": "'tbframe ls --files'",
    "join=True": "--join",
    "runs='": "--runs '",
    "storage_options": "--storage-option",
}


def escape_what_cannot_be_shown() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def complain(level: str, message: str) -> None:
    print(complaint(level, message), file=sys.stderr)


def complaint(level: str, message: str) -> str:
    """A message as one line, in the shell's terms."""
    line = " ".join(part.strip() for part in message.split("\n"))
    line = _ARGUMENT.sub(lambda match: f"--{match[1].replace('_', '-')} {match[2]}", line)
    for python, shell in _IN_SHELL_TERMS.items():
        line = line.replace(python, shell)
    return f"tbframe: {level}: {printable(line)}"


def cell(value: object) -> str:
    if value is pd.NA or value is pd.NaT:
        return "-"
    if isinstance(value, pd.Timestamp):
        return value.isoformat(timespec="seconds").replace("+00:00", "Z")
    return f"{value:.7g}" if isinstance(value, float) else printable(value)


class Table:
    """Prints frames as one table with a header. Columns widen as needed; nothing is cut."""

    def __init__(self) -> None:
        self._widths: dict[str, int] = {}

    def print(self, frame: pd.DataFrame) -> None:
        is_first, columns = not self._widths, []
        for name in frame.columns:
            cells = [printable(name)] * is_first + [cell(value) for value in frame[name].tolist()]
            width = self._widths[name] = max([self._widths.get(name, 0), *map(len, cells)])
            pad = str.rjust if pd.api.types.is_numeric_dtype(frame[name]) else str.ljust
            columns.append([pad(each, width) for each in cells])
        for row in zip(*columns, strict=True):
            print("  ".join(row).rstrip())
        sys.stdout.flush()
