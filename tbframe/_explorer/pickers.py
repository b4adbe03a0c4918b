"""``RunPicker`` and ``TagPicker``. They need ipywidgets alone."""

import html
import re
from collections.abc import Callable
from importlib.resources import files
from typing import Any, cast

import ipywidgets
import pandas as pd
import traitlets

from tbframe._charts import is_missing, label_of
from tbframe._explorer.choices import Choice, RunChoice, TagChoice
from tbframe._explorer.logs_origin import LogsOrigin
from tbframe._explorer.mirror import Mirror
from tbframe._explorer.sources import Readable, origin_of
from tbframe._explorer.survey import Survey
from tbframe._kinds import KINDS, Kind
from tbframe._util.messages import check_choice, printable, warn
from tbframe._util.names import Selection

#: ipywidgets checks a selection in quadratic time. The buttons act on unlisted matches too.
_MOST_LISTED = 1000
_MOST_HPARAMS = 6
_FEWEST_ROWS, _MOST_ROWS = 3, 12

_Action = Callable[[set[str], set[str]], set[str]]
_BUTTONS: dict[str, tuple[str, _Action]] = {
    "All": ("Add the matches to the selection", set.union),
    "None": ("Take the matches out of the selection", set.difference),
    "Invert": ("Invert the selection among the matches", set.symmetric_difference),
    "Only": ("Select the matches and nothing else", lambda _, matches: matches),
}


