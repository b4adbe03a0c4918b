"""``explore``: the pickers beside charts, a table and images."""

from __future__ import annotations

import html
import math
import re
import threading
from collections.abc import Callable, Sequence
from functools import partial
from numbers import Real
from typing import Any, Literal

import ipywidgets
import pandas as pd
import traitlets

from tbframe._charts.colours import Colours, Group
from tbframe._charts.model import Chart
from tbframe._kinds.table import Kind
from tbframe._util.messages import check_choice, require, some, warn
from tbframe._util.names import Selection, match_names, match_quietly, selectors
from tbframe._widgets.controls import MOST_SMOOTHING, X_AXES, Toolbar
from tbframe._widgets.defaults import first_runs, first_tags
from tbframe._widgets.drawing import chart_of_view, drawing
from tbframe._widgets.images import Images
from tbframe._widgets.live import Feed, Names, Ticker, when_cell_ends
from tbframe._widgets.markup import Notices, close_parts, escaped, styled
from tbframe._widgets.pickers import RunPicker, TagPicker
from tbframe._widgets.sources import FrameOrigin, LogsOrigin, Readable, origin_of
from tbframe._widgets.view import View

_TABS = ("Charts", "Table", "Images", "Code")


def explore(
    source: Readable,
    *,
    runs: Selection = None,
    tags: Selection = None,
    smoothing: float = 0.0,
    x: Literal["step", "elapsed", "active"] = "step",
    logy: bool = False,
    hue: str | None = None,
    band: bool = True,
    live: bool | None = None,
    interval: float = 2.0,
) -> Explorer:
    """Return a widget with run and tag pickers, charts, a summary table and images.

    Its ``frame`` is the selection at full resolution, and its ``code`` is the Python that
    reproduces the view. ``runs`` and ``tags`` are its pickers. The options from ``smoothing``
    to ``live`` are attributes too, which can be set and observed.

    Parameters
    ----------
    source : path, Logs or DataFrame
        A path may be empty or missing: the explorer waits for logs. To pass options such as
        ``storage_options``, open a ``Logs``.
    runs, tags : str, compiled regex, or list of these, optional
        The first selection. By default the 20 latest runs, and four tags, losses first.
    smoothing : float
        From 0 to 0.999, as in ``df.tb.smooth``.
    x : {"step", "elapsed", "active"}
    logy : bool
    hue : str, optional
        A hyperparameter to colour the runs by.
    band : bool
        With ``hue``, draw each colour's mean and its 95% interval instead of its runs.
    live : bool, optional
        Follow the logs as they grow. By default, only if there are none yet.
    interval : float
        Seconds between two looks at the files, while live.

    Examples
    --------
    >>> view = tbframe.explore("logs/*", tags="val/loss", smoothing=0.6)
    >>> view.frame.shape
    (492, 6)
    >>> print(view.code)
    import tbframe
    <BLANKLINE>
    selection = tbframe.read_tfevents('logs/*', tags=['val/loss'])
    selection = selection.tb.smooth(0.6)
    figure = selection.tb.plot()
    >>> view.close()
    """
    for library in ("anywidget", "plotly"):
        require(library, "notebook")
    check_choice("live", live, (None, True, False))
    if isinstance(interval, bool) or not isinstance(interval, Real) or not 0 < interval < math.inf:
        raise ValueError(f"interval={interval!r} is not valid. Use a number of seconds above 0.")
    origin = origin_of(source, "explore")
    if isinstance(origin, FrameOrigin):
        origin.check_drawable()
    settings = {"smoothing": smoothing, "x": x, "logy": logy, "hue": hue, "band": band}
    return Explorer(
        origin, selectors(runs, "run"), selectors(tags, "tag"), settings, live, interval
    )


