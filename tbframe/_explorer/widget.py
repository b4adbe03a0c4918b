"""The explorer: it holds the options and the selection, and keeps the page up to date with them."""

import os
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from tbframe._analysis.columns import column_list
from tbframe._analysis.timing import X_AXES
from tbframe._charts.colours import Colours
from tbframe._util.messages import warn
from tbframe._util.names import Selection, match_names
from tbframe._explorer.choices import RunChoice, TagChoice, ranked_runs, ranked_tags
from tbframe._explorer.filters import names_in
from tbframe._explorer.live import Ticker, kernel_shell, watch_cells
from tbframe._explorer.notices import Failures, notices_of, offer_to_join
from tbframe._explorer.options import OPTIONS, Options
from tbframe._explorer.page.catalog import catalog, progress, selection
from tbframe._explorer.page.link import Link
from tbframe._explorer.panels import content_of, panels_for
from tbframe._explorer.panels.charts import MOST_CHARTS_IN_REPORT, whole_lines
from tbframe._explorer.panels.code import code_of
from tbframe._explorer.picture import Picture
from tbframe._explorer.report import html_of
from tbframe._explorer.sources import FrameOrigin, LogsOrigin
from tbframe._explorer.view import Memo, Scene, View, groups_of


class Explorer(Options, Link):
    """What ``explore`` returns."""

    _ticker: Ticker | None = None
    _leave_cell: Callable[[], None] | None = None
    _is_closed = True  # Until it is whole.

    def __init__(
        self, origin: LogsOrigin | FrameOrigin, runs: Selection, tags: Selection,
        options: Mapping[str, Any], live: bool | None, interval: float,
    ) -> None:  # fmt: skip
        self._origin, self._interval = origin, interval
        self._failures, self._colours, self._memo = Failures(), Colours(), Memo()
        self._id = uuid.uuid4().hex
        self._picture = Picture(self._id)
        #: What the page has chosen beyond the options.
        self._page: dict[str, Any] = {"panel": None, "focus": {}, "in_view": []}
        self._holds = 0
        if isinstance(origin, LogsOrigin):
            with self._failures.catching("read the logs"):
                origin.open(required=False)
        waiting = isinstance(origin, LogsOrigin) and origin.survey.runs.empty
        if not waiting:
            match_names(list(origin.survey.runs.index), runs, "run")
            match_names(list(origin.survey.tags(origin.survey.kind)), tags, "tag")

        super().__init__()
        self.runs, self.tags = RunChoice(origin, runs), TagChoice(origin, tags)
        self._is_closed = False
        self.observe(self._on_option, OPTIONS)
        for picker in (self.runs, self.tags):
            picker.observe(lambda _: self._update(), ["value", "search", "where"])
        try:
            with self._holding():
                for name, value in options.items():
                    setattr(self, name, value)
                self._catch_up()
                self.live = waiting if live is None else live
        except BaseException:
            self.close()
            raise
        self._leave_cell = watch_cells(self.close, self._after_cell)

    @property
    def frame(self) -> pd.DataFrame:
        """The selected runs and tags at full resolution, whatever the zoom and the filters.

        With smoothing, ``value`` is smoothed and ``raw`` is as logged. The x axis and the
        hyperparameters in ``hue`` add their columns. While live, it looks at the logs first.
        """
        with self._current() as scene:
            view = scene.view
            rows = self._origin.read(view.kind, view.runs, view.tags_to_read, warn, view.hue)
            return view.derive(rows)

    @property
    def code(self) -> str:
        """Python that puts ``frame`` in the variable ``selection``, and plots it as shown."""
        with self._origin.lock:
            return code_of(self._scene())

    def refresh(self) -> None:
        """Look at the logs once, as the Reload button does."""
        self._look(always=True)

    def to_html(self, path: str | os.PathLike[str] | None = None) -> Path | str:
        """Write the selected runs and tags as one page that works offline, and return its path.

        It has every panel but Code, and says what it thinned or left out. With no path, the page
        itself is returned.

        Examples
        --------
        >>> tbframe.explore("logs/*", tags="val/*").to_html("report.html").name
        'report.html'
        """
        with self._current() as scene:
            page = html_of(self._report(scene))
        if path is None:
            return page
        target = Path(path).expanduser()
        target.write_text(page, encoding="utf-8")
        return target

    def close(self) -> None:
        """Stop following, and remove the widget. ``frame``, ``code`` and ``to_html`` still work."""
        if not self._is_closed:
            self._is_closed, self.live = True, False
            if self._ticker is not None:
                self._ticker.join()
            if self._leave_cell is not None:
                self._leave_cell()
            self._memo.clear()
            for part in (self.runs, self.tags, self.layout):
                part.close()
        super().close()

    def __repr__(self) -> str:
        return "<tbframe explorer: display it in a running notebook>"

    def _ipython_display_(self) -> None:
        from IPython.display import display

        bundle: Any = ({"text/plain": repr(self)}, {})
        if self.comm is not None:
            bundle = self._repr_mimebundle_()
        display(bundle[0], metadata=bundle[1], raw=True)  # type: ignore[no-untyped-call]
        if kernel_shell() is not None:
            with self._origin.lock, self._failures.catching("draw the picture for saving"):
                self._picture.display(self._scene())

    # The state, and the page's copy of it.

    def _scene(self) -> Scene:
        survey, runs, matches = self._origin.survey, self.runs.value, set(self.runs.matches)
        present = survey.tags(survey.kind, runs)
        options = {name: getattr(self, name) for name in View.__slots__ if name in OPTIONS}
        options["hue"] = tuple(name for name in self._hues if name in survey.hparams.columns)
        view = View(
            kind=survey.kind,
            runs=runs,
            shown=tuple(run for run in runs if run in matches),
            tags=tuple(tag for tag in self.tags.value if tag in present),
            x_is_tag=self.x not in X_AXES,
            focus=self._page["focus"],
            in_view=self._page["in_view"],
            **options,
        )
        groups = groups_of(view, self._colours, survey.hparams)
        return Scene(self._origin, view, groups, self._memo)

    @property
    def _hues(self) -> list[str]:
        return column_list("hue", self.hue)

    def _parts(self, scene: Scene, panels: list[str]) -> dict[str, Any]:
        """All of the page's state but the panels' content and the notices."""
        asked_for = [*names_in(self.runs.where), *self._hues]
        key = scene.is_report, asked_for
        offered = scene.recall("catalog", key, lambda _: catalog(scene, asked_for))
        has_files = isinstance(self._origin, LogsOrigin) and not scene.is_report
        settings = {name: getattr(self, name) for name in OPTIONS} | {
            **self._page,
            "panel": self._page["panel"] if self._page["panel"] in panels else panels[0],
            "join": self.join if isinstance(self.join, bool | str) else "named",
            "hue": self._hues,
            "y_ranges": list(self.y_ranges.items()),
            "run_search": self.runs.search,
            "where": self.runs.where,
            "tag_search": self.tags.search,
            "interval": float(self._interval),
            "id": self._id,
        }
        return {
            "catalog": offered | {"panels": panels, "has_files": has_files},
            "progress": progress(scene),
            "selection": selection(scene, scene.view.tags if scene.is_report else self.tags.value),
            "settings": settings,
        }

    def _update(self) -> None:
        """Bring the page up to date. Only the open panel is sent: the others wait their turn."""
        with self._origin.lock:
            if self._holds or self._is_closed:
                return
            scene = self._scene()
            parts = self._parts(scene, panels_for(self._origin.survey))
            panel = parts["settings"]["panel"]
            parts["content"] = {panel: None}  # Or the last content would pass for the selection's.
            offer = ""
            with self._failures.catching("draw the selection"):
                parts["content"] = {panel: content_of(panel, scene)}
                offer = offer_to_join(scene) if panel in ("charts", "table", "sweep") else ""
            notices = notices_of(scene, self._failures, self.tags.value, self.live)
            parts["notices"] = notices | {"offer_to_join": offer}
            self._publish(parts)

    def _report(self, scene: Scene) -> dict[str, Any]:
        survey, tags = self._origin.survey, scene.view.tags[:MOST_CHARTS_IN_REPORT]
        focus = {panel: {"tag": each.get("tag")} for panel, each in scene.view.focus.items()}
        view = replace(scene.view, tags=tags, focus=focus)
        scene = replace(scene, view=view, memo=Memo(), is_report=True)
        panels = [panel for panel in panels_for(survey) if panel != "code"]
        parts = self._parts(scene, panels)
        parts["settings"]["focus"] = focus
        parts["content"] = {panel: content_of(panel, scene) for panel in panels}
        parts["notices"] = notices_of(scene, Failures(), tags, live=False)
        if offer := offer_to_join(scene):
            parts["notices"]["warnings"].append(
                f"{offer} This report counts them as separate runs."
            )
        return parts

    @contextmanager
    def _holding(self) -> Iterator[None]:
        """Update the page once, after all the changes of a block."""
        with self._origin.lock:
            self._holds += 1
            try:
                yield
            finally:
                self._holds -= 1
            self._update()

    def _on_option(self, change: Any) -> None:
        name = change["name"]
        if name == "live":  # Before the lock, which the thread may hold.
            self._switch_live()
        with self._holding():
            if name == "x":
                self.x_range = None
            if name in ("x", "logy", "ylim"):
                self.y_ranges = {}
            origin = self._origin
            if (
                name in ("join", "restarts")
                and isinstance(origin, LogsOrigin)
                and getattr(origin, name) != change["new"]
            ):
                origin.read_as(self.join, self.restarts)
                self._follow_snapshot(always=True)

    # Following the logs.

    def _switch_live(self) -> None:
        def tick() -> None:
            self._look()
            self._beat()

        if self._ticker is not None:
            self._ticker.stopped.set()
        if self.live:
            self._ticker = Ticker(tick, self._interval)

    def _look(self, *, always: bool = False) -> None:
        if isinstance(self._origin, LogsOrigin):
            before = self._failures.messages()
            with self._failures.catching("read the logs"):
                self._origin.snapshot.refresh()
                self._follow_snapshot(always=always)
            if self._failures.messages() != before:
                self._update()

    def _follow_snapshot(self, *, always: bool = False) -> None:
        """Show what the snapshot holds now. Whoever else has the ``Logs`` may have moved it."""
        with self._origin.lock:
            if isinstance(self._origin, LogsOrigin) and self._origin.resurvey(always=always):
                self._catch_up()

    def _catch_up(self) -> None:
        with self._holding():
            self.runs.catch_up(ranked_runs(self._origin.survey))
            self.tags.catch_up(ranked_tags(self._origin.survey, self.runs.value))

    @contextmanager
    def _current(self) -> Iterator[Scene]:
        """Hold the source still, at its latest."""
        if self.live and isinstance(self._origin, LogsOrigin):
            self._origin.snapshot.refresh()
        with self._origin.lock:
            self._follow_snapshot()
            yield self._scene()

    # The page's requests.

    def _serve(self, request: str, message: Mapping[str, Any]) -> Any:
        reply = None
        with self._holding(), self._failures.catching("do as the page asked"):
            self._acknowledge(message)
            if request == "change":
                self._apply(message["changes"])
            elif request == "lines":
                reply = whole_lines(self._scene(), message["tags"])
            elif request == "resend":
                self._resend()
            elif request == "picture":
                self._update_picture()
        return reply

    def _apply(self, changes: Mapping[str, Any]) -> None:
        for name in filter(changes.__contains__, OPTIONS):
            setattr(self, name, dict(changes[name]) if name == "y_ranges" else changes[name])
        self._page |= {name: changes[name] for name in self._page if name in changes}
        self.runs.search = changes.get("run_search", self.runs.search)
        self.runs.where = changes.get("where", self.runs.where)
        self.tags.search = changes.get("tag_search", self.tags.search)
        for name, picker in (("runs", self.runs), ("tags", self.tags)):
            if name in changes:
                picker.pick(changes[name])
        if "reload" in changes:
            self.refresh()

    def _after_cell(self) -> None:
        """A notebook that is run with no page, as by nbconvert, has nobody to ask for this."""
        if not self._answered and not self._is_closed:
            if self.live:
                self._look()
            self._update_picture()

    def _update_picture(self) -> None:
        with self._origin.lock, self._failures.catching("draw the picture for saving"):
            self._picture.update(self._scene())
