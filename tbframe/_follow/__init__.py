"""Updates between two snapshots."""
