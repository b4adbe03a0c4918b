"""The protobuf schema; decoding and writing of events."""
from tbframe._events import schema, values