class Explorer(ipywidgets.HBox):  # type: ignore[misc]
    """What ``explore`` returns."""

    smoothing = traitlets.Float(0.0, min=0.0, max=MOST_SMOOTHING)
    x = traitlets.Enum(X_AXES, "step")
    logy = traitlets.Bool(False)
    hue = traitlets.Unicode(None, allow_none=True)
    band = traitlets.Bool(True)
    live = traitlets.Bool(False)
    #: The zoom, as the lowest and highest x, or None for all of it.
    x_range: Any = traitlets.Any(None)

    _ticker: Ticker | None = None
    _leave_cell: Callable[[], None] | None = None

    def __init__(
        self, origin: LogsOrigin | FrameOrigin, runs: Selection, tags: Selection,
        settings: dict[str, Any], live: bool | None, interval: float,
    ) -> None:  # fmt: skip
        super().__init__()
        self._origin, self._interval = origin, interval
        self._notices = Notices()
        self._colours = Colours()
        self._rows: tuple[Names, pd.DataFrame] | None = None
        self._chart: tuple[View, Chart] | None = None
        self._paused = False
        #: By picker: the user's selectors, or None for our choice. Gone once the user picks.
        self._standing: dict[str, Selection] = {"run": runs, "tag": tags}
        if isinstance(origin, LogsOrigin):
            with self._notices.catching("read the logs"):
                origin.open(required=False)
        for name, value in settings.items():
            setattr(self, name, value)
        waiting = isinstance(origin, LogsOrigin) and origin.survey.runs.empty
        live = self._check_live({"value": waiting if live is None else live})
        if not waiting:
            match_names(list(origin.survey.runs.index), runs, "run")
            match_names(list(origin.survey.tags(self._kind)), tags, "tag")

        self.runs = RunPicker(origin, value=())
        self.tags = TagPicker(origin, value=(), kind=self._kind)
        self._assemble()
        self._catch_up()
        self._leave_cell = when_cell_ends(self._retire)
        self.live = live

    @property
    def frame(self) -> pd.DataFrame:
        """The selected runs and tags at full resolution, whatever the zoom.

        With smoothing, ``value`` is smoothed and ``raw`` is as logged. A time axis and the
        hyperparameter in ``hue`` add their columns.
        """
        with self._origin.lock:
            self._follow_snapshot()
            view = self._view()
            return view.derive(self._origin.read(view.kind, view.runs, view.tags, warn, view.hue))

    @property
    def code(self) -> str:
        """Python that puts ``frame`` in the variable ``selection``, and plots it as shown."""
        with self._origin.lock:
            return self._view().code(self._origin, self.logy, self.x_range, self._images.step)

    def refresh(self) -> None:
        """Look at the logs once, as the Reload button does."""
        if isinstance(self._origin, LogsOrigin):
            with self._notices.catching("read the logs"):
                self._origin.snapshot.refresh()
                with self._origin.lock:
                    self._follow_snapshot(always=True)

    def close(self) -> None:
        """Stop following, and remove the widget. ``frame`` and ``code`` still work."""
        if self._leave_cell is not None:
            self._retire()
            self._leave_cell()
            self._leave_cell = None
        close_parts(self)
        super().close()

    def __repr__(self) -> str:
        return "<tbframe explorer: display it in a running notebook>"

    def _assemble(self) -> None:
        from tbframe._widgets.charts import Charts, Library, Table

        self._toolbar = Toolbar(self, has_files=isinstance(self._origin, LogsOrigin))
        self._charts, self._table, self._images = Charts(), Table(), Images(self._redraw)
        self._status = styled(ipywidgets.HTML(), "tbframe-status")
        self._source_text = styled(ipywidgets.HTML(), "tbframe-code")
        self._statistic = ipywidgets.Dropdown(description="Value", options=("last", "min", "max"))
        table = ipywidgets.VBox(
            [styled(ipywidgets.HBox([self._statistic]), "tbframe-bar"), self._table]
        )
        pages = [self._charts, table, self._images.widget, self._source_text]
        self._tabs = ipywidgets.Tab(pages, titles=_TABS)
        self._tabs.selected_index = _TABS.index("Charts" if self._kind == "scalars" else "Images")
        main = [self._toolbar.widget, self._notices.widget, self._status, self._tabs]
        self.children = [
            styled(ipywidgets.VBox([self.runs, self.tags]), "tbframe-side"),
            styled(ipywidgets.VBox(main), "tbframe-main"),
        ]
        Library(self.children[-1])
        styled(self, "tbframe-explorer", "tex2jax_ignore", "mathjax_ignore")

        self._charts.x_range = self.x_range
        self._charts.observe(lambda change: setattr(self, "x_range", change["new"]), "x_range")
        self.observe(self._on_axis, "x")
        self.observe(self._on_live, "live")
        self.observe(self._redraw, ["smoothing", "logy", "hue", "band", "x_range"])
        for picker in (self.runs, self.tags):
            picker.observe(self._on_pick, "value")
        self._tabs.observe(self._redraw, "selected_index")
        self._statistic.observe(self._redraw, "value")
        self._table.observe(self._redraw, "order")

    @traitlets.validate("hue")
    def _check_hue(self, proposal: Any) -> Any:
        hue, survey = proposal["value"], self._origin.survey
        if hue is None or hue in survey.hparams.columns or survey.runs.empty:
            return hue
        known = some(list(survey.hparams.columns), 12) or "none"
        raise traitlets.TraitError(f"hue={hue!r} is not a hyperparameter. The runs have {known}.")

    @traitlets.validate("live")
    def _check_live(self, proposal: Any) -> bool:
        if proposal["value"] and isinstance(self._origin, FrameOrigin):
            raise traitlets.TraitError("A frame cannot be followed. Explore a path or a Logs.")
        if proposal["value"] and self.comm is None:
            raise traitlets.TraitError("This explorer is closed. Call explore() again.")
        return bool(proposal["value"])

    @traitlets.validate("x_range")
    def _check_range(self, proposal: Any) -> tuple[float, float] | None:
        if (ends := proposal["value"]) is None:
            return None
        pair = isinstance(ends, Sequence) and len(ends) == 2
        if (
            pair
            and all(isinstance(e, Real) and math.isfinite(e) for e in ends)
            and ends[0] < ends[1]
        ):
            return float(ends[0]), float(ends[1])
        raise traitlets.TraitError(f"x_range={ends!r} is not valid. Use (low, high) or None.")

    @property
    def _kind(self) -> Kind:
        return self._origin.survey.kind

    def _view(self) -> View:
        kind, runs = self._kind, self.runs.value
        present = self._origin.survey.tags(kind, runs)
        tags = tuple(tag for tag in self.tags.value if tag in present)
        hue = self.hue if self.hue in self._origin.survey.hparams.columns else None
        return View(kind, runs, tags, self.smoothing, self.x, hue, self.band)

    def _follow_snapshot(self, *, always: bool = False) -> None:
        """Show what the snapshot holds now. Whoever else has the ``Logs`` may have moved it."""
        if isinstance(self._origin, LogsOrigin) and self._origin.resurvey(always=always):
            self._rows = None
            self._catch_up()

    def _catch_up(self) -> None:
        """Follow the source's latest survey, in the pickers and then on the page."""
        survey, kind = self._origin.survey, self._kind

        def choose(picker: Any, default: Callable[[], list[str]], names: list[str]) -> list[str]:
            if picker._noun not in self._standing:
                return list(set(names).intersection(picker.value))
            if (wanted := self._standing[picker._noun]) is not None:
                return match_quietly(names, wanted, picker._noun)[0]
            return default()

        self._paused = True
        try:
            self.runs._catch_up(partial(choose, self.runs, partial(first_runs, survey)))
            self.tags._kind = kind
            tags = partial(first_tags, survey, kind, self.runs.value)
            self.tags._catch_up(partial(choose, self.tags, tags))
        finally:
            self._paused = False
        self._redraw()

    def _on_pick(self, change: Any) -> None:
        with self._origin.lock:
            if self._paused:
                return
            picker = change["owner"]
            self._standing.pop(picker._noun, None)
            if len(picker.value) == len(picker._labels):
                self._standing[picker._noun] = re.compile("")  # All of them, newcomers too.
            self._redraw()

    def _on_axis(self, _: object) -> None:
        if self.x_range is None:
            self._redraw()
        self.x_range = None

    def _on_live(self, _: object) -> None:
        if self._ticker is not None:
            self._ticker.stopped.set()
        if self.live and isinstance(self._origin, LogsOrigin):
            feed = Feed(self._origin.snapshot, self._notices.warn)
            self._ticker = Ticker(partial(self._tick, self._origin, feed), self._interval)
        self._show_status()

    def _tick(self, origin: LogsOrigin, feed: Feed, stopped: threading.Event) -> None:
        with self._notices.catching("read the logs"):
            with origin.lock:
                view = self._view()
            names = view.runs, view.tags
            rows = feed.poll(names)
            with origin.lock:
                if stopped.is_set():  # A later thread may have shown later rows by now.
                    self._follow_snapshot()
                    return
                if rows is not None:
                    self._rows, self._chart = (names, rows), None
                if origin.resurvey() or rows is not None:
                    self._catch_up()

    def _retire(self) -> None:
        self.live = False
        if self._ticker is not None:
            self._ticker.join()
        self._rows = self._chart = None

    def _redraw(self, _: object = None) -> None:
        """Bring the open tab up to date. The others wait until they are opened."""
        with self._origin.lock, self._notices.catching("draw the selection"):
            if self._paused or self.comm is None:
                return
            survey, view = self._origin.survey, self._view()
            self._toolbar.offer(survey.differing, self.hue)
            self._show_status()
            tab = _TABS[self._tabs.selected_index or 0]
            if tab == "Code":
                self._source_text.value = f"<pre>{html.escape(self.code)}</pre>"
            elif tab == "Images":
                offered = view.tags if view.kind == "images" else survey.tags("images", view.runs)
                self._images.fill(
                    list(offered),
                    lambda tag: self._origin.read("images", view.runs, [tag], self._notices.warn),
                    self._groups(view),
                )
            elif view.kind != "scalars":
                self._charts.drawing = {"remarks": ["There are no scalars."]}
            elif tab == "Table":
                rows = self._rows_of(view)
                self._table.fill(rows, view, self._statistic.value, survey, self._groups(view))
            else:
                self._draw_charts(view)

    def _draw_charts(self, view: View) -> None:
        try:
            rows, groups = self._rows_of(view), self._groups(view)
            if self._chart is None or self._chart[0] != view:
                self._chart = view, chart_of_view(rows, view, groups)
        except Exception:
            self._charts.drawing = {}  # The last curves would pass for the selected ones.
            raise
        axes = {"x": view.x, "logy": self.logy, "x_range": self.x_range}
        with self._charts.hold_sync():
            self._charts.x_range = self.x_range and list(self.x_range)
            self._charts.drawing = drawing(self._chart[1], groups, self.x_range) | axes

    def _rows_of(self, view: View) -> pd.DataFrame:
        if self._rows is None or self._rows[0] != (view.runs, view.tags):
            self._rows = self._chart = None
            self._notices.forget_warnings()
            rows = self._origin.read("scalars", view.runs, view.tags, self._notices.warn)
            self._rows = (view.runs, view.tags), rows
        return self._rows[1]

    def _groups(self, view: View) -> dict[str, Group]:
        return self._colours.groups(view.runs, view.hue, self._origin.survey.hparams)

    def _show_status(self) -> None:
        origin, text = self._origin, ""
        if origin.survey.runs.empty and isinstance(origin, LogsOrigin):
            text = f"Waiting for event files in {origin}."
            text += "" if self.live else " Press Reload or Live to look again."
        elif not origin.survey.tags(self._kind):
            text = "There are no scalars or images" + (" yet." if self.live else ".")
        elif not self.runs.value or not self.tags.value:
            text = f"Select some {'tags' if self.runs.value else 'runs'}."
        elif not self._view().tags:
            text = "The selected runs have none of the selected tags."
        self._status.value = escaped(text)