class Picker(Mirror, ipywidgets.VBox, ipywidgets.ValueWidget):  # type: ignore[misc]
    """A searchable list of names, of which some are selected."""

    value: Any = traitlets.TraitType(())  # Unlike Any, it lets the validator see None.
    search = traitlets.Unicode()
    description = traitlets.Unicode()
    _choice_type: type[Choice]

    def __init__(
        self,
        source: Readable | Choice,
        *,
        value: Selection = None,
        kind: Kind = "scalars",
        **options: Any,
    ) -> None:
        check_choice("kind", kind, KINDS)
        choice = source if isinstance(source, Choice) else self._open(source, value, kind)
        for name in options.keys() & choice.settable:
            setattr(choice, name, options.pop(name))
        self._choice, self._origin, self._noun = choice, choice.origin, choice.noun
        #: The survey that they were made from, and each name's line in the list.
        self._labelled: tuple[Survey | None, dict[str, str]] = None, {}
        self._relisting = False
        self._count = _styled(ipywidgets.HTML(), "tbframe-count")
        self._note = _styled(ipywidgets.HTML(), "tbframe-note")
        self._list = _styled(ipywidgets.SelectMultiple(), "tbframe-list")
        options.setdefault("description", f"{self._noun.capitalize()}s")
        super().__init__(**options)
        self._mirror(choice, choice.settable, choice.origin.lock)
        buttons = _styled(ipywidgets.HBox(list(map(self._button, _BUTTONS))), "tbframe-buttons")
        self.children = [
            _style_sheet(),
            self._count,
            *self._fields(),
            self._list,
            buttons,
            self._note,
        ]
        _styled(
            self, "tbframe-picker", f"tbframe-{self._noun}s", "tex2jax_ignore", "mathjax_ignore"
        )
        self._relist()
        self._list.observe(self._on_click, "value")
        self.observe(self._relist, [*choice.settable, "description"])
        choice.observe(self._relist, "survey")

    def close(self) -> None:
        """Remove the widget from the page. ``value`` and ``frame`` still work."""
        _close_parts(self)
        super().close()

    def _label_all(self) -> dict[str, str]:
        """Every name, in order, with its line in the list."""
        raise NotImplementedError

    @property
    def _labels(self) -> dict[str, str]:
        if self._labelled[0] is not self._origin.survey:
            self._labelled = self._origin.survey, self._label_all()
        return self._labelled[1]

    def _open(self, source: Readable, value: Selection, kind: Kind) -> Choice:
        origin = origin_of(source, type(self).__name__)
        if isinstance(origin, LogsOrigin):
            origin.open(required=True)
        choice = self._choice_type(origin, kind=kind)
        choice.value = value
        return choice

    def _fields(self) -> list[Any]:
        return [self._field("search", f"Search {self._noun}s: text, glob or regex")]

    def _field(self, trait: str, placeholder: str) -> Any:
        field = _styled(ipywidgets.Text(placeholder=placeholder), f"tbframe-{trait}")
        traitlets.link((self, trait), (field, "value"))
        return field

    def _button(self, name: str) -> Any:
        tooltip, action = _BUTTONS[name]

        def press(_: object) -> None:
            with self._origin.lock:
                self.value = action(set(self.value), set(self._choice.matches))

        button = ipywidgets.Button(description=name, tooltip=tooltip)
        button.on_click(press)
        return button

    def _on_click(self, change: Any) -> None:
        with self._origin.lock:
            if self._relisting:
                return
            # A plain click replaces the selection among the matches, listed or not. With Ctrl it
            # toggles one row, or with Shift too adds a range, and the unlisted must stay.
            old, new = set(change["old"]), set(change["new"])
            is_edit = new > old or len(old ^ new) == 1
            kept = set(self.value).difference(old if is_edit else self._choice.matches)
            self.value = kept.union(new).intersection(self._labels)

    def _remarks(self) -> list[str]:
        """What to put under the list."""
        return []

    def _relist(self, _: object = None) -> None:
        with self._origin.lock:
            matches, remarks = self._choice.matches, self._remarks()
            listed, selected = matches[:_MOST_LISTED], set(self.value)
            options = tuple((self._labels[name], name) for name in listed)
            self._relisting = True
            try:
                with self._list.hold_sync():
                    self._list.rows = min(max(len(self._labels), _FEWEST_ROWS), _MOST_ROWS)
                    self._list.options = options
                    self._list.index = [i for i, name in enumerate(listed) if name in selected]
            finally:
                self._relisting = False

            count = f"{len(selected):,} of {len(self._labels):,} selected"
            if hidden := len(selected.difference(matches)):
                count += f", {hidden:,} hidden"
            if len(listed) < len(matches):
                remarks.append(f"The first {len(listed):,} of {len(matches):,} are listed.")
            elif self._labels and not listed:
                remarks.append(f"No {self._noun} matches.")
            self._count.value = f"<b>{_escaped(self.description)}</b><span>{count}</span>"
            self._note.value = "<br>".join(map(_escaped, remarks))


