"""The PR curves panel: each run's latest curve of one tag, up to a step."""

from typing import Any

import numpy as np
import pandas as pd

from tbframe._charts import pr_lines
from tbframe._explorer.panels.focus import by_step
from tbframe._explorer.panels.lines import sent
from tbframe._explorer.panels.panel import Panel
from tbframe._explorer.view import Scene


def content(scene: Scene) -> dict[str, Any]:
    return by_step(scene, "pr_curves", _curve)


def _curve(rows: pd.DataFrame) -> dict[str, Any]:
    line = pr_lines(rows)[1][-1]._replace(run=str(rows["run"].iloc[0]))
    return {"line": sent(line.take(np.flatnonzero(np.isfinite(line.x))))}


PANEL = Panel(place=80, kind="pr_curves", content=content)
