"""The values that options take. The command's help lists them without loading pandas."""

from typing import Literal

Kind = Literal[
    "scalars",
    "histograms",
    "images",
    "audio",
    "text",
    "pr_curves",
    "tensors",
    "embeddings",
    "graphs",
]
