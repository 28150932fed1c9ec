import pytest

from tfx_linear.models.design.batches import Batches
from tfx_linear.spec.keys import TrainSpec


@pytest.mark.parametrize("size", [1, 7, 40, "all"])
def test_an_epoch_takes_each_row_of_each_worker_once(size):
    lengths = [[10, 3, 12], [], [6]]
    workers = [Batches(lengths, worker, TrainSpec(solver="sgd", batch_size=size), seed=0) for worker in range(3)]

    def rows(step):
        parts = [(worker, *part) for worker, batches in enumerate(workers) for part in batches.rows_of(step)]
        return [(worker, block, row) for worker, block, chosen in parts for row in chosen]

    count = workers[0].per_epoch
    epochs = [[row for step in range(first, first + count) for row in rows(step)] for first in (0, count)]
    assert len(epochs[0]) == len(set(epochs[0])) == 31 and set(epochs[0]) == set(epochs[1])
    assert (epochs[0] != epochs[1]) == (count > 1)
    assert all(workers[0].size_of(step) == len(rows(step)) for step in range(count))
