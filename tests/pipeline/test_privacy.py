"""No copy of rows is more readable than its source."""

import os
from functools import partial
from pathlib import Path

import pytest
from running import cached_files, churn_day, cli, live_path, run

from tfx_linear.pipeline.commands.rollback import roll_back
from tfx_linear.spec import InputError, load_spec
from tfx_linear.store import Output


@pytest.fixture(autouse=True)
def usual_umask():
    before = os.umask(0o022)
    yield
    assert os.umask(before) == 0o022


def modes(*folders):
    paths = [path for folder in folders for path in folder.rglob("*") if path.is_file()]
    return {path.stat().st_mode & 0o777 for path in paths}


def copies(output):
    return output.work, output.history.folder, output.report(0).parent, output.baselines


def test_copies_are_private_from_their_first_byte_and_open_up_with_their_source(project, monkeypatch):
    spec = load_spec(project)
    output, source = Output.of(spec), project.parent / "exports/day3.csv"
    churn_day(3).to_csv(source, index=False)
    source.chmod(0o600)
    born, cached = {}, cached_files(spec)

    def watch(real, old, new):
        born[Path(new)] = os.stat(old).st_mode & (0o677 if os.path.isdir(old) else 0o777)
        real(old, new)

    for name in ("rename", "replace"):
        monkeypatch.setattr(os, name, partial(watch, getattr(os, name)))
    assert run(spec).version == 2
    of_copies = {path: mode for path, mode in born.items() if any(map(path.is_relative_to, copies(output)))}
    assert {path.suffix for path in of_copies} >= {".parquet", ".json", ".html"}
    assert of_copies.keys() >= cached_files(spec).keys() - cached.keys()
    assert set(of_copies.values()) == modes(*copies(output)) == {0o600}
    served = [live_path(spec), *live_path(spec).rglob("*")]
    assert {path.stat().st_mode & 0o777 for path in served} == {0o644, 0o755}

    source.chmod(0o644)
    assert run(spec, force=True).version == 3
    assert modes(output.work / "shards", output.work / "statistics", output.artifacts) == {0o644}
    folders = [path for path in output.work.rglob("*") if path.is_dir() and path.name != "checkpoints"]
    assert {path.stat().st_mode & 0o777 for path in folders} == {0o755}
    assert [output.report(number).stat().st_mode & 0o777 for number in (2, 3)] == [0o600, 0o644]


@pytest.mark.parametrize(
    ("closed", "mode", "expected"), [("exports/day1.csv", 0o640, 0o640), ("exports", 0o700, 0o600)]
)
def test_an_unchanged_run_closes_the_copies_of_a_source_that_was_closed_since(project, closed, mode, expected):
    output = Output.of(load_spec(project))
    (project.parent / closed).chmod(mode)
    assert "unchanged" in cli("run", project).stderr
    assert max(modes(*copies(output))) == expected and modes(output.work) == {expected}
    assert modes(live_path(project)) == {0o644}


def test_a_quoted_cell_stays_private_after_its_file_is_gone(project):
    output, source = Output.of(load_spec(project)), project.parent / "exports/day3.csv"
    rows = churn_day(3).astype(str)
    rows.loc[7, "tenure"] = "a-secret"
    rows.to_csv(source, index=False)
    source.chmod(0o600)
    with pytest.raises(InputError, match="a-secret"):
        run(project)
    source.unlink()
    run(project, force=True)
    quoting = [path for path in output.folder.rglob("*") if path.is_file() and b"a-secret" in path.read_bytes()]
    assert {path.name: path.stat().st_mode & 0o777 for path in quoting} == {"2.json": 0o600, "3.html": 0o600}


def test_the_components_keep_rows_private_in_a_pipeline_of_ones_own(project, tmp_path):
    from tfx.orchestration.local.local_dag_runner import LocalDagRunner
    from tfx.orchestration.metadata import sqlite_metadata_connection_config
    from tfx.orchestration.pipeline import Pipeline

    from tfx_linear import components

    spec, root = load_spec(project), tmp_path / "root"
    (project.parent / "exports/day1.csv").chmod(0o600)
    reader = components.TableExampleGen(spec.data, spec.model)
    records = components.TableExampleGen(spec.data, spec.model, output_format="tf_example").with_id("Records")
    steps = [reader, records, components.TableStatisticsGen(reader.outputs["examples"])]
    metadata = sqlite_metadata_connection_config(str(tmp_path / "metadata.sqlite"))
    LocalDagRunner().run(Pipeline("own", str(root), metadata, steps))
    assert [modes(root / name) for name in ("TableExampleGen", "Records", "TableStatisticsGen")] == [{0o600}] * 3


def test_the_record_of_a_rollback_is_as_private_as_that_of_its_model(project):
    spec = load_spec(project)
    churn_day(3).to_csv(source := project.parent / "exports/day3.csv", index=False)
    source.chmod(0o600)
    assert run(spec).version == 2
    assert roll_back(spec, None) == (1, 3)
    assert modes(Output.of(spec).history.folder) == {0o600}
