"""What the names of folders and files say."""

import re
from collections.abc import Iterable
from functools import lru_cache

from tbframe._conventions import people
from tbframe._conventions.frameworks import OTHER_FORMATS
from tbframe._conventions.patterns import EVERYONE, REMEMBERED, any_of, compiled

#: What the names of our own event files hold. One is a whole run, or else one of a run's files with
#: every row, and then the number of its subfolder follows. Its folder joins no other but by hand.
RUN_MARK, PART_MARK = ".tbframe-run", ".tbframe-part"
#: All the settings of such a run, where its other sources would give it different ones.
RUN_SETTINGS = "tbframe-run.json"

#: Paths of config files, from a folder. Where two give the same key, the earlier wins.
CONFIG_NAMES = (*(name for each in EVERYONE for name in each.configs), RUN_SETTINGS)
#: Those that describe a whole job, with how many levels above its logs they may lie.
JOB_CONFIGS = {name: levels for each in EVERYONE for name, levels in each.job_configs.items()}

_EARLIER_ATTEMPTS = any_of(name for each in EVERYONE for name in each.earlier_attempts)
_LOG_FOLDERS = any_of(name for each in EVERYONE for name in each.log_folders)
_SHARED_LOG_FOLDERS = any_of(name for each in EVERYONE for name in each.shared_log_folders)
_WITHIN_JOB = any_of([_LOG_FOLDERS, people.PLAIN_PHASE, people.RANK])
_INSTEAD = {each.instead.name: (each.name, each.instead) for each in EVERYONE if each.instead}


@lru_cache(REMEMBERED)
def is_phase(name: str, *, has_training: bool = True) -> bool:
    """Whether a folder is named after a phase of training, given whether one is beside it."""
    return _is(name, people.PLAIN_PHASE) or (has_training and _is(name, people.NAMED_PHASE))


def is_training_phase(name: str) -> bool:
    """Whether it is the phase that trains: ``train`` or fairseq's ``train_inner``."""
    return _is(name, f"({people.TRAINING})([_-]inner)?")


@lru_cache(REMEMBERED)
def is_log_folder(name: str) -> bool:
    """Whether it only holds the logs of the job above it: ``tensorboard``, ``version_0``."""
    return holds_one_job(name) or _is(name, _SHARED_LOG_FOLDERS)


def holds_one_job(name: str) -> bool:
    """Whether it is a log folder of the kind that a job has just one of: ``tensorboard``."""
    return _is(name, _LOG_FOLDERS)


def levels_in_job(path: str) -> int:
    """How far above a folder of logs its job's folder surely lies: 2 for ``job/tb/version_0``."""
    levels = passed = 0
    while True:
        path, _, name = path.rpartition("/")
        passed += 1
        if path and _is(name, _WITHIN_JOB):
            levels = passed
        elif not (path and _is(name, _SHARED_LOG_FOLDERS)):
            return levels


def may_be_parts(names: Iterable[str]) -> set[str]:
    """Those of many folders' names that are a phase's or a rank's."""
    pattern = f"{people.PLAIN_PHASE}|{people.NAMED_PHASE}|{people.RANK}"
    return set(filter(compiled(pattern, re.IGNORECASE).fullmatch, names))


def rank_of(name: str) -> int | None:
    """The number of the parallel writer whose folder this is, if it is named like one's."""
    found = compiled(people.RANK, re.IGNORECASE).fullmatch(name)
    return int(found[1]) if found else None


def is_earlier_attempt(name: str) -> bool:
    """Whether a framework moves the logs of a job that it resumes into a folder of this name."""
    return bool(compiled(_EARLIER_ATTEMPTS).fullmatch(name))


def is_same_sweep(one: str, other: str) -> bool:
    """Whether two names differ only in numbers or a date, as ``trial1`` and ``trial2`` do."""
    counting = compiled(rf"(?<![A-Za-z])({people.MONTH})(?![a-z])|[0-9]+")
    return counting.sub("", one) == counting.sub("", other)


def may_be_attempts(one: str, other: str) -> bool:
    """Whether two paths differ only as a logger's attempts do, and not in a seed or a value."""
    numbered = compiled(people.NUMBERED_SETTING, re.IGNORECASE)
    return is_same_sweep(one, other) and numbered.findall(one) == numbered.findall(other)


def checkpoint_steps(path: str) -> list[int]:
    """The steps that a path names, as ``checkpoint-500`` and ``epoch=3-step=500.ckpt`` do."""
    found = compiled(people.CHECKPOINT_STEP, re.IGNORECASE).findall(path)
    return [int("".join(groups)) for groups in found]


def other_format(name: str) -> str | None:
    """What a file of this name is and what to do about it, if another logger wrote it."""
    return next(
        (what for form, what in OTHER_FORMATS.items() if compiled(form).fullmatch(name)), None
    )


def instead_of_events(name: str) -> str | None:
    """Likewise, if a framework writes it with TensorBoard logging off. It may have it on, too."""
    if name not in _INSTEAD:
        return None
    framework, instead = _INSTEAD[name]
    return f"what {framework} writes in their place. To log to TensorBoard, {instead.remedy}"


def _is(name: str, pattern: str) -> bool:
    return bool(compiled(pattern, re.IGNORECASE).fullmatch(name))
