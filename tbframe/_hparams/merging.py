"""Make one set of values of several sources."""

from collections.abc import Iterable
from typing import Any

from tbframe._events import HPARAMS_TAG
from tbframe._hparams.summaries import TEXT_TAGS
from tbframe._hparams.values import Values, number

_AS_LIST = str.maketrans("()", "[]")


def merged(logged: dict[str, Values], config: Values, *, is_overwritten: bool = False) -> Values:
    """One folder's summaries, by tag, and its config files as one.

    The plugin wins, then the files, then the texts. Files that a later training may have
    overwritten come last.
    """
    if not logged:
        return config
    texts = [logged[tag] for tag in TEXT_TAGS if tag in logged]
    others = earlier_winning([*texts, config] if is_overwritten else [config, *texts])
    if not (plugin := logged.get(HPARAMS_TAG)) or not others:
        return plugin or others
    # Lightning and Ray log their config file to the plugin too, joining keys with slashes and
    # losing the types. That is one hyperparameter, and the file has it better.
    typed = {}
    for key, value in plugin.items():
        key = dotted if (dotted := key.replace("/", ".")) in others else key
        typed[key] = others[key] if key in others and _is_same(value, others[key]) else value
    return earlier_winning([typed, others])


def completed(values: Values, job: Values) -> Values:
    """Add what a whole job's config says to the part of it that a logger stated."""
    dotted = {key.replace("/", ".") for key in values}
    return values | {key: value for key, value in job.items() if key not in dotted}


def earlier_winning(sources: Iterable[Values]) -> Values:
    """The result may be one of the sources, so it is not to be changed."""
    values: Values = {}
    for source in filter(None, sources):
        values = values | source | values if values else source
    return values


def _is_same(logged: Any, original: Any) -> bool:
    return bool(logged == original) or (
        isinstance(logged, str)
        and (number(logged) == original or logged.translate(_AS_LIST) == str(original))
    )
