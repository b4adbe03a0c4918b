"""Look into, check and stream TFRecord data sets, without TensorFlow."""

from tbframe.tfrecord._dataset import Dataset
from tbframe.tfrecord._frame import read_tfrecord

__all__ = ["Dataset", "read_tfrecord"]
