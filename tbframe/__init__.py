"""TensorBoard logs in pandas."""
