"""The protobuf schema; decoding and writing of events."""

from tbframe._events import schema, values
from tbframe._events.bulk import copy_values
from tbframe._events.classify import EMPTY, HPARAMS, HPARAMS_TAG, PLACEHOLDER, classify_value
from tbframe._events.collector import MARKED_EVENTS, MEDIA, START, Collector, Mark
from tbframe._events.labels import Labels, Series
from tbframe._events.media import Audio, Image, extension_of, frames_of, read_all
from tbframe._events.records import Address, RecordFetcher, fetch_intact, log_changed
from tbframe._events.schema import EVENTS, Schema, Undecodable, build, event_class, parse
from tbframe._events.skipping import LEAST_SKIPPED_BYTES, Skipper, skip_above
from tbframe._events.tensors import to_array
from tbframe._events.writer import EventWriter

__all__ = [
    "EMPTY",
    "EVENTS",
    "HPARAMS",
    "HPARAMS_TAG",
    "LEAST_SKIPPED_BYTES",
    "MARKED_EVENTS",
    "MEDIA",
    "PLACEHOLDER",
    "START",
    "Address",
    "Audio",
    "Collector",
    "EventWriter",
    "Image",
    "Labels",
    "Mark",
    "RecordFetcher",
    "Schema",
    "Series",
    "Skipper",
    "Undecodable",
    "build",
    "classify_value",
    "copy_values",
    "event_class",
    "extension_of",
    "fetch_intact",
    "frames_of",
    "log_changed",
    "parse",
    "read_all",
    "schema",
    "skip_above",
    "to_array",
    "values",
]
