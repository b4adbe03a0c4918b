"""The thread behind the Live switch, and the watch on the cell or callback of an explorer."""

import sys
import threading
import time
from collections.abc import Callable
from typing import Any

import ipywidgets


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
    on_own_gone: Callable[[], None], after_each: Callable[[float], None]
) -> Callable[[], None]:
    """Call back when the running cell is run again or found deleted, and after each cell.

    ``after_each`` gets the seconds that the cell took. Returns the function that cancels both.
    """
    if (shell := kernel_shell()) is None:
        return lambda: None
    own, _ = _cells(shell)
    began = time.monotonic()

    def before_cell(_info: object) -> None:
        nonlocal began
        began = time.monotonic()
        running, deleted = _cells(shell)
        if own is not None and own in (running, *deleted):
            on_own_gone()

    def after_cell(_result: object) -> None:
        after_each(time.monotonic() - began)

    hooks = {"pre_run_cell": before_cell, "post_run_cell": after_cell}

    def cancel() -> None:
        for event, hook in hooks.items():
            shell.events.unregister(event, hook)

    for event, hook in hooks.items():
        shell.events.register(event, hook)
    return cancel


def watch_output(on_cleared: Callable[[], None]) -> Callable[[], None]:
    """If an ``Output`` widget is capturing, call back when it is next cleared, as ``interact``
    does before each call. Returns the function that cancels this.
    """
    shell = kernel_shell()
    output = shell and _capturing_output(shell)
    if not output:
        return lambda: None

    is_watching = True

    def notice_clearing(message: dict[str, Any]) -> dict[str, Any]:
        if message["msg_type"] == "clear_output" and is_watching:
            on_cleared()
        return message

    def on_capture(change: Any) -> None:
        # For each capture anew: hooks belong to a thread, and a widget's callbacks may have theirs.
        shell.display_pub.unregister_hook(notice_clearing)
        if not is_watching:
            output.unobserve(on_capture, "msg_id")
        elif change["new"]:
            shell.display_pub.register_hook(notice_clearing)

    def cancel() -> None:
        nonlocal is_watching
        is_watching = False  # The hooks are being called, so they stay until the capture ends.

    output.observe(on_capture, "msg_id")
    return cancel


def _capturing_output(shell: Any) -> Any:
    widget_of = ipywidgets.widget_serialization["from_json"]
    widgets = (widget_of(f"IPY_MODEL_{id_}", None) for id_ in list(shell.kernel.comm_manager.comms))
    outputs = [each for each in widgets if isinstance(each, ipywidgets.Output) and each.msg_id]
    return outputs[-1] if outputs else None


def _cells(shell: Any) -> tuple[str | None, list[str]]:
    """The running cell, known by its id or else by its code, and those deleted since the last."""
    request = getattr(shell, "parent_header", None) or {}
    metadata = request.get("metadata") or {}
    running = metadata.get("cellId") or request.get("content", {}).get("code")
    return running, metadata.get("deletedCells") or []
