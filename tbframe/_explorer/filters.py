"""Narrow a list of names by what was typed: a search, or conditions on hyperparameters.

page/sidebar/filters.js does the same in the page, with the grammar that it is sent from here.
tests/notebook/filter_cases.py holds the two to the same answers.
"""

import difflib
import math
import operator
import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from fnmatch import translate

import numpy as np
import pandas as pd

from tbframe._analysis import Integers, Mask, lay_out
from tbframe._charts import distinct_labels, is_missing
from tbframe._explorer.survey import Survey
from tbframe._util.messages import some

_SIGN = "(?:<=|>=|!=|==|=|<|>)"
_CHOICE = r"""\s*"[^"]*"|\s*'[^']*'|[^=<>|]+"""
_WORD = r"[^\s=<>!,;&|]+"
#: Values hold commas and spaces too, so these part conditions only if a name and a sign follow.
#: After a mere space, that name is one word.
_JOINT = (
    rf"(?:[\s,;]+(?:and|or)\s|\s*[,;&]+)\s*(?=(?:{_WORD}|[a-z_][^=<>!,;&|\])]*)\s*{_SIGN})"
    rf"|\s+(?={_WORD}\s*{_SIGN})|[\s,;&]*$"
)
#: Regular expressions that mean the same in Python and in JavaScript.
GRAMMAR = {
    # The first of some conditions: its name, its sign, its choices, and what joins it to the next.
    "condition": rf"^([^=<>!]+?)\s*({_SIGN})((?:{_CHOICE}?)(?:\s*\|(?:{_CHOICE}?))*)({_JOINT})",
    "choice": rf"(?:{_CHOICE})\s*",
    "number": r"^[+-]?(([0-9]+(_[0-9]+)*\.?[0-9]*|\.[0-9]+)(e[+-]?[0-9]+)?|inf|infinity)$",
    # A whole number too long for a float, such as a seed, equals only its own digits.
    "id": "^-?[0-9]{16,}$",
    # What the two languages' regexes do not share. A search with any of it is no regex.
    "dialect": r"\(\?[^:=!]|\\[0-9ACE-RT-VX-Zace-rt-vx-z]|[*+?}]\+|\{,|\[\^?\]",
}
_ORDER = {"<=": operator.le, ">=": operator.ge, "<": operator.lt, ">": operator.gt}


def searched(names: Sequence[str], search: str) -> list[str]:
    """The names that contain the text, or match it as a glob or a regex, in any case."""
    return list(filter(_search_test(search.strip()), names))


def filter_runs(survey: Survey, search: str, where: str) -> tuple[list[str], str]:
    """The runs that pass both, and what is wrong with either."""
    found, search_problem = _search_runs(survey, search.strip())
    met, problem = _meeting(survey, where)
    return list(survey.runs.index[found & met]), problem or search_problem


def names_in(conditions: str) -> list[str]:
    """The hyperparameters that conditions speak of."""
    with suppress(ValueError):
        return [name for name, *_ in _parsed(conditions)]
    return []


def levels_of(column: pd.Series) -> tuple[list[str | None], Integers]:
    """The labels of a column's distinct values in order, and the place of each row's.

    Conditions are tried on the labels, which are all that the page knows. A missing value has none.
    """
    table = column.to_frame("value")
    layout = lay_out(table, ["value"])
    values = layout.heads(table)["value"].tolist()
    labels = zip(values, distinct_labels(values, "none"), strict=True)
    return [None if is_missing(value) else label for value, label in labels], layout.numbers()


def number_in(text: str) -> float:
    """NaN unless it is a number."""
    return float(text) if re.match(GRAMMAR["number"], text) else math.nan


def _search_test(text: str) -> Callable[[str], bool]:
    # Brackets are the regex's: in a glob they stand for themselves.
    tests = [re.compile(translate(text.replace("[", "[[]")), re.IGNORECASE).match]
    regex = text.removeprefix("(?i)")
    if not re.search(GRAMMAR["dialect"], regex):
        # JavaScript ignores the case of all letters, but has only ASCII's in \w and \b.
        regex = re.sub(r"[^\0-\x7f]+", lambda letters: letters[0].lower(), regex)
        with (
            suppress(re.error, OverflowError),  # It is a glob, or a regex that is half typed.
            warnings.catch_warnings(action="ignore", category=FutureWarning),
        ):
            tests.append(re.compile(regex, re.IGNORECASE | re.ASCII).search)
    lower = text.lower()
    return lambda name: lower in name.lower() or any(test(name.lower()) for test in tests)


def _search_runs(survey: Survey, text: str) -> tuple[Mask, str]:
    """By the whole name or the list's label. What no name spells out may be conditions."""
    if not text:
        return np.ones(len(survey.runs), bool), ""
    test, names = _search_test(text), list(zip(survey.runs.index, survey.labels, strict=True))
    found = np.array([test(run) or test(label) for run, label in names], bool)
    is_spelled = any(text.lower() in name.lower() for both in names for name in both)
    if is_spelled or not re.search("[=<>]", text):
        return found, ""
    met, problem = _meeting(survey, text)
    if problem:
        return found, "" if found.any() else problem
    return met if met.any() else found, ""


def _meeting(survey: Survey, conditions: str) -> tuple[Mask, str]:
    """Which runs meet conditions such as ``lr<0.01 seed=0|1``. All do if there is a problem."""
    every = np.ones(len(survey.runs), bool)
    earlier, met = ~every, every
    try:
        for name, sign, wanted, joint in _parsed(conditions):
            met = met & _holds(_column(survey, name), sign, wanted)
            if "or" in joint.lower():
                earlier, met = earlier | met, every
    except ValueError as error:
        return every, str(error)
    return earlier | met, ""


def _parsed(conditions: str) -> Iterator[tuple[str, ...]]:
    rest = conditions.strip()
    while rest:
        if not (found := re.match(GRAMMAR["condition"], rest, re.IGNORECASE)):
            raise ValueError(f"'{rest}' is not a condition. Write one like lr<0.01.")
        yield found.groups()
        rest = rest[found.end() :]


def _column(survey: Survey, name: str) -> pd.Series:
    if name in survey.hparams.columns:
        return survey.hparams[name]
    if name == survey.status_name:
        return survey.runs["status"]
    known = list(map(str, survey.hparams.columns))
    near = difflib.get_close_matches(name, known) or known
    hint = f"Try {some(near, 3)}." if near else "These runs have none."
    raise ValueError(f"There is no hyperparameter '{name}'. {hint}")


def _holds(column: pd.Series, sign: str, wanted: str) -> Mask:
    choices = list(map(_bare, re.findall(GRAMMAR["choice"], wanted)))
    if sign in _ORDER and (words := [each for each in choices if math.isnan(number_in(each))]):
        raise ValueError(f"{sign} needs a number, and '{words[0]}' is not one.")

    def holds(value: str, choice: str) -> bool:
        if sign in _ORDER:
            return bool(_ORDER[sign](number_in(value), number_in(choice)))
        is_id = re.match(GRAMMAR["id"], choice)
        return value == choice or (not is_id and number_in(value) == number_in(choice))

    labels, codes = levels_of(column)
    values = [_bare("none" if label is None else label) for label in labels]
    passes = [any(holds(value, each) for each in choices) != (sign == "!=") for value in values]
    return np.array(passes, bool)[codes]


def _bare(text: str) -> str:
    return text.strip().strip("'\"").lower()
