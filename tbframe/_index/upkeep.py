"""Count what an index holds, and take things out of it."""

import os
from collections.abc import Iterable
from contextlib import suppress

from tbframe._index.batches import BATCH_LABEL, batches_in
from tbframe._index.database import wipe
from tbframe._index.derived import results_in
from tbframe._index.groups import Groups
from tbframe._index.location import index_folder
from tbframe._index.manifest import MANIFEST_PREFIX, manifest_key, stored_blob_keys
from tbframe._index.segment import is_blob_key
from tbframe._index.store import Store


def count_files(store: Store) -> int:
    """How many log files the index knows."""
    with store.session():
        keys = set(store.all_keys())
        for key in list(keys):
            if Groups.label_in(key) == BATCH_LABEL and (batch := batches_in(store).read(key)):
                keys.update(map(manifest_key, batch.locations))
    return sum(key.startswith(MANIFEST_PREFIX) for key in keys)


def empty_index(index: str) -> None:
    """Empty and remove the folder of an index, of any format version."""
    folder = os.path.dirname(index)
    # Windows keeps the files that another process has open. Then the entries go one by one.
    if wipe(index) and index == index_folder(folder):
        with Store(folder).session() as store:
            for key in store.all_keys():
                store.delete(key)
    with suppress(OSError):  # Someone else's file is in it.
        os.rmdir(index)


def forget(store: Store, files: Iterable[str], folders: Iterable[str]) -> None:
    """Remove all that is known of the files at some locations, and of those below others."""
    listed = set(map(manifest_key, files))
    above = tuple(manifest_key(f"{folder}/") for folder in folders)

    def is_doomed(key: str) -> bool:
        # What is derived from a file has a label before its manifest key.
        key = key[key.find(MANIFEST_PREFIX) :]
        return key in listed or key.startswith(above)

    with store.session():
        keys, in_use = store.all_keys(), set()
        for key in keys:
            stored = store.get(key) if key.startswith(MANIFEST_PREFIX) else None
            blobs = stored_blob_keys(stored) if stored else []
            if label := Groups.label_in(key):
                groups = batches_in(store) if label == BATCH_LABEL else results_in(store, label)
                groups.rewrite(key, lambda location: is_doomed(manifest_key(location)))
            elif is_doomed(key):
                for doomed in [key, *blobs]:
                    store.delete(doomed)
            elif "hash:" in key and is_doomed((store.get(key) or b"").decode()):
                store.delete(key)  # It leads from a file's hash to its key.
            else:
                in_use.update(blobs)
        # Nothing says whose these were: they may hold what a log held before it was rewritten.
        for key in set(filter(is_blob_key, keys)) - in_use:
            store.delete(key)
