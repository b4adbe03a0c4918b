"""The explorer's panels. Each makes the content that its namesake in page/panels draws."""

from collections.abc import Callable
from typing import Any

from tbframe._explorer.panels import (
    audio,
    charts,
    code,
    histograms,
    images,
    pr_curves,
    sweep,
    table,
    text,
)
from tbframe._explorer.sources import Survey
from tbframe._explorer.view import Scene

#: In the order of their tabs: the kind that each panel needs, and what makes its content.
PANELS: dict[str, tuple[str | None, Callable[[Scene], dict[str, Any]]]] = {
    "charts": ("scalars", charts.content),
    "table": ("scalars", table.content),
    "sweep": ("scalars", sweep.content),
    "histograms": ("histograms", histograms.content),
    "images": ("images", images.content),
    "audio": ("audio", audio.content),
    "text": ("text", text.content),
    "pr_curves": ("pr_curves", pr_curves.content),
    "code": (None, code.content),
}


def panels_for(survey: Survey) -> list[str]:
    """Those that have something to show, the one to open first at the head."""
    names = [name for name, (kind, _) in PANELS.items() if kind in survey.kinds]
    names = [name for name in names if name != "sweep" or survey.differing]
    names.sort(key=lambda name: PANELS[name][0] != survey.kind)
    return [*(names or ["charts"]), "code"]


def content_of(panel: str, scene: Scene) -> dict[str, Any]:
    return PANELS[panel][1](scene)
