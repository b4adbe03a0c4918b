"""The kinds of value that logs hold: each one's columns, and how it is decoded."""

from tbframe._kinds.arrow import arrow_array, arrow_table, as_plain, as_text, texts_of
from tbframe._kinds.decoding import ADDRESS_COLUMNS, load
from tbframe._kinds.embeddings import (
    CONFIG_NAME,
    TENSORS_NAME,
    Embedding,
    Entry,
    config_text,
    entries_of,
    file_in,
    read_config,
)
from tbframe._kinds.frames import kind_of
from tbframe._kinds.graphs import GRAPH_PLUGINS, GRAPH_TAG, Node, nodes_of_event, nodes_of_tensor
from tbframe._kinds.projector import measure
from tbframe._kinds.table import KINDS, KindInfo
from tbframe._util.choices import Kind

__all__ = [
    "ADDRESS_COLUMNS",
    "CONFIG_NAME",
    "GRAPH_PLUGINS",
    "GRAPH_TAG",
    "KINDS",
    "TENSORS_NAME",
    "Embedding",
    "Entry",
    "Kind",
    "KindInfo",
    "Node",
    "arrow_array",
    "arrow_table",
    "as_plain",
    "as_text",
    "config_text",
    "entries_of",
    "file_in",
    "kind_of",
    "load",
    "measure",
    "nodes_of_event",
    "nodes_of_tensor",
    "read_config",
    "texts_of",
]
