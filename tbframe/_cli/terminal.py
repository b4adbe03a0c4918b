"""The command's errors and warnings. Every name goes through ``printable``."""

import io
import re
import sys

from tbframe._util.messages import printable

CLEAR = "\x1b[H\x1b[J"

# The library's advice names its arguments, and the command's options are named after them.
_ARGUMENT = re.compile(r"""\b(on_corrupt|restarts|unfinished|kind|join)=["'](\w+)["']""")
_IN_SHELL_TERMS = {
    "Logs(path).problems()": "'tbframe verify'",
    "Logs.verify()": "'tbframe verify'",
    "Logs(path).files()": "'tbframe ls --files'",
    "join=False": "--no-join",
    "join_by=": "--join-by ",
    "exclude=": "--exclude ",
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


def width_of(text: str) -> int:
    """How many cells a terminal gives some printable text."""
    if text.isascii():
        return len(text)
    from wcwidth import wcswidth

    return int(wcswidth(text))
