"""Which differences in hyperparameters make two trainings, and what they say of a resume."""

import re
from collections import defaultdict
from functools import lru_cache
from typing import Any, NamedTuple

from tbframe import _conventions as conventions
from tbframe._conventions import Role, role_of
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
    real = _keys_by_role(tuple(values))[None]
    own, outputs, resumed = _own_folder(folder), _outputs(values), resume_of(values).paths
    found = {}
    for key in real:
        value = values[key]
        if isinstance(value, str):
            if _looks_incidental(key, value) or _is_own_path(key, value, own, outputs, resumed):
                continue
        elif value != value or conventions.is_secret(key, value):  # NaN differs from itself.
            continue
        found[key] = _without_addresses(value)
    return found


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
    keys = _keys_by_role(tuple(values))
    paths = [
        _slashed(value)
        for key in keys["resume"] + keys["checkpoint"]
        if isinstance(value := values[key], str) and _is_resume_path(key, value)
    ]
    return Resume(list(dict.fromkeys(paths)), None, is_refused=False)


def stated_name(values: Values) -> str | None:
    """The name that a person gave the training, which all of its jobs then share."""
    keys = _keys_by_role(tuple(values))
    if not (named := [key for key in keys["name"] if values[key] is not None]):
        return None
    name = _slashed(str(values[min(named, key=conventions.name_priority)]))
    is_path = re.match(r"[/.~]|\w+:/", name) or name in _outputs(values)
    ids = {str(values[key]) for key in keys["job id"]} - {name}
    is_of_one_job = (
        conventions.has_time(name)
        or conventions.has_job_id(name)
        or not ids.isdisjoint(re.split(r"[\W_]", name))
    )
    return None if is_path or is_of_one_job else name or None


@lru_cache(maxsize=64)
def _keys_by_role(keys: tuple[str, ...]) -> dict[Role | None, list[str]]:
    """Under None are all those that may be real settings. A sweep's jobs have the same keys."""
    found: dict[Role | None, list[str]] = defaultdict(list)
    for key in keys:
        if role := role_of(key):
            found[role].append(key)
        if not conventions.is_incidental(key):
            found[None].append(key)
    return found


def _among(keys: list[str], values: Values) -> Values:
    """The ``settings`` among some keys. Outputs and resume paths help to tell those."""
    helping = _keys_by_role(tuple(values))
    return settings({key: values[key] for key in keys + helping["output"] + helping["resume"]})


@lru_cache(maxsize=1 << 12)
def _looks_incidental(key: str, value: str) -> bool:
    is_credential = value == conventions.HIDDEN or conventions.is_secret(key, value)
    if is_credential or conventions.is_overwritten(key, value):
        return True
    return role_of(key) != "input" and (conventions.has_time(value) or conventions.is_host(value))


def _is_own_path(key: str, value: str, own: str, outputs: list[str], resumed: list[str]) -> bool:
    """Whether it leads into the job's own folder, or to what the job goes on from."""
    path = _slashed(value)
    if path in resumed or (own and own in f"/{path}/"):
        return True
    if "/" not in path or role_of(key) == "input":
        return False
    return any("/" in output and f"{path}/".startswith(f"{output}/") for output in outputs)


def _is_resume_path(key: str, value: str) -> bool:
    if role_of(key) == "checkpoint":
        return conventions.is_checkpoint_path(value)
    return (
        role_of(key) == "resume" and bool(value) and typed(value.title()) not in (None, True, False)
    )


def _outputs(values: Values) -> list[str]:
    found = [values[key] for key in _keys_by_role(tuple(values))["output"]]
    return [_slashed(value) for value in found if isinstance(value, str)]


def _own_folder(folder: str) -> str:
    """What a path into a job's folder has in it, even if the logs have been moved since.

    The folder's name alone is enough only if it is an id: ``cifar`` may be named for its data.
    """
    parts = _slashed(folder).split("/")
    while parts and (conventions.is_log_folder(parts[-1]) or conventions.is_phase(parts[-1])):
        parts.pop()
    if not any(parts):
        return ""
    if conventions.has_job_id(parts[-1]) or conventions.has_time(parts[-1]):
        return parts[-1]
    return f"/{parts[-2]}/{parts[-1]}/" if parts[1:] else ""


def _slashed(path: str) -> str:
    return path.replace("\\", "/").rstrip("/")


def _without_addresses(value: Any) -> Any:
    if isinstance(value, list):
        return [_without_addresses(each) for each in value]
    if isinstance(value, dict):
        return {key: _without_addresses(each) for key, each in value.items()}
    return conventions.without_addresses(value) if isinstance(value, str) else value
