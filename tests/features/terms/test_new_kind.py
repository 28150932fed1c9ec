"""The term that BUILD_NOTES.md shows, through training, storage, both scorers and the explanations."""

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
from build_notes import example
from served import Served, write

from tfx_linear.data.shards import parts, read_manifest
from tfx_linear.features.terms import term
from tfx_linear.serving.card import COEFFICIENTS
from tfx_linear.serving.effects.decomposition import Effects
from tfx_linear.serving.explain import Explainer
from tfx_linear.serving.influence import Influence
from tfx_linear.serving.model import Model
from tfx_linear.serving.saved_model.agreement import check_agreement


@pytest.fixture
def steps():
    exec(example('kind="steps"'), {"__name__": __name__})
    yield
    del term.KINDS["steps"]


def test_one_file_makes_a_term(steps, tmp_path):
    random = np.random.default_rng(0)
    table = pd.DataFrame({"x": random.uniform(-2, 2, 2000), "c": random.choice(["a", "b"], 2000)})
    rows = write(table.assign(y=table.x.abs() + (table.c == "b")), tmp_path / "data/rows.csv")
    served = Served(tmp_path, model={"type": "linear", "l2": 0.01})
    model, batch = Model.load(served.path), served.read(rows)
    answers = model(batch)
    assert np.corrcoef(answers.prediction - (table.c == "b"), table.x.abs())[0, 1] > 0.95
    check_agreement(served.scorer, batch)
    assert list(Influence.of(served.scorer.stored).by_column) == ["x", "c"]
    explained = pd.DataFrame(Explainer(Effects(model)).largest(batch, model.encode(batch), answers, 2))
    of_x = explained.contribution_1.where(explained.term_1 == "x", explained.contribution_2)
    assert np.corrcoef(of_x, table.x.abs())[0, 1] > 0.95

    # At the optimum, the loss's slope by each weight balances the term's own penalty.
    [train] = [part.rows() for part in parts(read_manifest(served.work).files, "train")]
    encoded = model.encode(train)
    [(its, span, step)] = [one for one in model.encoder.by_term(encoded) if "x.step=0" in one[0].names()]
    weights, [penalty] = model.weights.coefficients[span, 0], its.penalties(range(span.start, span.stop))
    slope = np.bincount(step, model.predict(encoded).prediction - train["y"].to_numpy(), its.width) / len(train)
    np.testing.assert_allclose(slope, -0.01 * penalty.matrix @ weights, atol=1e-6)
    listed = pq.read_table(served.path / COEFFICIENTS).to_pandas().set_index("term").coefficient
    assert listed["x.step=3"] == weights[3]
