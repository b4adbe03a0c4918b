"""The page's colours: distinct among the runs or groups shown, and kept while that allows."""

from collections.abc import Sequence
from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd

from tbframe._analysis import Floats
from tbframe._charts.labels import group_rows
from tbframe._util.messages import printable

_FIRST = (
    "#3b82f6 #e8710a #22a355 #e5484d #9b6bdf #0e9fb2 "
    "#e566b3 #ab9000 #a2643c #7f8b9c #5c7f1c #bd2fc4"
)
_PALETTE_SIZE = 120
#: Up to this many can all be told apart, so one that is too like another is changed.
_MOST_DISTINCT = 20
#: Between these luminances a line has WCAG's contrast of 3 to 1, on a white page and a dark one.
_DARKEST, _LIGHTEST = 0.15, 0.3


class Group(NamedTuple):
    """What a colour stands for: one run, or the runs that share a hyperparameter."""

    #: The run's name or the hyperparameter's value, as the ``palette`` of ``plot`` takes it.
    key: str
    label: str
    colour: str


class Colours:
    def __init__(self) -> None:
        #: For runs (None) and for each hyperparameter: each key's latest place in the palette, and
        #: the keys that were shown last time, those shown for longest first.
        self._places: dict[str | None, dict[str, int]] = {}
        self._shown: dict[str | None, list[str]] = {}

    def groups(
        self, runs: Sequence[str], shown: Sequence[str], hue: str | None, hparams: pd.DataFrame
    ) -> dict[str, Group]:
        """The group of each of these runs, in the legend's order."""
        keys = {run: run for run in runs}
        if hue is not None:
            _, values, numbers = group_rows(hparams, [hue], missing="none")
            ordered = numbers.argsort(kind="stable")
            keys = {
                hparams.index[i]: values[numbers[i]] for i in ordered if hparams.index[i] in keys
            }
        places = self._places.setdefault(hue, {})
        visible, before = set(shown), self._shown.get(hue, [])
        now = dict.fromkeys(key for run, key in keys.items() if run in visible)
        self._shown[hue] = list(dict.fromkeys([*(key for key in before if key in now), *now]))
        _assign(self._shown[hue], places)
        names = _palette()[0]
        return {
            run: Group(
                key, key if hue is None else printable(f"{hue}={key}"), names[places.get(key, 0)]
            )
            for run, key in keys.items()
        }


def _assign(keys: list[str], places: dict[str, int]) -> None:
    """Let each key keep its place unless an earlier one is too like it, and place the others."""
    distances = _palette()[1]
    least = distances[_MOST_DISTINCT - 1, : _MOST_DISTINCT - 1].min()
    first = len(_FIRST.split())
    least = min(least, np.sort(distances[:first, :first])[:, 1].min())
    room = least if len(keys) <= _MOST_DISTINCT else 1e-9
    #: For each colour of the palette, how far it is from the nearest one that is taken.
    free = np.full(_PALETTE_SIZE, np.inf)
    unplaced = []
    for key in keys:
        if key in places and (free[places[key]] >= room or not free.any()):
            free = np.minimum(free, distances[places[key]])
        else:
            unplaced.append(key)
    for at, key in enumerate(unplaced):
        # The first colour with room around it, or the one with most. Once all are taken, any.
        places[key] = int(np.minimum(free, least).argmax()) if free.any() else at % _PALETTE_SIZE
        free = np.minimum(free, distances[places[key]])


@cache
def _palette() -> tuple[list[str], Floats]:
    """The colours, each as far as can be from those before it, and the distances between them."""
    chosen = [list(bytes.fromhex(name[1:])) for name in _FIRST.split()]
    cube = np.array(list(product(range(0, 256, 17), repeat=3)), float)
    luminance = _linear(cube) @ [0.2126, 0.7152, 0.0722]
    spread = np.ptp(cube, axis=1)  # Neither grey nor glaring.
    cube = cube[(luminance > _DARKEST) & (luminance < _LIGHTEST) & (spread > 50) & (spread < 230)]
    candidates = _oklab(cube)
    nearest = _distances(candidates, _oklab(np.array(chosen, float))).min(axis=1)
    while len(chosen) < _PALETTE_SIZE:
        best = int(nearest.argmax())
        chosen.append(cube[best].astype(int).tolist())
        nearest = np.minimum(nearest, _distances(candidates, candidates[[best]])[:, 0])
    points = _oklab(np.array(chosen, float))
    return [f"#{bytes(rgb).hex()}" for rgb in chosen], _distances(points, points)


def _distances(some: Floats, others: Floats) -> Floats:
    return np.asarray(np.linalg.norm(some[:, None] - others, axis=2))


def _linear(rgb: Floats) -> Floats:
    """The light, from 0 to 1, that sRGB's values from 0 to 255 stand for."""
    share = rgb / 255
    return np.where(share <= 0.04045, share / 12.92, ((share + 0.055) / 1.055) ** 2.4)


def _oklab(rgb: Floats) -> Floats:
    """Björn Ottosson's colour space, in which distance is about what the eye sees."""
    to_cones = [[0.4122, 0.5363, 0.0514], [0.2119, 0.6807, 0.1074], [0.0883, 0.2817, 0.6300]]
    to_lab = [[0.2105, 0.7936, -0.0041], [1.9780, -2.4286, 0.4506], [0.0259, 0.7828, -0.8087]]
    return np.asarray(np.cbrt(_linear(rgb) @ np.transpose(to_cones)) @ np.transpose(to_lab))
