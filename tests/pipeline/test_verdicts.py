"""Which first models are pushed."""

import numpy as np
import pandas as pd
import pytest
from running import example, latest, run, write_spec

from tfx_linear.spec import FitFailed
from tfx_linear.store import Output


def spec_of(folder, table, **model):
    table.to_csv(folder / "rows.csv", index=False)
    return write_spec(folder, data={"path": "rows.csv", "label": "y"}, model=model)


@pytest.mark.parametrize(
    "model", [{"type": "logistic"}, *({"type": kind, "class_weight": "balanced"} for kind in ("logistic", "svm"))]
)
def test_a_good_model_of_a_rare_class_passes(tmp_path, model):
    random = np.random.default_rng(0)
    rare = random.random(10_000) < 0.01
    table = pd.DataFrame({"x": random.normal(size=10_000) + 1.5 * rare, "y": rare.astype(int)})
    record = run(spec_of(tmp_path, table, l2=0.001, **model))
    assert (record.status, record.metrics["auc"] > 0.75) == ("pushed", True)


@pytest.mark.parametrize("model_type", ["linear", "logistic"])
def test_a_model_of_noise_is_rejected(tmp_path, model_type):
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(2000, 20))).add_prefix("x").assign(y=random.integers(0, 2, 2000))
    record = run(spec_of(tmp_path, table, type=model_type))
    assert record.status == "rejected" and "no better than a constant" in record.reasons[0]


def test_a_fit_that_diverges_says_so_and_pushes_nothing(tmp_path):
    spec = example("line", tmp_path, "train.learning_rate=1")
    with pytest.raises(FitFailed, match="train.learning_rate.*diverge"):
        run(spec)
    assert (latest(spec).status, Output.of(spec).versions.live()) == ("rejected", None)
