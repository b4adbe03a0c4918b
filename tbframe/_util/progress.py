"""A progress bar that appears only once work has proved long."""

import sys
import time
from typing import Any, Literal

ProgressOption = bool | Literal["auto"]

_PATIENCE_SECONDS = 1.0


class Progress:
    def __init__(self, option: ProgressOption, total_bytes: int) -> None:
        wanted = option is True or (option == "auto" and _is_watched())
        wait = 0 if option is True else _PATIENCE_SECONDS
        self._due = time.monotonic() + wait if wanted else float("inf")
        self._total = total_bytes
        self._bar: Any = None

    @property
    def is_due(self) -> bool:
        return time.monotonic() >= self._due

    def show(self, done_bytes: int) -> None:
        done = min(done_bytes, self._total)
        if self._bar is None:
            from tqdm import tqdm

            in_cell: dict[str, Any] = {"file": _CellOutput(), "ncols": 90, "ascii": False}
            self._bar = tqdm(
                desc="Indexing",
                total=self._total,
                initial=done,
                unit="B",
                unit_scale=True,
                leave=False,
                **(in_cell if _is_in_notebook() else {}),
            )
        self._bar.update(done - self._bar.n)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.update(self._total - self._bar.n)
            self._bar.close()


class _CellOutput:
    """A file whose latest line shows in one output of a cell, which a blank line empties.

    A saved notebook would keep every line of a stream, and of a widget an error.
    """

    def __init__(self) -> None:
        from IPython.display import display

        self._output: Any = display({}, raw=True, display_id=True)  # type: ignore[no-untyped-call]

    def write(self, text: str) -> None:
        if text:
            line = text.strip()
            self._output.update({"text/plain": line} if line else {}, raw=True)


def _is_in_notebook() -> bool:
    return hasattr(getattr(sys.modules.get("IPython"), "get_ipython", lambda: None)(), "kernel")


def _is_watched() -> bool:
    """Whether a person is likely to see the bar, rather than a batch job's log file."""
    return _is_in_notebook() or bool(sys.stderr and sys.stderr.isatty())
