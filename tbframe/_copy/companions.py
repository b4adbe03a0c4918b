"""What comes along with the event files: config files, and the projector's."""

import json
import os
from collections.abc import Iterator
from copy import deepcopy
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

from tbframe._conventions import CONFIG_NAMES, HIDDEN, RUN_SETTINGS, is_secret
from tbframe._copy.destination import Folders
from tbframe._copy.modes import restrict
from tbframe._hparams import Found
from tbframe._kinds import CONFIG_NAME, Entry, config_text, file_in
from tbframe._lineage import Member, Run
from tbframe._query import Options, Problem, Query, Snapshot, open_scan
from tbframe._scan import Damage
from tbframe._sources import Place, Source, files_named
from tbframe._storage import StoredFile, describe
from tbframe._util.messages import warn
from tbframe._util.threads import in_threads
from tbframe.errors import SelectionWarning


def copy_configs(runs: list[Run], folders: Folders) -> list[Problem]:
    """Copy the config files in and above the runs' folders. Of a joined run's, the latest wins."""
    wanted = {
        (place, folder): run.name
        for run in runs
        for member in _with_a_say(run)
        for place, folder in folders.ancestry(member, run.name)
    }
    homes, files = list(wanted), {}
    found, home_of, name_of = files_named([place for place, _ in homes], CONFIG_NAMES)
    for at in home_of.argsort(kind="stable").tolist():
        (place, folder), name = homes[home_of[at]], CONFIG_NAMES[name_of[at]]
        if name != RUN_SETTINGS:
            made = folders.make_one(folder, [place])
            files[made / name] = wanted[place, folder], found[at], made, name
    workers = max([1, *(place.storage.concurrency for place in folders.roots)])
    problems = in_threads(lambda job: _copy_file(*job), files.values(), workers)
    return [problem for problem in problems if problem]


def _with_a_say(run: Run) -> list[Member]:
    """A run's folders, less those that only evaluate it. The last has the last word."""
    pairs = zip(run.owners, run.rows, strict=True)
    members = dict.fromkeys(owner for owner, row in pairs if row.role != "evaluation")
    return sorted(members, key=lambda member: member.tag_map.is_main)


def complete_hparams(expected: Found, runs: list[Run], folders: Folders) -> None:
    """Write a config file for each run whose hyperparameters are not the source's in the copy.

    Mostly a source of them was left behind: a folder that was not selected, a text summary, or the
    name of the source itself. Where sources that disagree were merged, a config has to outrank all.
    """
    if not any(expected.by_run.values()):
        return
    options = Options(on_corrupt="ignore", checksum=False, cache=False, progress=False, join=False)
    snapshot = Snapshot(Source(folders.draft), options)
    usual = [name for name in CONFIG_NAMES if name.endswith(".json") and name != RUN_SETTINGS]
    for names in (usual, [RUN_SETTINGS]):
        if not (missing := _missing(expected, snapshot, folders)):
            return
        for run in runs:
            if run.name in missing:
                values, copied = missing[run.name]
                if names is usual:  # It would hide the credentials that came along.
                    values = {key: value for key, value in values.items() if key not in copied}
                if values or names is not usual:
                    _write_config(values, run, [folders.of(run.name) / name for name in names])


def _write_config(values: dict[str, Any], run: Run, paths: list[Path]) -> None:
    """Write to the first path that is free."""
    if path := next((each for each in paths if not each.exists()), None):
        above = {place for member in run.members for place in member.place.ancestry()}
        configs = [
            StoredFile(p.storage, f"{p.path}/{name}") for p in above for name in CONFIG_NAMES
        ]
        with path.open("x") as file:
            restrict(path, [*configs, *(log.file for log in run.logs)])
            print(json.dumps(values, indent=2), file=file)


