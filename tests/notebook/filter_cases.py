"""What is typed into the filters, and what both the kernel and the page must make of it."""

import math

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
#: With the settings that are awkward to write a condition on.
AWKWARD = FRAME.assign(
    tag="loss",
    steps=[1000, 2000, 3000, 1500],
    clip=[1.0, math.inf, 0.5, math.inf],
    seed=[0, 0, 2**60, 2**60 + 1],
    note=["my model", "a=b", "x and y", "É"],
    eps=["1e-3", "1e-8", "auto", "1e-3"],
    **{"batch size": [8, 16, 8, 16]},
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
    ("(?i)A", ["a2", "a10"]),
    ("^(?!a)", ["b[1]", "c"]),
    (r"\Aa", []),
    ("(?<x>a)", []),
    ("(?P<x>a)", []),
    ("a++", []),
    ("lr<0.1 seed=0", ["a10"]),
    ("lr<0.1 seed=0|1", ["a10"]),  # As a regex, it would find every name with a 1.
]
CONDITIONS = [
    ("lr<0.1", ["a10", "b[1]"]),
    ("lr = 1e-2|0.00001, ema=true", ["b[1]"]),
    ("lr!=0.1|0.01,", ["b[1]", "c"]),
    ("lr=none", ["c"]),
    ("layers=1,2", ["a2"]),
    ("model='same', ema=false", ["a10", "c"]),
    ("lr<0.1 seed=0", ["a10"]),
    ("lr < 0.1 and seed = 0", ["a10"]),
    ("lr<0.1 && seed!=0", ["b[1]"]),
    ("lr=none OR lr>0.001 ema=true", ["a2", "c"]),
    ("layers=1,2 seed=0 | 1", ["a2"]),
    ("steps<2_000", ["a2", "c"]),
    ("steps=2E3", ["a10"]),
    ("clip<inf", ["a2", "b[1]"]),
    ("clip=Infinity", ["a10", "c"]),
    ("clip>-inf; clip<=.5", ["b[1]"]),
    (f"seed={2**60 + 1}", ["c"]),
    ("note=my model seed=0", ["a2"]),
    ("note = 'a=b' | \"x and y\"", ["a10", "b[1]"]),
    ("note=é", ["c"]),
    ("eps<1e-4", ["a10"]),
    ("seed=0 and batch size>8", ["a10"]),
]
BAD_CONDITIONS = [
    ("layer=3", "There is no hyperparameter 'layer'. Try "),
    ("lr", "'lr' is not a condition. Write one like lr<0.01."),
    ("lr<0.0l", "< needs a number, and '0.0l' is not one."),
    ("steps<0x10", "< needs a number, and '0x10' is not one."),
    ("lr>nan", "> needs a number, and 'nan' is not one."),
    ("seed=0 lr<", "'lr<' is not a condition."),
    ("0<lr<1", "'0<lr<1' is not a condition."),
]
