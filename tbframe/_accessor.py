"""``df.tb``: the documented front door to analysis and plots. Importing this registers it."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import pandas as pd

from tbframe import _analysis
from tbframe._analysis import Estimate, Grouping, Measure, Normalize, Renaming, TaskColumn, Tasks
from tbframe._query import Steps
from tbframe._util.messages import check_choice, require
from tbframe._util.names import Selection
from tbframe._write import save, to_tfevents

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from pandas.io.formats.style import Styler

    from tbframe._charts import Gallery, Labels
    from tbframe._explorer.hosts.notebook import Explorer

_Columns = str | Sequence[str] | None
_Align = Literal["interpolate", "exact"]
_How = Literal["last", "min", "max", "auc", "above", "below"]
_Estimator = Literal["mean", "median", "iqm"] | None
_Unfinished = Literal["drop", "keep"]
_Band = Literal["ci", "std", "sem", "minmax", "iqr", "bootstrap"] | None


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
        self, duplicates: Literal["last", "first", "mean", "min", "max", "raise"] | None = None
    ) -> pd.DataFrame:
        """Return a row per (run, step) and a float column per tag, then the hyperparameters.

        Tags that count other steps than the rest, as Keras's ``batch_*`` do, get rows of their own.

        Parameters
        ----------
        duplicates : {"last", "first", "mean", "min", "max", "raise"}, optional
            What to do where a run has a tag more than once at a step. By default, take the mean
            of the latest attempt's values.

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

    def with_tag(self, tag: str, *, interpolate: bool = False) -> pd.DataFrame:
        """Return a copy with a column of this tag's latest value in the run, as of each step.

        It is NaN before the tag's first point. Use it for epochs or tokens as an x axis. A
        counter that starts again, as on a resume, is counted on.

        Parameters
        ----------
        tag : str
        interpolate : bool
            Go linearly between the tag's points. A count of epochs becomes fractional.

        Examples
        --------
        >>> df = pd.DataFrame(
        ...     {"run": "a", "tag": ["epoch", "loss"], "step": [0, 5], "value": [1.0, 0.3]}
        ... )
        >>> df.tb.with_tag("epoch")["epoch"].tolist()
        [1.0, 1.0]
        """
        return _analysis.with_tag(self._frame, tag, interpolate=interpolate)

    def derive(self, /, **functions: Callable[[pd.DataFrame], Any]) -> pd.DataFrame:
        """Return the frame plus new tags, each computed from one run's ``wide()`` frame at a time.

        A function returns a number for each step, and may use the tags derived before it. A step
        where it lacks a tag gets no point, even from a comparison; a NaN that the run logged
        carries over.

        Examples
        --------
        >>> df = pd.DataFrame({"run": "a", "tag": ["train", "val"], "step": 0, "value": [1.0, 3.0]})
        >>> df.tb.derive(gap=lambda run: run["val"] - run["train"]).tail(1)
          run  tag  step  value
        2   a  gap     0    2.0
        """
        return _analysis.derive(self._frame, functions)

    def rename(self, *, runs: Renaming = None, tags: Renaming = None) -> pd.DataFrame:
        """Return a copy with other names. Series that get the same name become one.

        Parameters
        ----------
        runs, tags : dict or function, optional
            From an old name to the new one. A key that is no name warns.

        Examples
        --------
        >>> df = pd.DataFrame({"run": ["a", "b"], "tag": ["val", "eval"], "step": 0, "value": 1.0})
        >>> df.tb.rename(tags={"eval": "val"})["tag"].tolist()
        ['val', 'val']
        """
        return _analysis.rename(self._frame, runs=runs, tags=tags)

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
        self,
        tag: str,
        mode: Literal["min", "max"],
        *,
        by: _Columns = None,
        ci: float = 0.95,
        window: int = 1,
        unfinished: _Unfinished = "drop",
        tasks: TaskColumn = None,
        normalize: Normalize = None,
    ) -> pd.DataFrame:
        """Return the runs, best first, each at its best finite value of a tag.

        A row has ``run``, ``step``, ``value``, ``status``, the hyperparameters, and the other tags
        at that very step.

        Parameters
        ----------
        tag : str
        mode : {"min", "max"}
        by : str or list of str, optional
            Rank groups of runs by the mean of their best values.
        window : int
            Go by the mean of this many points in a row. ``step`` is that of the last.
        ci, unfinished, tasks, normalize
            As in ``score``.

        Examples
        --------
        >>> df = pd.DataFrame({"run": ["a", "b"], "tag": "loss", "step": 9, "value": [2.0, 1.0]})
        >>> df.tb.best("loss", "min")
          run  step  value    status
        0   b     9    1.0  finished
        1   a     9    2.0  finished
        """
        check_choice("mode", mode, ("min", "max"))
        grouping = Grouping.of(by, Estimate(), Tasks(tasks, normalize), unfinished)
        return _analysis.best(self._frame, Measure(tag, mode, window), grouping, ci)

    def score(
        self,
        tag: str,
        how: _How = "last",
        *,
        window: int = 1,
        threshold: float | None = None,
        x: str = "step",
        by: _Columns = None,
        ci: float = 0.95,
        estimator: _Estimator = None,
        band: _Band = None,
        unfinished: _Unfinished = "drop",
        tasks: TaskColumn = None,
        normalize: Normalize = None,
    ) -> pd.DataFrame:
        """Return ``run``, ``value``, ``status`` and the hyperparameters of each run with a tag.

        ``status`` is "finished", "unfinished" or "diverged". Several values at one step are one
        point: their mean.

        Parameters
        ----------
        tag : str
        how : {"last", "min", "max", "auc", "above", "below"}
            The mean of the last ``window`` points; the extreme of their trailing mean; the mean
            height over the range of ``x`` that all the runs cover; or the ``x`` at which
            ``window`` points in a row are first at or past ``threshold``, NaN if they never are.
        window : int
        threshold : float, optional
        x : str
            Any column of numbers or times, ``"elapsed"``, ``"active"``, or a tag.
        by : str or list of str, optional
            Give a row for each group of runs, with the statistics of ``across_runs``. Each run is
            in ``n``, or in ``nonfinite`` (it diverged), ``missed`` (the threshold), ``unfinished``
            or ``superseded`` (by another training in its folder).
        ci, estimator, band
            As in ``across_runs``. Without ``by``, the last two describe all the runs as one group.
        unfinished : {"drop", "keep"}
            Whether groups leave out, with a warning, the runs that ended early.
        tasks, normalize
            As in ``across_runs``. Here ``"minmax"`` spans the scores of a task.

        Examples
        --------
        >>> df = pd.DataFrame({"run": "a", "tag": "rew", "step": range(4), "value": [9, 1, 6, 8]})
        >>> df.tb.score("rew", "above", threshold=5, window=2)
          run  value    status
        0   a    2.0  finished
        """
        measure, estimate = Measure(tag, how, window, threshold, x), Estimate(estimator, band, ci)
        grouping = Grouping.of(by, estimate, Tasks(tasks, normalize), unfinished)
        return _analysis.score(self._frame, measure, grouping, estimate)

    def compare(
        self,
        tag: str,
        by: str | Sequence[str],
        *,
        baseline: Any = None,
        how: _How = "last",
        window: int = 1,
        threshold: float | None = None,
        x: str = "step",
        ci: float = 0.95,
        estimator: _Estimator = None,
        unfinished: _Unfinished = "drop",
        tasks: TaskColumn = None,
        normalize: Normalize = None,
    ) -> pd.DataFrame:
        """Return a row for each group of runs, with its scores tested against a baseline's.

        After ``n`` and ``mean`` come the ``difference``, its ``ci_low`` and ``ci_high``, a
        two-sided ``p_value``, and ``p_higher``: the chance that one of the group's runs scores
        above one of the baseline's, ties counting half. With more than two groups, ``p_adjusted``
        is Holm's. Runs are compared only with those of their own task.

        Parameters
        ----------
        tag, by, how, window, threshold, x, ci, estimator, unfinished, tasks, normalize
            As in ``score``.
        baseline : optional
            A value of ``by``, or a tuple or dict of them. By default, the first group.

        Examples
        --------
        >>> df = pd.read_tfevents("logs/lr=0.01,*", hparams=True)
        >>> df.tb.compare("val/loss", "optimizer", how="min")[["optimizer", "n", "p_higher"]]
          optimizer  n  p_higher
        0      adam  3       NaN
        1       sgd  3       1.0
        """
        measure, estimate = Measure(tag, how, window, threshold, x), Estimate(estimator, ci=ci)
        grouping = Grouping.of(by, estimate, Tasks(tasks, normalize), unfinished)
        return _analysis.compare(self._frame, measure, grouping, baseline, estimate)

    def table(
        self,
        columns: Mapping[str, Any],
        *,
        by: _Columns = None,
        window: int = 1,
        threshold: float | None = None,
        x: str = "step",
        ci: float = 0.95,
        estimator: _Estimator = None,
        band: _Band = None,
        precision: int | None = None,
        unfinished: _Unfinished = "drop",
        tasks: TaskColumn = None,
        normalize: Normalize = None,
    ) -> Styler:
        """Return a pandas Styler of scores, the best in bold, whose ``to_latex()`` compiles as is.

        Parameters
        ----------
        columns : dict
            For each tag or glob, its ``how``. Or a dict of ``how``, ``window``, ``threshold``,
            ``x``, a ``label``, and ``best`` ("min", "max" or None). Or a list of these, a column
            for each.
        by : str or list of str, optional
            Give a row for each group of runs, with mean ± interval and ``n``, instead of each run.
            With tasks, a row is a task and a column a group.
        window, threshold, x, ci, estimator, band, unfinished, tasks, normalize
            As in ``score``.
        precision : int, optional
            Decimal places. By default, those that give a column four significant digits.

        Examples
        --------
        >>> df = pd.DataFrame({"run": ["a", "b"], "tag": "loss", "step": 0, "value": [1.0, 3.0]})
        >>> df.assign(lr=0.1).tb.table({"loss": "min"}, by="lr", band="sem", precision=1)
         lr loss (min) n
        0.1  2.0 ± 1.0 2
        """
        require("jinja2", "notebook")
        from tbframe._charts.table import table

        shared = {"window": window, "threshold": threshold, "x": x}
        estimate = Estimate(estimator, band, ci)
        grouping = Grouping.of(by, estimate, Tasks(tasks, normalize), unfinished)
        return table(self._frame, columns, grouping, shared, estimate, precision)

    def profile(
        self,
        tag: str,
        by: _Columns = None,
        *,
        how: _How = "last",
        window: int = 1,
        threshold: float | None = None,
        x: str = "step",
        at: Sequence[float] | None = None,
        ci: float = 0.95,
        unfinished: _Unfinished = "drop",
        tasks: TaskColumn = None,
        normalize: Normalize = None,
    ) -> pd.DataFrame:
        """Return each group's ``share`` of runs that score above each ``threshold``.

        ``low`` and ``high`` are its interval, and ``n`` the runs with a score. ``plot`` draws it.

        Parameters
        ----------
        tag, by, how, window, threshold, x, ci, unfinished, tasks, normalize
            As in ``score``.
        at : list of float, optional
            The scores to give rows for. By default, those at which a share changes.

        Examples
        --------
        >>> df = pd.DataFrame({"run": list("abcd"), "tag": "rew", "step": 0, "value": [1, 2, 2, 4]})
        >>> df.tb.profile("rew", at=[0, 1, 3])["share"].tolist()
        [1.0, 0.75, 0.25]
        """
        grouping = Grouping(_analysis.column_list("by", by), Tasks(tasks, normalize), unfinished)
        measure = Measure(tag, how, window, threshold, x)
        return _analysis.profile(self._frame, measure, grouping, at, ci)

    def importance(
        self,
        tag: str,
        how: _How = "last",
        *,
        window: int = 1,
        threshold: float | None = None,
        x: str = "step",
        unfinished: _Unfinished = "drop",
    ) -> pd.DataFrame:
        """Return each ``hparam`` that differs, and its ``share`` in how the runs rank.

        The largest comes first. Runs that diverged rank last. An effect of any shape counts, as
        does half of what only a pair explains; what chance alone would explain does not. The
        options are those of ``score``.

        Examples
        --------
        >>> df = pd.read_tfevents("logs/*", hparams=True)
        >>> df.tb.importance("val/loss", "min")["hparam"].tolist()
        ['optimizer', 'lr', 'seed']
        """
        measure = Measure(tag, how, window, threshold, x)
        return _analysis.importance(self._frame, measure, unfinished)

    def spikes(self, tag: str, *, window: int = 128, sigma: float = 6) -> pd.DataFrame:
        """Return the rows of a tag that jump above the points before them, with their ``z``.

        Parameters
        ----------
        tag : str
        window : int
            How many finite points to compare with. A series' first ``window`` are not judged.
        sigma : float
            How many of their standard deviations above their mean a spike lies.

        Examples
        --------
        >>> df = pd.DataFrame({"run": "a", "tag": "loss", "step": range(4), "value": [3, 1, 2, 9]})
        >>> df.tb.spikes("loss", window=3)
          run   tag  step  value    z
        0   a  loss     3      9  7.0
        """
        return _analysis.spikes(self._frame, tag, window=window, sigma=sigma)

    def across_runs(
        self,
        by: _Columns = None,
        *,
        x: str = "step",
        ci: float = 0.95,
        align: _Align = "interpolate",
        estimator: _Estimator = None,
        band: _Band = None,
        tasks: TaskColumn = None,
        normalize: Normalize = None,
    ) -> pd.DataFrame:
        """Return statistics over runs, for each group, tag and x.

        ``mean``, ``std``, ``median``, ``min``, ``max``, ``ci_low`` and ``ci_high`` describe the
        ``n`` runs that are finite there; ``nonfinite`` counts the others.

        Parameters
        ----------
        by : str or list of str, optional
            Columns to group runs by. A missing value forms a group of its own.
        x : str
            Any column of numbers or times, ``"elapsed"``, ``"active"``, or a tag.
        ci : float
            The confidence of the mean's interval, from Student's t.
        align : {"interpolate", "exact"}
            Whether a run also counts between its points. It never counts beyond its ends.
        estimator : {"mean", "median", "iqm"}, optional
        band : {"ci", "std", "sem", "minmax", "iqr", "bootstrap"}, optional
            Either adds ``center``, ``low`` and ``high``. The default band is an interval of
            the estimator that holds its level from three runs on.
        tasks : str or False, optional
            The column that names each run's task, so that intervals take only the spread within
            a task for chance. By default one such as ``env_id``, if it varies within the groups.
        normalize : dict or "minmax", optional
            For each task, the ``(low, high)`` that become 0 and 1; or its least and greatest value.

        Examples
        --------
        >>> df = pd.DataFrame({"run": ["a", "b"], "tag": "loss", "step": 0, "value": [1.0, 3.0]})
        >>> df.tb.across_runs()[["tag", "step", "mean", "n"]]
            tag  step  mean  n
        0  loss     0   2.0  2
        """
        estimate = Estimate(estimator, band, ci)
        return _analysis.across_runs(self._frame, by, x, align, estimate, Tasks(tasks, normalize))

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
        col: _Columns = "tag",
        style: _Columns = None,
        estimator: _Estimator = None,
        band: _Band = None,
        labels: Labels = None,
        legend: Literal["auto", "right", "inside", "bottom"] | None = "auto",
        palette: Mapping[Any, Any] | None = None,
        xlim: tuple[Any, Any] | None = None,
        ylim: Literal["robust"] | tuple[float | None, float | None] | None = None,
        sharey: bool | None = None,
        tasks: TaskColumn = None,
        normalize: Normalize = None,
    ) -> Figure:
        """Return a matplotlib figure with a panel per tag and a line per run.

        A cross marks where a run goes NaN or infinite, and ``raw`` is drawn faintly. Histograms
        become percentile bands; PR curves, ``across_runs`` and ``profile`` are drawn as such.

        Parameters
        ----------
        tags, runs
            As in ``select``.
        x : str, optional
            As in ``across_runs``. By default ``step``.
        hue : str or list of str, optional
            Columns to colour by, ``"tag"`` among them. Each group of runs gets a mean and a band.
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
            Where to draw, one for each panel.
        col : str, list of str or None
            What gets a panel: ``"tag"``, ``"run"`` or a hyperparameter. None is one panel for all.
        style : str or list of str, optional
            Columns that choose the dashes.
        estimator, band
            As in ``across_runs``. Without ``hue``, they describe all the runs of a panel.
        labels : dict or function, optional
            Other words for runs, tags, values and columns, in titles, axes and the legend.
        legend : {"auto", "right", "inside", "bottom", None}
            ``"auto"`` is the right, or the bottom where ``figsize`` leaves too little room.
        palette : dict, optional
            A matplotlib colour for each run, or for each value of ``hue``.
        xlim : (low, high), optional
            The part of x to draw, in as much detail as ``max_points`` allows.
        ylim : "robust" or (low, high), optional
            ``"robust"`` leaves out outliers, such as those of the first steps.
        sharey : bool, optional
            Whether panels have one scale. By default they do, unless their tags or tasks differ.
        tasks, normalize
            As in ``across_runs``.

        Examples
        --------
        >>> df = pd.DataFrame({"run": "a", "tag": "loss", "step": [0, 1], "value": [4.0, 1.0]})
        >>> df.tb.smooth(0.9).tb.plot(logy=True).savefig("loss.png")
        """
        require("matplotlib", "notebook")
        from tbframe._charts.figure import plot

        return plot(
            self._frame,
            tags=tags,
            runs=runs,
            x=x,
            hue=hue,
            ci=ci,
            align=align,
            logx=logx,
            logy=logy,
            max_points=max_points,
            ncols=ncols,
            figsize=figsize,
            ax=ax,
            col=col,
            style=style,
            estimator=estimator,
            band=band,
            labels=labels,
            legend=legend,
            ylim=ylim,
            xlim=xlim,
            palette=palette,
            sharey=sharey,
            tasks=tasks,
            normalize=normalize,
        )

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
        from tbframe._charts import show

        limits = {"tags": max_tags, "runs": max_runs, "steps": max_steps, "samples": max_samples}
        return show(self._frame, runs, tags, steps, limits)

    def explore(
        self,
        *,
        runs: Selection = None,
        tags: Selection = None,
        smoothing: float = 0.0,
        x: str = "step",
        logy: bool = False,
        hue: str | Sequence[str] | None = None,
        band: bool | str = True,
        logx: bool = False,
        ylim: Literal["robust"] | None = None,
        estimator: Literal["mean", "median", "iqm"] = "mean",
        overlay: Sequence[Sequence[str]] = (),
    ) -> Explorer:
        """Return the explorer on these scalars or images. The options are ``tbframe.explore``'s.

        Examples
        --------
        >>> view = pd.read_tfevents("logs/*", hparams=True).tb.explore(tags="val/loss", hue="lr")
        >>> len(view.frame)
        492
        """
        from tbframe._explorer import explore

        return explore(
            self._frame,
            runs=runs,
            tags=tags,
            smoothing=smoothing,
            x=x,
            logy=logy,
            hue=hue,
            band=band,
            logx=logx,
            ylim=ylim,
            estimator=estimator,
            overlay=overlay,
        )

    def save(self, folder: str | os.PathLike[str], *, gif: bool = False) -> pd.DataFrame:
        """Write images, audio or text as files named by run, tag and step.

        Return the frame with ``path`` in place of ``value``. Nothing is overwritten.

        Parameters
        ----------
        folder : path
        gif : bool
            Make one animation of each series of images.

        Examples
        --------
        >>> df = pd.DataFrame({"run": ["a"], "tag": "notes", "step": 7, "value": "hello"})
        >>> [Path(path).read_text() for path in df.tb.save("saved")["path"]]
        ['hello']
        """
        return save(self._frame, folder, gif=gif)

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
