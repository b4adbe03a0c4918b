"""``.tbframeignore``: git's patterns for what a search passes over."""

import re
from collections.abc import Sequence
from functools import cache, partial
from typing import TYPE_CHECKING

from tbframe._storage import IsHidden, StoredFile, describe

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

IGNORE_FILE = ".tbframeignore"


def read_rules(file: StoredFile) -> IsHidden:
    """What an ignore file says of a path below its folder, whatever it says of those above."""
    from pathspec import GitIgnoreSpec

    try:
        with file.open() as reader:
            lines = reader.read(0, reader.size).decode("utf-8-sig").splitlines()
        # To pathspec, though not to git, `old/**` hides the folder `old` itself.
        lines = [re.sub(r"^([^!].*/\*\*)$", r"\1/*", line) for line in lines]
        return partial(_matches, GitIgnoreSpec.from_lines(lines), len(file.folder) + 1)
    except OSError as error:
        raise OSError(
            f"{file.location!r} cannot be read ({describe(error)}), so it is not known which logs "
            f"to leave out. Make it readable, or remove it."
        ) from None
    except ValueError as error:
        raise ValueError(
            f"{file.location!r} is not valid ({error}). Save it as UTF-8, with one pattern a line "
            f"as in a .gitignore."
        ) from None


def any_of(rules: Sequence[IsHidden]) -> IsHidden | None:
    return (lambda path: any(is_hidden(path) for is_hidden in rules)) if rules else None


def with_folders_above(is_hidden: IsHidden) -> IsHidden:
    """For paths that no walk has led to. As in git, all that is in a hidden folder is hidden."""

    @cache
    def is_within_hidden(path: str) -> bool:
        above = path.rstrip("/").rpartition("/")[0]
        return is_hidden(path) or (bool(above) and is_within_hidden(f"{above}/"))

    return is_within_hidden


def _matches(spec: "GitIgnoreSpec", start: int, path: str) -> bool:
    return len(path) > start and spec.match_file(path[start:])
