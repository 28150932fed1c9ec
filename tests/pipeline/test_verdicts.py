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


@pytest.mark.parametrize("model_type", ["linear", "logistic", "svm"])
def test_a_model_of_noise_is_rejected(tmp_path, model_type):
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(2000, 20))).add_prefix("x").assign(y=random.integers(0, 2, 2000))
    record = run(spec_of(tmp_path, table, type=model_type))
    assert record.status == "rejected" and "no better than a constant" in record.reasons[0]


def test_too_large_an_l1_is_named(tmp_path):
    x = np.random.default_rng(0).normal(size=1000)
    record = run(spec_of(tmp_path, pd.DataFrame({"x": x, "y": 1 * (x > 0)}), type="svm", l2=0.01, l1=5))
    assert record.status == "rejected" and "model.l1 of 5" in record.reasons[0]


def test_an_svm_of_many_classes_is_judged_by_its_answers(tmp_path):
    """Its hinges add up to more than those of an empty model, which says no to every class."""
    random = np.random.default_rng(0)
    label = random.integers(0, 20, 3000)
    own = np.where(random.random(3000) < 0.4, label, random.integers(0, 20, 3000))
    words = np.column_stack([2 * own + random.integers(0, 2, 3000), random.integers(400, 3000, (3000, 10))])
    vocabulary = np.array(["".join(letters) for letters in random.choice(list("abcdefghijklmnop"), (3000, 7))])
    table = pd.DataFrame({"text": list(map(" ".join, vocabulary[words])), "y": [f"topic {k}" for k in label]})

    for l2 in (10, 0.01):  # The second has the higher loss, and about the same answers.
        record = run(spec_of(tmp_path, table, type="svm", class_weight="balanced", l2=l2))
        assert (record.status, record.metrics["accuracy"] > 0.3) == ("pushed", True)


def test_a_fit_that_diverges_says_so_and_pushes_nothing(tmp_path):
    spec = example("line", tmp_path, "train.learning_rate=1")
    with pytest.raises(FitFailed, match="train.learning_rate.*diverge"):
        run(spec)
    assert (latest(spec).status, Output.of(spec).versions.live()) == ("rejected", None)
