"""`load_model`, against the command line's `predict` on the same rows."""

import pickle
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from running import cli_table

from tfx_linear.data.formats import typed_columns
from tfx_linear.serving import load_model
from tfx_linear.spec import InputError

KINDS = {
    "pandas": lambda frame: frame,
    "polars": pl.from_pandas,
    "table": lambda frame: pa.Table.from_pandas(frame, preserve_index=False),
    "batch": lambda frame: pa.RecordBatch.from_pandas(frame, preserve_index=False),
}


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    folder = tmp_path_factory.mktemp("released")
    with tarfile.open(Path(__file__).parents[1] / "released/format-1.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder / "time"


@pytest.fixture(scope="module")
def model(released):
    return load_model(released / "output")


@pytest.fixture
def rows(released):
    return pd.read_csv(released / "new.csv")


@pytest.fixture(scope="module")
def printed(released):
    return cli_table("predict", released / "spec.yaml", released / "new.csv", "--explain", "2", "--reasons", "2")


@pytest.mark.parametrize("kind", KINDS)
def test_the_answer_is_that_of_the_command_in_a_frame_of_the_same_kind(model, rows, printed, kind):
    frame = KINDS[kind](rows)
    answer = model.predict(frame, explain=2, reasons=2)
    assert type(answer) is type(frame)
    found = answer if kind == "pandas" else answer.to_pandas()
    pd.testing.assert_frame_equal(found.fillna(np.nan), printed, check_dtype=False, rtol=1e-12)
    assert model.predict(frame[:0]).shape == (0, model.predict(frame).shape[1])


@pytest.mark.parametrize("command", ["effects", "coefficients"])
def test_the_tables_are_those_of_the_commands(model, released, command):
    printed, found = cli_table(command, released / "spec.yaml"), getattr(model, command)()
    assert list(found) == list(printed)
    np.testing.assert_allclose(found[command[:-1]], printed[command[:-1]], rtol=1e-12)
    assert getattr(model, command)("polars").shape == getattr(model, command)("pyarrow").shape == found.shape


def test_the_index_is_kept_and_other_columns_are_not_read(model, rows, monkeypatch):
    expected = model.predict(rows)
    monkeypatch.setattr(typed_columns, "BATCH_ROWS", 3)
    index = pd.MultiIndex.from_arrays([["a"] * len(rows), np.arange(len(rows)) // 2], names=["shop", "till"])
    odd = rows[rows.columns[::-1]].rename(columns=str.upper).assign(extra=object(), raw=b"\xff").set_axis(index)
    pd.testing.assert_frame_equal(model.predict(odd), expected.set_axis(index), rtol=1e-12)


def test_a_row_alone_gets_the_answer_that_it_has_among_others(model, rows):
    rows = rows.head(20).mask(np.random.default_rng(0).random((20, rows.shape[1])) < 0.2)
    alone = pd.concat(model.predict(rows[at : at + 1], 2, 2) for at in range(20))
    pd.testing.assert_frame_equal(alone, model.predict(rows, 2, 2), rtol=1e-12)


def test_explain_and_reasons_add_their_columns(model, rows):
    assert list(model.explain(rows, 1))[-2:] == ["term_1", "contribution_1"]
    assert list(model.reasons(rows))[-3:] == ["reason_1", "reason_2", "reason_3"]
    with pytest.raises(InputError, match="explain: needs a whole number from 0 to 1000, found -1"):
        model.explain(rows, -1)


def test_bad_rows_are_refused_as_in_a_file(model, rows):
    number = next(name for name in model.columns if rows[name].dtype.kind in "if")
    with pytest.raises(InputError, match=f'frame has no column "{number}"'):
        model.predict(rows.drop(columns=number))
    rows[number] = rows[number].astype(object)
    rows.loc[2, number] = "tall"
    with pytest.raises(InputError, match=f'frame:3 column "{number}" holds numbers, but this row has "tall"'):
        model.predict(rows)


def test_a_folder_may_be_the_output_the_push_path_or_a_version(model, released, rows):
    serving = released / "output/serving"
    live, first = (load_model(serving / version).predict(rows) for version in "21")
    assert not live.equals(first)
    assert model.predict(rows).equals(live) and load_model(str(serving)).predict(rows).equals(live)
    assert load_model(serving, version=1).predict(rows).equals(first)
    for arguments, words in [
        ((serving, 3), "no version 3"),
        ((serving / "1", 2), "is one version"),
        ((released / "exports",), "holds no model"),
        ((released / "absent",), "does not exist"),
    ]:
        with pytest.raises(InputError, match=words):
            load_model(*arguments)


def test_a_model_outlives_its_folder_and_can_be_pickled(released, rows, tmp_path):
    model = load_model(shutil.copytree(released / "output/serving/2", tmp_path / "copy"))
    shutil.rmtree(tmp_path / "copy")
    expected = model.predict(rows, 1, 1)
    copy = pickle.loads(pickle.dumps(model))
    assert copy.predict(rows, 1, 1).equals(expected) and copy.coefficients().equals(model.coefficients())


def test_it_imports_neither_tensorflow_nor_tfx(released):
    program = (
        "import sys, pandas; from tfx_linear.serving import load_model; model = load_model('output');"
        "model.predict(pandas.read_csv('new.csv'), 1, 1); model.effects();"
        "print(sorted({'tensorflow', 'tfx', 'apache_beam'} & {*sys.modules}))"
    )
    result = subprocess.run([sys.executable, "-c", program], cwd=released, capture_output=True, text=True, timeout=120)
    assert (result.stdout, result.stderr) == ("[]\n", "")
