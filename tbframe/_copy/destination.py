"""The folder that a copy goes to, which appears whole or not at all."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import takewhile
from pathlib import Path

from tbframe._copy.modes import restrict
from tbframe._lineage import Member, Run
from tbframe._sources import Place, Source, as_text
from tbframe._storage import describe, draft_name
from tbframe._util.filenames import UNSAFE_HERE, escaped, local_folder, naming_a_full_disk


def checked(dest: str | os.PathLike[str], source: Source) -> Path:
    path = local_folder("The destination", dest)
    if os.path.lexists(path) or os.path.lexists(os.path.realpath(path)):
        raise FileExistsError(
            f"{str(path)!r} exists already, and a copy overwrites nothing. Name a new folder."
        )
    if source.covers(path):
        raise inside_source(path)
    return path


def inside_source(path: Path) -> ValueError:
    return ValueError(
        f"{str(path)!r} lies inside the logs that are to be copied, so they would hold their own "
        "copy. Name a folder outside them."
    )


@contextmanager
def drafted(dest: Path) -> Iterator[Path]:
    """Yield a hidden folder, which becomes ``dest`` unless the block fails."""
    target = dest.resolve()
    above = next(parent for parent in target.parents if parent.exists())
    hidden = above / draft_name()
    try:
        try:
            hidden.mkdir(0o700)  # Nobody else gets in before all has its mode.
            # Under its own name, from which runs and hyperparameters may take theirs.
            (draft := hidden / target.name).mkdir()
        except OSError as error:
            cause = f"{describe(error)}. Name a folder that you can write to."
            raise OSError(error.errno, f"{str(dest)!r} cannot be written: {cause}") from None
        with naming_a_full_disk(dest):
            yield draft
            target.parent.mkdir(parents=True, exist_ok=True)
            draft.rename(target)
    finally:
        shutil.rmtree(hidden, ignore_errors=True)


class Folders:
    """Says where each run goes, so that it has the same name when the copy is read."""

    def __init__(self, draft: Path, roots: set[Place]) -> None:
        self.draft, self.roots = draft, roots
        self._tops = {"", "."}
        # A run at the top of a folder is named after that folder.
        if [as_text(root.name) for root in roots] == [draft.name]:
            self._tops.add(draft.name)

    def of(self, name: str) -> Path:
        if name in self._tops:
            return self.draft
        return self.draft.joinpath(*(escaped(part, UNSAFE_HERE) for part in name.split("/")))

    def make(self, runs: list[Run]) -> None:
        restrict(self.draft, self.roots)
        made: dict[object, str] = {}
        for run in runs:
            folder = self.make_one(run.name, [member.place for member in run.members])
            # By inode, since the disk may not tell upper case from lower.
            if (other := made.setdefault(folder.stat().st_ino or folder, run.name)) != run.name:
                raise ValueError(
                    f"Runs {other!r} and {run.name!r} would share a folder. Nothing was written. "
                    "Copy them one at a time."
                )
            for member in run.members:
                for place, name in self.ancestry(member, run.name):
                    if self.of(name) in (folder, *folder.parents):
                        restrict(self.of(name), [place])

    def make_one(self, name: str, sources: Iterable[Place]) -> Path:
        """Make a run's folder, no easier to enter than any of its sources is from its root."""
        (folder := self.of(name)).mkdir(parents=True, exist_ok=True)
        for source in sources:
            below = list(takewhile(lambda place: place not in self.roots, source.ancestry()))
            restrict(folder, below)
        return folder

    def ancestry(self, folder: Member, run: str) -> Iterator[tuple[Place, str]]:
        """A folder of a run and those above it, each with the name of its place in the copy."""
        place, parts = folder.place, folder.name.split("/")
        yield place, run
        while place not in self.roots and parts and as_text(place.name) == parts.pop():
            place = place.parent
            if parts or place in self.roots:
                name = "/".join(parts)
                yield place, run if name.startswith(f"{run}/") else name
