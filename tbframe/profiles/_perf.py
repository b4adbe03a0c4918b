"""Reports of Linux perf as frames."""

import os
from collections.abc import Mapping
from typing import Any

import pandas as pd

from tbframe._sources import Source
from tbframe._util.messages import plural, printable, some, warn
from tbframe.errors import ProfileWarning
from tbframe.profiles import _files, _perf_text


def read_perf_report(
    path: str | os.PathLike[str], *, storage_options: Mapping[str, Any] | None = None
) -> pd.DataFrame:
    """Read the symbol rows of ``perf report --stdio``, aligned or with a field separator.

    Call graphs are skipped. What the report does not say is missing: totals need
    ``perf record -g``, and ``hardware`` needs ``perf report --header``.

    Parameters
    ----------
    path : path
        A file or URL, plain or gzip.
    storage_options : dict, optional
        Passed to fsspec for a URL.

    Returns
    -------
    DataFrame
        In the report's order: ``name``, ``object``, ``command``, ``event``, ``self_share`` and
        ``total_share`` (fractions), ``self_amount`` and ``total_amount`` (the shares of the event
        count: nanoseconds for ``cpu-clock``), and ``hardware``.

    Examples
    --------
    >>> from tbframe.profiles import read_perf_report
    >>> read_perf_report("profiles/perf/before.txt")[["name", "self_share", "self_amount"]].tail(2)
           name  self_share  self_amount
    3  multiply      0.8247   63501900.0
    4       add      0.1753   13498100.0
    """
    found = Source(path, storage_options).find(lambda _: True, required="perf reports")
    file, *others = (file for files in found.values() for file in files)
    if others:
        names = [each.name for each in (file, *others)]
        raise ValueError(
            f"{path!r} holds {plural(len(names), 'file')} ({some(names)}). Pass one report."
        )
    with _files.blaming(file), file.open() as reader:
        report = pd.DataFrame(_perf_text.parse(_files.contents(reader)))
    if (report["self_amount"].isna() & report["self_share"].notna()).any():
        warn(
            ProfileWarning(
                f"{printable(file.location)} does not give each event's count, so it has shares "
                "but no amounts. Keep the lines that start with #, and for an event group pass "
                "--no-group or --show-total-period to perf report."
            )
        )
    return report
