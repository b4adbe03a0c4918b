"""The runs and tags that a source has to offer."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import pandas as pd

from tbframe._analysis import (
    equality_codes,
    free_name,
)
from tbframe._charts import shortened
from tbframe._kinds import Kind
from tbframe._util.messages import printable


@dataclass(frozen=True, eq=False)
class Survey:
    """The runs and tags of a source at one moment."""

    #: Indexed by name: ``last_step``, ``last_time``, ``damaged``, ``growing``, ``status`` and
    #: ``parent``.
    runs: pd.DataFrame
    #: With the same index, a column for each hyperparameter.
    hparams: pd.DataFrame
    #: ``run``, ``tag``, ``kind`` and ``count``, a row for each series, in the order of the tags.
    series: pd.DataFrame

    @cached_property
    def labels(self) -> list[str]:
        """The runs' names as the page lists them."""
        return _labels(tuple(self.runs.index))

    @property
    def status_name(self) -> str:
        """What conditions call the status."""
        return str(free_name("status", "run", self.hparams.columns))

    @cached_property
    def kinds(self) -> set[str]:
        return set(self.series["kind"].unique())

    @cached_property
    def differing(self) -> list[str]:
        """The hyperparameters that tell runs apart."""
        names = [name for name in self.hparams if isinstance(name, str)]
        return [name for name in names if len(set(equality_codes(self.hparams[name])[0])) > 1]

    @cached_property
    def kind(self) -> Kind:
        """What the explorer's selection is made of."""
        return "images" if "images" in self.kinds and "scalars" not in self.kinds else "scalars"

    def runs_with(self, kind: str, tag: str, runs: Sequence[str]) -> list[str]:
        """Those of these runs that have the tag."""
        series = self.series
        having = set(series["run"][(series["tag"] == tag) & (series["kind"] == kind)])
        return [run for run in runs if run in having]

    def tags(self, kind: str | None, runs: Sequence[str] | None = None) -> dict[str, int]:
        """How many of these runs have each tag."""
        series = self.series if kind is None else self.series[self.series["kind"] == kind]
        if runs is not None:
            series = series[series["run"].isin(runs)]
        counts = series.groupby("tag", observed=True, sort=False).size()
        return dict(zip(map(str, counts.index), counts.tolist(), strict=True))


@lru_cache(1)
def _labels(runs: tuple[str, ...]) -> list[str]:
    """Remembered, since growing logs give survey after survey of the same runs."""
    return shortened([run if run.isprintable() else printable(run) for run in runs])


def by_run(table: pd.DataFrame) -> pd.DataFrame:
    return table.drop(columns="run").set_axis(pd.Index(map(str, table["run"]), dtype=object))
