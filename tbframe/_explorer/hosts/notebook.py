"""The anywidget that carries a session to a notebook's page. page/notebook.js is the other end.

State goes to the page in traits, so that a reloaded page gets it too. Changes come back as numbered
messages, and the page keeps each in force until the state says that it has been answered: synced
traits would let a thread's update undo what the user did while the kernel was busy.
"""

import json
import os
import sys
import threading
import time
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import anywidget
import pandas as pd
import traitlets

from tbframe._explorer.hosts.cells import Ticker, kernel_shell, watch_cells, watch_output
from tbframe._explorer.hosts.file import to_html
from tbframe._explorer.hosts.picture import Picture
from tbframe._explorer.logs_origin import LogsOrigin
from tbframe._explorer.mirror import Mirror
from tbframe._explorer.options import OPTIONS, Options
from tbframe._explorer.page.bundle import script, style_sheet
from tbframe._explorer.page.wire import pack
from tbframe._explorer.pickers import RunPicker, TagPicker
from tbframe._explorer.session import Session
from tbframe._util.names import Selection

_MOST_PAGES = 8
#: After a cell that took this long, a look at the logs and a new picture are hardly noticed.
_LONG_CELL_SECONDS = 0.5


class Explorer(Options, Mirror, anywidget.AnyWidget):  # type: ignore[misc]
    """What ``explore`` returns: a session as a widget."""

    _catalog = traitlets.Bytes().tag(sync=True)
    _progress = traitlets.Bytes().tag(sync=True)
    _selection = traitlets.Bytes().tag(sync=True)
    _settings = traitlets.Bytes().tag(sync=True)
    _content = traitlets.Bytes().tag(sync=True)
    _notices = traitlets.Bytes().tag(sync=True)

    def __init__(self, session: Session, *, may_go_live: bool) -> None:
        """With ``may_go_live`` it turns Live on if a cell makes its logs grow."""
        self._session = session
        origin = session.origin
        self._may_go_live = may_go_live and isinstance(origin, LogsOrigin) and origin.is_own
        self._look_seconds = 0.0
        self._ticker: Ticker | None = None
        #: By page, the number of its latest message.
        self._answered: dict[str, int] = {}
        #: The traits that the live thread sent, which not every host passes on.
        self._sent_by_thread: set[str] = set()
        self._esm = f"{script('notebook.js')}\nexport default entry;"
        self._css = style_sheet()
        self._watches = [watch_cells(self._discard, self._after_cell), watch_output(self._discard)]
        super().__init__()
        self._id = self.model_id
        self._picture = Picture(self._id)
        self._close_with_comm()
        self._mirror(session, OPTIONS, session.origin.lock)
        self.on_msg(self._on_message)
        self.observe(self._switch_live, "live")
        session.on_change = self._publish
        self._publish()
        self._switch_live()

    @cached_property
    def runs(self) -> RunPicker:
        """The picker that holds the selected runs and their filters."""
        return RunPicker(self._session.runs)

    @cached_property
    def tags(self) -> TagPicker:
        """The picker that holds the selected tags and their filter."""
        return TagPicker(self._session.tags)

    @property
    def frame(self) -> pd.DataFrame:
        """The selected runs and tags at full resolution, whatever the zoom and the filters.

        With smoothing, ``value`` is smoothed and ``raw`` is as logged. The x axis and the
        hyperparameters in ``hue`` add their columns. While live, it looks at the logs first.
        """
        return self._session.frame

    @property
    def code(self) -> str:
        """Python that puts ``frame`` in the variable ``selection``, and plots it as shown."""
        return self._session.code

    def refresh(self) -> None:
        """Look at the logs once, as the Reload button does."""
        self._session.refresh()

    def to_html(
        self, path: str | os.PathLike[str] | None = None, *, text: Selection = None
    ) -> Path | str:
        """Write the selected runs and tags as one page that works offline, and return its path.

        It has every panel but Code, and says what it thinned or left out. With no path, the page
        itself is returned.

        Parameters
        ----------
        path : path, optional
        text : str, compiled regex, or list of these, optional
            The tags of logged text to include, as it was logged. By default none: it can hold
            secrets.

        Examples
        --------
        >>> tbframe.explore("logs/*", tags="val/*").to_html("report.html").name
        'report.html'
        """
        return to_html(self._session, path, text=text)

    def close(self) -> None:
        """Stop following, and remove the widget. ``frame``, ``code`` and ``to_html`` still work."""
        if not self._session.is_closed:
            if self.live and self._picture.html:
                self._session.look()
            self._update_picture()
        self._discard()

    def __repr__(self) -> str:
        return "<tbframe explorer: display it in a running notebook>"

    def _ipython_display_(self) -> None:
        from IPython.display import display

        bundle: Any = ({"text/plain": repr(self)}, {})
        if self.comm is not None:
            bundle = self._repr_mimebundle_()
        display(bundle[0], metadata=bundle[1], raw=True)  # type: ignore[no-untyped-call]
        if kernel_shell() is not None:
            with self._session.attempting("draw the picture for saving"):
                self._picture.display(self._session.scene())

    def _display_(self) -> Any:
        """For marimo, which would otherwise wrap it in a cache that never lets go."""
        marimo = sys.modules.get("marimo")
        return marimo.ui.anywidget(self) if marimo else repr(self)

    def _discard(self) -> None:
        """Close it with no last picture, as its output is gone."""
        if self._session.is_closed:
            return
        self._session.close()
        if self._ticker is not None:
            self._ticker.join()
        for cancel in self._watches:
            cancel()
        for name in {"runs", "tags"}.intersection(vars(self)):
            getattr(self, name).close()
        self.layout.close()
        super().close()

    def _close_with_comm(self) -> None:
        """When marimo runs a cell again it closes the comms of its widgets, and tells no widget."""
        close_comm = self.comm.close

        def close(*arguments: Any, **options: Any) -> None:
            close_comm(*arguments, **options)
            self._discard()

        self.comm.close = close

    def _publish(self) -> None:
        """Send, in one message, those of the parts that differ from what the page has."""
        parts = self._session.parts()
        parts["settings"] |= {"id": self._id, "answered": self._answered}
        with self.hold_sync():
            for name, part in parts.items():
                data = pack(part)
                if data != getattr(self, f"_{name}"):
                    setattr(self, f"_{name}", data)
                    if threading.current_thread() is not threading.main_thread():
                        self._sent_by_thread.add(f"_{name}")

    def _on_message(self, _: object, content: Mapping[str, str], buffers: object) -> None:
        message = json.loads(content["json"])
        page, number, request = message["page"], message["number"], message["request"]
        with self._session.changing():
            others = [pair for pair in self._answered.items() if pair[0] != page]
            self._answered = dict([*others, (page, number)][-_MOST_PAGES:])
            if request == "change":
                self._session.apply(message["changes"])
            elif request == "lines":
                lines = self._session.whole_lines(message["tags"])
                self.send({"page": page, "number": number}, [pack(lines)])
            elif request == "resend":
                names, self._sent_by_thread = self._sent_by_thread, set()
                self.send_state(names)
            elif request == "picture":
                self._update_picture(always_send=True)

    def _switch_live(self, change: object = None) -> None:
        if change is not None:
            self._may_go_live = False
        if self._ticker is not None:
            self._ticker.stopped.set()
        if self.live:
            self._ticker = Ticker(self._tick, self._session.interval)

    def _tick(self) -> None:
        self._look()
        self.send({})  # A page that does not hear this takes to asking for updates.
        if self._picture.is_due:  # A page cannot ask for it while a cell trains.
            self._update_picture()

    def _look(self) -> None:
        began = time.monotonic()
        self._session.look()
        self._look_seconds = time.monotonic() - began

    def _after_cell(self, seconds: float) -> None:
        """Catch up with what the cell did, in case the notebook is saved at once."""
        session = self._session
        is_long = seconds > max(_LONG_CELL_SECONDS, 10 * self._look_seconds)
        with session.origin.lock:
            is_pictured = not self._picture.html or self._picture.is_of(session.scene())
        # With no page, as under nbconvert, no later picture is asked for.
        if session.is_closed or (is_pictured and self._answered and not is_long):
            return
        if self.live or (self._may_go_live and is_long):
            self._look()
        if self._may_go_live and session.origin.survey.runs["growing"].any():
            self.live = True
        self._update_picture()

    def _update_picture(self, *, always_send: bool = False) -> None:
        with self._session.attempting("draw the picture for saving"):
            if not self._session.is_closed and (
                self._picture.update(self._session.scene()) or always_send
            ):
                self.send({"picture": self._picture.html})
