"""The Audio panel: each run's latest clips of one tag, up to a step."""

from typing import Any

from tbframe._explorer.panels.focus import by_step, media
from tbframe._explorer.panels.panel import Panel
from tbframe._explorer.view import Scene


def content(scene: Scene) -> dict[str, Any]:
    return by_step(scene, "audio", media)


PANEL = Panel(place=60, kind="audio", content=content)
