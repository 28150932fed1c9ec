import os
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from running import cached_files, cli, run, write_spec

from tfx_linear.pipeline import head_start
from tfx_linear.spec import load_spec
from tfx_linear.store import Output
from tfx_linear.store.readers import readers_of


def write_rows(path, seed, rows=600, note=""):
    random = np.random.default_rng(seed)
    x = random.normal(size=rows)
    path.parent.mkdir(exist_ok=True)
    pd.DataFrame({"x": x, "note": note, "y": 2 * x + random.normal(size=rows)}).to_csv(path, index=False)


@pytest.fixture
def spec(tmp_path):
    write_rows(tmp_path / "days/1.csv", 1)
    return write_spec(tmp_path, data={"path": "days", "label": "y"}, model={"type": "linear", "l2": 0.01})


def read_ahead(path):
    spec = load_spec(path)
    output = Output.of(spec)
    readers = readers_of(list(spec.data.path.iterdir()), output.folder)
    with output.hold(), head_start.reading_ahead(spec, False, readers):
        pass
    return {path: written for path, written in cached_files(spec).items() if "shards" in path.parts}


def test_a_run_finds_all_that_it_needs_in_the_cache_with_and_without_a_live_model(spec, tmp_path):
    for day in (1, 2):
        write_rows(tmp_path / f"days/{day}.csv", day)
        ahead = read_ahead(spec)
        assert sum(path.suffix == ".parquet" for path in ahead) == 2 * day
        assert run(spec).status == "pushed"
        assert {path: written for path, written in cached_files(spec).items() if "shards" in path.parts} == ahead


def test_the_copies_of_a_private_file_are_private(spec, tmp_path):
    (tmp_path / "days/1.csv").chmod(0o600)
    modes = {path.stat().st_mode & 0o777 for path in read_ahead(spec)}
    assert modes == {0o600}


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs a second core")
def test_a_fault_in_a_large_file_is_the_runs_to_report(spec, tmp_path):
    assert not head_start.pays(load_spec(spec))
    write_rows(tmp_path / "days/1.csv", 1, rows=20_000, note="n" * 1000)
    with (tmp_path / "days/1.csv").open("a") as file:
        file.write("about 3,n,1\n")
    assert head_start.pays(load_spec(spec))
    result = cli("run", spec)
    assert result.returncode == 2 and result.stderr.count('1.csv:20002 column "x" holds numbers') == 1


def test_the_reader_stops_when_its_run_is_gone(spec):
    command, job = [sys.executable, "-m", head_start.__name__], pickle.dumps((load_spec(spec), False))
    assert subprocess.run(command, input=job).returncode == 1  # The pipe closes after the job.
    assert not list(spec.parent.rglob("*.parquet"))
