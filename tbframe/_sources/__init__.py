"""Which folders and files there are, and which files are copies of others."""

import sys

from tbframe._sources import source
from tbframe._sources.beside import files_named, noting
from tbframe._sources.inventory import Inventory, take_inventory, written_order
from tbframe._sources.listing import EVENT_FILES, Lister, Listing, Place
from tbframe._sources.shares import Share, share_out
from tbframe._sources.source import (
    OnePath,
    Paths,
    Source,
    as_text,
    is_event_name,
    is_sidecar_name,
    nothing_found,
    storage_for,
)

__all__ = [
    "EVENT_FILES",
    "Inventory",
    "Lister",
    "Listing",
    "OnePath",
    "Paths",
    "Place",
    "Share",
    "Source",
    "as_text",
    "files_named",
    "is_event_name",
    "is_sidecar_name",
    "nothing_found",
    "noting",
    "share_out",
    "storage_for",
    "take_inventory",
    "written_order",
]

# A Logs that an earlier release pickled names its source by this module.
sys.modules["tbframe._runs.source"] = source
