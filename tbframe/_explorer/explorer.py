"""``explore``, the way in to the explorer."""

from __future__ import annotations

from collections.abc import Sequence
from importlib.util import find_spec
from typing import TYPE_CHECKING, Literal, cast

from tbframe._explorer.frame_origin import FrameOrigin
from tbframe._explorer.hosts.file import FileExplorer
from tbframe._explorer.options import check_interval
from tbframe._explorer.sources import Readable, origin_of
from tbframe._lineage import Join, RestartPolicy
from tbframe._util.messages import check_choice
from tbframe._util.names import Selection, selectors

if TYPE_CHECKING:
    from tbframe._explorer.hosts.notebook import Explorer


def explore(
    source: Readable,
    *,
    runs: Selection = None,
    tags: Selection = None,
    smoothing: float = 0.0,
    x: str = "step",
    logy: bool = False,
    hue: str | Sequence[str] | None = None,
    band: bool | str = True,
    live: bool | None = None,
    interval: float = 2.0,
    logx: bool = False,
    ylim: Literal["robust"] | None = None,
    estimator: Literal["mean", "median", "iqm"] = "mean",
    overlay: Sequence[Sequence[str]] = (),
    join: Join | None = None,
    restarts: RestartPolicy = "drop",
    join_by: str | None = None,
    exclude: Selection = None,
) -> Explorer:
    """Return a widget with lists of runs and tags, charts, a table, and panels for other kinds.

    Its ``frame`` is the selection at full resolution, its ``code`` is the Python that reproduces
    the view, and ``to_html`` writes it as one file. ``runs`` and ``tags`` are its pickers. The
    other options but ``interval``, ``join_by`` and ``exclude`` are attributes too, which can be
    set and observed. Without the ``notebook`` extra it cannot be displayed, and all else works.

    Parameters
    ----------
    source : path, Logs or DataFrame
        A path may be empty or missing: the explorer waits for logs. To pass options such as
        ``storage_options``, open a ``Logs``.
    runs, tags : str, compiled regex, or list of these, optional
        The first selection. By default the 20 latest runs, and four tags, losses first.
    smoothing : float
        From 0 to 0.999, as in ``df.tb.smooth``.
    x : str
        "step", "elapsed", "active", "wall_time", or a tag such as "epoch".
    logy, logx : bool
    hue : str or list of str, optional
        The hyperparameters to colour the runs by. Each combination of values gets a colour.
    band : bool or str
        With ``hue``, draw each colour's centre and a band instead of its runs. True is a 95%
        interval; the others are those of ``df.tb.plot``.
    live : bool, optional
        Follow the logs as they grow. By default, if there are none yet, or if one was written to
        in the last five minutes.
    interval : float
        Seconds between two looks at the files, while live.
    ylim : "robust", optional
        Fit the y axes to the bulk of the values, and leave outliers beyond them.
    estimator : {"mean", "median", "iqm"}
        The centre of a band.
    overlay : list of lists of str
        Tags that share a chart when they are selected.
    join, restarts, join_by, exclude
        As for ``read_tfevents``. By default a ``Logs`` is joined as it was opened.

    Examples
    --------
    >>> view = tbframe.explore("logs/*", tags="val/loss", smoothing=0.6, hue="optimizer")
    >>> view.frame.shape
    (492, 7)
    >>> print(view.code)
    import tbframe
    <BLANKLINE>
    selection = tbframe.read_tfevents('logs/*', hparams=['optimizer'], tags=['val/loss'])
    selection = selection.tb.smooth(0.6)
    figure = selection.tb.plot(
        hue='optimizer',
        palette={'adam': '#3b82f6', 'sgd': '#e8710a'},
    )
    >>> view.close()
    """
    check_choice("live", live, (None, True, False))
    check_interval(interval)
    origin = origin_of(source, "explore")
    grouping = {"join_by": join_by, "exclude": exclude}
    given = {name: value for name, value in grouping.items() if value is not None}
    if isinstance(origin, FrameOrigin):
        origin.check_drawable()
        if given:
            raise ValueError(f"A frame is read already. Pass {min(given)}= to read_tfevents.")
    else:
        if given:
            origin.snapshot = origin.snapshot.regrouped(**given)
        origin.read_as(origin.join if join is None else join, restarts)
        join = origin.join
    session = FileExplorer(
        origin,
        selectors(runs, "run"),
        selectors(tags, "tag"),
        live=live,
        interval=interval,
        join=join or False,
        restarts=restarts,
        smoothing=smoothing,
        x=x,
        logx=logx,
        logy=logy,
        ylim=ylim,
        hue=hue,
        band=band,
        estimator=estimator,
        overlay=overlay,
    )
    if find_spec("anywidget") is None:
        return cast("Explorer", session)
    from tbframe._explorer.hosts.notebook import Explorer

    return Explorer(session, may_go_live=live is None)
