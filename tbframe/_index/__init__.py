"""The persistent index: bring files up to date, and answer "which series, which rows"."""
