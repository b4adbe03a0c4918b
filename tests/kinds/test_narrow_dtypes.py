"""Dtypes that NumPy lacks, as TensorFlow logs them."""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from tests.events import read_every_way, tensor, write

pytestmark = pytest.mark.usefixtures("scanner")


def test_every_value_of_float8_int4_and_quantized_tensors():
    frame = read_every_way(Path(__file__).parent.parent / "data/narrow-dtypes", kind="tensors")
    arrays = dict(zip(frame["tag"], frame["value"], strict=True))
    names = [tag for tag in arrays if "/" not in tag]
    assert len(names) == 15
    for name in names:
        expected = arrays[f"{name}/expected"]
        assert_array_equal(arrays[name], expected, err_msg=name)
        assert_array_equal(arrays[f"{name}/list"], [expected[3]] * 2, err_msg=name)
    dtypes = [arrays[name].dtype for name in ("float8_e5m2", "int4", "uint2", "qint32")]
    assert dtypes == [np.float32, np.int8, np.uint8, np.int32]


def test_one_such_number_is_a_scalar(tmp_path):
    write(
        tmp_path,
        tensor("a", 0, plugin="scalars", dtype="DT_FLOAT8_E4M3FN", float8_val=b"\xc0"),
        tensor("a", 1, plugin="scalars", dtype="DT_INT4", tensor_content=b"\x0d"),
    )
    assert read_every_way(tmp_path)["value"].tolist() == [-2, -3]
