"""A frame as the source of an explorer or a picker."""

import weakref
from collections.abc import Sequence

import pandas as pd

from tbframe._analysis import (
    is_statistics,
    lay_out,
    need_columns,
    positions,
    run_constants,
    select,
    status,
)
from tbframe._explorer.origin import Origin, variable_of
from tbframe._explorer.survey import Survey, by_run
from tbframe._kinds import Kind, kind_of
from tbframe._util.messages import Notify


class FrameOrigin(Origin):
    def __init__(self, frame: pd.DataFrame, caller: str) -> None:
        super().__init__()
        need_columns(frame, ("run", "tag", "step"), caller)
        self._frame = frame.assign()
        self.columns = list(frame.columns)
        self._given = weakref.ref(frame)
        self.kind: str = "statistics" if is_statistics(frame) else kind_of(frame)

        named = frame.reset_index(drop=True).dropna(subset=["run", "tag"])
        layout = lay_out(named, ["run"], positions(named, "step"))
        ends = named.take(layout.rows(layout.lasts))
        runs = pd.DataFrame(
            {
                "run": ends["run"].array,
                "last_step": ends["step"].array,
                "last_time": ends["wall_time"].array if "wall_time" in ends.columns else pd.NaT,
                "damaged": False,
                "growing": False,
                "status": None,
                "parent": None,
            }
        )
        if self.kind == "scalars" and "value" in named.columns:
            judged = by_run(status(named))["status"]
            runs["status"] = judged.reindex(list(map(str, runs["run"]))).array
        layout = lay_out(named, ["run", "tag"])
        series = named[["run", "tag"]].take(layout.rows(layout.starts))
        by_tag = lay_out(series, ["tag"]).arrange(pd.RangeIndex(len(series)).to_numpy())
        self.survey = Survey(
            by_run(runs),
            by_run(ends[["run", *run_constants(named)]]),
            series.astype(str).assign(kind=self.kind, count=layout.lengths).take(by_tag),
        )

    def check_drawable(self) -> None:
        if self.kind not in ("scalars", "images"):
            raise TypeError(
                "explore() needs scalars or images in the column 'value'. For histograms, PR "
                "curves and statistics use df.tb.plot(), and for audio and text df.tb.show()."
            )
        need_columns(self._frame, ["value"], "explore")

    def read(
        self,
        kind: Kind,
        runs: Sequence[str],
        tags: Sequence[str] | None,
        notify: Notify,
        hparams: Sequence[str] = (),
        max_points: int | None = None,
    ) -> pd.DataFrame:
        return select(self._frame, runs, tags)

    def call(self, kind: Kind, hparams: Sequence[str]) -> tuple[str, list[str]]:
        # A frame that has no name, or has been changed since, must not be taken for another.
        given = self._given()
        name = variable_of(given) if given is not None and self._frame.equals(given) else None
        return f"{name or 'YOUR_FRAME'}.tb.select", []
