"""The ``join`` option: from folders to trainings."""

from collections.abc import Collection, Mapping
from typing import Literal, NamedTuple, TypeAlias

from tbframe._index.store import Store
from tbframe._runs.resumes import join_resumes
from tbframe._runs.run import Evidence, Folder, Member, Place, TagMap, Training
from tbframe._runs.subfolders import join_subfolders
from tbframe._util.names import Selection, Selector, match_quietly, selectors

Join: TypeAlias = bool | Literal["subfolders", "resumes"] | Mapping[str, Selection]


class Layout(NamedTuple):
    """Joins that were decided elsewhere: for each run, its folders and their tag maps."""

    runs: dict[str, list[tuple[str, TagMap]]]


class Joined(NamedTuple):
    trainings: list[Training]
    #: By folder, why it was joined or not, where there is something to say.
    notes: dict[str, str]
    #: The selectors of a dict that match no folder.
    unmatched: list[Selector]


def check_join(join: object) -> Join | Layout:
    """Return the option, with a dict's selectors as lists."""
    if isinstance(join, Mapping) and all(name and isinstance(name, str) for name in join):
        return {name: selectors(runs, "run") for name, runs in join.items()}
    if isinstance(join, bool | Layout):
        return join
    if isinstance(join, str) and join in ("subfolders", "resumes"):
        return "subfolders" if join == "subfolders" else "resumes"
    raise ValueError(
        f"join={join!r} is not valid. Use True, False, 'subfolders', 'resumes', or a dict such as "
        f"{{'name': ['version_0', 'version_1']}}."
    )


def join_folders(
    folders: dict[str, Folder], join: Join | Layout, roots: Collection[Place], store: Store,
    evidence: Evidence,
) -> Joined:  # fmt: skip
    if isinstance(join, Layout):
        laid_out = (
            (name, [Member(folders[each], tag_map) for each, tag_map in members if each in folders])
            for name, members in join.runs.items()
        )
        return Joined([Training(n, m[0].folder.place, m) for n, m in laid_out if m], {}, [])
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
