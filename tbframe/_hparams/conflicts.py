"""Which differences in hyperparameters make two trainings, and what they say of a resume."""

import re
from collections.abc import Collection
from typing import Any, NamedTuple

from tbframe import _conventions as conventions
from tbframe._conventions import role_of
from tbframe._hparams.values import Values, typed


class Resume(NamedTuple):
    """What a job's settings say of the job that it goes on from."""

    #: The checkpoints or folders that they name, with forward slashes.
    paths: list[str]
    #: A regex for the name of its folder. Of the siblings that match, the last by name is meant.
    pattern: str | None
    #: Whether a framework says that it goes on from none.
    is_refused: bool


def settings(values: Values, folder: str = "") -> Values:
    """The values that say what was trained: not outputs, times, or limits such as ``max_epochs``.

    ``folder`` is the path of the job's logs, by which paths into the job's own folder are known.
    """
    outputs = _outputs(values)
    own, resumed = _own_folder(folder), resume_of(values).paths
    return {
        key: _without_addresses(value)
        for key, value in values.items()
        if not conventions.is_incidental(key)
        and value == value  # NaN would differ from itself.
        and not (isinstance(value, str) and _looks_incidental(key, value, outputs, own, resumed))
        and not conventions.is_secret(key, value)
    }


def conflicts(one: Values, other: Values, *, parallel: bool = False) -> list[str]:
    """The settings that both state, and differently. ``parallel`` writers each have a rank."""
    differing = [
        key
        for key in one.keys() & other.keys()
        if one[key] != other[key]
        and not conventions.is_incidental(key)
        and not (parallel and conventions.is_per_writer(key))
    ]
    if not differing:
        return []
    one, other = _among(differing, one), _among(differing, other)
    return sorted(key for key in one.keys() & other.keys() if one[key] != other[key])


def resume_of(values: Values) -> Resume:
    """What the resume keys among a job's settings say."""
    pattern = None
    for switch in conventions.RESUME_SWITCHES:
        if switch.key in values and switch.beside in values:
            if values[switch.key] is False:
                return Resume([], None, is_refused=True)
            if switch.pattern and values[switch.key] is True:
                pattern = str(values[switch.pattern])
    # A script's own switch is no veto, as it may resume by itself. Its paths are then not in use.
    if pattern or values.get("resume") is False:
        return Resume([], pattern, is_refused=False)
    paths = [
        _slashed(value)
        for key, value in values.items()
        if isinstance(value, str) and _is_resume_path(key, value)
    ]
    return Resume(list(dict.fromkeys(paths)), None, is_refused=False)


def stated_name(values: Values) -> str | None:
    """The name that a person gave the training, which all of its jobs then share."""
    keys = [key for key, value in values.items() if role_of(key) == "name" and value is not None]
    if not keys:
        return None
    name = _slashed(str(values[min(keys, key=conventions.name_priority)]))
    is_path = re.match(r"[/.~]|\w+:/", name) or name in _outputs(values)
    ids = {str(value) for key, value in values.items() if role_of(key) == "job id"} - {name}
    is_of_one_job = (
        conventions.has_time(name)
        or conventions.has_job_id(name)
        or not ids.isdisjoint(re.split(r"[\W_]", name))
    )
    return None if is_path or is_of_one_job else name or None


def _among(keys: Collection[str], values: Values) -> Values:
    """The ``settings`` among some keys. Outputs and resume paths help to tell those."""
    return settings(
        {key: v for key, v in values.items() if key in keys or role_of(key) in ("output", "resume")}
    )


def _looks_incidental(
    key: str, value: str, outputs: list[str], own: list[str], resumed: list[str]
) -> bool:
    path = _slashed(value)
    if conventions.is_overwritten(key, value) or path in resumed or value == conventions.HIDDEN:
        return True
    if any(mark in f"/{path}/" for mark in own):
        return True
    if role_of(key) == "input":
        return False
    is_output = any("/" in output and f"{path}/".startswith(f"{output}/") for output in outputs)
    return is_output or conventions.has_time(value) or conventions.is_host(value)


def _is_resume_path(key: str, value: str) -> bool:
    if role_of(key) == "checkpoint":
        return conventions.is_checkpoint_path(value)
    return (
        role_of(key) == "resume" and bool(value) and typed(value.title()) not in (None, True, False)
    )


def _outputs(values: Values) -> list[str]:
    return [
        _slashed(v) for key, v in values.items() if role_of(key) == "output" and isinstance(v, str)
    ]


def _own_folder(folder: str) -> list[str]:
    """What a path into a job's folder has in it, even if the logs have been moved since.

    The folder's name alone is enough only if it is an id: ``cifar`` may be named for its data.
    """
    parts = _slashed(folder).split("/")
    while parts and (conventions.is_log_folder(parts[-1]) or conventions.is_phase(parts[-1])):
        parts.pop()
    if not any(parts):
        return []
    if conventions.has_job_id(parts[-1]) or conventions.has_time(parts[-1]):
        return [parts[-1]]
    return [f"/{parts[-2]}/{parts[-1]}/"] if parts[1:] else []


def _slashed(path: str) -> str:
    return path.replace("\\", "/").rstrip("/")


def _without_addresses(value: Any) -> Any:
    if isinstance(value, list):
        return [_without_addresses(each) for each in value]
    if isinstance(value, dict):
        return {key: _without_addresses(each) for key, each in value.items()}
    return conventions.without_addresses(value) if isinstance(value, str) else value
