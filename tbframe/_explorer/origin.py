"""What the explorer and the pickers ask of their source, whether it is logs or a frame."""

import copy
import sys
import threading
from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import pandas as pd

from tbframe._explorer.survey import Survey
from tbframe._kinds import Kind
from tbframe._util.messages import Notify


class Origin(ABC):
    """A source, with its latest survey."""

    survey: Survey
    #: The columns that its rows come with, beyond the reader's.
    columns: Sequence[str] = ()
    #: Goes up whenever a read may give other rows than before.
    version = 0

    def __init__(self) -> None:
        #: Shared by the widgets on one source, which Live changes from its own thread.
        self.lock = threading.RLock()

    def reveal(self, asker: str, names: Sequence[str]) -> None:  # noqa: B027
        """Have the survey show those credentials that are among the names that are asked for."""

    def resumes(self, runs: Sequence[str], tags: Sequence[str]) -> dict[tuple[str, str], list[int]]:
        """By run and scalar tag, the first step that was logged after each resume, if known."""
        return {}

    def aliases(self, noun: str) -> Mapping[str, Collection[str]]:
        """By the name that TensorBoard shows, what joining has made of each "run" or "tag"."""
        return {}

    def narrowed(self, runs: Sequence[str], text: Sequence[str]) -> "Origin":
        """The same source, with only these runs' hyperparameters and these tags of text."""
        other, series = copy.copy(self), self.survey.series
        named = series[(series["kind"] != "text") | series["tag"].isin(text)]
        other.survey = replace(
            self.survey, hparams=self.survey.hparams.loc[list(runs)], series=named
        )
        return other

    @abstractmethod
    def read(
        self,
        kind: Kind,
        runs: Sequence[str],
        tags: Sequence[str] | None,
        notify: Notify,
        hparams: Sequence[str] = (),
        max_points: int | None = None,
    ) -> pd.DataFrame:
        """The rows of these exact names."""

    @abstractmethod
    def call(self, kind: Kind, hparams: Sequence[str]) -> tuple[str, list[str]]:
        """In Python, the function that ``read`` stands for and its arguments, less the names."""


def variable_of(wanted: object) -> str | None:
    """What the notebook calls an object, if anything."""
    variables = list(vars(sys.modules["__main__"]).items())
    return next((name for name, value in variables if value is wanted and name[0] != "_"), None)
