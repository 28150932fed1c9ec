import shutil

import pytest
from running import churn_day, run, write_spec


@pytest.fixture(scope="session")
def first_night(tmp_path_factory):
    folder = tmp_path_factory.mktemp("first_night")
    (folder / "exports").mkdir()
    for day in (1, 2):
        churn_day(day, 1000).to_csv(folder / f"exports/day{day}.csv", index=False)
    spec = write_spec(folder, data={"path": "exports", "label": "churn"}, model={"type": "logistic", "l2": 0.001})
    assert run(spec).status == "pushed"
    return folder


@pytest.fixture
def project(first_night, tmp_path):
    """The spec of a copied project, with two days of exports and version 1 live."""
    return shutil.copytree(first_night, tmp_path / "project") / "spec.yaml"
