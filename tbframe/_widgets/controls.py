"""The explorer's toolbar, whose controls mirror the explorer's traits."""

from collections.abc import Sequence
from typing import Any

import ipywidgets
import traitlets

from tbframe._util.messages import printable
from tbframe._widgets.markup import styled

X_AXES = ("step", "elapsed", "active")
MOST_SMOOTHING = 0.999


class Toolbar:
    def __init__(self, explorer: Any, *, has_files: bool) -> None:
        self._explorer = explorer
        self._offering = False
        self._hue = styled(ipywidgets.Dropdown(description="Colour"), "tbframe-hue")
        self._hue.observe(self._on_hue, "value")
        controls = {
            "smoothing": ipywidgets.FloatSlider(
                description="Smoothing", max=MOST_SMOOTHING, step=0.001, readout_format=".3f",
                continuous_update=False,
            ),
            "x": ipywidgets.Dropdown(description="X", options=X_AXES),
            "logy": ipywidgets.Checkbox(description="Log y", indent=False),
            "band": ipywidgets.Checkbox(
                description="Band", indent=False, tooltip="Each colour's mean and its 95% interval"
            ),
            "live": ipywidgets.ToggleButton(description="Live", tooltip="Follow the logs"),
        }  # fmt: skip
        for name, control in controls.items():
            styled(control, f"tbframe-{name}")
            traitlets.link((explorer, name), (control, "value"))
        self._band = controls["band"]
        reload = ipywidgets.Button(description="Reload", tooltip="Look at the logs once")
        reload.on_click(lambda _: explorer.refresh())
        *drawing, band, live = controls.values()
        files = styled(ipywidgets.HBox([reload, live]), "tbframe-files")
        files.layout.display = None if has_files else "none"
        self.widget = styled(ipywidgets.HBox([*drawing, self._hue, band, files]), "tbframe-bar")

    def offer(self, hparams: Sequence[str], hue: str | None) -> None:
        """List the hyperparameters to colour by. New options reset a dropdown, unasked."""
        names = dict.fromkeys([*hparams, *([] if hue is None else [hue])])
        self._offering = True
        try:
            with self._hue.hold_sync():
                self._hue.options = (("by run", ()), *((printable(n), (n,)) for n in names))
                self._hue.value = () if hue is None else (hue,)
        finally:
            self._offering = False
        self._band.disabled = hue is None

    def _on_hue(self, change: Any) -> None:
        if not self._offering:
            self._explorer.hue = next(iter(change["new"] or ()), None)
