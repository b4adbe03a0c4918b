"""The Text panel: each run's latest text of one tag, up to a step."""

from typing import Any

import pandas as pd

from tbframe._explorer.panels.focus import by_step
from tbframe._explorer.panels.panel import Panel
from tbframe._explorer.view import Scene

_MOST_TEXTS = 20
_MOST_CHARACTERS = 20_000


def content(scene: Scene) -> dict[str, Any]:
    return by_step(scene, "text", _texts)


def _texts(rows: pd.DataFrame) -> dict[str, Any]:
    texts = map(_excerpt, rows["value"].iloc[-_MOST_TEXTS:])
    return {"samples": [{"text": text} for text in texts], "count": len(rows)}


def _excerpt(text: str) -> str:
    rest = len(text) - _MOST_CHARACTERS
    return text if rest <= 0 else f"{text[:_MOST_CHARACTERS]}\n… and {rest:,} more characters"


PANEL = Panel(place=70, kind="text", content=content)
