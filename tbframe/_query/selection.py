"""Which runs and tags a query means."""

import numpy as np

from tbframe._events import Series
from tbframe._kinds import KINDS
from tbframe._lineage import Lineage
from tbframe._query.query import Query
from tbframe._query.snapshot import Snapshot
from tbframe._sources import Listing
from tbframe._util.garbage import collection_paused
from tbframe._util.messages import some, warn
from tbframe._util.names import Selector, match_names, match_quietly, natural_key
from tbframe.errors import SelectionWarning


def folders_to_index(listing: Listing, query: Query, snapshot: Snapshot) -> Listing:
    """The part of a listing that a first read needs."""
    if query.runs is None or snapshot.options.join or query.hparams or query.restarts == "split":
        return listing
    chosen, unmatched = match_quietly(listing.names, query.runs, "run")
    if unmatched:  # Suggestions need every name.
        return listing
    return listing.take(np.flatnonzero(np.isin(listing.names, chosen)))


def select_runs(whole: Lineage, query: Query, snapshot: Snapshot, quiet: bool) -> Lineage:
    if not quiet:
        snapshot.options.joining.check_names(whole.inventory.names)
    if query.runs is None:
        return whole
    # To name a folder that has a projector's config but no log is no mistake.
    apart = list(snapshot.projector.without_logs) if query.kind == "embeddings" else []
    chosen = choose_runs(whole.names, query, quiet, apart)
    return whole.take_runs(np.flatnonzero([name in chosen for name in whole.names]))


def choose_runs(names: list[str], query: Query, quiet: bool, apart: list[str]) -> set[str]:
    """A run that was split stands for its parts."""
    wholes = {n: n.rpartition("#")[0] for n in names if query.restarts == "split" and "#" in n}
    offered = list(dict.fromkeys([*names, *wholes.values(), *apart]))
    if quiet:
        chosen = set(match_quietly(offered, query.runs, "run")[0])
    else:
        chosen = set(match_names(offered, query.runs, "run"))
    return chosen | {part for part, name in wholes.items() if name in chosen}


@collection_paused()
def select_tags(lineage: Lineage, query: Query, quiet: bool) -> list[Series]:
    known = [tag for kind, tag in lineage.series if kind == query.kind]
    tags, unmatched = match_quietly(known, query.tags, "tag")
    if unmatched and len(lineage) and not quiet:
        match_names(sorted(known), unmatched, "tag", lambda tag: _other_kinds(tag, lineage.series))
    ordered = sorted(tags)  # Nearly the natural order, which then takes few comparisons.
    ordered.sort(key=natural_key)
    return [(query.kind, tag) for tag in ordered]


def mention_subfolders(lineage: Lineage, kind: str, found: list[str]) -> None:
    """Say where the rows are, if a run that was asked for has them only in its subfolders."""
    lists, which = lineage.logs.series
    has_kind = np.array([any(its == kind for its, _ in each) for each in lists], bool)[which]
    bare = set(lineage.names).difference(lineage.name[lineage.run[has_kind]])
    below = [name for name in found if name.rpartition("/")[0] in bare] if bare else []
    if below and set(below).isdisjoint(lineage.inventory.names[at] for at in lineage.folder):
        parent = below[0].rpartition("/")[0]
        message = (
            f"The run {parent!r} has no {kind} of its own, but there are runs below it: "
            f"{some(below)}. Pass join=True to read them as one "
            f"training, or runs={f'{parent}/*'!r}."
        )
        warn(SelectionWarning(message))


def _other_kinds(selector: Selector, series: set[Series]) -> str | None:
    found = [
        kind
        for kind in KINDS
        if match_quietly([tag for other, tag in series if other == kind], selector, "tag")[0]
    ]
    return f"It is logged as {some(found)}: pass kind={found[0]!r}." if found else None
