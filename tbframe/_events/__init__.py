"""The protobuf schema; decoding and writing of events."""
