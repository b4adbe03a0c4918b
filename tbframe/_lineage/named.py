"""The runs that the user makes with ``join={...}`` or ``join_by=``, whatever the evidence."""

from collections.abc import Mapping
from dataclasses import replace

from tbframe._hparams import Finder
from tbframe._lineage.jobs import Job
from tbframe._lineage.launches import Lane
from tbframe._lineage.settings import parts_of
from tbframe._lineage.subfolders import join_subfolders
from tbframe._lineage.tag_map import TagMap
from tbframe._sources import Inventory
from tbframe._util.names import Selection, match_quietly


def jobs_by_name(
    join: Mapping[str, Selection], inventory: Inventory, finder: Finder
) -> dict[str, list[Job]]:
    """For each name, the jobs in the folders that it selects. A folder may serve several."""
    places = {name: folder for folder, name in enumerate(inventory.names)}
    found = {}
    for name, wanted in join.items():
        folders = [places[each] for each in match_quietly(inventory.names, wanted, "run")[0]]
        jobs = join_subfolders(inventory, folders, finder, are_named=True)[0]
        parts = {int(inventory.folder[file]) for job in jobs for file in job.lanes}
        jobs += [Job.of_folder(inventory, folder) for folder in folders if folder not in parts]
        # Tags are renamed only to keep apart those of, say, train and validation.
        if len({lane.tag_map for job in jobs for lane in job.lanes.values()}) == 1:
            plain = (
                {f: Lane(TagMap(), lane.rank) for f, lane in job.lanes.items()} for job in jobs
            )
            jobs = [replace(job, lanes=lanes) for job, lanes in zip(jobs, plain, strict=True)]
        if jobs:
            found[name] = jobs
    return found


def jobs_by_setting(
    key: str, jobs: list[Job], inventory: Inventory, finder: Finder
) -> dict[str, list[Job]]:
    """The jobs that have a setting, by its value."""
    found: dict[str, list[Job]] = {}
    values = finder.values_of([parts_of(job.as_run(inventory)) for job in jobs])[0]
    for job, own in zip(jobs, values, strict=True):
        if own.get(key) not in (None, ""):
            found.setdefault(str(own[key]), []).append(job)
    return found
