"""What is typed into the filters, and what both the kernel and the page must make of it."""

import pandas as pd

FRAME = pd.DataFrame(
    {
        "run": ["a2", "a10", "b[1]", "c"],
        "tag": ["loss", "loss", "loss", "acc"],
        "step": [5, 1200, 7, 8],
        "value": [1.0, 2.0, 3.0, 4.0],
        "lr": [0.1, 0.01, 1e-5, None],
        "layers": ["1,2", "3", "3", "3"],
        "ema": [True, False, True, False],
        "model": "same",
    }
)
SEARCHES = [
    ("A", ["a2", "a10"]),
    (r"^a\d$|c", ["a2", "c"]),
    ("b[1]", ["b[1]"]),
    ("[", ["b[1]"]),
    ("*1*", ["a10", "b[1]"]),
    ("?2", ["a2"]),
    ("*[1]", ["b[1]"]),
    ("lr>=0.01", ["a2", "a10"]),
    ("z", []),
]
CONDITIONS = [
    ("lr<0.1", ["a10", "b[1]"]),
    ("lr = 1e-2|0.00001, ema=true", ["b[1]"]),
    ("lr!=0.1|0.01,", ["b[1]", "c"]),
    ("lr=none", ["c"]),
    ("layers=1,2", ["a2"]),
    ("model='same', ema=false", ["a10", "c"]),
]
BAD_CONDITIONS = [
    ("layer=3", "There is no hyperparameter 'layer'. Try "),
    ("lr", "'lr' is not a condition. Write one like lr<0.01."),
    ("lr<0.0l", "< needs a number, and '0.0l' is not one."),
]
