"""From the index to pandas: selection, restarts and column types."""
