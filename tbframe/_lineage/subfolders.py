"""Find the subfolders that are parts of one training, such as ``train`` and ``validation``."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence

from tbframe._lineage.run import Evidence, Folder, Member, Place, TagMap, Training
from tbframe._util.messages import some

_PHASE = r"val|valid|validate|validation|eval|evaluation|test|testing|dev"
#: Names that need no other evidence, and those that could as well be an experiment's.
_PLAIN_PHASE = re.compile(rf"train|training|{_PHASE}|eval[_-][^=]+", re.IGNORECASE)
_NAMED_PHASE = re.compile(rf"train[_-](inner|eval)|({_PHASE})([_-][^=]+|\d+)", re.IGNORECASE)
_DIGITS = re.compile(r"[0-9]+")


def is_phase(name: str, *, has_training: bool = True) -> bool:
    """Whether a folder is named after a phase of training, given whether one is beside it."""
    return bool(_PLAIN_PHASE.fullmatch(name) or (has_training and _NAMED_PHASE.fullmatch(name)))


def scalars_key(path: str, tag: str) -> str | None:
    """The key under which ``add_scalars`` would write this tag to this path below its folder."""
    start, key = path[: len(tag) + 1], path[len(tag) + 1 :]
    # tensorboardX nests folders, and replaces odd characters in the tag but not in their names.
    as_nested = start[:-1] == tag or re.sub(r"[^-/\w.]", "_", start[:-1]) == tag
    is_laid_out = start == f"{tag.replace('/', '_')}_" or (as_nested and start.endswith("/"))
    return key if key and is_laid_out else None


def is_same_sweep(one: str, other: str) -> bool:
    """Whether two names differ only in their numbers, as ``trial1`` and ``trial2`` do."""
    return _DIGITS.sub("", one) == _DIGITS.sub("", other)


def join_subfolders(
    folders: Sequence[Folder], roots: Collection[Place], evidence: Evidence, notes: dict[str, str]
) -> list[Training]:
    """Put each part under its parent. ``notes`` gets, by folder, why it was joined or not."""
    at = {folder.place: folder for folder in folders}
    children: dict[Place, list[Folder]] = defaultdict(list)
    for place, folder in at.items():
        children[place.parent].append(folder)
    links: dict[Place, tuple[Place, TagMap]] = {}

    def link(folder: Folder, parent: Place, tag_map: TagMap, why: str) -> None:
        links[folder.place] = parent, tag_map
        notes[folder.name] = f"its folder is joined as {why}"

    for parent, below in children.items():
        above = [place for place in parent.ancestry() if place in at]
        for folder in below if above else ():
            if keyed := _added_scalars(folder, above):
                link(folder, keyed[0], TagMap(suffix=f"/{keyed[1]}"), "one of add_scalars")
        added = [f for f in below if f.is_added_hparams] if parent in at else []
        if added and (objection := _objection(added, below, at[parent], evidence)):
            notes.update(dict.fromkeys((folder.name for folder in added), objection))
        else:
            for folder in added:
                link(folder, parent, TagMap(is_hparams=True), "one of add_hparams")

    phases = {
        parent: found
        for parent, below in children.items()
        if (found := _phases([f for f in below if f.place not in links], parent in at))
    }
    others = _with_other_runs(at.keys() - links.keys(), phases) if phases else set()
    for parent, found in phases.items():
        if keys := _differences(found, at, evidence):
            why = f"its folder is not joined, as those beside it differ in {some(keys)}"
            notes.update(dict.fromkeys((folder.name for folder in found), why))
            continue
        is_alone = len(found) == 1 and found[0].place in roots and "/" not in found[0].name
        for folder in found:
            if parent in at or not (parent in others or is_alone):
                link(folder, parent, TagMap(f"{folder.place.name}/"), "a phase of one training")
            elif parent in others:
                notes[folder.name] = "its folder is not joined, as other runs lie beside it"
    return _gathered(folders, at, links)


def _added_scalars(folder: Folder, above: list[Place]) -> tuple[Place, str] | None:
    series = {each for log in folder.logs for each in log.series()}
    if len(series) == 1 and (only := series.pop())[0] == "scalars":
        for place in above:
            if key := scalars_key(folder.place.path[len(place.path) + 1 :], only[1]):
                return place, key
    return None


def _objection(
    added: list[Folder], below: list[Folder], parent: Folder, evidence: Evidence
) -> str | None:
    """Why folders that look like those of ``add_hparams`` are trials of their own, if they are."""
    unfinished = [f for f in below if not f.is_added_hparams]
    if any(is_same_sweep(f.place.name, added[0].place.name) for f in unfinished):
        return "its folder is not joined, as it is numbered like the trials beside it"
    *values, own = evidence.logged([*added, parent])
    keys = {key for each in values for key in each.keys() ^ values[0].keys()}
    keys.update(key for each in [*values, own] for key in evidence.conflicts(values[0], each))
    if keys:
        return f"its folder is not joined, as calls of add_hparams differ in {some(sorted(keys))}"
    return None


def _phases(below: list[Folder], is_run: bool) -> list[Folder]:
    # A folder that the user gave another name is meant to stay apart.
    found = [f for f in below if is_phase(name := f.place.name) and f.name.endswith(name)]
    has_training = is_run or _has_training(found)
    return [folder for folder in found if is_phase(folder.place.name, has_training=has_training)]


def _has_training(folders: list[Folder]) -> bool:
    return any(folder.place.name.lower().startswith("train") for folder in folders)


def _differences(phases: list[Folder], runs: Collection[Place], evidence: Evidence) -> list[str]:
    """With no training beside them, folders that log other values are a sweep of evaluations."""
    if len(phases) == 1 or phases[0].place.parent in runs or _has_training(phases):
        return []
    first, *others = evidence.logged(phases)
    return sorted({key for values in others for key in evidence.conflicts(first, values)})


def _with_other_runs(places: set[Place], phases: dict[Place, list[Folder]]) -> set[Place]:
    """The folders that have a run at any depth below them, other than their own phases."""
    own = {folder.place for found in phases.values() for folder in found}
    crowded: set[Place] = set()
    for place in places:
        for above in (place.parent.parent if place in own else place.parent).ancestry():
            if above in crowded:
                break
            crowded.add(above)
    return crowded


def _gathered(
    folders: Sequence[Folder], at: dict[Place, Folder], links: dict[Place, tuple[Place, TagMap]]
) -> list[Training]:
    trainings = {f: Training.of(f) for f in folders if f.place not in links or at[f.place] is not f}
    made: dict[Place, Training] = {}
    names = {folder.name for folder in folders} if links else set()
    for place, (top, tag_map) in links.items():
        last = at[place]
        while top in links:
            last, (top, outer) = at[top], links[top]
            tag_map = tag_map._replace(prefix=outer.prefix + tag_map.prefix)
        if top not in at and top not in made:
            name = last.name.rpartition("/")[0] or top.name
            made[top] = Training(name if name and name not in names else ".", top, [])
        (trainings[at[top]] if top in at else made[top]).members.append(Member(at[place], tag_map))
    return [*trainings.values(), *made.values()]
