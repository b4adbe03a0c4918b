"""The explorer's images: one tag, every selected run, and a slider for the step."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import ipywidgets
import numpy as np
import pandas as pd

from tbframe._analysis import select
from tbframe._analysis.columns import positions
from tbframe._charts.colours import Group
from tbframe._util.messages import printable
from tbframe._widgets.markup import escaped, styled
from tbframe.errors import TbframeError

_MOST_RUNS = 24
_MOST_SAMPLES = 4


class Images:
    def __init__(self, on_change: Callable[[], None]) -> None:
        self._tag = styled(ipywidgets.Dropdown(description="Tag"), "tbframe-image-tag")
        self._slider = ipywidgets.IntSlider(
            description="Step", max=0, readout=False, continuous_update=False
        )
        self._readout = ipywidgets.HTML()
        self._grid = ipywidgets.HTML()
        self._bar = styled(ipywidgets.HBox([self._tag, self._slider, self._readout]), "tbframe-bar")
        self.widget = styled(ipywidgets.VBox([self._bar, self._grid]), "tbframe-images")
        #: The step that was chosen. None is the latest, whichever that comes to be.
        self.step: int | None = None
        self._steps: list[int] = []
        self._on_change = on_change
        self._filling = False
        self._tag.observe(self._on_control, "value")
        self._slider.observe(self._on_control, "value")

    def fill(
        self, tags: Sequence[str], read: Callable[[str], pd.DataFrame], groups: Mapping[str, Group]
    ) -> None:
        """Show each run's latest images up to the step, loading only those."""
        self._filling = True
        try:
            chosen = self._tag.value
            self._tag.options = tuple((printable(tag), tag) for tag in tags)
            self._tag.value = chosen if chosen in tags else next(iter(tags), None)
            rows = read(self._tag.value) if tags else None
            self._bar.layout.display = None if tags else "none"
            if rows is None or rows.empty:
                self._grid.value = '<div class="tbframe-note">The selection has no images.</div>'
                return
            self._steps = np.unique(positions(rows, "step")).tolist()
            wanted = self._steps[-1] if self.step is None else self.step
            place = max(int(np.searchsorted(self._steps, wanted, "right")) - 1, 0)
            self._slider.max, self._slider.value = len(self._steps) - 1, place
        finally:
            self._filling = False
        self._readout.value = f"{self._steps[place]:,}"
        latest = select(rows[rows["step"] <= self._steps[place]], steps="last")
        runs = list(latest.groupby("run", observed=True, sort=False))
        cards = [_card(str(run), images, groups[str(run)]) for run, images in runs[:_MOST_RUNS]]
        note = f"The first {_MOST_RUNS} of {len(runs):,} runs are shown." * (len(runs) > _MOST_RUNS)
        grid = f'<div class="tbframe-cards">{"".join(cards)}</div>'
        self._grid.value = f'{grid}<div class="tbframe-note">{note}</div>'

    def _on_control(self, change: Any) -> None:
        if self._filling:
            return
        if change["owner"] is self._slider:
            place = self._slider.value
            self.step = self._steps[place] if place < len(self._steps) - 1 else None
        self._on_change()


def _card(run: str, images: pd.DataFrame, group: Group) -> str:
    parts = []
    for image in images["value"].iloc[:_MOST_SAMPLES]:
        try:
            parts.append(image._repr_html_())
        except (TbframeError, OSError) as error:
            parts.append(f'<div class="tbframe-failure">{escaped(error)}</div>')
    name = re.sub("[,/_]", r"\g<0><wbr>", escaped(run))
    caption = f"step {images['step'].iloc[0]:,}"
    caption += f", {_MOST_SAMPLES} of {len(images):,} samples" * (len(images) > _MOST_SAMPLES)
    return (
        f'<figure style="border-color:{group.colour}"><div>{"".join(parts)}</div><figcaption>'
        f"{name}<br><span>{caption}</span></figcaption></figure>"
    )
