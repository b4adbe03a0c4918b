"""``tbframe plot``: curves in the terminal, or as a picture."""

import math
import os
import sys
import time
from argparse import Namespace
from dataclasses import replace

import pandas as pd

from tbframe import _analysis
from tbframe._accessor import TensorBoardAccessor
from tbframe._analysis import OWN_COLUMNS, X_AXES, free_name
from tbframe._charts import chart_of
from tbframe._cli.arguments import PICTURES
from tbframe._cli.commands import follower_of, query_of, unopened
from tbframe._cli.drawing import Screen, draw
from tbframe._cli.output import local_file, whole_or_not_at_all
from tbframe._cli.terminal import CLEAR, complain, complaint
from tbframe._query import Query, open_scan
from tbframe._util.messages import printable, require, warnings_to

_RESIZE_SECONDS = 0.2


def plot(arguments: Namespace) -> None:
    output, x = arguments.output, arguments.x
    if output and os.path.splitext(local_file(output))[1].lower() not in PICTURES:
        raise ValueError(f"{output!r} names no known format. End it in {', '.join(PICTURES)}.")
    if arguments.logx and x == "wall_time":
        raise ValueError("--logx does not go with -x wall_time. Use -x elapsed.")
    query = replace(query_of(arguments), hparams=arguments.by or False)
    if x not in X_AXES and query.tags:
        query = replace(query, tags=[*query.tags, x])
    # Warnings go below the chart, which would push them off the screen.
    said: list[Warning] = []
    try:
        with warnings_to(said.append):
            if arguments.follow:
                _follow(arguments, query, said)
            else:
                with open_scan(unopened(arguments), query, first=True) as scan:
                    frame = scan.frame()
                if frame.empty:
                    raise ValueError("No scalars are selected. 'tbframe ls' lists what there is.")
                _show(frame, arguments, said)
    finally:
        _report(said)


def _follow(arguments: Namespace, query: Query, said: list[Warning]) -> None:
    """Draw again whenever the rows or the terminal's size change."""
    timeout = math.inf if arguments.timeout is None else arguments.timeout
    with follower_of(arguments, query) as follower:
        frame, drawn_on = follower.frame, None
        changed = looked = time.monotonic()
        while True:
            if drawn_on != (screen := Screen.of_stdout()):
                drawn_on = screen
                if screen.height and not arguments.output:
                    print(CLEAR, end="")
                _show(frame, arguments, said)
                _report(said)
            wait = min(looked + arguments.interval, changed + timeout) - time.monotonic()
            time.sleep(min(max(wait, 0), _RESIZE_SECONDS))
            if wait <= _RESIZE_SECONDS:
                looked = time.monotonic()
                if update := follower.poll():
                    frame, drawn_on, changed = update.apply(frame), None, looked
                elif looked >= changed + timeout:
                    return


def _show(frame: pd.DataFrame, arguments: Namespace, said: list[Warning]) -> None:
    if frame.empty:
        print("Waiting for scalars", file=sys.stderr)
        return
    for name in arguments.by or ():
        if name not in frame.columns:
            raise ValueError(f"No run has the hyperparameter {name!r}, which --by names.")
    x = arguments.x
    if x not in X_AXES:
        frame = _analysis.with_tag(frame, x, interpolate=True)
        frame, x = frame[frame["tag"] != x], free_name(x, "tag", OWN_COLUMNS)
        if frame.empty:
            raise ValueError(f"-x {arguments.x} leaves no other tag to draw. Add one with --tags.")
    if arguments.smooth:
        frame = _analysis.smooth(frame, arguments.smooth)
    if arguments.output:
        _save(frame, x, arguments)
        return
    chart = chart_of(frame, x=x, hue=arguments.by or (), check_pooling=True)
    screen = Screen.of_stdout()
    if screen.height:
        lines = sum(math.ceil(len(complaint("warning", str(w))) / screen.width) for w in said)
        # One more line is the prompt's.
        screen = screen._replace(height=screen.height - 1 - min(lines, screen.height // 3) or 1)
    print("\n".join(draw(chart, screen, logx=arguments.logx, logy=arguments.logy)), flush=True)


def _save(frame: pd.DataFrame, x: str, arguments: Namespace) -> None:
    require("matplotlib", "notebook").use("agg")  # A forwarded display must not open a window.
    output = arguments.output
    figure = TensorBoardAccessor(frame).plot(
        x=x, hue=arguments.by, logx=arguments.logx, logy=arguments.logy
    )
    try:
        with whole_or_not_at_all(output) as file:
            figure.savefig(file, format=os.path.splitext(output)[1][1:].lower(), dpi=150)
    finally:
        require("matplotlib.pyplot", "notebook").close(figure)
    print(f"Wrote {printable(output)}", file=sys.stderr)


def _report(said: list[Warning]) -> None:
    while said:
        complain("warning", str(said.pop(0)))
