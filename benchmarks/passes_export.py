"""Writes the Trainer's passes as StableHLO, with a seed for their inputs and the sums that NumPy gives for them.

.venv/bin/python benchmarks/passes_export.py FOLDER
python benchmarks/passes_replay.py FOLDER        on any machine that has JAX
"""

import gzip
import inspect
import json
import sys
import timeit
from functools import partial
from itertools import accumulate, pairwise, starmap
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import passes_inputs
import tensorflow as tf
from passes_inputs import Shape
from threadpoolctl import threadpool_limits

from tfx_linear.models import family_of
from tfx_linear.models.design.backends.device import as_function
from tfx_linear.models.design.backends.host import Host
from tfx_linear.models.design.block_layout import BlockLayout
from tfx_linear.models.design.blocks import Duals, RowBlock
from tfx_linear.models.design.dual_passes import DualPasses
from tfx_linear.models.design.passes import Passes, Signature
from tfx_linear.models.duals import DUALS
from tfx_linear.spec.keys import ModelSpec

SEED = 0
OF_A_BATCH = {"batch_gradient", "batch_rows"}  # Their shapes follow the rows that are chosen.
MOST_CELLS = 10_000  # Of each result, so many are kept, evenly spaced.


class Example(NamedTuple):
    shape: Shape
    model: str
    classes: int = 0

    @property
    def signature(self) -> Signature:
        shape, family = self.shape, family_of(ModelSpec(type=self.model))
        slots = tuple(starmap(range, pairwise([0, *accumulate(shape.slots)])))
        sparse = sum(shape.slots) + shape.words
        layout = BlockLayout(shape.dense, sparse, bool(shape.words), shape.dense_type, "gpu", slots)
        return Signature(layout, family, family.loss, 0.0, self.classes)

    def inputs(self, name: str) -> tuple[RowBlock, tuple[np.ndarray, ...], tuple[Duals, ...]]:
        outputs = self.signature.outputs
        arguments = passes_inputs.arguments(keys_of(name), self.shape, self.classes, outputs, SEED)
        duals = () if hasattr(Passes, name) else (Duals(*passes_inputs.duals(self.shape, outputs, SEED)),)
        return RowBlock(*passes_inputs.block(self.shape, self.classes, SEED)), tuple(arguments), duals


CATEGORIES = (3, 5, 8, 12, 20, 30, 50, 100, 200, 500)
EXAMPLES = {
    "iris": Example(Shape(120, 4), "softmax", 3),
    "table": Example(Shape(65_536, 20, CATEGORIES), "logistic", 2),
    "curves-and-pairs": Example(Shape(32_768, 20, (*CATEGORIES, *[64] * 12, *[1024] * 6)), "poisson"),
    "mnist": Example(Shape(30_000, 784, dense_type="float32"), "softmax", 10),
    "texts": Example(Shape(65_536, 0, words=20_000), "svm", 2),
}


def keys_of(name: str) -> list[str]:
    return list(inspect.signature(getattr(DualPasses, name)).parameters)[1:]


def names_of_passes(signature: Signature) -> set[str]:
    """Those that a fit of this kind can ask for."""
    layout = signature.layout
    has_duals = layout.sparse and signature.loss.has_margin
    names = {name for name in dir(DualPasses if has_duals else Passes) if not name.startswith("_")}
    names -= set() if type(signature.loss) in DUALS else {"dual_freedom", "dual_slack"}
    names -= {"pearson", "expected_information"} if signature.classes else set()
    names -= set() if signature.family.has_standard_errors else {"gradient_products", "rows_within"}
    names -= set() if layout.sparse else {"diagonal"}
    # These write X out.
    names -= {"hessians"} if layout.width > 500 else set()
    return names - ({"expected_information", "gradient_products"} if layout.width > 2500 else set())


def export(example: Example, name: str, path: Path) -> dict[str, Any]:
    signature, (block, arguments, duals) = example.signature, example.inputs(name)
    tensors = tf.nest.map_structure(tf.constant, (block, arguments, *duals))
    compiled = as_function(signature, name, jit_compile=True)
    text = compiled.experimental_get_compiler_ir(*tensors)(stage="stablehlo")
    path.with_suffix(".mlir.gz").write_bytes(gzip.compress(text.encode(), 1))
    on_host = partial(Host().run, signature, name, block, arguments, *duals)
    parts = [np.ravel(part) for part in tf.nest.flatten(on_host())]
    steps = [1 + len(part) // MOST_CELLS for part in parts]
    np.savez(path, *(part[::step] for part, step in zip(parts, steps, strict=True)))
    return {
        "name": path.name,
        "shape": example.shape,
        "classes": example.classes,
        "outputs": signature.outputs,
        "seed": SEED,
        "keys": keys_of(name),
        "has_duals": bool(duals),
        "steps": steps,
        "is_float32": "float32" in example.shape.dense_type + name,
        "host_seconds": min(timeit.repeat(on_host, number=1, repeat=3)),
    }


if __name__ == "__main__":
    (folder := Path(sys.argv[1])).mkdir(parents=True, exist_ok=True)
    with threadpool_limits(1):
        index = [
            export(example, name, folder / f"{title}-{name}")
            for title, example in EXAMPLES.items()
            for name in sorted(names_of_passes(example.signature) - OF_A_BATCH)
        ]
    (folder / "index.json").write_text(json.dumps(index))
