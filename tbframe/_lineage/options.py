"""The arguments that say what counts as a run."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, Self, TypeAlias, get_args

from tbframe._util.names import Selection, match_names, selectors

Join: TypeAlias = bool | Literal["subfolders", "resumes"] | Mapping[str, Selection]
RestartPolicy = Literal["drop", "keep", "split"]
RESTART_POLICIES = get_args(RestartPolicy)


@dataclass(frozen=True, slots=True)
class Joining:
    #: A dict has its selectors as lists.
    join: Join
    #: The setting whose value names a run.
    by: str | None

    @classmethod
    def parse(cls, join: object, by: object = None) -> Self:
        if by is not None and not (isinstance(by, str) and by):
            raise TypeError(f"join_by={by!r} is not valid. Use the name of one hyperparameter.")
        if isinstance(join, Mapping) and all(name and isinstance(name, str) for name in join):
            return cls({name: selectors(runs, "run") for name, runs in join.items()}, by)
        if isinstance(join, bool):
            return cls(join, by)
        if isinstance(join, str) and join in ("subfolders", "resumes"):
            return cls("subfolders" if join == "subfolders" else "resumes", by)
        raise ValueError(
            f"join={join!r} is not valid. Use True, False, 'subfolders', 'resumes', or a dict such "
            f"as {{'name': ['version_0', 'version_1']}}."
        )

    @property
    def subfolders(self) -> bool:
        return self.join not in (False, "resumes")

    @property
    def resumes(self) -> bool:
        return self.join not in (False, "subfolders")

    @property
    def is_by_hand(self) -> bool:
        """Whether any folders may be one run, however far apart they lie."""
        return self.by is not None or isinstance(self.join, Mapping)

    def check_names(self, folders: list[str]) -> None:
        """Warn of the selectors in a dict that match no folder."""
        if isinstance(self.join, Mapping):
            wanted = [each for runs in self.join.values() for each in selectors(runs, "run") or ()]
            match_names(folders, wanted, "run")
