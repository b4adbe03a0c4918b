"""Carry a session's choices over a change of ``join`` or ``restarts``, which renames things."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass

from tbframe._explorer.sources import LogsOrigin


@dataclass(frozen=True, slots=True)
class Names:
    """What one way of reading calls the runs and tags."""

    #: By run, its event files.
    files: Mapping[str, Collection[str]]
    tags: Collection[str]

    @classmethod
    def of(cls, origin: LogsOrigin) -> "Names":
        return cls(origin.files_by_run(), dict.fromkeys(origin.survey.series["tag"].unique()))

    def runs_for(self, runs: Iterable[str], before: "Names") -> list[str]:
        """The runs that hold the files that these held."""
        files = {file for run in runs for file in before.files.get(run, ())}
        return [run for run, own in self.files.items() if not files.isdisjoint(own)]

    def tags_for(self, tags: Iterable[str], before: "Names") -> list[str]:
        """What these tags have become. Joining puts a folder's name before a tag or after it."""
        gained = [tag for tag in self.tags if tag not in before.tags]
        found: list[str] = []
        for tag in tags:
            if tag in self.tags:
                found.append(tag)
            else:
                shorter = [other for other in self.tags if _extends(tag, other)]
                found += sorted(shorter, key=len)[-1:]
            found += [other for other in gained if _extends(other, tag)]
        return list(dict.fromkeys(found))


def _extends(longer: str, shorter: str) -> bool:
    return longer.endswith(f"/{shorter}") or longer.startswith((f"{shorter}/", f"{shorter}#"))
