"""The primitives that terms are written in, once for Arrow and NumPy and once for TensorFlow."""
