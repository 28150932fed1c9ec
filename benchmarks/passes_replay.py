"""Replays what passes_export.py wrote, on whatever device JAX finds. It needs neither TensorFlow nor tfx-linear.

    python benchmarks/passes_replay.py FOLDER

The error is the largest of any cell, over the largest cell of its result. The share of the bandwidth counts the block's
bytes once, against a plain sum on the same device. The exit status is 1 if any pass disagrees.
"""

import gzip
import json
import sys
import timeit
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
import numpy as np
import passes_inputs
from jax.extend.backend import get_backend, get_compile_options

TOLERANCES = {False: 1e-10, True: 1e-4}  # By whether it is in float32.


def seconds_of(work: Callable[[], Any]) -> float:
    return min(timeit.repeat(lambda: jax.block_until_ready(work()), number=1, repeat=4))


def bandwidth() -> float:
    values, total = jax.numpy.ones((2**13, 2**13)), jax.jit(lambda matrix: matrix.sum(1))
    return values.nbytes / seconds_of(lambda: total(values))


def replay(folder: Path, entry: dict[str, Any], bytes_per_second: float) -> bool:
    shape, (classes, outputs, seed) = (
        passes_inputs.Shape(*entry["shape"]),
        map(entry.get, ("classes", "outputs", "seed")),
    )
    block = passes_inputs.block(shape, classes, seed)
    arrays = block + passes_inputs.arguments(entry["keys"], shape, classes, outputs, seed)
    arrays += passes_inputs.duals(shape, outputs, seed) if entry["has_duals"] else []
    text, backend = gzip.decompress((folder / f"{entry['name']}.mlir.gz").read_bytes()).decode(), get_backend()
    program = backend.compile_and_load(text, backend.devices()[:1], get_compile_options(1, 1))
    inputs = [jax.device_put(array) for array in arrays if array.size]  # An empty one is no argument.
    errors = []
    with np.load(folder / f"{entry['name']}.npz") as expected:
        for found, wanted, step in zip(program.execute(inputs), expected.values(), entry["steps"], strict=True):
            difference = np.abs(np.ravel(found)[::step].astype(float) - wanted).max(initial=0)
            errors.append(difference / (np.abs(wanted).max(initial=0) or 1))
    agrees, seconds = np.max(errors) <= TOLERANCES[entry["is_float32"]], seconds_of(lambda: program.execute(inputs))
    share = sum(array.nbytes for array in block) / seconds / bytes_per_second
    print(
        f"{entry['name']:<40}{'agrees' if agrees else 'DIFFERS':<8}{np.max(errors):8.0e}{seconds * 1e3:10.2f}"
        f"{entry['host_seconds'] * 1e3:10.2f}{share:10.1%}",
        flush=True,
    )
    return bool(agrees)


if __name__ == "__main__":
    jax.config.update("jax_enable_x64", True)
    source, speed = Path(sys.argv[1]), bandwidth()
    print(f"{jax.devices()[0].device_kind}, {speed / 1e9:.0f} GB/s. NumPy ran on one core, at the export.")
    print(f"{'pass':<48}{'error':>8}{'ms':>10}{'NumPy ms':>10}{'bandwidth':>10}")
    results = [replay(source, entry, speed) for entry in json.loads((source / "index.json").read_text())]
    sys.exit(not all(results))
