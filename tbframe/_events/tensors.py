"""TensorProto to NumPy."""

import math
from functools import cache
from typing import Any

import numpy as np

from tbframe._events.schema import Undecodable
from tbframe._util.arrays import Array

FLOAT32, UINT8, BFLOAT16, HALF, STRING, FLOAT8_E5M2 = 1, 4, 14, 19, 7, 24
COMPLEX = (8, 18)

#: A writer may give one value for a whole constant tensor. This bounds what that stands for.
MAX_FILLED_ELEMENTS = 1 << 24
#: How many elements that a record does not hold may take up memory.
MAX_COPIED_ELEMENTS = 1 << 14
MAX_RANK = 32

# Floats of one byte each: bits of exponent and of mantissa, the bias, and the codes of NaN.
_SMALL_FLOATS = {
    FLOAT8_E5M2: (5, 2, 15, (0x7D, 0x7E, 0x7F, 0xFD, 0xFE, 0xFF)),
    25: (4, 3, 7, (0x7F, 0xFF)),  # e4m3fn
    26: (4, 3, 8, (0x80,)),  # e4m3fnuz
    27: (4, 3, 11, (0x80,)),  # e4m3b11fnuz
    28: (5, 2, 16, (0x80,)),  # e5m2fnuz
    33: (2, 1, 1, ()),  # e2m1fn
}
# Integers in the low bits of one byte each: their type once widened, and how many bits.
_SMALL_INTEGERS = {29: ("i1", 4), 30: ("u1", 4), 31: ("i1", 2), 32: ("u1", 2)}
# The scale of a quantized tensor is not logged, so it is the integers that it holds.
_QUANTIZED = {11: "i1", 12: "u1", 13: "<i4", 15: "<i2", 16: "<u2"}

# For each dtype code: its type in tensor_content, and the list that holds it otherwise.
_DTYPES = {
    FLOAT32: ("<f4", "float_val"),
    2: ("<f8", "double_val"),
    3: ("<i4", "int_val"),
    UINT8: ("u1", "int_val"),
    5: ("<i2", "int_val"),
    6: ("i1", "int_val"),
    STRING: ("O", "string_val"),
    8: ("<c8", "scomplex_val"),
    9: ("<i8", "int64_val"),
    10: ("?", "bool_val"),
    BFLOAT16: ("<u2", "half_val"),
    17: ("<u2", "int_val"),
    18: ("<c16", "dcomplex_val"),
    HALF: ("<f2", "half_val"),
    22: ("<u4", "uint32_val"),
    23: ("<u8", "uint64_val"),
    **dict.fromkeys(_SMALL_FLOATS, ("u1", "float8_val")),
    **{code: (dtype, "int_val") for code, (dtype, _) in _SMALL_INTEGERS.items()},
    **{code: (dtype, "int_val") for code, dtype in _QUANTIZED.items()},
}


def shape_of(tensor: Any) -> tuple[int, ...]:
    shape = tuple(dimension.size for dimension in tensor.tensor_shape.dim)
    if len(shape) > MAX_RANK:
        raise Undecodable(f"a tensor of {len(shape):,} dimensions, over the limit of {MAX_RANK}")
    # Counting an empty dimension as 1 also refuses shapes such as [0, 2**62].
    if min(shape, default=0) < 0 or math.prod(max(size, 1) for size in shape) >= 1 << 31:
        raise Undecodable(f"a tensor of shape {list(shape)}, which no record can hold")
    return shape


def is_real_number(tensor: Any) -> bool:
    """Whether the tensor holds exactly one number that a float can stand for."""
    real = tensor.dtype in _DTYPES and tensor.dtype not in (STRING, *COMPLEX)
    return real and math.prod(shape_of(tensor)) == 1


