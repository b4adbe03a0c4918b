"""The persistent index: segments, their store, and bringing files up to date."""
