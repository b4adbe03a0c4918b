"""What reading rows brought to light, and the warnings that say so."""

from dataclasses import dataclass, field

from tbframe._query.problems import Problem
from tbframe._util.messages import plural, some, warn
from tbframe._util.names import natural_key
from tbframe.errors import CacheWarning, RestartWarning


@dataclass(slots=True)
class Diagnostics:
    #: Records that failed when they were loaded, beyond those that the index knows.
    problems: list[Problem] = field(default_factory=list)
    #: The number of values that restarts took from each run that lost any.
    dropped: dict[str, int] = field(default_factory=dict)
    #: The runs that keep steps which go backward within a file.
    backward: set[str] = field(default_factory=set)

    def warn(self, replaced: list[str]) -> None:
        """Warn of restarts, and of runs that were ``replaced`` under their snapshot."""
        parts = []
        if self.dropped:
            parts.append(
                f"Dropped {plural(sum(self.dropped.values()), 'value')} that a restart superseded, "
                f"in {plural(len(self.dropped), 'run')}: {some(list(self.dropped))}."
            )
        if runs := sorted(self.backward, key=natural_key):
            parts.append(
                f"Steps go backward within a file, with no sign of a restart, in "
                f"{plural(len(self.backward), 'run')}: {some(runs)}. Those rows are all "
                f"kept, in step order."
            )
        if parts:
            remedy = 'Pass restarts="keep" to see every row with its attempt, and no warning.'
            warn(RestartWarning(" ".join([*parts, remedy])))
        if replaced:
            message = (
                f"Logs of {some(replaced)} were replaced or moved after they were opened, and the "
                f"index no longer holds them as they were, so they were read as they are now. Call "
                f"refresh() to bring every run up to date."
            )
            warn(CacheWarning(message))
