"""The parents of runs that start from step 0, which only their settings can tell."""

from tbframe._conventions import checkpoint_steps
from tbframe._hparams import Finder, Part, resume_of
from tbframe._lineage.table import Fork, Lineage
from tbframe._lineage.tree import Tree


def forks_of(lineage: Lineage, whole: Lineage, finder: Finder) -> list[Fork | None]:
    """Each run's fork. No row depends on those found here, so a plain read looks for none."""
    inventory, forks = lineage.inventory, list(lineage.fork)
    if len(whole) < 2:
        return forks
    files, folders = (each[lineage.starts[:-1]].tolist() for each in (lineage.file, lineage.folder))
    values = finder.values_of([[Part(f, (file,))] for f, file in zip(folders, files, strict=True)])[
        0
    ]
    resumes = {run: resume_of(own) for run, own in enumerate(values) if own and not forks[run]}
    if not (resumes := {run: each for run, each in resumes.items() if each.paths}):
        return forks
    tree = Tree(list(map(inventory.place, whole.folder.tolist())), [""] * len(whole.folder))
    row_of = {file: row for row, file in enumerate(whole.file.tolist())}
    began = whole.logs.first_time
    for run, resume in resumes.items():
        rows = tree.named(own := row_of[files[run]], resume)
        rows = rows[(began[rows] < began[own]) & (whole.run[rows] != whole.run[own])]
        if len(rows):
            steps = [step for path in resume.paths for step in checkpoint_steps(path)]
            parent = whole.name[whole.run[rows[began[rows].argmax()]]]
            forks[run] = Fork(parent, steps[-1] if steps else None)
    return forks
