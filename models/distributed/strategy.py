"""Workers on GPUs or on several hosts, under one tf.distribute strategy."""

import math
import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import chain, repeat
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.python.distribute.collective_all_reduce_strategy import CollectiveAllReduceExtended
from tensorflow.python.eager import context

from tfx_linear.models.distributed.cluster import Cluster, await_others
from tfx_linear.models.distributed.codec import decode, encode
from tfx_linear.models.distributed.gpu import pass_over_gpus, prepare_gpus, why_no_gpu
from tfx_linear.models.distributed.network import endpoint
from tfx_linear.models.distributed.watch import Watch
from tfx_linear.models.distributed.workers import Workers
from tfx_linear.models.rows import Array
from tfx_linear.spec.errors import InputError, WorkerLost, as_user_error
from tfx_linear.spec.keys import TrainSpec

_FIRST_BYTES = 4096


class StrategyWorkers(Workers):
    def __init__(self, strategy: tf.distribute.Strategy, device: str, cluster: Cluster | None = None) -> None:
        self.device = device
        self.index = cluster.index if cluster else 0
        self.count = len(cluster.addresses) if cluster else 1
        self.local_devices = strategy.extended.worker_devices
        self._strategy = strategy
        self._watch = Watch(cluster) if cluster else None
        self._alone = strategy.num_replicas_in_sync == 1
        places = iter(range(len(self.local_devices)))
        self._places = strategy.experimental_distribute_values_from_function(lambda _: next(places))
        if self._watch:
            with self._watch.joining():
                self.broadcast(None)

    def total(self, compute: Callable[[int], Sequence[Array]]) -> list[np.ndarray]:
        if self._alone:
            # The sum of one. Going through the strategy would double the cost of a small step.
            return super().total(compute)
        shapes: list[tf.TensorShape] = []

        def flattened(place: int) -> tf.Tensor:
            parts = compute(place)
            shapes[:] = [part.shape for part in parts]
            return tf.concat([tf.reshape(tf.cast(part, tf.float64), [-1]) for part in parts], 0)

        # As one vector, because each collective op costs milliseconds.
        sums = self._reduce(self._strategy.run(tf.autograph.experimental.do_not_convert(flattened), (self._places,)))
        ends = np.cumsum([math.prod(shape) for shape in shapes])
        return [part.reshape(shape) for part, shape in zip(np.split(sums, ends[:-1]), shapes, strict=True)]

    def broadcast(self, value: Any, sender: int = 0) -> Any:
        if self.count == 1:
            return value
        data = encode(value) if self.index == sender else b""
        # The length travels with the first bytes, which are all that most messages have.
        data = len(data).to_bytes(8, "little") + data
        received = self._add_bytes(data[:_FIRST_BYTES], _FIRST_BYTES)
        size = 8 + int.from_bytes(received[:8], "little")
        if size > _FIRST_BYTES:
            received += self._add_bytes(data[_FIRST_BYTES:], size - _FIRST_BYTES)
        return decode(received[8:size])

    def meet(self) -> None:
        if self._watch:
            self._watch.start()

    def part(self) -> None:
        if self._watch:
            # The first to be done may exit with its last bytes unsent. Nobody needs them.
            with suppress(tf.errors.OpError):
                self._strategy.reduce("SUM", self._on_first_device(np.zeros(1)), axis=None).numpy()
            self._watch.stop()

    def _add_bytes(self, data: bytes, size: int) -> bytes:
        """All but one worker give no bytes. Whole numbers below 2^32 pass through a float64 sum unchanged."""
        words = np.frombuffer(data.ljust(-(-size // 4) * 4, b"\0"), "<u4").astype(np.float64)
        return self._reduce(self._on_first_device(words)).astype("<u4").tobytes()

    def _on_first_device(self, values: np.ndarray) -> Any:
        per_device = chain([values], repeat(np.zeros_like(values)))
        return self._strategy.experimental_distribute_values_from_function(lambda _: tf.constant(next(per_device)))

    def _reduce(self, values: Any) -> np.ndarray:
        try:
            return self._strategy.reduce("SUM", values, axis=None).numpy()
        except tf.errors.OpError as error:
            if self._watch is None:
                raise
            self._watch.explain(str(as_user_error(error)))


def join_strategy(train: TrainSpec, cluster: Cluster | None) -> Workers:
    device = _choose_device(train)
    # TensorFloat-32 keeps 10 bits of each factor, which is too few for the test of convergence.
    tf.config.experimental.enable_tensor_float_32_execution(False)
    if cluster:
        return _join_cluster(cluster, device)
    names = [logical.name for logical in tf.config.list_logical_devices(device.upper())]
    strategy = tf.distribute.MirroredStrategy(names) if len(names) > 1 else tf.distribute.OneDeviceStrategy(names[0])
    return StrategyWorkers(strategy, device)


def _choose_device(train: TrainSpec) -> str:
    prepare_gpus()
    if train.device == "cpu":
        pass_over_gpus()
    elif tf.config.get_visible_devices("GPU"):
        return "gpu"
    elif train.device == "gpu":
        reason = why_no_gpu() or "there is no NVIDIA driver. Install it and the gpu extra."
        raise InputError(f"train.device: is gpu, but TensorFlow finds none: {reason} Or set it to auto or cpu.")
    return "cpu"


def _join_cluster(cluster: Cluster, device: str) -> Workers:
    gpus = len(tf.config.get_visible_devices("GPU"))
    resolver = tf.distribute.cluster_resolver.SimpleClusterResolver(
        tf.train.ClusterSpec({"worker": cluster.addresses}),
        task_type="worker",
        task_id=cluster.index,
        num_accelerators={"GPU": gpus},
        rpc_layer="grpc",
    )
    await_others(cluster, gpus)
    # Only `Watch` judges who is lost. TensorFlow's two checks name nobody, and one allows a pause of just 10 seconds.
    context.context().configure_coordination_service(service_type="")
    CollectiveAllReduceExtended._enable_check_health = False
    # Else gRPC would call the others through the host's web proxy.
    os.environ["no_grpc_proxy"] = ",".join(endpoint(address)[0] for address in cluster.addresses)  # noqa: SIM112
    try:
        strategy = tf.distribute.MultiWorkerMirroredStrategy(resolver)
    except tf.errors.OpError as error:
        raise WorkerLost(f"train.cluster: the workers could not join ({error.message.splitlines()[0]})") from None
    cluster.confine()
    return StrategyWorkers(strategy, device, cluster)
