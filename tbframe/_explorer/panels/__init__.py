"""The explorer's panels.

A panel is a file here that has a ``PANEL``, and its namesake in page/panels, which calls
``addPanel`` and draws the content. No list names them. audio.py and audio.js are the shortest pair.
"""

import importlib
import pkgutil
from typing import Any

from tbframe._explorer.panels.panel import Panel
from tbframe._explorer.survey import Survey
from tbframe._explorer.view import Scene

_PANELS: dict[str, Panel] = {
    file.name: module.PANEL
    for file in pkgutil.iter_modules(__path__)
    if hasattr(module := importlib.import_module(f"{__name__}.{file.name}"), "PANEL")
}


def panels_for(survey: Survey) -> list[str]:
    """Those that have something to show, in the order of their tabs."""
    names = [
        name
        for name, panel in _PANELS.items()
        if panel.kind in {*survey.kinds, None} and (survey.differing or not panel.needs_hparams)
    ]
    names.sort(key=lambda name: (_PANELS[name].kind != survey.kind, _PANELS[name].place))
    return names if any(_PANELS[name].kind for name in names) else ["charts", *names]


def content_of(panel: str, scene: Scene) -> dict[str, Any]:
    return _PANELS[panel].content(scene)
