import gc
import os
import shutil
from contextlib import closing
from pathlib import Path

import pytest

# Before NumPy loads. BLAS's and OpenMP's threads spin while they wait, and xdist has a process for each core already.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("OMP_WAIT_POLICY", "passive")
# AWS's clients would ask a cloud's metadata service for a region.
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"


@pytest.fixture(scope="session")
def reference_data():
    folder = os.environ.get("TFX_LINEAR_REFERENCE_DATA")
    if not folder:
        pytest.skip("TFX_LINEAR_REFERENCE_DATA is not set")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def first_night(tmp_path_factory):
    from running import churn_day, run, write_spec  # Late, because it loads NumPy.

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


@pytest.fixture
def desk(tmp_path):
    from desks import Desk  # Late, because it loads NumPy.

    return Desk(tmp_path)


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.services)])
def warehouse(request, tmp_path):
    from databases import Warehouse  # Late, because it loads NumPy.

    with closing(Warehouse(request.param, tmp_path)) as warehouse:
        yield warehouse


def pytest_configure(config):
    config.addinivalue_line("markers", "services: needs a server that `scripts/test --services` starts")


def pytest_collection():
    """The tests import millions of objects that live to the end, and each search for garbage would visit them all."""
    gc.disable()


def pytest_collection_modifyitems(items):
    """A long test that came last would leave xdist's other workers idle."""
    items.sort(key=lambda item: not item.get_closest_marker("long"))


def pytest_collection_finish():
    gc.freeze()
    gc.set_threshold(50_000)  # At Python's 700, a twentieth of a run goes to these searches.
    gc.enable()