def _missing(
    expected: Found, copy: Snapshot, folders: Folders
) -> dict[str, tuple[dict[str, Any], set[str]]]:
    """The hyperparameters of each run that has others in the copy, with credentials hidden.

    Beside them are the names of the credentials that came along in their own source.
    """
    query = Query.parse(restarts="keep")  # So that a folder is one run, however many files it has.
    with open_scan(copy, query, refresh=True, notify=lambda _: None) as scan:
        values = scan.hparam_values().by_run
        found = {Path(run.members[0].place.path): values[run.name] for run in scan.lineage}
    spelled = partial(json.dumps, sort_keys=True)  # In which NaN equals NaN, and 1 is not 1.0.
    missing = {}
    for name, wanted in expected.by_run.items():
        has = found.get(folders.of(name), {})
        secrets = {key for key, value in wanted.items() if is_secret(key, value)}
        lost = {key for key in secrets if has.get(key) != wanted[key]}
        if spelled(wanted | dict.fromkeys(lost, HIDDEN)) != spelled(has):
            missing[name] = wanted | dict.fromkeys(secrets, HIDDEN), secrets - lost
    return missing


def copy_embeddings(
    run: str, entries: list[Entry], new_tags: dict[str, str], folders: Folders
) -> list[Problem]:
    """Copy the files of a run's embeddings, and write a config that names them all."""
    if not entries:
        return []
    places = {Place(entry.storage, entry.folder) for entry in entries}
    folder = folders.make_one(run, places)
    infos, problems, copied = dict[str, Any](), [], dict[Path, str]()

    def bring(entry: Entry, owner: Any, field: str) -> bool:
        """Copy the file that a field names, and point the field at the copy."""
        try:
            file = file_in(entry.storage, entry.folder, path := getattr(owner, field))
        except OSError as error:
            config = entry.storage.location(f"{entry.folder}/{CONFIG_NAME}")
            cause = f"it names {path!r}, but {describe(error)}"
            problems.append(Problem(run, config, Damage(0, 0, "unreadable", cause)))
            return False
        inner = file.path[len(entry.folder) + 1 :]
        while copied.get(folder / inner) != file.location and (folder / inner).exists():
            inner = f"joined/{inner}"
        if folder / inner not in copied:
            if problem := _copy_file(run, file, folder, inner):
                problems.append(problem)
                return False
            copied[folder / inner] = file.location
        setattr(owner, field, inner)
        return True

    for entry in entries:
        info = deepcopy(entry.info)
        if info.tensor_path:  # The name of one in a checkpoint is its key there.
            if not bring(entry, info, "tensor_path"):
                continue
            # A config holds a name once. Zeros tell apart those that share a tag and step.
            tag = new_tags[entry.tag]
            names = (f"{tag}:{entry.step:0{digits}}" for digits in count(5))
            if tag != info.tensor_name or tag in infos:
                info.tensor_name = next(name for name in names if name not in infos)
        elif new_tags[entry.tag] != entry.tag:
            message = (
                f"Embedding {entry.tag!r} of run {run!r} is not renamed, as its name is its key in "
                "a TensorFlow checkpoint."
            )
            warn(SelectionWarning(message))
        for field in ("metadata_path", "bookmarks_path"):
            if getattr(info, field) and not bring(entry, info, field):
                info.ClearField(field)
        if info.sprite.image_path and not bring(entry, info.sprite, "image_path"):
            info.ClearField("sprite")
        infos[info.tensor_name] = info
    if infos:
        with (folder / CONFIG_NAME).open("wb") as config:
            sources = (StoredFile(storage, f"{path}/{CONFIG_NAME}") for storage, path in places)
            restrict(folder / CONFIG_NAME, sources)
            config.write(config_text(infos.values()))
    return problems


def _copy_file(run: str, file: StoredFile, folder: Path, inner: str) -> Problem | None:
    """Copy a file with its time. A source that cannot be read costs only that file."""
    (target := folder / inner).parent.mkdir(parents=True, exist_ok=True)
    for above, source in zip(Path(inner).parents[:-1], Place.of(file).ancestry(), strict=False):
        restrict(folder / above, [source])
    chunks, problem = _chunks(file), None
    with target.open("xb") as output:
        restrict(target, [file])
        while True:
            try:
                chunk = next(chunks, None)
            except OSError as error:
                damage = Damage(0, file.stamp.size, "unreadable", describe(error))
                chunk, problem = None, Problem(run, file.location, damage)
            if chunk is None:
                break
            output.write(chunk)
    if problem:
        target.unlink()
    else:
        os.utime(target, ns=(file.stamp.mtime_ns, file.stamp.mtime_ns))
    return problem


def _chunks(file: StoredFile) -> Iterator[bytes]:
    with file.open() as reader:
        for at in range(0, reader.size, size := reader.chunk_size):
            yield reader.read(at, min(size, reader.size - at))
