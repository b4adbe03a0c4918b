"""Log every value of each narrow dtype with TensorFlow, and beside it what it stands for.

Run it in this folder. ``<dtype>`` is written by TensorFlow's C++, ``<dtype>/list`` by
``make_tensor_proto`` with one value that fills the shape, and ``<dtype>/expected`` is float64.
"""

import numpy as np
import tensorflow as tf
from tensorflow.python.framework import dtypes

FLOATS = ["e5m2", "e4m3fn", "e4m3fnuz", "e4m3b11fnuz", "e5m2fnuz"]
BITS = {
    **{f"float8_{name}": 8 for name in FLOATS},
    "float4_e2m1fn": 4,
    "int4": 4,
    "uint4": 4,
    "int2": 2,
    "uint2": 2,
}

with tf.summary.create_file_writer(".").as_default(step=0):
    for name in [*BITS, "qint8", "quint8", "qint16", "quint16", "qint32"]:
        dtype = getattr(dtypes, name)
        if dtype.is_quantized:
            limits = np.iinfo(name[1:])
            plain = np.array([limits.min, 0, 1, limits.max], name[1:])
            values = plain.view(dtype.as_numpy_dtype)
        else:
            plain = values = np.arange(2 ** BITS[name], dtype=np.uint8).view(dtype.as_numpy_dtype)
        tf.summary.write(name, tf.constant(values, dtype))
        tf.summary.write(f"{name}/expected", plain.astype(np.float64))
        summary = tf.compat.v1.Summary()
        filled = tf.make_tensor_proto(values[3:4] if dtype.is_quantized else values[3], dtype, [2])
        summary.value.add(tag=f"{name}/list", tensor=filled)
        tf.summary.experimental.write_raw_pb(summary.SerializeToString())
