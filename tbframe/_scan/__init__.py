"""Bytes in, arrays out: framing, checksums, recovery and the scalar fast path."""
