"""The persistent index: bring files up to date, and answer "which series, which rows"."""

from tbframe._index.database import own_files
from tbframe._index.derived import Tables, cached, derive
from tbframe._index.indexer import Indexer, Stats
from tbframe._index.location import (
    FOLDER_PREFIX,
    FORMAT_VERSION,
    Cache,
    cache_folder,
    former_folders,
    index_folder,
    size_limit,
)
from tbframe._index.manifest import Manifest, StepRange, read_ends, read_head
from tbframe._index.manifests import Manifests
from tbframe._index.pieces import MICROSECONDS, Pieces
from tbframe._index.small import ReadAhead
from tbframe._index.store import RowsLost, Store
from tbframe._index.upkeep import count_files, empty_index, forget

__all__ = [
    "FOLDER_PREFIX",
    "FORMAT_VERSION",
    "MICROSECONDS",
    "Cache",
    "Indexer",
    "Manifest",
    "Manifests",
    "Pieces",
    "ReadAhead",
    "RowsLost",
    "Stats",
    "StepRange",
    "Store",
    "Tables",
    "cache_folder",
    "cached",
    "count_files",
    "derive",
    "empty_index",
    "forget",
    "former_folders",
    "index_folder",
    "own_files",
    "read_ends",
    "read_head",
    "size_limit",
]
