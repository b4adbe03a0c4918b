"""The Images panel: each run's latest images of one tag, up to a step."""

from typing import Any

from tbframe._explorer.panels.focus import by_step, media
from tbframe._explorer.panels.panel import Panel
from tbframe._explorer.view import Scene


def content(scene: Scene) -> dict[str, Any]:
    return by_step(scene, "images", media)


PANEL = Panel(place=50, kind="images", content=content)
