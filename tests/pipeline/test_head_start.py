import os
import pickle
import signal
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from running import cached_files, cli, run, write_spec

from tfx_linear.data.ingest.of_run import RunIngestion
from tfx_linear.data.sources.snapshot import Snapshot
from tfx_linear.pipeline import head_start
from tfx_linear.spec import load_spec
from tfx_linear.store import Output, fingerprint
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


def made_by_jobs(spec):
    return {path: written for path, written in cached_files(spec).items() if {"shards", "statistics"} & {*path.parts}}


def read_ahead(path):
    spec = load_spec(path)
    output = Output.of(spec)
    readers = readers_of(list(spec.data.path.iterdir()), output.folder)
    inputs = fingerprint(spec, [digest for _, digest in Snapshot.of(spec).digests()])
    with output.hold(), head_start.reading_ahead(spec, False, inputs, readers):
        pass
    return made_by_jobs(spec)


def test_a_run_finds_all_that_it_needs_in_the_cache_with_and_without_a_live_model(spec, tmp_path):
    for day in (1, 2):
        write_rows(tmp_path / f"days/{day}.csv", day)
        ahead = read_ahead(spec)
        assert sum(path.suffix == ".parquet" for path in ahead) == 2 * day
        [handover] = (path for path in ahead if path.suffix == ".handover")
        [*_, cells] = (path for path in ahead if path.suffix == ".arrows")
        cells.unlink()  # An ingestion of the run's own would write them again.
        assert run(spec).status == "pushed"
        assert made_by_jobs(spec) == {path: ahead[path] for path in ahead.keys() - {handover, cells}}


@pytest.mark.parametrize("change", ["a file", "a shard", "the live model", "nothing"])
def test_what_was_read_ahead_serves_once_and_only_while_nothing_has_changed(spec, tmp_path, change):
    one = load_spec(spec)
    ingestion = RunIngestion(one.data, one.features, one.model, one.evaluate, 0, tmp_path / "cache", None, False)
    ingestion.hand_over(ingested := ingestion.run(), "inputs")
    if change == "a shard":
        ingested.files[0].shards["test"][0].write_bytes(b"")
    later = replace(ingestion, live=ingested.layout) if change == "the live model" else ingestion
    inputs = "other inputs" if change == "a file" else "inputs"
    assert later.take_over(inputs) == (ingested if change == "nothing" else None)
    assert later.take_over(inputs) is None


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
    command, job = [sys.executable, "-m", head_start.__name__], pickle.dumps(({}, load_spec(spec), False, "inputs"))
    assert subprocess.run(command, input=job).returncode == -signal.SIGKILL  # The pipe closes after the job.
    assert not list(spec.parent.rglob("*.parquet"))
