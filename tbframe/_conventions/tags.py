"""What the name of a tag says about its values."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Literal

from tbframe._conventions import frameworks, people
from tbframe._conventions.patterns import EVERYONE, REMEMBERED, any_of, compiled, words_of

Phase = Literal["train", "validation", "test"]

#: Tags of text that holds settings. Where two give the same key, the earlier wins.
TEXT_TAGS = tuple(tag for each in EVERYONE for tag in each.texts)

_CLOSING_MARKS = any_of(tag for each in EVERYONE for tag in each.closing_marks)
_CLOSING_SCORES = any_of(tag for each in EVERYONE for tag in each.closing_scores)
_OWN_COUNTERS = {tag: unit for each in EVERYONE for tag, unit in each.own_counters.items()}
_ANY_OWN_COUNTER = any_of(_OWN_COUNTERS)
_OTHER_COUNTERS = {tag: unit for each in EVERYONE for tag, unit in each.other_counters.items()}


@lru_cache(REMEMBERED)
def phase_of(tag: str) -> Phase | None:
    """The data on which a tag was measured, if it says. ``train/val_loss`` is a validation's."""
    if _has(tag, people.TEST):
        return "test"
    if _has(tag, people.VALIDATION):
        return "validation"
    return "train" if _has(tag, people.TRAINING) else None


@lru_cache(REMEMBERED)
def measure_of(tag: str) -> str:
    """What it measures, whatever the phase: the same for ``train_loss_epoch`` and ``Loss/val``."""
    words = map(str.lower, re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[^\W_]", tag))
    return " ".join(word for word in words if not compiled(people.WHEN).fullmatch(word))


@lru_cache(REMEMBERED)
def is_loss(tag: str) -> bool:
    """Whether it is a loss of any phase. ``loss_scale`` and ``losses/approx_kl`` are not."""
    return _measures(tag, people.LOSS)


@lru_cache(REMEMBERED)
def is_whole_loss(tag: str) -> bool:
    """Whether it is the loss, and not one term of it such as ``aux_loss``."""
    return is_loss(tag) and bool(
        compiled(f"(({people.WHOLE_LOSS})( |$))+").fullmatch(words_of(tag))
    )


def is_training_loss(tag: str) -> bool:
    return is_loss(tag) and phase_of(tag) in (None, "train")


@lru_cache(REMEMBERED)
def better_end(tag: str) -> Literal["min", "max"] | None:
    """Whether a loss or a score is better low or high. None if its name does not settle that."""
    is_low, is_high = _measures(tag, people.LOW), _measures(tag, people.HIGH)
    if is_low == is_high:
        return None
    return "min" if is_low else "max"


@lru_cache(REMEMBERED)
def is_headline(tag: str) -> bool:
    """Whether it is a loss or a score, which people look at first."""
    return _measures(tag, f"{people.LOW}|{people.HIGH}|{people.SCORE}")


def is_test_score(tag: str) -> bool:
    return phase_of(tag) == "test" and not is_bookkeeping(tag)


@lru_cache(REMEMBERED)
def is_bookkeeping(tag: str) -> bool:
    """Whether it is about the job and not the model, so that people look at it last."""
    is_listed = tag == frameworks.PLACEHOLDER_TAG or _is(tag, people.BOOKKEEPING)
    return is_listed or is_epoch(tag) or is_timing(tag)


@lru_cache(REMEMBERED)
def is_epoch(tag: str) -> bool:
    """Whether its value is the epoch: ``train/epoch``, but not ``Loss/epoch``."""
    *before, last = words_of(tag).split(" ")
    is_filler = (compiled(people.FILLER).fullmatch(word) for word in before)
    return last in ("epoch", "epochs") and all(is_filler)


@lru_cache(REMEMBERED)
def is_schedule(tag: str) -> bool:
    """Whether separate trainings log the same values under it, as they do a learning rate."""
    return _has(tag, people.SCHEDULE) and not is_headline(tag)


@lru_cache(REMEMBERED)
def is_timing(tag: str) -> bool:
    """Whether it is a duration or a speed, which differs even when a job is repeated exactly."""
    return _has(tag, people.TIMING) and not is_headline(tag) and counter_of(tag) != "seconds"


@lru_cache(REMEMBERED)
def is_closing_mark(tag: str) -> bool:
    """Whether a framework logs it only once a training has ended as it was meant to."""
    return _is(tag, _CLOSING_MARKS)


@lru_cache(REMEMBERED)
def is_closing_score(tag: str) -> bool:
    """Whether a framework adds the best checkpoint's score to this curve, after its end."""
    return _is(tag, _CLOSING_SCORES)


def has_closing_score(tags: Sequence[str]) -> bool:
    """Whether any of them ``is_closing_score``. One search rules out thousands."""
    return bool(compiled(_CLOSING_SCORES).search("\n".join(tags))) and any(
        map(is_closing_score, tags)
    )


@lru_cache(REMEMBERED)
def counter_of(tag: str) -> str | None:
    """What its steps count, such as "batches" or "seconds", if not what the run's others do."""
    counters = _OWN_COUNTERS | _OTHER_COUNTERS
    return next((unit for pattern, unit in counters.items() if _is(tag, pattern)), None)


def counters_of(tags: Sequence[str]) -> list[str]:
    """``counter_of`` each tag, or "". A ``batch_`` tag counts apart only beside ``epoch_`` ones."""
    has_epochs = any(tag.rpartition("/")[2].startswith(frameworks.KERAS_EPOCH) for tag in tags)
    counters = [counter_of(tag) or "" for tag in tags]
    pairs = zip(tags, counters, strict=True)
    return [unit if unit and (has_epochs or per_epoch(tag) == tag) else "" for tag, unit in pairs]


def is_running_total(tag: str) -> bool:
    """Whether its value counts up through a training, as the tokens seen do."""
    return _has(tag, people.TOTALS) and not is_timing(tag) and not is_headline(tag)


@lru_cache(REMEMBERED)
def is_own_counter(tag: str) -> bool:
    """Whether it counts steps of its own, which start again on a resume."""
    return _is(tag, _ANY_OWN_COUNTER)


def is_keras_tag(tag: str) -> bool:
    """Whether Keras's callback writes it. The tag is as written, with no phase before it."""
    return bool(compiled(frameworks.KERAS_TAGS).fullmatch(tag))


def per_epoch(tag: str) -> str:
    """The tag that has for each epoch what this one has for each batch. Any other is itself."""
    return re.sub(f"(^|/){frameworks.KERAS_BATCH}", rf"\1{frameworks.KERAS_EPOCH}", tag)


def _is(tag: str, pattern: str) -> bool:
    return bool(compiled(f"(.*/)?({pattern})").fullmatch(tag))


def _has(tag: str, words: str) -> bool:
    return bool(compiled(rf"\b({words})\b").search(words_of(tag)))


def _measures(tag: str, words: str) -> bool:
    return _has(tag, rf"({words})\b(?!.*\b({people.ABOUT})\b)")
