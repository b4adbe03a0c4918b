"""Keep the answer to a query up to date, and say how it changes."""

from collections.abc import Callable
from functools import partial

import pandas as pd

from tbframe._follow.changes import Changes
from tbframe._follow.delivered import Delivered
from tbframe._follow.updates import Update, combined, difference
from tbframe._hparams import table_of, with_hparams
from tbframe._lineage import Lineage
from tbframe._query import (
    Diagnostics,
    IndexedRows,
    Problem,
    Query,
    Scan,
    Snapshot,
    open_scan,
    report,
)


class Tracker:
    def __init__(self, snapshot: Snapshot, query: Query) -> None:
        self._snapshot, self._query = snapshot, query
        with open_scan(snapshot, query, quiet=True) as scan:
            self._seen, (frame, said) = scan.compute(lambda scan: (scan, scan.rows.read()))
            self._delivered = Delivered(frame)
            self._found = scan.hparam_values() if query.hparams else None
            self._hparams = (
                table_of(self._found, query.hparams, quiet=True) if self._found else None
            )
            vanished = [each for each in said.problems if each.damage.status != "undecodable"]
            #: The caller may hold rows of these runs that can no longer be had from anywhere.
            self._unknown = {*scan.replaced(), *(each.run for each in vanished)}
            self._problems = scan.problems()
            Diagnostics().warn(scan.replaced())
        report(vanished, snapshot.options.on_corrupt)
        self._told = set(map(_identity, [*self._problems, *said.problems]))
        #: What the runs have been warned of.
        self._mentioned = {notice[:2] for notice in said.notices}

    def rows(self) -> pd.DataFrame:
        """The answer as of the latest poll."""
        with self._snapshot.lock:
            return self._decorator()(self._delivered.all_rows())

    def report_damage(self) -> None:
        report(self._problems, self._snapshot.options.on_corrupt)

    def poll(self) -> Update | None:
        """Look at the files once. Return None if the answer is unchanged."""
        with open_scan(self._snapshot, self._query, refresh=True, quiet=True) as scan:
            if scan.whole is self._seen.whole and not self._unknown:
                return None
            found, hparams = scan.hparam_values() if self._found else None, self._hparams
            if found and found != self._found:
                hparams = table_of(found, self._query.hparams, quiet=True)
            unknown, before = self._unknown, self._decorator()
            added, rewound = scan.compute(self._catch_up)
            is_same = hparams is self._hparams or _equal(hparams, self._hparams)
            self._found, self._hparams = found, hparams
            if not len(added) and not len(rewound) and not unknown and is_same:
                return None
            decorate = self._decorator()
            frames = decorate(added.copy()), before(rewound.copy())
            return Update(*frames, list(added.columns), decorate, sorted(unknown))

    def _catch_up(self, scan: Scan) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Read what may have changed, and compare it with the rows that it takes the place of."""
        then, now = self._seen.lineage, scan.lineage
        known = {name: run for run, name in enumerate(then.names) if name not in self._unknown}
        # A selector that was a glob becomes an exact name once a tag of that name appears.
        differing = set(self._seen.tags).symmetric_difference(scan.tags)
        if differing and differing & then.series & now.series:
            known = {}
        changed = _changed(then, now, known)
        before = {name: then[known[name]] for name in changed if name in known}
        changes = Changes(before, self._query, scan.tags)
        assert isinstance(scan.rows, IndexedRows)
        new, said = scan.rows.read(changed, changes.narrow)
        problems = scan.problems()
        untold = [each for each in [*problems, *said.problems] if _identity(each) not in self._told]
        self._told.update(map(_identity, untold))
        report(untold, self._snapshot.options.on_corrupt)

        unknown = self._delivered.remove(self._unknown)
        gone = set(then.names).difference(now.names)
        old = self._delivered.remove([*changes.whole, *gone], changes.windows)
        self._delivered.add(new)
        self._seen, self._problems, self._unknown = scan, problems, set()
        added, rewound = difference(old, new)
        rewound = combined([rewound, unknown]) if len(unknown) else rewound
        # Once for a run, and only of what the update does not show.
        told = self._mentioned | {("dropped", run) for run in rewound["run"].cat.categories}
        self._mentioned.update(notice[:2] for notice in said.notices)
        Diagnostics((), tuple(each for each in said.notices if each[:2] not in told)).warn([])
        return added, rewound

    def _decorator(self) -> Callable[[pd.DataFrame], pd.DataFrame]:
        if self._hparams is None:
            return pd.DataFrame
        return partial(with_hparams, table=self._hparams, wanted=self._query.hparams, quiet=True)


def _changed(then: Lineage, now: Lineage, known: dict[str, int]) -> list[str]:
    """The runs whose rows may differ. ``known`` has the places of those that were read."""
    before = then.fingerprints().tolist()
    return [
        name
        for name, fingerprint in zip(now.names, now.fingerprints().tolist(), strict=True)
        if name not in known or before[known[name]] != fingerprint
    ]


def _identity(problem: Problem) -> tuple[str, int, str]:
    """Leaves out the length, which grows with damage at the end of a live file."""
    return problem.file, problem.damage.offset, problem.damage.status


def _equal(one: pd.DataFrame | None, other: pd.DataFrame | None) -> bool:
    return one is not None and other is not None and one.equals(other)
