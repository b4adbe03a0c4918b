"""The Audio panel: each run's latest clips of one tag, up to a step."""

from typing import Any

from tbframe._widgets.panels.focus import by_step, media
from tbframe._widgets.view import Scene


def content(scene: Scene) -> dict[str, Any]:
    return by_step(scene, "audio", media)
