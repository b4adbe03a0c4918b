"""Which runs and tags a query means. A name as TensorBoard shows it selects its rows too."""

from collections.abc import Collection, Sequence

import numpy as np

from tbframe._events import Series
from tbframe._kinds import KINDS
from tbframe._lineage import Lineage, families, settings_of
from tbframe._query.query import Query
from tbframe._query.snapshot import Options, Snapshot
from tbframe._sources import Listing
from tbframe._util.arrays import Array
from tbframe._util.garbage import collection_paused
from tbframe._util.messages import some, warn
from tbframe._util.names import (
    Selector,
    match_names,
    match_quietly,
    natural_key,
    selectors,
    split_number,
)
from tbframe.errors import SelectionWarning


def folders_needed(listing: Listing, query: Query, options: Options) -> Array | None:
    """The folders that hold the selected runs, unless jobs go on from each other. None for all."""
    if query.runs is None or query.exclude or options.exclude or options.joining.is_by_hand:
        return None
    family = (
        families(listing.paths) if options.join or query.hparams else np.arange(len(listing.names))
    )
    # A job with no logs of its own has the name of the folder above its parts.
    places = dict(zip(listing.names, range(len(family)), strict=True))
    if options.joining.subfolders and len(family) > family.max(initial=-1) + 1:
        places = {name.rpartition("/")[0]: at for name, at in places.items()} | places
    chosen, unmatched = match_quietly(list(places), query.runs, "run")
    if unmatched:  # It may be a run with a number. If not, suggestions need every name.
        return None
    folders = np.array([places[name] for name in chosen], np.int64)
    if not all(each in places for each in query.runs):  # A pattern may match a number.
        folders = np.append(folders, np.flatnonzero(np.diff(listing.starts) > 1))
    return np.flatnonzero(np.isin(family, family[folders]))


def select_runs(whole: Lineage, query: Query, snapshot: Snapshot, quiet: bool) -> Lineage:
    options, folders = snapshot.options, whole.inventory.names
    if not quiet:
        options.joining.check_names(folders)
        if options.join_by and len(whole):
            values = settings_of(whole, snapshot.finder).by_run.values()
            match_names(sorted(set().union(*values)), options.join_by, "hyperparameter")
    if query.runs is None and not query.exclude and not options.exclude:
        return whole
    # To name a folder that has a projector's config but no log is no mistake.
    apart = list(snapshot.projector.without_logs) if query.kind == "embeddings" else []
    wanted, unwanted = choose_names(whole.names, [*folders, *apart], query, options, quiet)

    def rows_of(names: set[str]) -> Array:
        """A name that is a run's means that run, even if a folder has it too."""
        by_folder = names.difference(whole.names)
        rows = np.fromiter(map(names.__contains__, whole.names), bool, len(whole))[whole.run]
        if by_folder:
            rows |= np.fromiter(map(by_folder.__contains__, folders), bool, len(folders))[
                whole.folder
            ]
        return np.asarray(rows)

    chosen = ~rows_of(unwanted)
    return whole.take(np.flatnonzero(chosen if wanted is None else chosen & rows_of(wanted)))


def choose_names(
    runs: Sequence[str], folders: Sequence[str], query: Query, options: Options, quiet: bool
) -> tuple[set[str] | None, set[str]]:
    """The names of runs and folders that are selected, or None for all, and those excluded."""
    offered, parts = list(runs), dict[str, str]()
    if query.restarts == "split":  # A name that every training of it has lost stands for them all.
        parts = {name: stem for name in runs if (stem := split_number(name)[0]) != name}
    if parts or folders != runs:
        offered = list(dict.fromkeys([*runs, *parts.values(), *folders]))

    def matching(listed: list[Selector], quiet: bool) -> set[str]:
        found = set(
            match_quietly(offered, listed, "run")[0]
            if quiet
            else match_names(offered, listed, "run")
        )
        return found | {part for part, stem in parts.items() if stem in found}

    excluded = [*(selectors(options.exclude, "run") or ()), *(query.exclude or ())]
    unwanted = matching(excluded, quiet) if excluded else set()
    return None if query.runs is None else matching(query.runs, quiet), unwanted


@collection_paused()
def select_tags(lineage: Lineage, query: Query, quiet: bool) -> list[Series]:
    tags: Collection[str] = [tag for kind, tag in lineage.series if kind == query.kind]
    if query.tags is not None:
        shown, renamed = set(tags), renamed_tags(lineage, query.kind)
        offered = [*tags, *(renamed.keys() - shown)]
        chosen, unmatched = match_quietly(offered, query.tags, "tag")
        if unmatched and len(lineage) and not quiet:
            match_names(sorted(tags), unmatched, "tag", lambda tag: _hint(tag, lineage))
        tags = shown.intersection(chosen).union(*(renamed.get(tag, ()) for tag in chosen)) & shown
    ordered = sorted(tags)  # Nearly the natural order, which then takes few comparisons.
    ordered.sort(key=natural_key)
    return [(query.kind, tag) for tag in ordered]


def renamed_tags(lineage: Lineage, kind: str | None = None) -> dict[str, set[str]]:
    """For each tag as it was written, the other names that joining has given it."""
    found: dict[str, set[str]] = {}
    for tag_map, written in lineage.written.items():
        for (_, old), (its_kind, new) in lineage.tag_maps[tag_map].changes(written).items():
            if kind in (None, its_kind) and new != old:
                found.setdefault(old, set()).add(new)
    return found


def mention_subfolders(lineage: Lineage, kind: str, found: list[str]) -> None:
    """Say where the rows are, if a run that was asked for has them only in its subfolders."""
    lists, which = lineage.logs.series
    has_kind = np.array([any(its == kind for its, _ in each) for each in lists], bool)[which]
    bare = set(lineage.names).difference(lineage.name[lineage.run[has_kind]])
    below = [name for name in found if name.rpartition("/")[0] in bare] if bare else []
    names = lineage.inventory.names
    if below and set(below).isdisjoint(names[folder] for folder in lineage.folder.tolist()):
        parent = below[0].rpartition("/")[0]
        message = (
            f"The run {parent!r} has no {kind} of its own, but there are runs below it: "
            f"{some(below)}. Pass runs={f'{parent}/*'!r} to read them."
        )
        warn(SelectionWarning(message))


def _hint(selector: Selector, lineage: Lineage) -> str | None:
    """Which other kinds a tag is logged as."""
    found = [
        kind
        for kind in KINDS
        if match_quietly([tag for other, tag in lineage.series if other == kind], selector, "tag")[
            0
        ]
    ]
    return f"It is logged as {some(found)}: pass kind={found[0]!r}." if found else None
