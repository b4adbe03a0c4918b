"""Users' text as text, the style sheet, and the box where failures and warnings appear."""

import html
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.resources import files
from typing import Any

import ipywidgets

from tbframe._util.messages import printable

_MOST_WARNINGS = 4


def asset(name: str) -> str:
    return files(__package__).joinpath(name).read_text(encoding="utf-8")


def escaped(text: object) -> str:
    return html.escape(printable(text))


def styled(widget: Any, *classes: str) -> Any:
    for name in classes:
        widget.add_class(name)
    return widget


def style_sheet() -> Any:
    return ipywidgets.HTML(f"<style>{asset('style.css')}</style>", layout={"display": "none"})


def close_parts(widget: Any) -> None:
    """Close everything inside a widget: ipywidgets keeps whatever is not closed."""
    for child in getattr(widget, "children", ()):
        if not getattr(child, "is_shared", False):
            close_parts(child)
            child.close()
    for name in ("layout", "style"):
        if isinstance(part := widget._trait_values.get(name), ipywidgets.Widget):
            part.close()


class Notices:
    """Shows what a callback would otherwise lose in the kernel's log."""

    def __init__(self) -> None:
        self.widget = styled(ipywidgets.HTML(), "tbframe-notices")
        self._failures: dict[str, str] = {}
        self._warnings: list[str] = []

    @contextmanager
    def catching(self, task: str) -> Iterator[None]:
        """Show a failure of this task, until the task next succeeds."""
        try:
            yield
        except Exception as error:
            self._failures[task] = f"Could not {task}. {type(error).__name__}: {error}"
        else:
            self._failures.pop(task, None)
        self._show()

    def warn(self, warning: Warning) -> None:
        if str(warning) not in self._warnings:
            self._warnings = [*self._warnings, str(warning)][-_MOST_WARNINGS:]

    def forget_warnings(self) -> None:
        self._warnings = []

    def _show(self) -> None:
        parts = [
            f'<div class="tbframe-failure" role="alert">{_lines(text)}</div>'
            for text in list(self._failures.values())
        ]
        parts += [
            f'<details class="tbframe-warning"><summary>{escaped(" ".join(text.split()))}'
            f"</summary>{_lines(text)}</details>"
            for text in self._warnings
        ]
        self.widget.value = "".join(parts)


def _lines(text: str) -> str:
    return "<br>".join(map(escaped, text.splitlines()))
