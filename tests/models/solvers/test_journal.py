"""Checkpoints."""

import numpy as np
import pytest
from models.cases import flat, interrupt, random_case

ADAM = {"solver": "adam", "steps": 100, "batch_size": 16, "log_every": 10, "checkpoint_every": 20}


@pytest.mark.parametrize("solver", ["sgd", "adam"])
def test_a_resumed_run_ends_on_the_same_weights_and_clears_up(solver, tmp_path):
    case, train = random_case("logistic"), {**ADAM, "solver": solver}
    interrupt(case, 70, train=train, checkpoints=tmp_path)
    fit = case.fit(train, checkpoints=tmp_path)
    assert fit.resumed_from == 60 and not list(tmp_path.iterdir())
    assert np.array_equal(flat(fit.weights), flat(case.fit(train).weights))


@pytest.mark.parametrize(("kind", "l2", "note"), [("hinge", 0.01, False), ("logistic", "auto", True)])
def test_auto_resumes_in_the_fit_and_on_the_path(kind, l2, note, tmp_path):
    case, options = random_case(kind), {"train": {"checkpoint_every": 1}, "l2": l2}
    interrupt(case, 4, note, checkpoints=tmp_path, **options)
    fit, unbroken = case.fit(checkpoints=tmp_path, **options), case.fit(**options)
    assert (fit.resumed_from, fit.converged, fit.l2) == (3, True, unbroken.l2)
    assert fit.objective == pytest.approx(unbroken.objective, rel=1e-6)


def test_a_torn_checkpoint_falls_back_to_the_one_before(tmp_path):
    case = random_case("logistic")
    interrupt(case, 70, train=ADAM, checkpoints=tmp_path)
    latest = tmp_path / "latest.checkpoint"
    latest.write_bytes(latest.read_bytes()[:-10])
    fit = case.fit(ADAM, checkpoints=tmp_path)
    assert fit.resumed_from == 40
    assert np.array_equal(flat(fit.weights), flat(case.fit(ADAM).weights))


@pytest.mark.parametrize("change", ["cell", "shift", "l2", "seed", "rate"])
def test_a_checkpoint_of_other_data_or_settings_is_not_used(change, tmp_path):
    case = random_case("logistic")
    interrupt(case, 70, train=ADAM, checkpoints=tmp_path)
    dense = case.rows.dense + (change == "shift")
    dense[150, 2] += 1e-9 * (change == "cell")
    options = {"l2": {"l2": 0.02}, "seed": {"seed": 1}, "rate": {"train": {**ADAM, "learning_rate": 0.1}}}
    fit = case.with_rows(dense=dense).fit(**{"train": ADAM, **options.get(change, {})}, checkpoints=tmp_path)
    assert fit.resumed_from == 0


def test_a_wide_fit_resumes_with_a_little_less_free_memory(small_blocks, tmp_path):
    case = random_case("logistic", rows=8000, dense=130, signal=0.1)
    interrupt(case, 2, train={"checkpoint_every": 1, "memory": "48MB"}, checkpoints=tmp_path)
    assert case.fit({"checkpoint_every": 1, "memory": "40MB"}, checkpoints=tmp_path).resumed_from == 1
