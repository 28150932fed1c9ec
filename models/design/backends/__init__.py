"""Where a pass runs: in NumPy on the host, or in TensorFlow on its devices."""
