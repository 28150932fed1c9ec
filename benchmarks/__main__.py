"""Runs a module of this folder: python benchmarks MODULE [ARGUMENT ...]. README.md lists them."""

import runpy
import sys

if len(sys.argv) < 2 or sys.argv[1].startswith("-"):
    sys.exit(__doc__)
del sys.argv[0]
runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
