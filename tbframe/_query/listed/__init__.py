"""The kinds that are not series of the index: embeddings and graphs."""
