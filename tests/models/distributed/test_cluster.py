import json

import pytest

from tfx_linear.models import in_cluster
from tfx_linear.models.distributed.cluster import PATIENCE_VARIABLE, Cluster, find_cluster, patience
from tfx_linear.spec.errors import InputError
from tfx_linear.spec.keys import TrainSpec


def test_tf_config_puts_the_chief_first(monkeypatch):
    config = {"cluster": {"worker": ["b:2", "c:3"], "chief": ["a:1"]}, "task": {"type": "worker", "index": 1}}
    assert not in_cluster(TrainSpec())
    monkeypatch.setenv("TF_CONFIG", json.dumps(config))
    assert find_cluster(TrainSpec()) == Cluster(["a:1", "b:2", "c:3"], 2)
    monkeypatch.setenv("TF_CONFIG", "{not json")
    with pytest.raises(InputError, match="^TF_CONFIG: needs JSON"):
        in_cluster(TrainSpec())


@pytest.mark.parametrize("text", ["soon", "0", "-1", "nan", "inf"])
def test_a_timeout_that_bounds_nothing_is_refused(monkeypatch, text):
    monkeypatch.setenv(PATIENCE_VARIABLE, text)
    with pytest.raises(InputError, match=f'^{PATIENCE_VARIABLE}: needs .* found "{text}"'):
        patience()


def test_an_index_outside_the_cluster_is_refused():
    with pytest.raises(InputError, match="no worker 2"):
        find_cluster(TrainSpec(cluster=["a:1", "b:2"]), 2)
