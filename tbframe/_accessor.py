"""``df.tb``: the documented front door to analysis and plots. Importing this registers it."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import pandas as pd

from tbframe import _analysis
from tbframe._query.steps import Steps
from tbframe._util.messages import require
from tbframe._util.names import Selection
from tbframe._write.scalars import to_tfevents

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from tbframe._charts.gallery import Gallery
    from tbframe._widgets.explorer import Explorer

_Columns = str | Sequence[str] | None
_Align = Literal["interpolate", "exact"]


@pd.api.extensions.register_dataframe_accessor("tb")
class TensorBoardAccessor:
    """Analysis and plots for any frame with ``run``, ``tag``, ``step`` and ``value``.

    No method changes the frame or keeps state. A *series* is one (run, tag), or one
    (run, tag, attempt). A column that is constant within each run is carried along.
    """

    def __init__(self, frame: pd.DataFrame) -> None:
        self._frame = frame

    def smooth(
        self,
        weight: float = 0.6,
        *,
        method: Literal["ema", "mean", "median", "gaussian"] = "ema",
        window: int | None = None,
    ) -> pd.DataFrame:
        """Return a copy with each series smoothed in step order, and the original in ``raw``.

        NaN and infinite values stay in place and affect no other point.

        Parameters
        ----------
        weight : float
            TensorBoard's slider: at least 0 (no smoothing), and below 1.
        method : {"ema", "mean", "median", "gaussian"}
            ``"ema"`` is TensorBoard's, and lags. The others use a centred window.
        window : int, optional
            Its width in points. By default, about as smooth as the EMA of ``weight``.

        Examples
        --------
        >>> loss = pd.DataFrame({"run": "a", "tag": "loss", "step": [0, 1], "value": [4.0, 1.0]})
        >>> loss.tb.smooth(0.5)["value"].tolist()
        [4.0, 2.0]
        """
        return _analysis.smooth(self._frame, weight, method=method, window=window)

    def select(
        self, runs: Selection = None, tags: Selection = None, steps: Steps = None
    ) -> pd.DataFrame:
        """Return the rows that these filters of ``read_tfevents`` would give.

        Parameters
        ----------
        runs, tags : str, compiled regex, or a list of them
            An exact name, else a glob. One that matches nothing warns.
        steps : slice, int, list of int, or "last"
            A slice is half-open. ``"last"`` is the final point of each series.

        Examples
        --------
        >>> df = pd.DataFrame({"run": "a", "tag": ["val/loss", "lr"], "step": 0, "value": 1.0})
        >>> df.tb.select(tags="*/loss")["tag"].tolist()
        ['val/loss']
        """
        return _analysis.select(self._frame, runs, tags, steps)

    def downsample(self, n: int) -> pd.DataFrame:
        """Return at most ``n`` points of each series, keeping its ends and extremes.

        Examples
        --------
        >>> df = pd.DataFrame({"run": "a", "tag": "loss", "step": range(1000), "value": 1.0})
        >>> df.loc[617, "value"] = 99.0
        >>> {0, 617, 999} <= set(df.tb.downsample(10)["step"])
        True
        """
        return _analysis.downsample(self._frame, n)

    def wide(
        self, duplicates: Literal["last", "first", "mean", "min", "max", "raise"] = "last"
    ) -> pd.DataFrame:
        """Return a row per (run, step) and a float column per tag, then the hyperparameters.

        Parameters
        ----------
        duplicates : {"last", "first", "mean", "min", "max", "raise"}
            What to do where a run has a tag more than once at a step, as across attempts.

        Examples
        --------
        >>> df = pd.DataFrame({"run": "a", "tag": ["loss", "lr"], "step": 0, "value": [2.0, 0.1]})
        >>> df.tb.wide()
                  loss   lr
        run step
        a   0      2.0  0.1
        """
        return _analysis.wide(self._frame, duplicates)

    def with_time(self, *, max_gap: float | None = None) -> pd.DataFrame:
        """Return a copy with ``elapsed`` and ``active``: seconds since the run's first row.

        Parameters
        ----------
        max_gap : float, optional
            ``active`` leaves out silences longer than this many seconds. By default, those
            longer than both five minutes and ten of the run's usual pauses.

        Examples
        --------
        >>> times = pd.to_datetime([0, 100, 7300, 7400], unit="s")
        >>> df = pd.DataFrame({"run": "a", "tag": "loss", "wall_time": times})
        >>> df.tb.with_time()["active"].tolist()
        [0.0, 100.0, 100.0, 200.0]
        """
        return _analysis.with_time(self._frame, max_gap=max_gap)

    def with_tag(self, tag: str) -> pd.DataFrame:
        """Return a copy with a column of this tag's latest value in the run, as of each step.

        It is NaN before the tag's first point. Use it for epochs or tokens as an x axis.

        Examples
        --------
        >>> df = pd.DataFrame(
        ...     {"run": "a", "tag": ["epoch", "loss"], "step": [0, 5], "value": [1.0, 0.3]}
        ... )
        >>> df.tb.with_tag("epoch")["epoch"].tolist()
        [1.0, 1.0]
        """
        return _analysis.with_tag(self._frame, tag)

    def summary(self) -> pd.DataFrame:
        """Return a row per series.

        ``count`` is its points and ``nonfinite`` those that are NaN or infinite. ``last`` is the
        final value even if that is NaN; ``min`` and ``max`` are finite. Each comes with its step.

        Examples
        --------
        >>> df = pd.DataFrame({"run": "a", "tag": "loss", "step": [0, 1], "value": [2.0, None]})
        >>> df.tb.summary()
          run   tag  count  last  last_step  min  min_step  max  max_step  nonfinite
        0   a  loss      2   NaN          1  2.0         0  2.0         0          1
        """
        return _analysis.summary(self._frame)

    def best(
        self, tag: str, mode: Literal["min", "max"], *, by: _Columns = None, ci: float = 0.95
    ) -> pd.DataFrame:
        """Return the runs, best first, each at its best finite value of a tag.

        A row has ``run``, ``step``, ``value``, the hyperparameters, and the other tags at that
        very step.

        Parameters
        ----------
        tag : str
        mode : {"min", "max"}
        by : str or list of str, optional
            Rank groups of runs by the mean of their best values, with the statistics of
            ``across_runs``. A run that ends in NaN or infinity counts in ``nonfinite``, not ``n``.
        ci : float
            The confidence of the groups' intervals.

        Examples
        --------
        >>> df = pd.DataFrame({"run": ["a", "b"], "tag": "loss", "step": 9, "value": [2.0, 1.0]})
        >>> df.tb.best("loss", "min")
          run  step  value
        0   b     9    1.0
        1   a     9    2.0
        """
        return _analysis.best(self._frame, tag, mode, by=by, ci=ci)

    def across_runs(
        self,
        by: _Columns = None,
        *,
        x: str = "step",
        ci: float = 0.95,
        align: _Align = "interpolate",
    ) -> pd.DataFrame:
        """Return statistics over runs, for each group, tag and x.

        ``mean``, ``std``, ``median``, ``min``, ``max``, ``ci_low`` and ``ci_high`` describe the
        ``n`` runs that are finite there; ``nonfinite`` counts the others.

        Parameters
        ----------
        by : str or list of str, optional
            Columns to group runs by. A missing value forms a group of its own.
        x : str
            Any column of numbers or times.
        ci : float
            The confidence of the mean's interval, from Student's t.
        align : {"interpolate", "exact"}
            Whether a run also counts between its points. It never counts beyond its ends.

        Examples
        --------
        >>> df = pd.DataFrame({"run": ["a", "b"], "tag": "loss", "step": 0, "value": [1.0, 3.0]})
        >>> df.tb.across_runs()[["tag", "step", "mean", "n"]]
            tag  step  mean  n
        0  loss     0   2.0  2
        """
        return _analysis.across_runs(self._frame, by, x=x, ci=ci, align=align)

    def plot(
        self,
        tags: Selection = None,
        *,
        runs: Selection = None,
        x: str | None = None,
        hue: _Columns = None,
        ci: float | None = 0.95,
        align: _Align = "interpolate",
        logx: bool = False,
        logy: bool = False,
        max_points: int = 2000,
        ncols: int | None = None,
        figsize: tuple[float, float] | None = None,
        ax: Axes | Sequence[Axes] | None = None,
    ) -> Figure:
        """Return a matplotlib figure with a panel per tag and a line per run.

        A cross marks where a run goes NaN or infinite, and ``raw`` is drawn faintly. Histograms
        become percentile bands; PR curves and the result of ``across_runs`` are drawn as such.

        Parameters
        ----------
        tags, runs
            As in ``select``.
        x : str, optional
            Any column of numbers or times, or ``"elapsed"`` or ``"active"``. By default ``step``.
        hue : str or list of str, optional
            Columns to group runs by: each group gets its mean and an interval band.
        ci : float or None
            The band's confidence. None draws every run in its group's colour instead.
        align
            As in ``across_runs``.
        logx, logy : bool
        max_points : int
            Longer lines are thinned to this, keeping their spikes.
        ncols, figsize : optional
            Panels in a row, and the figure's size in inches.
        ax : Axes or a sequence of them, optional
            Where to draw, one for each tag.

        Examples
        --------
        >>> df = pd.DataFrame({"run": "a", "tag": "loss", "step": [0, 1], "value": [4.0, 1.0]})
        >>> df.tb.smooth(0.9).tb.plot(logy=True).savefig("loss.png")
        """
        require("matplotlib", "notebook")
        from tbframe._charts.figure import plot

        return plot(
            self._frame, tags=tags, runs=runs, x=x, hue=hue, ci=ci, align=align, logx=logx,
            logy=logy, max_points=max_points, ncols=ncols, figsize=figsize, ax=ax,
        )  # fmt: skip

    def show(
        self,
        tags: Selection = None,
        *,
        runs: Selection = None,
        steps: Steps = None,
        max_tags: int = 6,
        max_runs: int = 8,
        max_steps: int = 5,
        max_samples: int = 4,
    ) -> Gallery:
        """Return images, audio or text laid out by run and step, for a notebook to display.

        Only what is shown is loaded, and text is never taken for markup.

        Parameters
        ----------
        tags, runs, steps
            As in ``select``.
        max_tags, max_runs, max_steps, max_samples : int
            How much to show. Steps are spread over each run; a note says what was left out.

        Examples
        --------
        >>> df = pd.DataFrame({"run": ["a"], "tag": "notes", "step": 0, "value": "1 < 2"})
        >>> "1 &lt; 2" in df.tb.show().html
        True
        """
        from tbframe._charts.gallery import show

        limits = {"tags": max_tags, "runs": max_runs, "steps": max_steps, "samples": max_samples}
        return show(self._frame, runs, tags, steps, limits)

    def explore(
        self,
        *,
        runs: Selection = None,
        tags: Selection = None,
        smoothing: float = 0.0,
        x: Literal["step", "elapsed", "active"] = "step",
        logy: bool = False,
        hue: str | None = None,
        band: bool = True,
    ) -> Explorer:
        """Return the explorer on these scalars or images. The options are ``tbframe.explore``'s.

        Examples
        --------
        >>> view = pd.read_tfevents("logs/*", hparams=True).tb.explore(tags="val/loss", hue="lr")
        >>> len(view.frame)
        492
        """
        from tbframe._widgets.explorer import explore

        return explore(
            self._frame, runs=runs, tags=tags, smoothing=smoothing, x=x, logy=logy, hue=hue,
            band=band,
        )  # fmt: skip

    def to_tfevents(self, folder: str | os.PathLike[str]) -> Path:
        """Write scalars, or the result of ``across_runs``, for TensorBoard. Return the folder.

        Values are rounded to float32, which is all that TensorBoard's default loader reads.

        Raises
        ------
        FileExistsError
            If a run's folder holds event files already. Nothing is written then.

        Examples
        --------
        >>> df = pd.DataFrame({"run": "a", "tag": "loss", "step": [0, 1], "value": [4.0, 1.0]})
        >>> [run.name for run in df.tb.smooth().tb.to_tfevents("smoothed").iterdir()]
        ['a']
        """
        return to_tfevents(self._frame, folder)
