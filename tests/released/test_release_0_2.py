"""Output folders that release 0.2.0 wrote."""

import tarfile
from pathlib import Path

import pandas as pd
import pytest
from predicting import checked
from released.projects import LATER_SPECS, export
from running import live_path, run

from tfx_linear.pipeline.commands.rollback import roll_back
from tfx_linear.serving.card import StoredModel
from tfx_linear.spec import load_spec


@pytest.mark.parametrize("project", LATER_SPECS)
def test_it_predicts_the_same_rolls_back_and_retrains(project, tmp_path):
    with tarfile.open(Path(__file__).with_name("release-0.2.0.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="data")
    folder = tmp_path / project
    spec = load_spec(folder / "spec.yaml")

    def assert_predicts_as_version(version):
        found, _ = checked(StoredModel(live_path(spec)), folder / "new.csv", spec, explain=2)
        released = pd.read_csv(folder / f"{version}.csv")
        pd.testing.assert_frame_equal(found.astype(released.dtypes), released, rtol=1e-9)

    assert_predicts_as_version(2)
    assert roll_back(spec, None) == (1, 3)
    assert_predicts_as_version(1)
    export(project, 4).to_csv(folder / "exports/4.csv", index=False)
    record = run(spec)
    assert (record.status, record.version) == ("pushed", 4)
    assert not list((folder / "output").glob("metadata.damaged*"))
