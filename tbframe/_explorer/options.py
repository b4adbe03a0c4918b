"""The explorer's options as traits, and their checks. ``explore`` documents them."""

import math
from collections.abc import Iterable, Mapping, Sequence
from numbers import Real
from typing import Any, get_args

import traitlets

from tbframe._analysis import BANDS, ESTIMATORS, X_AXES
from tbframe._explorer.frame_origin import FrameOrigin
from tbframe._explorer.logs_origin import LogsOrigin
from tbframe._explorer.view import Range
from tbframe._lineage import Joining, RestartPolicy
from tbframe._util.messages import some

#: In the order in which to set them: a change of axis resets the zoom.
OPTIONS = (
    "join",
    "restarts",
    "smoothing",
    "x",
    "logx",
    "logy",
    "ylim",
    "hue",
    "band",
    "estimator",
    "overlay",
    "x_range",
    "y_ranges",
    "live",
)


class Options(traitlets.HasTraits):
    smoothing = traitlets.Float(0.0, min=0.0, max=0.999)
    x = traitlets.Unicode("step")
    logx = traitlets.Bool(False)
    logy = traitlets.Bool(False)
    ylim: Any = traitlets.Enum(["robust"], None, allow_none=True)
    hue: Any = traitlets.Any(None)
    band: Any = traitlets.Enum([True, False, *BANDS], True)
    estimator: Any = traitlets.Enum(list(ESTIMATORS), "mean")
    overlay: Any = traitlets.Any(())
    join: Any = traitlets.Any(False)
    restarts: Any = traitlets.Enum(get_args(RestartPolicy), "drop")
    live = traitlets.Bool(False)
    #: The zoom, as the lowest and highest x, or None for all of it.
    x_range: Any = traitlets.Any(None)
    #: The zoom along y of those charts that have one, by their first tag.
    y_ranges: Any = traitlets.Dict()


class CheckedOptions(Options):
    """Options that hold only what makes sense for a source."""

    origin: LogsOrigin | FrameOrigin
    is_closed = False

    @property
    def _is_waiting(self) -> bool:
        """Whether there is nothing to draw yet, so that no name can be called wrong."""
        return not self.origin.survey.kinds & {"scalars", "images"}

    @traitlets.validate("x")
    def _check_x(self, proposal: Any) -> Any:
        x, survey = proposal["value"], self.origin.survey
        if x in X_AXES or x in survey.tags("scalars") or self._is_waiting:
            return x
        raise traitlets.TraitError(
            f"x={x!r} is not valid. Use {some(X_AXES)} or a tag: "
            f"{some(list(survey.tags('scalars')))}."
        )

    @traitlets.validate("hue")
    def _check_hue(self, proposal: Any) -> Any:
        hue, survey = proposal["value"], self.origin.survey
        if hue is None:
            return None
        names = list(hue) if _is_list(hue) else [hue]
        if not all(isinstance(name, str) for name in names):
            raise traitlets.TraitError(
                f"hue={hue!r} is not valid. Use the name of a hyperparameter, or a list of them."
            )
        for name in names:
            if name not in survey.hparams.columns and not self._is_waiting:
                known = some(list(survey.hparams), 12) or "none"
                raise traitlets.TraitError(
                    f"hue={name!r} is not a hyperparameter. The runs have {known}."
                )
        return hue if isinstance(hue, str) else tuple(dict.fromkeys(names)) or None

    @traitlets.validate("overlay")
    def _check_overlay(self, proposal: Any) -> tuple[tuple[str, ...], ...]:
        lists = proposal["value"]
        if _is_list(lists) and all(
            _is_list(tags) and all(isinstance(tag, str) for tag in tags) for tags in lists
        ):
            return tuple(map(tuple, lists))
        raise traitlets.TraitError(
            f"overlay={lists!r} is not valid. Use a list of tags for each chart, as in "
            "[['train/loss', 'val/loss']]."
        )

    @traitlets.validate("join", "restarts")
    def _check_reading(self, proposal: Any) -> Any:
        name, value = proposal["trait"].name, proposal["value"]
        if isinstance(self.origin, FrameOrigin) and value != proposal["trait"].default_value:
            raise traitlets.TraitError(f"A frame is read already. Pass {name}= to read_tfevents.")
        return Joining.parse(value).join if name == "join" else value

    @traitlets.validate("live")
    def _check_live(self, proposal: Any) -> bool:
        if proposal["value"] and isinstance(self.origin, FrameOrigin):
            raise traitlets.TraitError("A frame cannot be followed. Explore a path or a Logs.")
        if proposal["value"] and self.is_closed:
            raise traitlets.TraitError("This explorer is closed. Call explore() again.")
        return bool(proposal["value"])

    @traitlets.validate("x_range")
    def _check_x_range(self, proposal: Any) -> Range | None:
        return None if proposal["value"] is None else _range("x_range", proposal["value"])

    @traitlets.validate("y_ranges")
    def _check_y_ranges(self, proposal: Any) -> Mapping[str, Range]:
        return {tag: _range(f"y_ranges[{tag!r}]", ends) for tag, ends in proposal["value"].items()}


def check_interval(interval: object) -> None:
    if (
        isinstance(interval, bool)
        or not isinstance(interval, Real)
        or not 0 < float(interval) < math.inf
    ):
        raise ValueError(f"interval={interval!r} is not valid. Use a number of seconds above 0.")


def _is_list(value: object) -> bool:
    return isinstance(value, Sequence) and not isinstance(value, str)


def _range(name: str, ends: Iterable[Any]) -> Range:
    pair = list(ends) if _is_list(ends) else []
    is_finite = all(isinstance(end, Real) and math.isfinite(end) for end in pair)
    if len(pair) == 2 and is_finite and pair[0] < pair[1]:
        return float(pair[0]), float(pair[1])
    raise traitlets.TraitError(f"{name}={ends!r} is not valid. Use (low, high) or None.")
