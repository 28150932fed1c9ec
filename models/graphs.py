"""Passes as TensorFlow graphs, traced once for each layout and loss."""

from functools import lru_cache, partial
from inspect import signature
from typing import Any

import tensorflow as tf

from tfx_linear.models.blocks import Block, Duals
from tfx_linear.models.dual_passes import DUAL_PASSES
from tfx_linear.models.passes import Passes


@lru_cache(maxsize=64)
def traced(passes: Passes, name: str) -> Any:
    """The named pass as a graph for blocks of any length. It takes a block's tensors, then the arguments."""
    method = partial(DUAL_PASSES[name], passes) if name in DUAL_PASSES else getattr(passes, name)
    matrix = tf.TensorSpec([passes.layout.width, passes.outputs], tf.float64)
    specs = {
        "weights": matrix,
        "direction": matrix,
        "selection": tf.TensorSpec([4], tf.float64),
        "class_weights": tf.TensorSpec([passes.classes], tf.float64),
        "width": tf.TensorSpec([], tf.float64),
        "share": tf.TensorSpec([], tf.float64),
        "duals": Duals(*[tf.TensorSpec([None, passes.outputs], tf.float64)] * 3),
        "fresh": tf.TensorSpec([], tf.float64),
        "least_mobility": tf.TensorSpec([passes.outputs], tf.float64),
        "outlier_scales": tf.TensorSpec([passes.layout.terms.dense, 1], tf.float64),
        "balance": tf.TensorSpec([passes.outputs], tf.float64),
        "blend": tf.TensorSpec([3], tf.float64),
        "chosen": tf.TensorSpec([None], tf.int64),
    }
    arguments = [specs[parameter] for parameter in list(signature(method).parameters)[1:]]
    fields = len(Block._fields)
    function = tf.function(lambda *flat: method(Block(*flat[:fields]), *flat[fields:]), autograph=False)
    return function.get_concrete_function(*passes.layout.block_spec(), *arguments)
