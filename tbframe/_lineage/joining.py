"""The ``join`` option: from folders to trainings."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from tbframe._index import Store
from tbframe._lineage.options import Join
from tbframe._lineage.resumes import join_resumes
from tbframe._lineage.run import Evidence, Folder, Member, Place, Training
from tbframe._lineage.subfolders import join_subfolders
from tbframe._util.names import Selection, Selector, match_quietly


class Joined(NamedTuple):
    trainings: list[Training]
    #: By folder, why it was joined or not, where there is something to say.
    notes: dict[str, str]
    #: The selectors of a dict that match no folder.
    unmatched: list[Selector]


def join_folders(
    folders: dict[str, Folder], join: Join, roots: Collection[Place], store: Store,
    evidence: Evidence,
) -> Joined:  # fmt: skip
    if isinstance(join, Mapping):
        return _join_named(folders, join, evidence)
    notes: dict[str, str] = {}
    if join == "resumes":
        trainings = list(map(Training.of, folders.values()))
    else:
        trainings = join_subfolders(list(folders.values()), roots, evidence, notes)
    if join != "subfolders":
        trainings = join_resumes(trainings, store, evidence, notes)
    return Joined(trainings, notes, [])


def _join_named(
    folders: dict[str, Folder], join: Mapping[str, Selection], evidence: Evidence
) -> Joined:
    joined = Joined([], {}, [])
    for name, wanted in join.items():
        names, unmatched = match_quietly(list(folders), wanted, "run")
        joined.unmatched.extend(unmatched)
        joined.notes.update(dict.fromkeys(names, "its folder is joined, as join= names it"))
        parts = join_subfolders([folders[each] for each in names], (), evidence, {})
        members = [member for part in parts for member in part.members]
        # Tags are renamed only to keep apart those of, say, train and validation.
        if len({member.tag_map for member in members}) == 1:
            members = [Member(member.folder) for member in members]
        if members:
            joined.trainings.append(Training(name, members[0].folder.place, members))
    others = [folder for name, folder in folders.items() if name not in joined.notes]
    if taken := [folder.name for folder in others if folder.name in join]:
        raise ValueError(
            f"join= gives the name {taken[0]!r} to other runs, but it is a run's already. Select "
            f"that run too, or choose another name."
        )
    joined.trainings.extend(map(Training.of, others))
    return joined
