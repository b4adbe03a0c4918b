"""``tbframe copy``."""

from argparse import Namespace

from tbframe._cli.commands import query_of, unopened
from tbframe._cli.terminal import complain
from tbframe._copy import Request, copy_logs
from tbframe._query import Snapshot, open_scan
from tbframe._util.messages import plural, printable, warn, warnings_to
from tbframe.errors import CorruptLogWarning


def copy(arguments: Namespace) -> None:
    snapshot, query = unopened(arguments), query_of(arguments)
    rename = _renaming(arguments.rename, snapshot)
    request = Request.parse(query, arguments.kinds, rename, arguments.drop)
    # That warning names only the first few problems, and all are listed below.
    with warnings_to(lambda each: None if isinstance(each, CorruptLogWarning) else warn(each)):
        copied = copy_logs(snapshot, arguments.dest, request, first=True)
    for problem in copied.lost if arguments.on_corrupt != "ignore" else ():
        complain("left out", str(problem))
    print(
        f"Copied {plural(copied.runs, 'run')} to {printable(arguments.dest)}: "
        f"{copied.copied_bytes:,} of {plural(copied.source_bytes, 'byte')} of event files."
    )


def _renaming(pairs: list[str], snapshot: Snapshot) -> dict[str, str]:
    """Split each OLD=NEW. A tag may hold an equals sign too, so the logs say which is meant."""
    tags: set[str] = set()
    if any(pair.count("=") > 1 for pair in pairs):
        with open_scan(snapshot, first=True) as scan:
            tags = {tag for _, tag in scan.lineage.series}
    renaming: dict[str, str] = {}
    for pair in pairs:
        signs = [at for at, character in enumerate(pair) if character == "="]
        at = next((at for at in reversed(signs) if pair[:at] in tags), signs[0])
        old, new = pair[:at], pair[at + 1 :]
        if renaming.setdefault(old, new) != new:
            raise ValueError(f"--rename gives {old!r} two names. Leave one of them out.")
    return renaming
