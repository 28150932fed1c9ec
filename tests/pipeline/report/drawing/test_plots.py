import base64

import numpy as np
import pytest
import tensorflow as tf
from made_up_models import counts_model
from pipeline.report.made_up_runs import MadeUpRun, customers, drawn

from tfx_linear.pipeline.report.drawing.axes import Axis
from tfx_linear.pipeline.report.drawing.contours import zero_contour
from tfx_linear.pipeline.report.drawing.pictures import data_uri
from tfx_linear.pipeline.report.sections import geometry, residuals
from tfx_linear.pipeline.report.sections.thresholds import threshold_plots

A, B = np.random.default_rng(0).normal(5, 2, size=(2, 100))


@pytest.mark.parametrize(
    ("values", "ticks"),
    [
        ([0, 1], "0 0.2 0.4 0.6 0.8 1.0"),
        ([-30, 30], "−30 −20 −10 0 10 20 30"),
        ([2007, 2012], "2007 2008 2009 2010 2011 2012"),
        ([0, 500_000], "0 100k 200k 300k 400k 500k"),
    ],
)
def test_ticks_are_round(values, ticks):
    assert " ".join(Axis.around("", values).ticks.values()) == ticks


@pytest.mark.parametrize("values", [[], [np.nan], [0], [7, 7], [1e-30, 3e-30], [-1e150, 1e150], [1.7e9, 1.7e9 + 3]])
def test_any_range_has_distinct_ticks(values):
    ticks = list(Axis.around("", values).ticks.values())
    assert 2 <= len(ticks) == len(set(ticks)) <= 8


def test_a_contour_follows_a_circle_all_the_way_round():
    grid = np.dstack(np.meshgrid(np.linspace(-2, 2, 64), np.linspace(-2, 2, 64)))
    ends = zero_contour(grid, (grid**2).sum(axis=2) - 1)
    assert np.linalg.norm(ends, axis=2) == pytest.approx(1, abs=0.005)
    assert np.linalg.norm(ends[:, 0] - ends[:, 1], axis=1).sum() == pytest.approx(2 * np.pi, rel=0.005)


def test_a_picture_is_a_png_of_its_pixels():
    pixels = np.arange(18).reshape(2, 3, 3) * 15
    png = base64.b64decode(data_uri(pixels).removeprefix("data:image/png;base64,"))
    assert tf.io.decode_png(png).numpy().tolist() == pixels.tolist()


def test_the_fitted_line_is_in_the_files_units(tmp_path):
    run = MadeUpRun(tmp_path, {"a": A, "y": B}, "linear")
    [number] = run.encoding.numbers
    run.weights[0], run.intercept[0] = -3 * number.scale, 2 - 3 * number.centre
    [plot] = geometry.section(run.facts()).panels
    x, y = drawn(plot, "model")
    assert y == pytest.approx(2 - 3 * x, abs=0.03)
    assert plot.note.startswith("y = 2 − 3 · a.")
    assert drawn(plot, "test")[1] == pytest.approx(run.evaluation.samples["test"]["label"], abs=0.03)


def test_a_log_link_is_drawn_by_its_predictions(tmp_path, monkeypatch):
    run = MadeUpRun(tmp_path, {"a": A, "y": B}, "linear", {"scale": "none"})
    run.model, run.weights[0], run.intercept[0] = counts_model(monkeypatch), 0.5, 1
    run.evaluation.samples["test"] = {"label": [3, 4], "scores": np.log([[1], [5]]).tolist(), "x": [[0], [1]]}
    [line], (_, errors) = geometry.section(run.facts()).panels, residuals.section(run.facts()).panels
    x, y = drawn(line, "model")
    assert len(x) > 100 and y == pytest.approx(np.exp(1 + x / 2), abs=0.03)
    assert np.array(drawn(errors)) == pytest.approx(np.array([[1, 5], [2, -1]]), abs=0.01)
    text = run.page().text
    assert 'A model of counts that predicts "y"' in text and 'the change in the log mean of "y"' in text
    assert "The log mean of y = 1 + 0.5 · a." in text


def test_the_separating_line_and_margin_lie_at_scores_of_zero_and_one(tmp_path):
    run = MadeUpRun(tmp_path, {"a": A, "b": B, "y": ["yes", "no"] * 50}, "svm", {"scale": "none"})
    run.weights[:, 0], run.intercept[0] = [2, -1], 0.5
    for plot in geometry.section(run.facts()).panels:
        for label, score in (("boundary", 0), ("margin", 1)):
            a, b = drawn(plot, label)
            assert np.abs(2 * a - b + 0.5) == pytest.approx(score, abs=0.01)


def test_roc_trade_off_and_calibration_match_the_counts(tmp_path):
    # 1, 3 and 6 positive rows, and 6, 3 and 1 negative ones, at the scores -2, 0 and 2.
    roc, trade_off, calibration = threshold_plots(MadeUpRun(tmp_path, customers()).facts())
    assert np.array(drawn(roc, "model")) == pytest.approx(np.array([[1, 0.4, 0.1, 0], [1, 0.9, 0.6, 0]]), abs=0.002)
    assert np.interp([0.05, 0.3, 0.7], *drawn(trade_off, "precision")) == pytest.approx([0.5, 9 / 13, 6 / 7], abs=0.002)
    assert np.interp([0.05, 0.3, 0.7], *drawn(trade_off, "recall")) == pytest.approx([1, 0.9, 0.6], abs=0.002)
    promised, observed = drawn(calibration, "model")
    assert promised == pytest.approx([0.119, 0.5, 0.881], abs=0.002)
    assert observed == pytest.approx([1 / 7, 0.5, 6 / 7], abs=0.002)


def test_residuals_are_actual_minus_predicted(tmp_path):
    run = MadeUpRun(tmp_path, {"a": A, "y": B}, "linear")
    run.evaluation.samples["test"] |= {"label": [3, 4], "scores": [[1], [5]]}
    _, plot = residuals.section(run.facts()).panels
    assert np.array(drawn(plot)) == pytest.approx(np.array([[1, 5], [2, -1]]), abs=0.01)
