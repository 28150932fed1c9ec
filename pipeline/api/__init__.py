"""`run` and `compare` for Python. A run has a process of its own, since it takes over signals and output."""
