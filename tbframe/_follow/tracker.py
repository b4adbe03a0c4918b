"""Keep the answer to a query up to date, and say how it changes."""

from collections.abc import Callable
from functools import partial

import pandas as pd

from tbframe._follow.changes import Changes
from tbframe._follow.delivered import Delivered
from tbframe._follow.updates import Update, combined, difference
from tbframe._hparams.table import table_of, with_hparams
from tbframe._query.diagnostics import Diagnostics
from tbframe._query.plan import Plan, open_plan
from tbframe._query.problems import Problem, problems_in, report
from tbframe._query.query import Query
from tbframe._runs.run import series_in
from tbframe._runs.snapshot import Snapshot


class Tracker:
    def __init__(self, snapshot: Snapshot, query: Query) -> None:
        self._snapshot, self._query = snapshot, query
        with open_plan(snapshot, query, quiet=True) as plan:
            self._delivered = Delivered(plan.rows(plan.names))
            self._seen, self._tags = {run.name: run for run in plan.runs}, set(plan.tags)
            self._found = plan.hparam_values() if query.hparams else None
            self._hparams = (
                table_of(self._found, query.hparams, quiet=True) if self._found else None
            )
            said = plan.diagnostics
            vanished = [each for each in said.problems if each.damage.status != "undecodable"]
            #: The caller may hold rows of these runs that can no longer be had from anywhere.
            self._unknown = {*plan.replaced(), *(each.run for each in vanished)}
            Diagnostics().warn(plan.replaced())
        report(vanished, snapshot.options.on_corrupt)
        self._told = set(map(_identity, problems_in(self._seen.values()) + said.problems))
        self._dropped, self._backward = set(said.dropped), set(said.backward)

    def rows(self) -> pd.DataFrame:
        """The answer as of the latest poll."""
        with self._snapshot.lock:
            return self._decorator()(self._delivered.all_rows())

    def report_damage(self) -> None:
        report(problems_in(self._seen.values()), self._snapshot.options.on_corrupt)

    def poll(self) -> Update | None:
        """Look at the files once. Return None if the answer is unchanged."""
        with open_plan(self._snapshot, self._query, refresh=True, quiet=True) as plan:
            found, hparams = plan.hparam_values() if self._found else None, self._hparams
            if found and found != self._found:
                hparams = table_of(found, self._query.hparams, quiet=True)
            unknown, before = self._unknown, self._decorator()
            added = rewound = self._delivered.nothing
            if unknown or plan.runs != list(self._seen.values()):
                added, rewound = self._catch_up(plan)
            is_same = hparams is self._hparams or _equal(hparams, self._hparams)
            self._found, self._hparams = found, hparams
            if not len(added) and not len(rewound) and not unknown and is_same:
                return None
            decorate = self._decorator()
            frames = decorate(added.copy()), before(rewound.copy())
            return Update(*frames, list(added.columns), decorate, sorted(unknown))

    def _catch_up(self, plan: Plan) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Read what may have changed, and compare it with the rows that it takes the place of."""
        known = {name: run for name, run in self._seen.items() if name not in self._unknown}
        # A selector that was a glob becomes an exact name once a tag of that name appears.
        differing = self._tags.symmetric_difference(plan.tags)
        if differing and differing & series_in(self._seen.values()) & series_in(plan.runs):
            known = {}
        changes = Changes(known, self._query, plan.tags, self._snapshot.store)
        new = plan.rows([r.name for r in plan.runs if r is not known.get(r.name)], changes.narrow)
        problems = problems_in(plan.runs) + plan.diagnostics.problems
        untold = [each for each in problems if _identity(each) not in self._told]
        self._told.update(map(_identity, untold))
        report(untold, self._snapshot.options.on_corrupt)

        runs = {run.name: run for run in plan.runs}
        unknown = self._delivered.remove(self._unknown)
        old = self._delivered.remove([*changes.whole, *self._seen.keys() - runs], changes.windows)
        self._delivered.add(new)
        self._seen, self._tags, self._unknown = runs, set(plan.tags), set()
        added, rewound = difference(old, new)
        rewound = combined([rewound, unknown]) if len(unknown) else rewound
        self._mention(plan.diagnostics, set(rewound["run"].cat.categories))
        return added, rewound

    def _mention(self, said: Diagnostics, rewound: set[str]) -> None:
        """Warn, once for a run, of what the restart rule did that an update does not show."""
        told = self._dropped | rewound
        dropped = {run: said.dropped[run] for run in said.dropped if run not in told}
        backward = said.backward - self._backward
        self._dropped.update(said.dropped)
        self._backward.update(backward)
        Diagnostics([], dropped, backward).warn([])

    def _decorator(self) -> Callable[[pd.DataFrame], pd.DataFrame]:
        if self._hparams is None:
            return pd.DataFrame
        return partial(with_hparams, table=self._hparams, wanted=self._query.hparams, quiet=True)


def _identity(problem: Problem) -> tuple[str, int, str]:
    """Leaves out the length, which grows with damage at the end of a live file."""
    return problem.file, problem.damage.offset, problem.damage.status


def _equal(one: pd.DataFrame | None, other: pd.DataFrame | None) -> bool:
    return one is not None and other is not None and one.equals(other)
