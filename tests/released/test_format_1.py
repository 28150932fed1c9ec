"""Output folders that release 0.1.0 wrote."""

import tarfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from predicting import checked
from released.projects import SPECS, export
from running import artifact, live_path, run

from tfx_linear.data.shards import parts, read_manifest
from tfx_linear.pipeline.commands.history import describe_history, read_history
from tfx_linear.pipeline.commands.rollback import roll_back
from tfx_linear.serving.card import StoredModel
from tfx_linear.spec import InvalidData, load_spec


@pytest.fixture(params=SPECS)
def folder(request, tmp_path):
    with tarfile.open(Path(__file__).with_name("format-1.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path / request.param


def assert_predicts_as_version(folder, version):
    spec = load_spec(folder / "spec.yaml")
    live = StoredModel(live_path(spec))
    found, _ = checked(live, folder / "new.csv", spec, explain=9)
    released = pd.read_csv(folder / f"{version}.csv")
    answers = released.columns[: released.columns.get_loc("term_1")]
    pd.testing.assert_frame_equal(found[answers], released[answers], rtol=1e-9)
    # The release explained the other columns term by term.
    words = contributions(released).filter(regex="note=|absent words")
    assert len(words) > 5
    pd.testing.assert_series_equal(contributions(found)[words.index], words, rtol=1e-9)


def contributions(table):
    listed = pd.wide_to_long(table.reset_index(), ["term", "contribution"], "index", "rank", sep="_").reset_index()
    return listed.contribution.set_axis(listed["index"].astype(str) + " " + listed.term.astype(object))


def test_it_predicts_the_same_lists_its_history_and_rolls_back(folder):
    spec = load_spec(folder / "spec.yaml")
    assert_predicts_as_version(folder, 2)
    history = read_history(spec)
    assert [(one["run"], one["status"], one["version"]) for one in history["runs"]] == [
        (1, "pushed", 1),
        (2, "pushed", 2),
    ]
    assert "Version 2 is live" in describe_history(history)
    assert roll_back(spec, None) == (1, 3)
    assert_predicts_as_version(folder, 1)


def test_the_next_retrain_is_honestly_compared_with_it(folder):
    spec, rows = folder / "spec.yaml", export(folder.name, 4)
    rows.eval("amount = amount * 3").to_csv(folder / "exports/4.csv", index=False)
    with pytest.raises(InvalidData, match='4.csv: column "amount"'):
        run(spec)
    rows.to_csv(folder / "exports/4.csv", index=False)
    worse = run(load_spec(spec, ["model.l2=1"]))
    assert worse.status == "rejected" and "worse than the live one" in worse.reasons[0]
    record = run(spec)
    assert (record.status, record.version) == ("pushed", 3)
    assert not list((folder / "output").glob("metadata.damaged*"))

    # The release's keys were row ids, but for an identifier's. No twin of a row that it learned may be tested on.
    trained = np.concatenate(
        [
            np.load(path)
            for path in (folder / "output/baselines/keys").glob("*.npy")
            if path.stem in StoredModel(folder / "output/serving/2").card.trained_on
        ]
    )
    files = read_manifest(artifact(spec, "TableExampleGen", "examples")).files
    test = pd.concat(part.rows().to_pandas().assign(id=part.ids().row) for part in parts(files, "test"))
    is_seen = (
        test.id.isin(trained).groupby([test.day, test.note, test.amount.fillna(0)], observed=True).transform("any")
    )
    assert is_seen.any() == (folder.name == "plain")
    assert f"on {(~is_seen).sum()} test rows that neither trained on" in record.reasons[0]


@pytest.mark.parametrize("folder", ["identifier", "plain"], indirect=True)  # Whose keys tell rows apart.
def test_a_feature_may_be_added_on_the_night_of_a_new_file(folder):
    for month in (1, 2, 3, 4):
        path = folder / f"exports/{month}.csv"
        rows = pd.read_csv(path) if month < 4 else export(folder.name, 4).eval("amount = amount * 3")
        rows.assign(shop=[f"shop {row % (8 - month)}" for row in range(len(rows))]).to_csv(path, index=False)
    with pytest.raises(InvalidData, match='^4.csv.*: column "amount"'):
        run(load_spec(folder / "spec.yaml", ["features.types.shop=category"]))
