"""What the page says above its panel: failures, warnings, and why there is nothing to see."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from tbframe._explorer.logs_origin import LogsOrigin
from tbframe._explorer.view import Scene
from tbframe._util.messages import plural, some

_MOST_WARNINGS = 4


class Failures:
    """Keeps what a callback would otherwise lose in the kernel's log."""

    def __init__(self) -> None:
        self._by_task: dict[str, str] = {}

    @contextmanager
    def catching(self, task: str) -> Iterator[None]:
        """Keep a failure of this task, until the task next succeeds."""
        try:
            yield
        except Exception as error:
            self._by_task[task] = f"Could not {task}. {type(error).__name__}: {error}"
        else:
            self._by_task.pop(task, None)

    def messages(self) -> list[str]:
        return list(self._by_task.values())


def notices_of(
    scene: Scene, failures: Failures, selected_tags: Sequence[str], x: str, live: bool
) -> dict[str, Any]:
    """Call it once the panels have read their rows."""
    warnings = list(dict.fromkeys(map(str, scene.warnings)))[-_MOST_WARNINGS:]
    if x != scene.view.x and scene.view.tags:
        warnings.append(f"No selected run has logged {x!r}, so the x axis is the step.")
    return {
        "failures": failures.messages(),
        "warnings": warnings,
        "status": _scope(scene) if scene.is_report else _status(scene, selected_tags, live),
    }


def text_left_out(tags: Sequence[str]) -> str:
    if not tags:
        return ""
    return (
        f"The logged text of {some(tags, 3)} is left out, since text can hold secrets. "
        "To include it, name its tags in to_html(text=...) or --text."
    )


def _status(scene: Scene, selected_tags: Sequence[str], live: bool) -> str:
    origin, view = scene.origin, scene.view
    if origin.survey.runs.empty and isinstance(origin, LogsOrigin):
        remedy = "" if live else " Press Reload or Live to look again."
        return f"Waiting for event files in {origin}.{remedy}"
    if not origin.survey.tags(view.kind):
        return "There are no scalars or images" + (" yet." if live else ".")
    if not view.runs or not selected_tags:
        return f"Select some {'tags' if view.runs else 'runs'}."
    return "" if view.tags else "The selected runs have none of the selected tags."


def _scope(scene: Scene) -> str:
    survey, view = scene.origin.survey, scene.view
    runs, tags = len(survey.runs), len(survey.tags(view.kind))
    if (len(view.runs), len(view.tags)) == (runs, tags):
        return ""
    return (
        f"This report holds {len(view.runs):,} of {plural(runs, 'run')} and "
        f"{len(view.tags):,} of {plural(tags, 'tag')}."
    )
