"""Find runs and files, and read byte ranges from them."""

from tbframe._storage import globs
from tbframe._storage.columns import Files
from tbframe._storage.compressed import BrokenStream, inflate, unpack
from tbframe._storage.descriptors import when_descriptor_is_free
from tbframe._storage.entries import IS_STAMPED, Entries, Notes, list_folders
from tbframe._storage.files import (
    COARSE_TICK_NS,
    MemoryReader,
    NameFilter,
    Pattern,
    Reader,
    Stamp,
    Storage,
    StoredFile,
    describe,
    draft_name,
)
from tbframe._storage.local import LOCAL
from tbframe._storage.urls import Site, local_path, without_credentials
from tbframe._storage.walking import Found, IsHidden, Walk

__all__ = [
    "COARSE_TICK_NS",
    "IS_STAMPED",
    "LOCAL",
    "BrokenStream",
    "Entries",
    "Files",
    "Found",
    "IsHidden",
    "MemoryReader",
    "NameFilter",
    "Notes",
    "Pattern",
    "Reader",
    "Site",
    "Stamp",
    "Storage",
    "StoredFile",
    "Walk",
    "describe",
    "draft_name",
    "globs",
    "inflate",
    "list_folders",
    "local_path",
    "unpack",
    "when_descriptor_is_free",
    "without_credentials",
]
