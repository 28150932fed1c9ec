"""Both back ends give the same sums, and what else can be known of the GPU's without a GPU."""

import numpy as np
import pytest
import tensorflow as tf
from passes_export import OF_A_BATCH, Example, names_of_passes
from passes_inputs import Shape
from tensorflow.python.framework import kernels

from tfx_linear.models import join_workers
from tfx_linear.models.design.backends.device import Device, as_function, traced
from tfx_linear.models.design.backends.host import Host
from tfx_linear.spec.keys import TrainSpec

SLOTS = Shape(60, dense=5, slots=(3, 4, 1, 6))
EXAMPLES = {
    "linear": Example(SLOTS, "linear"),
    "tweedie": Example(SLOTS, "tweedie"),
    "softmax": Example(SLOTS, "softmax", 5),
    "many classes": Example(Shape(60, dense=3), "softmax", 7),
    "no numbers": Example(Shape(60, dense=0, slots=(3, 4)), "logistic", 2),
    "pixels": Example(Shape(60, dense=140, dense_type="float32"), "svm", 3),
    "words": Example(Shape(60, dense=40, slots=(3, 4), words=300), "logistic", 2),
    "a huge slot": Example(Shape(20, dense=2, slots=(3, 2600, 9)), "svm", 2),
}
each_example = pytest.mark.parametrize("example", EXAMPLES.values(), ids=EXAMPLES)


def results(backend, example, name):
    block, arguments, duals = example.inputs(name)
    found = backend.run(example.signature, name, backend.hold(block), arguments, *map(backend.hold, duals))
    return [np.asarray(part) for part in tf.nest.flatten(found)]


def assert_same(found, expected, example, name):
    is_single = example.shape.dense_type == "float32" or "float32" in name
    for one, other in zip(found, expected, strict=True):
        assert (one.shape, one.dtype) == (other.shape, other.dtype) and np.isfinite(other).all(), name
        atol = (1e-5 if is_single else 1e-12) * np.abs(other).max(initial=0)
        np.testing.assert_allclose(one, other, rtol=0, atol=atol, err_msg=name)


def has_gpu_kernel(node):
    def fits(kernel):
        return all(node.attr[rule.name].type in rule.allowed_values.list.type for rule in kernel.constraint)

    found = kernels.get_registered_kernels_for_op(node.op).kernel
    return any(kernel.device_type in ("GPU", "DEFAULT") and fits(kernel) for kernel in found)


@each_example
def test_every_pass_gives_the_same_in_tensorflow_with_ops_that_a_gpu_has(example):
    nodes = []
    for name in names_of_passes(example.signature):
        assert_same(results(Device("/CPU:0"), example, name), results(Host(), example, name), example, name)
        _, arguments, duals = example.inputs(name)
        specs = tuple(tf.TensorSpec([None] if one.dtype.kind == "i" else one.shape, one.dtype) for one in arguments)
        graph = traced(example.signature, name, specs, bool(duals)).graph.as_graph_def()
        nodes += [*graph.node, *(node for function in graph.library.function for node in function.node_def)]
    assert len(nodes) > 100
    assert {node.op for node in nodes if not has_gpu_kernel(node)} == set()


@pytest.mark.parametrize("example", [EXAMPLES["softmax"], EXAMPLES["a huge slot"]], ids=["softmax", "a huge slot"])
def test_xla_takes_every_pass_over_a_whole_block(example):
    for name in names_of_passes(example.signature) - OF_A_BATCH:
        block, arguments, duals = tf.nest.map_structure(tf.constant, example.inputs(name))
        compiled = as_function(example.signature, name, jit_compile=True)
        text = compiled.experimental_get_compiler_ir(block, arguments, *duals)(stage="stablehlo")
        assert "func.func" in text and "?x" not in text, name


@pytest.mark.parametrize("name", ["evaluate", "hessian_times"])
def test_a_block_in_strips_gives_the_sums_of_the_whole(name):
    example = Example(Shape(25_000, dense=3, slots=(3, 4), words=50), "softmax", 12)
    assert_same(results(Host(), example, name), results(Device("/CPU:0"), example, name), example, name)


def test_a_device_without_rows_gives_sums_of_zero():
    example = EXAMPLES["softmax"]
    empty, (_, arguments, _) = example.signature.layout.empty_block(), example.inputs("grams")
    for backend in (Host(), Device("/CPU:0")):
        sums = backend.run(example.signature, "grams", backend.hold(empty), arguments)
        assert [part.shape for part in sums] == [part.shape for part in results(Host(), example, "grams")]
        assert not any(np.any(part) for part in sums)


def test_tensor_float_32_is_switched_off():
    tf.config.experimental.enable_tensor_float_32_execution(True)
    join_workers(TrainSpec())
    assert not tf.config.experimental.tensor_float_32_execution_enabled()
