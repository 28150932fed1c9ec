"""The requests that TensorFlow Serving replays before it serves a version, so that no client waits for a first call."""

from functools import cache

import tensorflow as tf
from tensorflow_serving.apis.prediction_log_pb2 import PredictionLog

from tfx_linear.serving.saved_model.scorer import Scorer
from tfx_linear.store import CARD

WARMUP = CARD.with_name("tf_serving_warmup_requests")


def write_warmup(scorer: Scorer) -> None:
    """One made-up row for each signature. A request that failed would keep the server from loading the version."""
    requests = {"serving_default": scorer.sample_row(), "examples": {"examples": _blank_example(scorer)}}
    as_proto = cache(lambda reference: tf.make_tensor_proto(reference.deref().numpy()))
    with tf.io.TFRecordWriter(str(scorer.stored.path / WARMUP)) as writer:
        for signature, inputs in requests.items():
            if scorer.is_ours or scorer.takes(signature, inputs):
                log = PredictionLog()
                log.predict_log.request.model_spec.signature_name = signature
                for name, tensor in inputs.items():
                    log.predict_log.request.inputs[name].CopyFrom(as_proto(tensor.ref()))
                writer.write(log.SerializeToString(deterministic=True))


def _blank_example(scorer: Scorer) -> tf.Tensor:
    """Any feature may be absent but an image."""
    example = tf.train.Example()
    for item in scorer.card.inputs:
        if item.type == "image":
            example.features.feature[item.column].float_list.value.extend([0] * scorer.stored.encoding.pixels)
    return tf.constant([example.SerializeToString()])