class RunPicker(Picker):
    """A widget for choosing runs. It works with ``interact``, ``link`` and ``observe``.

    Each run shows its last step, the hyperparameters that differ between runs, and a mark if it
    is damaged or still growing.

    Parameters
    ----------
    source : path, Logs or DataFrame
    value : str, compiled regex, or list of these, optional
        The first selection, as for ``runs`` in ``read_tfevents``. By default every run.
    kind : str
        What ``frame`` reads from logs.
    **options
        ``search``, ``where``, and ipywidgets' own, such as ``layout``.

    Attributes
    ----------
    value : tuple of str
        The selected runs, in the order listed. It can be set to names, globs or regexes.
    search : str
        Lists only the runs that contain this text or match it as a glob or a regex.
    where : str
        Lists only the runs that meet conditions such as ``lr<0.01, optimizer=adam|sgd``.

    Examples
    --------
    >>> picker = tbframe.RunPicker("logs/*", value="lr=0.01,*seed=0")
    >>> picker.value
    ('lr=0.01,optimizer=adam,seed=0', 'lr=0.01,optimizer=sgd,seed=0')
    >>> picker.frame["run"].nunique()
    2
    """

    where = traitlets.Unicode()
    _choice_type = RunChoice

    @property
    def frame(self) -> pd.DataFrame:
        """The rows of the selected runs."""
        return self._origin.read(self._choice.kind, self.value, None, warn)

    def _fields(self) -> list[Any]:
        return [*super()._fields(), self._field("where", "Filter by hparam: lr<0.01, seed=0|1")]

    def _label_all(self) -> dict[str, str]:
        survey = self._origin.survey
        hparams = survey.hparams[survey.differing].to_dict("list")
        states = survey.runs[["last_step", "damaged", "growing"]].itertuples()
        labels = {}
        for row, (name, step, damaged, growing) in enumerate(states):
            pairs = [
                f"{key}={label_of(v[row])}" for key, v in hparams.items() if not is_missing(v[row])
            ]
            spelled = set(re.split(r"[,/ ]", name))
            untold = [pair for pair in pairs if pair not in spelled]
            details = [
                "no steps" if is_missing(step) else f"step {step:,}",
                *untold[:_MOST_HPARAMS],
            ]
            if len(untold) > _MOST_HPARAMS:
                details.append("…")
            marks = ("⚠ " if damaged else "") + ("● " if growing else "")
            labels[name] = printable(f"{marks}{name} · {' · '.join(details)}")
        return labels

    def _remarks(self) -> list[str]:
        survey, problem = self._origin.survey, self._choice.problem
        remarks = [problem] if problem else []
        marks = {"damaged": "⚠ damaged", "growing": "● still growing"}
        if key := [text for column, text in marks.items() if survey.runs[column].any()]:
            remarks.append(", ".join(key))
        return remarks


class TagPicker(Picker):
    """A widget for choosing tags. It works with ``interact``, ``link`` and ``observe``.

    Parameters
    ----------
    source : path, Logs or DataFrame
    value : str, compiled regex, or list of these, optional
        The first selection, as for ``tags`` in ``read_tfevents``. By default every tag.
    kind : str
        Which of the logs' tags are listed.
    **options
        ``search``, and ipywidgets' own, such as ``layout``.

    Attributes
    ----------
    value : tuple of str
        The selected tags, in the order listed. It can be set to names, globs or regexes.
    search : str
        Lists only the tags that contain this text or match it as a glob or a regex.

    Examples
    --------
    >>> picker = tbframe.TagPicker("logs/*")
    >>> picker.value = "val/*"
    >>> picker.value
    ('val/accuracy', 'val/loss')
    >>> len(picker.frame)
    984
    """

    _choice_type = TagChoice

    @property
    def frame(self) -> pd.DataFrame:
        """The rows of the selected tags."""
        return self._origin.read(
            self._choice.kind, list(self._origin.survey.runs.index), self.value, warn
        )

    def _label_all(self) -> dict[str, str]:
        total, counts = len(self._origin.survey.runs), cast(TagChoice, self._choice).counts
        return {
            tag: printable(tag if count == total else f"{tag} · {count:,} of {total:,} runs")
            for tag, count in counts.items()
        }


def _styled(widget: Any, *classes: str) -> Any:
    for name in classes:
        widget.add_class(name)
    return widget


def _escaped(text: object) -> str:
    return html.escape(printable(text))


def _style_sheet() -> Any:
    """It also marks whatever takes the focus, as no trait can, so that Jupyter leaves it keys."""
    css = files(__package__).joinpath("pickers.css").read_text(encoding="utf-8")
    mark = (
        "this.closest('.tbframe-picker')?.addEventListener('focusin', "
        "event => event.target.dataset.lmSuppressShortcuts = '')"
    )
    return ipywidgets.HTML(f'<style onload="{mark}">{css}</style>', layout={"display": "none"})


def _close_parts(widget: Any) -> None:
    """Close everything inside a widget: ipywidgets keeps whatever is not closed."""
    for child in getattr(widget, "children", ()):
        _close_parts(child)
        child.close()
    for name in ("layout", "style"):
        if widget.has_trait(name) and widget.trait_has_value(name):
            getattr(widget, name).close()
