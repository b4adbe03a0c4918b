"""TensorBoard's messages, built on first use in a descriptor pool of our own.

The private pool lets TensorFlow, torch and tensorboard be imported in any order, and building at
run time suits every protobuf version. Text that we can do without is declared as bytes, so that
bad UTF-8 in it costs no value.
"""

import threading
from functools import cache
from typing import Any

#: For each message, its fields as "number name type". A type ending in [] is repeated, and one
#: ending in ? belongs to the message's oneof, which is called "what".
Schema = dict[str, str]

EVENTS: Schema = {
    "Event": """1 wall_time double, 2 step int64, 3 file_version bytes?, 4 graph_def bytes?,
        5 summary Summary?, 6 log_message bytes?, 7 session_log SessionLog?,
        8 tagged_run_metadata TaggedRunMetadata?, 9 meta_graph_def bytes?,
        10 source_metadata SourceMetadata""",
    "SessionLog": "1 status int32",
    "TaggedRunMetadata": "1 tag bytes, 2 run_metadata bytes",
    "SourceMetadata": "1 writer bytes",
    "Summary": "1 value Value[]",
    "Value": """1 tag string, 7 node_name string, 9 metadata SummaryMetadata,
        2 simple_value float?, 3 obsolete_histogram bytes?, 4 image Image?, 5 histo Histogram?,
        6 audio Audio?, 8 tensor Tensor?""",
    "SummaryMetadata": """1 plugin_data PluginData, 2 display_name bytes,
        3 summary_description bytes, 4 data_class int32""",
    "PluginData": "1 plugin_name bytes, 2 content bytes",
    "Histogram": """1 min double, 2 max double, 3 num double, 4 sum double, 5 sum_squares double,
        6 bucket_limit double[], 7 bucket double[]""",
    "Image": "1 height int32, 2 width int32, 3 colorspace int32, 4 encoded_image_string bytes",
    "Audio": """1 sample_rate float, 2 num_channels int64, 3 length_frames int64,
        4 encoded_audio_string bytes, 5 content_type bytes""",
    "Tensor": """1 dtype int32, 2 tensor_shape Shape, 4 tensor_content bytes, 5 float_val float[],
        6 double_val double[], 7 int_val int32[], 8 string_val bytes[], 9 scomplex_val float[],
        10 int64_val int64[], 11 bool_val bool[], 12 dcomplex_val double[], 13 half_val int32[],
        16 uint32_val uint32[], 17 uint64_val uint64[], 18 float8_val bytes""",
    "Shape": "2 dim Dimension[], 3 unknown_rank bool",
    "Dimension": "1 size int64",
}

SESSION_START = 1

_building = threading.Lock()


def fields_of(schema: Schema, message: str) -> list[tuple[int, str, str]]:
    """The number, name and type of each of a message's fields."""
    fields = (field.split() for field in schema[message].split(","))
    return [(int(number), name, spelled) for number, name, spelled in fields]


def build(schema: Schema) -> dict[str, Any]:
    """Return a message class for each entry of a schema."""
    with _building:
        from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

    Field = descriptor_pb2.FieldDescriptorProto
    file = descriptor_pb2.FileDescriptorProto(name="tbframe", package="tbframe", syntax="proto3")
    for message_name in schema:
        message = file.message_type.add(name=message_name)
        if "?" in schema[message_name]:
            message.oneof_decl.add(name="what")
        for number, name, spelled in fields_of(schema, message_name):
            label = Field.LABEL_REPEATED if spelled.endswith("[]") else Field.LABEL_OPTIONAL
            field = message.field.add(name=name, number=number, label=label)
            if spelled.endswith("?"):
                field.oneof_index = 0
            base = spelled.rstrip("[]?")
            if base in schema:
                field.type, field.type_name = Field.TYPE_MESSAGE, f".tbframe.{base}"
            else:
                field.type = Field.Type.Value(f"TYPE_{base.upper()}")
    pool = descriptor_pool.DescriptorPool()
    pool.AddSerializedFile(file.SerializeToString())
    return {
        name: message_factory.GetMessageClass(pool.FindMessageTypeByName(f"tbframe.{name}"))
        for name in schema
    }


@cache
def event_class() -> Any:
    return build(EVENTS)["Event"]


class Undecodable(ValueError):
    """A record's checksums hold, but its contents make no sense. The text says what it is."""


def parse(message_class: Any, data: bytes | memoryview) -> Any:
    try:
        return message_class.FromString(bytes(data))
    except MemoryError:
        raise
    except Exception as error:  # Each protobuf backend has its own set of errors.
        raise Undecodable("a record that is not valid protobuf, or not valid UTF-8") from error
