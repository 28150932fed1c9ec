"""The devices and processes that share a fit, under one tf.distribute strategy."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import tensorflow as tf

from tfx_linear.models.cluster import Cluster, Watch, find_cluster
from tfx_linear.models.codec import decode, encode
from tfx_linear.spec.errors import InputError
from tfx_linear.spec.keys import TrainSpec


class Workers:
    """This process's place among the workers. Every worker must call the methods in the same order."""

    def __init__(
        self, strategy: tf.distribute.Strategy, device: str, cluster: Cluster | None = None, watch: Watch | None = None
    ) -> None:
        self.device = device
        self.index = cluster.index if cluster else 0
        self.count = len(cluster.addresses) if cluster else 1
        self.local_devices: Sequence[str] = strategy.extended.worker_devices
        self._strategy = strategy
        self._watch = watch
        self._alone = strategy.num_replicas_in_sync == 1
        places = iter(range(len(self.local_devices)))
        self._places = strategy.experimental_distribute_values_from_function(lambda _: next(places))

    @property
    def is_chief(self) -> bool:
        return self.index == 0

    def total(self, compute: Callable[[int], Sequence[tf.Tensor]]) -> list[np.ndarray]:
        """The sums of `compute(place in local_devices)` over every device of every worker."""
        if self._alone:
            # The sum of one. Going through the strategy would double the cost of a small step.
            return [part.numpy() for part in compute(0)]
        with self._linked():
            parts = self._strategy.run(tf.autograph.experimental.do_not_convert(compute), args=(self._places,))
            return [self._strategy.reduce("SUM", part, axis=None).numpy() for part in parts]

    def broadcast(self, value: Any, sender: int = 0) -> Any:
        """The sender's value, on every worker."""
        if self.count == 1:
            return value
        data = encode(value) if self.index == sender else b""
        size = int(self._add_up(np.array([len(data)], np.float64))[0])
        # Whole numbers below 2^32 pass through a float64 sum unchanged, on any device.
        words = np.frombuffer(data.ljust(-(-size // 4) * 4, b"\0"), "<u4")
        return decode(self._add_up(words.astype(np.float64)).astype("<u4").tobytes()[:size])

    def gather(self, value: Any) -> list[Any]:
        """Each worker's value, on every worker."""
        return [self.broadcast(value, sender) for sender in range(self.count)]

    def part(self) -> None:
        """Wait until all are done. From then on, a worker that exits is not lost."""
        if self._watch:
            self._add_up(np.zeros(1))
            self._watch.stop()

    def _add_up(self, values: np.ndarray) -> np.ndarray:
        return self.total(lambda place: [tf.identity(values if place == 0 else np.zeros_like(values))])[0]

    @contextmanager
    def _linked(self) -> Iterator[None]:
        try:
            yield
        except (tf.errors.UnavailableError, tf.errors.AbortedError, tf.errors.CancelledError) as error:
            if self._watch is None:
                raise
            self._watch.explain(type(error).__name__)


def join_workers(train: TrainSpec, index: int = 0) -> Workers:
    """In a cluster, call this before TensorFlow runs any op. It returns when every worker has come."""
    device = _choose_device(train)
    # TensorFloat-32 keeps 10 bits of each factor, which is too few for the test of convergence.
    tf.config.experimental.enable_tensor_float_32_execution(False)
    cluster = find_cluster(train, index)
    if cluster:
        return _join_cluster(cluster, device)
    names = [logical.name for logical in tf.config.list_logical_devices(device.upper())]
    strategy = tf.distribute.MirroredStrategy(names) if len(names) > 1 else tf.distribute.OneDeviceStrategy(names[0])
    return Workers(strategy, device)


def _choose_device(train: TrainSpec) -> str:
    has_gpu = bool(tf.config.get_visible_devices("GPU"))
    if train.device == "gpu" and not has_gpu:
        raise InputError(
            "train.device: is gpu, but TensorFlow finds none. "
            "Install the NVIDIA driver and the gpu extra, or set it to auto or cpu."
        )
    return "gpu" if has_gpu and train.device != "cpu" else "cpu"


def _join_cluster(cluster: Cluster, device: str) -> Workers:
    if device == "cpu":
        tf.config.set_visible_devices([], "GPU")
    resolver = tf.distribute.cluster_resolver.SimpleClusterResolver(
        tf.train.ClusterSpec({"worker": cluster.addresses}),
        task_type="worker",
        task_id=cluster.index,
        num_accelerators={"GPU": len(tf.config.get_visible_devices("GPU"))},
        rpc_layer="grpc",
    )
    watch = Watch(cluster)
    try:
        strategy = tf.distribute.MultiWorkerMirroredStrategy(resolver)
    except tf.errors.OpError as error:
        watch.stop()
        raise InputError(
            f"train.cluster: worker {cluster.index} could not start at {cluster.addresses[cluster.index]}. "
            f"Is the port in use? TensorFlow says: {error.message.splitlines()[0]}"
        ) from None
    workers = Workers(strategy, device, cluster, watch)
    workers.gather(None)
    return workers
