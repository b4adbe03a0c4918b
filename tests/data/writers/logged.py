"""What record.py gives each writer, and so what reading must give back."""

import numpy as np

STEPS = (0, 5, 10)
EDGES = (-4.0, -1.0, 0.0, 1.0, 16.0)
SAMPLE_RATE = 8000
THRESHOLDS = 5
LABELS = np.array([True, True, False, True, False, False])
PREDICTIONS = np.array([0.9, 0.6, 0.55, 0.3, 0.2, 0.1], np.float32)
VERTICES = np.array([[[0, 0, 0], [1, 0, 0], [0, 1.5, 0]]], np.float32)
FACES = [[[0, 1, 2]]]
HPARAMS = {"lr": 1e-3, "seed": 3, "optimizer": "adam", "amp": True}
SWEEP = {"lr": (0.1, 0.01, 0.001), "optimizer": ("adam", "sgd"), "seed": (0, 1, 2)}

TORCH_DTYPES = (
    "float16",
    "bfloat16",
    "float32",
    "float64",
    "int8",
    "int16",
    "int32",
    "int64",
    "uint8",
    "bool",
    "complex64",
    "complex128",
)
DTYPES = (*TORCH_DTYPES, "uint16", "uint32", "uint64", "string")


def scalar(step):
    return 0.1 + step / 3


def weights(step):
    return np.array([-3.0, -0.5, -0.25, 0.25, 0.5, 0.75, 2.0 + step])


def pictures(step):
    """Two RGB images, 4 high and 6 wide."""
    return (np.arange(2 * 4 * 6 * 3).reshape(2, 4, 6, 3) + 10 * step).astype(np.uint8)


def sounds(step):
    """Two mono clips of 16 frames."""
    return (0.9 * np.sin(np.arange(32) + step)).reshape(2, 16, 1).astype(np.float32)


def note(step):
    return f"**step {step}**\nnaïve 損失 <b>"


def tensor(name):
    """A 2 by 3 array that holds the dtype's awkward values. bfloat16 comes as float32."""
    if name == "string":
        return np.array([[b"", b"caf\xc3\xa9", b"\xff\0a"], [b"a", b"b", b"c"]], object)
    dtype = np.dtype("float32" if name == "bfloat16" else name)
    if dtype.kind in "iu":
        limits = np.iinfo(dtype)
        return np.array([[limits.min, limits.max, 0], [1, 2, 3]], dtype)
    if dtype.kind == "b":
        return np.array([[False, True, True], [False, False, True]])
    if dtype.kind == "c":
        return np.array([[0, 1.5 - 2j, 1j], [-1, 0.25, 3 + 4j]], dtype)
    return np.array([[0, -1.5, np.inf], [np.nan, 2.0**-10, 256]], dtype)
