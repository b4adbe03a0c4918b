"""Remove what a failed write has made. Left behind, it would bar another try."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import takewhile
from pathlib import Path

from tbframe._util.filenames import naming_a_full_disk


@contextmanager
def all_or_none(target: str | os.PathLike[str]) -> Iterator[list[Path]]:
    """Yield a list for the files and folders that are made below ``target``."""
    made: list[Path] = []
    try:
        with naming_a_full_disk(target):
            yield made
    except BaseException:
        for path in reversed(made):
            with suppress(OSError):
                (path.rmdir if path.is_dir() else path.unlink)()
        raise


def make_folder(folder: Path, made: list[Path]) -> None:
    made += reversed(list(takewhile(lambda each: not each.exists(), [folder, *folder.parents])))
    folder.mkdir(parents=True, exist_ok=True)
