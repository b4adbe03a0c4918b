"""Tables and messages about damage."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from tbframe._index import Store
from tbframe._lineage import Lineage
from tbframe._scan import Damage
from tbframe._sources import as_text
from tbframe._util.arrays import Array
from tbframe._util.frames import categorical, frame_of
from tbframe._util.messages import listing, plural, printable, warn
from tbframe.errors import CorruptLogError, CorruptLogWarning

_STATUSES = (
    "ok",
    "unchecked",
    "incomplete",
    "bad_checksum",
    "bad_framing",
    "undecodable",
    "not_event_file",
    "unreadable",
)


class Problem(NamedTuple):
    run: str
    file: str
    damage: Damage

    def __str__(self) -> str:
        offset, length, status, cause = self.damage
        if status == "not_event_file":
            what = f"this is {cause}"
        elif status == "unreadable":
            what = f"it cannot be read: {cause}. It is tried again next time"
        else:
            what = f"at byte {offset:,}, {cause}, {plural(length, 'byte')} long"
        return printable(f"{self.file}: {what} ({status})")


def problems_in(lineage: Lineage) -> list[Problem]:
    """A file that several runs share counts for the first."""
    manifests = lineage.inventory.manifests
    if not manifests.is_damaged.any():
        return []
    runs, files = lineage.all_files()
    damaged = np.flatnonzero(manifests.is_damaged[files])
    firsts = np.sort(damaged[np.unique(files[damaged], return_index=True)[1]])
    return [
        Problem(lineage.name[run], manifests[file].file.location, damage)
        for run, file in zip(runs[firsts].tolist(), files[firsts].tolist(), strict=True)
        for damage in manifests[file].damage
    ]


def report(problems: Iterable[Problem], on_corrupt: str) -> None:
    """Warn or raise, once for all the problems. A half-written last record is none."""
    problems = [problem for problem in problems if problem.damage.is_fault]
    if not problems or on_corrupt == "ignore":
        return
    # One of each status comes first, so that a flood of one cannot hide another's remedy.
    firsts = {problem.damage.status: problem for problem in reversed(problems)}
    lines = listing(list(dict.fromkeys([*reversed(firsts.values()), *problems])), len(problems))
    found = (
        f"{plural(len(problems), 'problem')} in {plural(len({p.file for p in problems}), 'file')}"
    )
    table = problem_table(problems)
    if on_corrupt == "raise":
        remedy = 'Pass on_corrupt="warn" to skip these parts and read every intact record.'
        raise CorruptLogError("\n".join([f"Found {found}:", lines, remedy]), table)
    remedy = (
        "Every intact record was read. Logs(path).problems() lists what was not; "
        'on_corrupt="ignore" silences this warning.'
    )
    warn(CorruptLogWarning("\n".join([f"Skipped {found}:", lines, remedy]), table))


def problem_table(problems: Sequence[Problem]) -> pd.DataFrame:
    spans = np.array(
        [(p.damage.offset, p.damage.length, _STATUSES.index(p.damage.status)) for p in problems],
        np.int64,
    )
    owners = [(problem.run, problem.file) for problem in problems]
    return _table(owners, np.ones(len(owners), np.int64), *spans.reshape(-1, 3).T.copy())


def record_table(runs: Lineage, store: Store) -> pd.DataFrame:
    owners, offsets, lengths, statuses = [], [], [], []
    for run in runs:
        for log in run.logs:
            unread = [each.length for each in log.damage if each.offset >= log.resume_offset]
            sizes = np.append(log.record_sizes(store), np.array(unread, np.int64))
            starts = sizes.cumsum() - sizes
            status = np.full(
                len(sizes), _STATUSES.index("ok" if log.checksum else "unchecked"), "i1"
            )
            status[starts.searchsorted(log.skipped_offsets(store))] = _STATUSES.index("unchecked")
            for damage in log.damage:
                status[starts.searchsorted(damage.offset)] = _STATUSES.index(damage.status)
            owners.append((run.name, log.file.location))
            offsets.append(starts)
            lengths.append(sizes)
            statuses.append(status)
    counts = np.array([len(sizes) for sizes in lengths], np.int64)
    joined = (
        np.concatenate(each or [np.empty(0, np.int64)]) for each in (offsets, lengths, statuses)
    )
    return _table(owners, counts, *joined)


def _table(
    owners: list[tuple[str, str]], counts: Array, offsets: Array, lengths: Array, statuses: Array
) -> pd.DataFrame:
    def names(listed: list[str]) -> object:
        numbers = {name: number for number, name in enumerate(dict.fromkeys(listed))}
        codes = np.array([numbers[name] for name in listed], np.int64)
        return categorical(list(numbers), codes, counts)

    return frame_of(
        {
            "run": names([run for run, _ in owners]),
            "file": names([as_text(file) for _, file in owners]),
            "offset": offsets,
            "length": lengths,
            "status": categorical(_STATUSES, statuses),
        }
    )
