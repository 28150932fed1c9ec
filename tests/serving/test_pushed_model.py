"""One model with every kind of column, and awkward names, as its clients see it."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tensorflow as tf
from encodings_for_tests import as_batch
from running import artifact, cli, cli_table, coefficients, latest, live_path, run, write_spec
from scipy.special import expit
from tensorflow_serving.apis.prediction_log_pb2 import PredictionLog

from tfx_linear.data.shards import parts, read_manifest
from tfx_linear.serving import load_model
from tfx_linear.serving.card import COEFFICIENTS, WEIGHTS, StoredModel
from tfx_linear.serving.coefficients import starting_weights
from tfx_linear.serving.effects.decomposition import Effects
from tfx_linear.serving.explain import Explainer
from tfx_linear.serving.model import Model
from tfx_linear.serving.saved_model.agreement import check_agreement
from tfx_linear.serving.saved_model.scorer import Scorer
from tfx_linear.serving.saved_model.warmup import WARMUP
from tfx_linear.spec import InputError
from tfx_linear.store import CARD
from tfx_linear.store.checksums import CHECKSUMS, GRAPH, model_files


@pytest.fixture(scope="module")
def table():
    random = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "price ($)": np.where(random.random(1500) < 0.1, np.nan, random.integers(0, 800, 1500) / 4),
            "年龄": random.integers(18, 80, 1500),
            "plan": random.choice(["Basic", "=Pro", None], 1500),
            "day": (pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(0, 300, 1500), "D")).strftime("%F"),
            "note": [" ".join(random.choice(["good", "bad", "fine", "slow", "late"], 4)) for _ in range(1500)],
        }
    )
    score = (
        table["price ($)"].fillna(200) / 50 - table["年龄"] / 20 + (table.plan == "Basic") + table.note.str.count("bad")
    )
    return table.assign(left=np.where(random.random(1500) < expit(score - 1), "yes", "no"))


@pytest.fixture(scope="module")
def spec(table, tmp_path_factory):
    folder = tmp_path_factory.mktemp("pushed")
    table.to_csv(folder / "rows.csv", index=False)
    spec = write_spec(
        folder,
        data={"path": "rows.csv", "label": "left"},
        features={"types": {"note": "text"}},
        model={"type": "logistic", "l2": 0.001, "threshold": 0.3},
    )
    assert run(spec).status == "pushed"
    return spec


def split_rows(spec, split):
    files = read_manifest(artifact(spec, "TableExampleGen", "examples")).files
    return [row for part in parts(files, split) for row in part.rows().to_pylist()]


def test_a_client_with_tensorflow_alone_gets_the_evaluated_predictions(spec):
    rows = split_rows(spec, "test")
    request = json.dumps({"path": str(live_path(spec)), "rows": rows})
    command = [sys.executable, "-P", Path(__file__).with_name("client.py")]
    answers = json.loads(subprocess.run(command, input=request, capture_output=True, text=True, check=True).stdout)
    label = np.array([row["left"] for row in rows])
    for signature in ("columns", "floats", "integers"):
        answer = answers[signature]
        positive = np.array(answer["probabilities"])[:, 1]
        assert answer["all_classes"] == ["no", "yes"] * len(rows)
        assert answer["prediction"] == np.where(positive >= 0.3, "yes", "no").tolist()
        assert np.mean(label == answer["prediction"]) == pytest.approx(latest(spec).metrics["accuracy"])
        log_loss = -np.log(np.where(label == "yes", positive, 1 - positive)).mean()
        assert log_loss == pytest.approx(latest(spec).metrics["log_loss"], rel=1e-9)
    assert (answers["traces"], answers["counter_works"], answers["other_modules"]) == (0, True, [])


def test_the_intercept_plus_the_terms_is_the_served_score(spec, table):
    weight, when = coefficients(spec).coefficient, pd.to_datetime(table.day)
    by_hand = (
        weight["(intercept)"]
        + (table["price ($)"] * weight["price ($)"]).fillna(weight["price ($)=(missing)"])
        + table["年龄"] * weight["年龄"]
        + ("plan=" + table.plan.fillna("(missing)")).map(weight)
        + (when - pd.Timestamp(0)).dt.days * weight["day.trend"]
        + when.dt.strftime("day.month=%b").map(weight)
        + when.dt.strftime("day.weekday=%a").map(weight)
        + [sum(weight[f"note={word}"] for word in set(note.split())) for note in table.note]
    )
    np.testing.assert_allclose(Scorer(live_path(spec))(as_batch(table)).scores[:, 1], by_hand, atol=1e-9)


def test_coefficients_give_the_next_fit_its_start(spec):
    start = starting_weights(
        as_batch(coefficients(spec).reset_index()[::-1]), StoredModel(live_path(spec)).encoding, ["yes"]
    )
    with np.load(live_path(spec) / "assets.extra/weights.npz") as fitted:
        np.testing.assert_allclose(start.coefficients, fitted["coefficients"], atol=1e-9)
        np.testing.assert_allclose(start.intercept, fitted["intercept"], atol=1e-9)


def test_contributions_add_up_to_the_distance_from_the_average_score(spec):
    model, batch = Model.load(live_path(spec)), as_batch(pd.DataFrame(split_rows(spec, "train")))
    answers = Scorer(live_path(spec))(batch)
    columns = Explainer(Effects(model)).largest(batch, model.encode(batch), answers, 20)
    values = np.stack([columns[f"contribution_{rank}"].fill_null(0) for rank in range(1, 21)], axis=1)
    np.testing.assert_allclose(values.sum(axis=1), answers.scores[:, 1] - answers.scores[:, 1].mean(), atol=1e-6)
    assert np.all(np.diff(np.abs(values), axis=1) <= 0)


def test_predict_keeps_the_order_and_needs_no_label(spec, table, tmp_path):
    table.drop(columns="left").assign(id=[f"{i:05}" for i in table.index]).to_csv(tmp_path / "new.csv", index=False)
    expected = Scorer(live_path(spec))(as_batch(table)).probabilities[:, 1]
    shown = cli_table("predict", spec, tmp_path / "new.csv", "--keep", "plan", "--explain", 1)
    assert list(shown) == ["plan", "prediction", "probability_no", "probability_yes", "term_1", "contribution_1"]
    assert set(shown.plan.dropna()) == {"Basic", "'=Pro"}
    np.testing.assert_allclose(shown.probability_yes, expected)
    assert cli("predict", spec, tmp_path / "new.csv", "--keep", "id", "-o", tmp_path / "out.parquet").returncode == 0
    written = pd.read_parquet(tmp_path / "out.parquet")
    assert (written.id[7], written.probability_yes.tolist()) == ("00007", pytest.approx(expected))


def test_predict_refuses_a_column_in_another_unit_unless_told(spec, table, tmp_path):
    changed = table.assign(年龄=table["年龄"] * 12, plan=table.plan.mask(table.index < 3, "Gold"))
    changed.to_csv(tmp_path / "months.csv", index=False)
    refused = cli("predict", spec, tmp_path / "months.csv")
    assert (refused.returncode, refused.stdout) == (3, "")
    assert 'column "年龄" is typically 576, and was 48. Has its unit changed?' in refused.stderr
    accepted = cli("predict", spec, tmp_path / "months.csv", "--accept-data")
    assert len(accepted.stdout.splitlines()) == 1501
    assert 'column "年龄": 1,500 of 1,500 values lie outside the training range, 18 to 79' in accepted.stderr
    assert 'column "plan": 3 of' in accepted.stderr


def test_the_coefficients_command_says_why_it_has_no_errors(spec):
    result = cli("coefficients", spec)
    assert result.stdout.startswith("class,term,coefficient\nyes,(intercept),")
    assert "no standard errors" in result.stderr and "penalty" in result.stderr


def test_predict_never_writes_over_its_inputs(spec, table, tmp_path):
    table[:20].to_csv(scored := tmp_path / "new.csv", index=False)
    for target in (spec.with_name("rows.csv"), spec, scored):
        before = target.read_bytes()
        assert (cli("predict", spec, scored, "--output", target).returncode, target.read_bytes()) == (2, before)
    for place in (tmp_path, tmp_path / "*.csv"):
        result = cli("predict", spec, scored, "--output", tmp_path / "out.csv", "--set", f"data.path={place}")
        assert "would replace or join the input" in result.stderr


@pytest.mark.parametrize("name", ["saved_model.pb", "variables/variables.data-00000-of-00001"])
def test_a_copy_counts_as_loaded_only_if_it_is_whole(name, spec, tmp_path):
    original, copy = Scorer(live_path(spec)), shutil.copytree(live_path(spec), tmp_path / "copy")
    assert Scorer(copy).saved_model is original.saved_model
    (copy / name).write_bytes((copy / name).read_bytes()[:-100])
    with pytest.raises(InputError, match="cannot be loaded"):
        Scorer(copy)


def test_a_saved_model_that_scores_otherwise_is_found_out(spec, table, tmp_path):
    copy, batch = shutil.copytree(live_path(spec), tmp_path / "copy"), as_batch(table)
    check_agreement(Scorer(copy), batch)
    arrays = dict(np.load(copy / WEIGHTS))
    arrays["coefficients"][StoredModel(copy).encoding.names().index("plan=Basic")] += 0.01
    np.savez(copy / WEIGHTS, **arrays)
    with pytest.raises(RuntimeError, match=f"disagree on {(table.plan == 'Basic').sum()} of 1,500 test rows"):
        check_agreement(Scorer(copy), batch)


@pytest.mark.parametrize(
    "damage", [lambda old: b"", lambda old: old[:-100], lambda old: old[:300] + b"\0" * 8 + old[308:]]
)
@pytest.mark.parametrize(("name", "command"), [(WEIGHTS, ["predict", "rows.csv"]), (COEFFICIENTS, ["coefficients"])])
def test_a_damaged_file_of_the_model_is_named(damage, name, command, spec, tmp_path):
    copy = shutil.copytree(spec.parent, tmp_path / "copy")
    path = live_path(copy / spec.name) / name
    path.write_bytes(damage(path.read_bytes()))
    result = cli(command[0], copy / spec.name, *(copy / file for file in command[1:]))
    assert (result.returncode, result.stdout) == (2, "") and f"{name} is missing or damaged" in result.stderr
    with pytest.raises(InputError, match=f"{name} is missing or damaged"):
        Scorer(path.parents[1]).answer_sample_row()  # As before a run, a push and a rollback.


def test_a_change_to_any_file_of_a_pushed_model_is_noticed(spec, tmp_path):
    copy = shutil.copytree(live_path(spec), tmp_path / "copy")
    subprocess.run(["sha256sum", "--check", "--strict", CHECKSUMS], cwd=copy, check=True, capture_output=True)
    names = model_files(copy)
    assert {CARD, CHECKSUMS, GRAPH, WARMUP} < set(names)
    for name in names:
        whole = (copy / name).read_bytes()
        (copy / name).write_bytes(whole + b" ")  # Which a parser of JSON would let pass.
        with pytest.raises(InputError, match=f"{name} is missing or damaged"):
            load_model(copy)
        (copy / name).write_bytes(whole)
    (copy / GRAPH).unlink()
    with pytest.raises(InputError, match=f"{GRAPH} is missing or damaged"):
        load_model(copy)


def test_the_warm_up_requests_hold_no_row(spec):
    records = tf.data.TFRecordDataset(str(live_path(spec) / WARMUP)).as_numpy_iterator()
    requests = [PredictionLog.FromString(record).predict_log.request for record in records]
    assert [request.model_spec.signature_name for request in requests] == ["serving_default", "examples"]
    assert {tf.make_ndarray(one).item() for request in requests for one in request.inputs.values()} == {0, b""}


def test_the_number_that_json_clients_send_for_a_missing_one(spec):
    scorer = Scorer(live_path(spec))
    name = next(item.name for item in scorer.card.inputs if item.type == "number")

    def score(value):
        row = scorer.sample_row() | {name: tf.constant([value], tf.float64)}
        return scorer.saved_model.signatures["serving_default"](**row)["scores"].numpy().tolist()

    assert score(-1e308) == score(np.nextafter(-1e308, 0)) == score(np.nan) != score(-1e150)
    with pytest.raises(tf.errors.InvalidArgumentError, match="infinite"):
        score(-np.inf)
