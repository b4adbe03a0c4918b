"""The explorer with no widget and no socket: the selection, the options, and what follows."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, TypedDict

import msgspec
import pandas as pd
from traitlets import TraitError

from tbframe._analysis import X_AXES, column_list
from tbframe._charts import Colours
from tbframe._explorer.choices import RunChoice, TagChoice, ranked_runs, ranked_tags
from tbframe._explorer.filters import names_in
from tbframe._explorer.frame_origin import FrameOrigin
from tbframe._explorer.logs_origin import LogsOrigin
from tbframe._explorer.notices import Failures, notices_of, text_left_out
from tbframe._explorer.options import OPTIONS, CheckedOptions
from tbframe._explorer.page.catalog import catalog, progress, selection
from tbframe._explorer.panels import content_of, panels_for
from tbframe._explorer.panels.charts import MOST_CHARTS_IN_REPORT, whole_lines
from tbframe._explorer.panels.code import code_of
from tbframe._explorer.switching import Renaming
from tbframe._explorer.view import Memo, Scene, View, groups_of
from tbframe._util.messages import warn
from tbframe._util.names import Selection, match_names

#: The page's state, by the names in page/store.js.
Parts = dict[str, Any]
#: What a page can change beyond the options and ``PageState``.
_OTHER_CHANGES = ("run_search", "where", "tag_search", "runs", "tags", "reload")


class PageState(TypedDict):
    """What the page has chosen beyond the options."""

    panel: str | None
    focus: dict[str, dict[str, Any]]
    in_view: list[str]


class Session(CheckedOptions):
    """One user's view of a source. A host shows its ``parts`` and has it ``apply`` changes."""

    def __init__(
        self,
        origin: LogsOrigin | FrameOrigin,
        runs: Selection = None,
        tags: Selection = None,
        *,
        live: bool | None = False,
        interval: float = 2.0,
        **options: Any,
    ) -> None:
        super().__init__()
        self.origin, self.interval = origin, interval
        #: Called, with the source's lock held, whenever ``parts`` may have changed.
        self.on_change: Callable[[], None] = lambda: None
        self._failures, self._colours, self._memo = Failures(), Colours(), Memo()
        self._page: dict[str, Any] = dict(PageState(panel=None, focus={}, in_view=[]))
        #: The latest ``join`` that named its runs, which the page can go back to.
        self._named_join: Any = None
        self._holds = 0
        if isinstance(origin, LogsOrigin):
            if not origin.version:
                with self._failures.catching("read the logs"):
                    origin.open(required=False)
            options = {"join": origin.join, "restarts": origin.restarts} | options

        self.runs, self.tags = RunChoice(origin, runs), TagChoice(origin, tags)
        waiting = isinstance(origin, LogsOrigin) and origin.survey.runs.empty
        if not waiting:
            self.runs.warn_unless_matched()
            self.tags.warn_unless_matched()
        self.observe(self._on_option, OPTIONS)
        for choice in (self.runs, self.tags):
            choice.observe(lambda _: self._changed(), choice.settable)
        for name, value in options.items():
            setattr(self, name, value)
        self._catch_up()
        self.live = bool(waiting or origin.survey.runs["growing"].any()) if live is None else live

    # What a user asks for. hosts/notebook.py documents these.

    @property
    def frame(self) -> pd.DataFrame:
        with self._current() as scene:
            view = scene.view
            rows = self.origin.read(view.kind, view.runs, view.tags_to_read, warn, view.hue)
            return view.derive(rows)

    @property
    def code(self) -> str:
        with self.origin.lock:
            return code_of(self.scene())

    def refresh(self) -> None:
        self.look(always=True)

    def close(self) -> None:
        self.is_closed, self.live = True, False
        self._memo.clear()

    # What a host asks for.

    def scene(self) -> Scene:
        self.origin.reveal("hue", self._hues)
        survey, runs, matches = self.origin.survey, self.runs.value, set(self.runs.matches)
        present, found = survey.tags(survey.kind, runs), set(self.tags.matches)
        options = {name: getattr(self, name) for name in View.__slots__ if name in OPTIONS}
        options["hue"] = tuple(name for name in self._hues if name in survey.hparams.columns)
        if self.x not in X_AXES and self.x not in present:
            options["x"] = "step"  # Until a selected run logs it. A notice says so.
        view = View(
            kind=survey.kind,
            runs=runs,
            matching=tuple(self.runs.matches),
            shown=tuple(run for run in runs if run in matches),
            tags=tuple(tag for tag in self.tags.value if tag in present),
            matching_tags=tuple(tag for tag in self.tags.value if tag in found),
            x_is_tag=options["x"] not in X_AXES,
            focus=self._page["focus"],
            in_view=self._page["in_view"],
            **options,
        )
        groups = groups_of(view, self._colours, survey.hparams)
        return Scene(self.origin, view, groups, self._memo)

    def parts(self) -> Parts:
        """The page's state. Only the open panel has its content: the others wait their turn."""
        with self.origin.lock:
            scene = self.scene()
            parts = self._surroundings(scene, panels_for(self.origin.survey))
            panel = parts["settings"]["panel"]
            parts["content"] = {panel: None}  # Or the last content would pass for the selection's.
            with self._failures.catching("draw the selection"):
                parts["content"] = {panel: content_of(panel, scene)}
            parts["notices"] = notices_of(scene, self._failures, self.tags.value, self.x, self.live)
            return parts

    def report(self, text: Selection = None) -> Parts:
        """The state of a page that cannot ask for more, with the content of every panel.

        No pattern finds every secret in logged text, so it holds only the tags in ``text``.
        """
        with self._current() as scene:
            logged = list(self.origin.survey.tags("text", scene.view.runs))
            named = [] if text is None else match_names(logged, text, "text tag")
            origin = self.origin.narrowed(scene.view.runs, named)
            parts = self._report(replace(scene, origin=origin, memo=Memo(), is_report=True))
        left_out = text_left_out([tag for tag in logged if tag not in named])
        parts["notices"]["status"] = f"{parts['notices']['status']} {left_out}".strip()
        return parts

    def apply(self, changes: Mapping[str, Any]) -> None:
        """Make the changes that a page asks for. One that fails is among the notices."""
        failures = []
        with self.changing(), self._failures.catching("do as the page asked"):
            for name in filter(changes.__contains__, (*OPTIONS, *self._page, *_OTHER_CHANGES)):
                try:
                    self._apply(name, changes[name])
                except (ValueError, TypeError, TraitError, msgspec.ValidationError) as error:
                    failures.append(error)  # A link that is partly out of date shows the rest.
            if failures:
                raise failures[0]

    def whole_lines(self, tags: Sequence[str]) -> dict[str, Any] | None:
        """Every point of these tags, for the page to save. A failure is among the notices."""
        with self.attempting("read every point"):
            return whole_lines(self.scene(), tags)
        return None

    def look(self, *, always: bool = False) -> None:
        """Take in what has been logged since the last look. A failure is among the notices."""
        if isinstance(self.origin, LogsOrigin):
            before = self._failures.messages()
            with self._failures.catching("read the logs"):
                self.origin.refresh()
                self._follow_snapshot(always=always)
            if self._failures.messages() != before:
                self._changed()

    @contextmanager
    def changing(self) -> Iterator[None]:
        """Call ``on_change`` once, after all the changes of a block."""
        with self.origin.lock:
            self._holds += 1
            try:
                yield
            finally:
                self._holds -= 1
            self._changed()

    @contextmanager
    def attempting(self, task: str) -> Iterator[None]:
        """Hold the source still, and put a failure among the notices."""
        with self.origin.lock, self._failures.catching(task):
            yield

    # The page's state.

    @property
    def _hues(self) -> list[str]:
        return column_list("hue", self.hue)

    def _surroundings(self, scene: Scene, panels: list[str]) -> Parts:
        """All but the panels' content and the notices."""
        asked_for = [*names_in(self.runs.search), *names_in(self.runs.where), *self._hues]
        key = scene.is_report, asked_for
        offered = scene.recall("catalog", key, lambda _: catalog(scene, asked_for))
        has_files = isinstance(self.origin, LogsOrigin) and not scene.is_report
        settings = {name: getattr(self, name) for name in OPTIONS} | {
            **self._page,
            "panel": self._page["panel"] if self._page["panel"] in panels else panels[0],
            "join": self.join if isinstance(self.join, bool | str) else "named",
            "has_named_join": self._named_join is not None,
            "hue": self._hues,
            "y_ranges": list(self.y_ranges.items()),
            "run_search": self.runs.search,
            "where": self.runs.where,
            "tag_search": self.tags.search,
            "interval": float(self.interval),
        }
        return {
            "catalog": offered | {"panels": panels, "has_files": has_files},
            "progress": progress(scene),
            "selection": selection(scene, scene.view.tags if scene.is_report else self.tags.value),
            "settings": settings,
        }

    def _report(self, scene: Scene) -> Parts:
        tags = scene.view.tags[:MOST_CHARTS_IN_REPORT]
        scene = replace(scene, view=replace(scene.view, tags=tags))
        panels = [panel for panel in panels_for(scene.origin.survey) if panel != "code"]
        parts = self._surroundings(scene, panels)
        parts["content"] = {panel: content_of(panel, scene) for panel in panels}
        parts["notices"] = notices_of(scene, Failures(), tags, self.x, live=False)
        return parts

    # Keeping up.

    def _apply(self, name: str, value: Any) -> None:
        match name:
            case "run_search":
                self.runs.search = value
            case "where":
                self.runs.where = value
            case "tag_search":
                self.tags.search = value
            case "runs" | "tags":
                getattr(self, name).pick(msgspec.convert(value, list[str]))
            case "reload":
                self.refresh()
            case "join" if value == "named":
                self.join = self._named_join
            case "y_ranges":
                self.y_ranges = dict(value)
            case _ if name in OPTIONS:
                setattr(self, name, value)
            case _:
                self._page = dict(msgspec.convert(self._page | {name: value}, PageState))

    def _changed(self) -> None:
        with self.origin.lock:
            if not self._holds and not self.is_closed:
                self.on_change()

    def _on_option(self, change: Any) -> None:
        name, origin = change["name"], self.origin
        with self.changing():
            if name == "join" and not isinstance(self.join, bool | str):
                self._named_join = self.join
            if name == "x":
                self.x_range = None
            if name in ("x", "logy", "ylim"):
                self.y_ranges = {}
            if (
                name in ("join", "restarts")
                and isinstance(origin, LogsOrigin)
                and getattr(origin, name) != change["new"]
            ):
                self._read_otherwise(origin)

    def _read_otherwise(self, origin: LogsOrigin) -> None:
        """Go over to the ``join`` and ``restarts`` that are set, and keep the choices."""
        before = origin.lineage()
        origin.read_as(self.join, self.restarts)
        origin.resurvey(always=True)
        renaming = Renaming(before, origin.lineage())
        self.runs.carry_over(renaming.runs)
        self.tags.carry_over(renaming.tags)
        self._catch_up()

        def tags_for(old: Sequence[str]) -> list[str]:
            return list(filter(set(self.tags.names).__contains__, renaming.tags(old)))

        self.overlay = list(map(tags_for, self.overlay))
        if self.x not in (*X_AXES, *self.tags.names) and not self._is_waiting:
            self.x = next(iter(tags_for([self.x])), "step")

    def _follow_snapshot(self, *, always: bool = False) -> None:
        """Show what the snapshot holds now. Whoever else has the ``Logs`` may have moved it."""
        with self.origin.lock:
            if isinstance(self.origin, LogsOrigin) and self.origin.resurvey(always=always):
                self._catch_up()

    def _catch_up(self) -> None:
        with self.changing():
            self.runs.catch_up(ranked_runs(self.origin.survey))
            self.tags.catch_up(ranked_tags(self.origin.survey, self.runs.value))

    @contextmanager
    def _current(self) -> Iterator[Scene]:
        """Hold the source still, at its latest."""
        if self.live and isinstance(self.origin, LogsOrigin):
            self.origin.refresh()
        with self.origin.lock:
            self._follow_snapshot()
            yield self.scene()
