"""The thread behind the Live switch, and the watch on the cell that made an explorer."""

import sys
import threading
from collections.abc import Callable
from typing import Any


class Ticker:
    """Calls a function again and again, in a thread: a task would stall while a cell runs."""

    def __init__(self, tick: Callable[[], None], interval: float) -> None:
        self.stopped = threading.Event()

        def loop() -> None:
            while not self.stopped.is_set():
                tick()
                self.stopped.wait(interval)

        self._thread = threading.Thread(target=loop, name="tbframe-live", daemon=True)
        self._thread.start()

    def join(self) -> None:
        """Wait for the end, though not for a file system that hangs."""
        if self._thread is not threading.current_thread():
            self._thread.join(timeout=2.0)


def kernel_shell() -> Any:
    """IPython's shell if it runs in a Jupyter kernel, and else None."""
    shell: Any = getattr(sys.modules.get("IPython"), "get_ipython", lambda: None)()
    return shell if hasattr(shell, "kernel") else None


def watch_cells(
    on_own_gone: Callable[[], None], after_each: Callable[[], None]
) -> Callable[[], None]:
    """Call back when the running cell is run again or found deleted, and after each cell.

    Returns the function that cancels both.
    """
    if (shell := kernel_shell()) is None:
        return lambda: None
    own, _ = _cells(shell)

    def before_cell(_info: object) -> None:
        running, deleted = _cells(shell)
        if own is not None and own in (running, *deleted):
            on_own_gone()

    hooks = {"pre_run_cell": before_cell, "post_run_cell": lambda _result: after_each()}

    def cancel() -> None:
        for event, hook in hooks.items():
            shell.events.unregister(event, hook)

    for event, hook in hooks.items():
        shell.events.register(event, hook)
    return cancel


def _cells(shell: Any) -> tuple[str | None, list[str]]:
    """The running cell, known by its id or else by its code, and those deleted since the last."""
    request = getattr(shell, "parent_header", None) or {}
    metadata = request.get("metadata") or {}
    running = metadata.get("cellId") or request.get("content", {}).get("code")
    return running, metadata.get("deletedCells") or []
