"""What the key of a setting says about it, and what the look of its value does."""

import re
from functools import lru_cache
from typing import Literal

from tbframe._conventions import people
from tbframe._conventions.patterns import EVERYONE, REMEMBERED, any_of, compiled

Role = Literal["resume", "checkpoint", "output", "name", "job id", "length", "incidental", "input"]

RESUME_SWITCHES = tuple(each.resume_switch for each in EVERYONE if each.resume_switch)

_LENGTHS = {key: unit for each in EVERYONE for key, unit in each.lengths.items()}
_OVERWRITTEN = {key: value for each in EVERYONE for key, value in each.overwritten.items()}
#: The first that fits a key is its role.
_ROLES: dict[Role, str] = {
    "resume": any_of(key for each in EVERYONE for key in each.resume_paths),
    "checkpoint": people.CHECKPOINTS,
    "output": people.OUTPUTS,
    "name": any_of(people.NAMES),
    "job id": people.JOB_IDS,
    "incidental": any_of(key for each in EVERYONE for key in each.incidental),
    "input": people.INPUTS,
}


@lru_cache(REMEMBERED)
def role_of(key: str) -> Role | None:
    """What a key says about the job, if it is one of those that jobs usually have."""
    if length_unit(key):
        return "length"
    return next((role for role, pattern in _ROLES.items() if _is(key, pattern)), None)


@lru_cache(REMEMBERED)
def is_incidental(key: str) -> bool:
    """Whether the jobs of one training may differ in it, whatever its values."""
    return role_of(key) not in (None, "input", "checkpoint")


@lru_cache(REMEMBERED)
def length_unit(key: str) -> str | None:
    """The unit in which it plans a training's length: "steps", "epochs" or another. Else None."""
    if _is_aside(key):
        return None
    return next((unit for pattern, unit in _LENGTHS.items() if _is(key, pattern)), None)


@lru_cache(REMEMBERED)
def is_batch_size(key: str) -> bool:
    """Whether it is the training's batch size or a factor of it, and so changes a step's worth."""
    return _is(key, people.BATCH_SIZES) and not _is_aside(key)


@lru_cache(REMEMBERED)
def is_seed(key: str) -> bool:
    return _is(key, people.SEEDS)


@lru_cache(REMEMBERED)
def is_task(key: str) -> bool:
    """Whether it names the environment or the data set, across which scores do not compare."""
    return _is(key, people.TASKS)


def is_per_writer(key: str) -> bool:
    """Whether each of a job's parallel writers has its own."""
    return _is(key, people.PER_WRITER)


def is_usual_argument(key: str) -> bool:
    """Whether a text under this tag is likely to be one of a job's arguments."""
    return _is(key, people.ARGUMENTS)


def is_usual_in_paths(key: str) -> bool:
    """Whether people often put it in a folder's name."""
    return bool(compiled(people.PATH_KEYS).fullmatch(key))


def name_priority(key: str) -> int:
    """Of the keys whose role is "name", the lowest is the one that best tells a training."""
    return next(at for at, pattern in enumerate(people.NAMES) if _is(key, pattern))


def is_overwritten(key: str, value: str) -> bool:
    """Whether this is what a framework's resume puts in place of a real setting."""
    return key in _OVERWRITTEN and bool(compiled(_OVERWRITTEN[key]).fullmatch(value))


def has_time(value: str) -> bool:
    return bool(compiled(people.TIME).search(value))


def has_job_id(value: str) -> bool:
    return bool(compiled(people.JOB_ID).search(value))


def is_host(value: str) -> bool:
    return bool(compiled(people.HOST).fullmatch(value))


def is_checkpoint_path(value: str) -> bool:
    """Whether it names a file or a folder, and not a model such as ``google/flan-t5-base``."""
    return bool(compiled(f"{people.CHECKPOINT_FILE}|{people.CHECKPOINT_STEP}").search(value))


def without_addresses(value: str) -> str:
    """``<function gelu at 0x7f3a5c1d2e50>`` is the same function at any other address."""
    return compiled(people.ADDRESS).sub("", value) if "0x" in value else value


def _is_aside(key: str) -> bool:
    return _is(key, rf"({people.ASIDES})\..*")


def _is(key: str, pattern: str) -> bool:
    dotted = re.sub("[- ]", "_", key.lower().replace("/", "."))
    bare = compiled(rf"^(({people.WRAPPERS})\.)+").sub("", dotted)
    return bool(compiled(rf"(.*\.)?({pattern})").fullmatch(bare))
