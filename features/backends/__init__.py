"""The primitives that terms are written in, once each for Arrow and NumPy, for TensorFlow and for SQL."""
