"""The kinds of summary: their columns, their decoders, and what counts as one point."""