def check(tensor: Any, constant_limit: int = MAX_FILLED_ELEMENTS) -> None:
    """Refuse a tensor whose data cannot fill its shape, before anything is allocated."""
    shape = shape_of(tensor)
    if tensor.dtype not in _DTYPES:
        raise Undecodable(f"a tensor of the unsupported dtype {tensor.dtype}")
    dtype = _DTYPES[tensor.dtype][0]
    count = math.prod(shape)
    if content := tensor.tensor_content:
        fits = tensor.dtype != STRING and len(content) == count * np.dtype(dtype).itemsize
    else:
        given, odd = divmod(len(_list_of(tensor)), 2 if tensor.dtype in COMPLEX else 1)
        limit = constant_limit if given <= 1 else MAX_COPIED_ELEMENTS
        if count - given > limit:
            raise Undecodable(
                f"a tensor that declares shape {list(shape)} but holds {given:,} values; "
                f"the limit for filling one in is {limit:,} elements"
            )
        fits = given <= count and not odd
    if not fits:
        raise Undecodable(f"a tensor whose data does not fit its shape {list(shape)}")


def to_array(tensor: Any, *, views: bool = False) -> Array:
    """Decode a tensor. Strings become bytes objects, and dtypes that NumPy lacks are widened.

    A large constant is refused unless ``views`` allows a read-only view of its one value.
    """
    check(tensor, MAX_FILLED_ELEMENTS if views else MAX_COPIED_ELEMENTS)
    shape = shape_of(tensor)
    dtype = _DTYPES[tensor.dtype][0]
    if content := tensor.tensor_content:
        flat = np.frombuffer(content, dtype).copy()
    else:
        flat = _from_list(_list_of(tensor), tensor.dtype)
    flat = _widened(flat, tensor.dtype)
    missing = math.prod(shape) - len(flat)
    if missing:
        # TensorFlow repeats the last value given, and takes none at all as zero.
        last = flat[-1:] if len(flat) else np.full(1, b"" if dtype == "O" else 0, flat.dtype)
        if missing > MAX_COPIED_ELEMENTS:
            return np.broadcast_to(last, shape)
        flat = np.concatenate([flat, last.repeat(missing)])
    return flat.reshape(shape)


def _widened(stored: Array, code: int) -> Array:
    if code == BFLOAT16:
        return (stored.astype(np.uint32) << 16).view(np.float32)
    if code in _SMALL_FLOATS:
        return np.take(_float_table(code), stored, mode="wrap")
    if code in _SMALL_INTEGERS:  # Shifting back repeats the sign bit.
        spare = 8 - _SMALL_INTEGERS[code][1]
        return stored << spare >> spare
    return stored


@cache
def _float_table(code: int) -> Array:
    """The float32 for each bit pattern of a small float."""
    exponent_bits, mantissa_bits, bias, nans = _SMALL_FLOATS[code]
    exponent, mantissa = np.divmod(
        np.arange(1 << exponent_bits + mantissa_bits), 1 << mantissa_bits
    )
    sizes = ((exponent > 0) + mantissa / 2**mantissa_bits) * 2.0 ** (exponent.clip(1) - bias)
    if code == FLOAT8_E5M2:  # The only one with an infinity.
        sizes[0x7C] = np.inf
    table = np.concatenate([sizes, -sizes]).astype(np.float32)
    table[list(nans)] = np.nan
    return table


def _list_of(tensor: Any) -> Any:
    if values := getattr(tensor, _DTYPES[tensor.dtype][1]):
        return values
    if tensor.dtype == UINT8 and tensor.uint32_val:  # Where torch puts them.
        return tensor.uint32_val
    # No values at all mean zeros, so values in the wrong list must not pass for none.
    if any(getattr(tensor, field) for _, field in _DTYPES.values()):
        raise Undecodable("a tensor whose values are not of its dtype")
    return values


def _from_list(values: Any, code: int) -> Array:
    dtype = np.dtype(_DTYPES[code][0])
    if code in COMPLEX:
        return np.fromiter(values, f"<f{dtype.itemsize // 2}", len(values)).view(dtype)
    if _DTYPES[code][1] == "int_val":
        return np.fromiter(values, np.int64, len(values)).astype(dtype)
    if code not in (HALF, BFLOAT16):
        return np.fromiter(values, dtype, len(values))
    bits = np.fromiter(values, np.int32, len(values)).view(np.uint32)
    if not (bits >> 16).any():
        return bits.astype(np.uint16).view(dtype)
    # torch writes the bits of a float32 here, where TensorFlow writes those of the 16-bit type.
    if code == BFLOAT16:
        return (bits >> 16).astype(np.uint16)
    with np.errstate(over="ignore", invalid="ignore"):
        return bits.view(np.float32).astype(np.float16)
