"""The family that BUILD_NOTES.md shows, through a run, a retrain and `predict`."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from build_notes import example
from predicting import unchecked
from running import artifact, coefficients, live_path, run, write_spec

from tfx_linear.data.shards import parts, read_manifest
from tfx_linear.serving.card import StoredModel
from tfx_linear.spec import CsvSpec, InvalidData


def test_one_class_and_one_entry_make_a_family(tmp_path):
    tests = Path(__file__).parents[1]
    source = shutil.copytree(tests.parent / "src/tfx_linear", tmp_path / "src/tfx_linear")
    with (source / "spec/model_types.py").open("a") as file:
        print(example('MODEL_TYPES["geometric"]'), file=file)
    (source / "models/families/geometric.py").write_text(example('name="geometric"'))
    environment = os.environ | {"PYTHONPATH": f"{source.parent}:{tests}"}
    result = subprocess.run([sys.executable, "-P", __file__, tmp_path], env=environment, capture_output=True, text=True)
    assert (result.returncode, result.stdout[-8:]) == (0, "checked\n"), result.stderr[-3000:]


def counts(seed):
    random = np.random.default_rng(seed)
    table = pd.DataFrame({"a": random.normal(size=2000), "b": random.uniform(0, 3, 2000)})
    return table.assign(y=random.geometric(1 / (1 + np.exp(1 + 0.8 * table.a - 0.4 * table.b))) - 1)


def check_geometric(tmp_path):
    (folder := tmp_path / "rows").mkdir()
    counts(1).to_csv(folder / "1.csv", index=False)
    spec = write_spec(tmp_path, data={"path": "rows", "label": "y"}, model={"type": "geometric", "l2": 0})
    assert run(spec).status == "pushed"

    files = read_manifest(artifact(spec, "TableExampleGen", "examples")).files
    train = pd.concat(part.rows().to_pandas() for part in parts(files, "train"))
    peer = sm.GLM(train.y, sm.add_constant(train[["a", "b"]]), sm.families.NegativeBinomial(alpha=1)).fit()
    np.testing.assert_allclose(coefficients(spec).coefficient, peer.params, rtol=1e-4)
    np.testing.assert_allclose(coefficients(spec).std_error, peer.bse, rtol=1e-4)
    scored = unchecked(StoredModel(live_path(spec)), folder / "1.csv", CsvSpec())
    np.testing.assert_allclose(scored["prediction"], peer.predict(sm.add_constant(counts(1)[["a", "b"]])), rtol=1e-4)

    counts(2).eval("a = -a").to_csv(folder / "2.csv", index=False)
    with pytest.raises(InvalidData, match="no longer follows"):
        run(spec)
    counts(2).to_csv(folder / "2.csv", index=False)
    assert run(spec).status == "pushed"


if __name__ == "__main__":
    check_geometric(Path(sys.argv[1]))
    print("checked")
