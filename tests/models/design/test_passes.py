"""What can be known of the GPU path without a GPU."""

import inspect
from dataclasses import replace

import numpy as np
import pytest
import tensorflow as tf
from models.cases import FAMILIES, random_case
from tensorflow.python.framework import kernels

from tfx_linear.models import join_workers
from tfx_linear.models.design.blocks import make_block
from tfx_linear.models.design.dataset import traced
from tfx_linear.models.design.matrix import BlockLayout
from tfx_linear.models.design.passes import DualPasses, Passes, Signature
from tfx_linear.models.duals import DUALS
from tfx_linear.spec.keys import TrainSpec

SLOTS = BlockLayout(5, 9, False, "float64", "gpu", (range(3), range(4, 8)))
PIXELS = BlockLayout(784, 0, False, "float32", "gpu")
WORDS = BlockLayout(6000, 9000, True, "float32", "gpu")
HUGE_SLOT = BlockLayout(5, 9000, True, "float64", "gpu", (range(3), range(4, 8000), range(8000, 8009)))


def signature(layout, kind, classes):
    return Signature(layout, FAMILIES[kind], FAMILIES[kind].loss, 0.0, classes)


def traced_pass(signature, name):
    layout, outputs = signature.layout, signature.outputs
    shapes = {
        **dict.fromkeys(["weights", "direction"], (layout.width, outputs)),
        **dict.fromkeys(["least_mobility", "balance"], (outputs,)),
        **dict.fromkeys(["share", "fresh"], ()),
        "outlier_factors": (layout.dense, 1),
        "blend": (3,),
        "interval": (2,),
    }
    keys = inspect.signature(getattr(DualPasses, name)).parameters
    own = [shapes[key] for key in keys if key not in ("self", "chosen")]
    return traced(signature, name, (*own, (5 + signature.classes,)), "chosen" in keys)


def has_gpu_kernel(node):
    def fits(kernel):
        return all(node.attr[rule.name].type in rule.allowed_values.list.type for rule in kernel.constraint)

    found = kernels.get_registered_kernels_for_op(node.op).kernel
    return any(kernel.device_type in ("GPU", "DEFAULT") and fits(kernel) for kernel in found)


@pytest.mark.parametrize(
    ("layout", "kind", "classes"),
    [
        (SLOTS, "linear", 0),
        (SLOTS, "tweedie", 0),
        (SLOTS, "softmax", 3),
        (PIXELS, "hinge", 10),
        (PIXELS, "squared_hinge", 2),
        (WORDS, "logistic", 2),
        (HUGE_SLOT, "logistic", 2),
        (HUGE_SLOT, "hinge", 3),
    ],
)
def test_every_op_of_every_pass_has_a_gpu_kernel(layout, kind, classes):
    has_duals = layout.sparse and type(FAMILIES[kind].loss) in DUALS
    names = {name for name in dir(DualPasses if has_duals else Passes) if not name.startswith("_")}
    names -= {"pearson", "expected_information"} if classes else set()
    names -= set() if FAMILIES[kind].has_standard_errors else {"gradient_products", "group_gradients"}
    graphs = [traced_pass(signature(layout, kind, classes), name).graph.as_graph_def() for name in names]
    nodes = [node for graph in graphs for node in graph.node]
    nodes += [node for graph in graphs for function in graph.library.function for node in function.node_def]
    assert len(nodes) > 100
    assert {node.op for node in nodes if not has_gpu_kernel(node)} == set()


def test_the_graph_for_a_gpu_gives_the_sums_of_the_one_for_a_cpu():
    rows = random_case("logistic").rows

    def grams(layout):
        block = make_block(rows, np.zeros(5), 0, np.zeros(200), layout.index_type)
        arguments = (1.0, np.full((15, 1), 0.1), [0, 0, 0, 1, 1, 1, 2])
        tensors = [*map(tf.constant, block), *(tf.constant(argument, tf.float64) for argument in arguments)]
        return traced_pass(signature(layout, "logistic", 2), "grams")(*tensors)

    for on_gpu, on_cpu in zip(grams(SLOTS), grams(replace(SLOTS, device="cpu")), strict=True):
        np.testing.assert_allclose(on_gpu, on_cpu, rtol=1e-12)


def test_tensor_float_32_is_switched_off():
    tf.config.experimental.enable_tensor_float_32_execution(True)
    join_workers(TrainSpec())
    assert not tf.config.experimental.tensor_float_32_execution_enabled()
