"""The drawings of effects and of lift, read back from their paths."""

import base64
import re

import numpy as np
import pyarrow as pa
import pytest
import tensorflow as tf
from made_up_models import candidate
from pipeline.report.made_up_runs import MadeUpRun, customers, drawn

from tfx_linear.checks.evaluation.findings import findings
from tfx_linear.data.shards import parts
from tfx_linear.features.terms.curve import Curve
from tfx_linear.pipeline.report.sections import geometry, lift, residuals
from tfx_linear.pipeline.report.sections.effects.section import effects_section

RANDOM = np.random.default_rng(0)
A, B, Y = RANDOM.normal(5, 2, size=(3, 400))


def panels(section):
    return {panel.title: panel for panel in section.panels}


def texts(table):
    return [[cell.text for cell in row if not cell.bar] for row in table.rows]


def test_a_bucketed_number_is_one_line_from_the_average_row(tmp_path):
    run = MadeUpRun(
        tmp_path, {"grade": np.arange(400) % 3, "y": Y}, "linear", {"buckets": {"grade": 3}, "scale": "none"}
    )
    run.weights[:, 0], run.term_means[:] = [100, 0, -99, -196, 0], [1, 1 / 3, 1 / 3, 1 / 3, 0]
    found = panels(effects_section(run.facts()))
    assert list(found) == ["grade"]  # And no table of a slope and steps apart.
    assert np.array(drawn(found["grade"], style="line")) == pytest.approx(
        np.array([[0, 1, 2], [-5 / 3, -2 / 3, 7 / 3]]), abs=0.01
    )


def test_a_lines_band_comes_from_its_slopes_interval(tmp_path):
    run = MadeUpRun(tmp_path, {"a": A, "y": Y}, "linear", {"scale": "none"})
    mean = run.encoding.numbers[0].mean
    run.weights[0], run.term_means[0] = 2, mean
    run.coefficients = pa.table({"term": ["a"], "p_value": [0.01], "low": [1.5], "high": [2.5]})
    x, y = drawn(panels(effects_section(run.facts()))["a"], style="area")
    assert np.abs(y - 2 * (x - mean)) == pytest.approx(0.5 * np.abs(x - mean), abs=0.03)


def test_a_curves_band_comes_from_its_own_errors(tmp_path):
    run = MadeUpRun(tmp_path, {"grade": np.arange(400) % 3, "y": Y}, "linear", {"buckets": {"grade": [0.5, 1.5]}})
    prior = {"levels": 3, "variances": [1], "dispersion": 1, "shares": [1 / 3] * 3, "positions": [0, 1, 2]}
    run.encoding.more = {"curve": [Curve(factors=run.encoding.slots.pop().factors, errors=[0.1, 0.2, 0.4], **prior)]}
    run.weights[:, 0], run.term_means[:] = [4, 5, 9, 0], [1 / 3, 1 / 3, 1 / 3, 0]
    plot = panels(effects_section(run.facts()))["grade"]
    assert drawn(plot, style="area")[1] == pytest.approx([-2.196, -1.392, 2.216, 3.784, -0.608, -1.804], abs=0.01)
    assert "the terms' own penalties" in run.page().text


def test_panels_come_in_order_of_importance_and_a_map_shows_only_the_interaction(tmp_path):
    columns = {"shop": list("aabb") * 100, "plan": list("xy") * 200, "y": Y}
    run = MadeUpRun(tmp_path, columns, "linear", {"crosses": [["shop", "plan"]]})
    # In the cross: 3 for shop b, 1 for plan y, and 2 where a goes with x or b with y, each against its opposite.
    run.weights[:, 0] = [0] * 6 + [-3 - 1 + 2, -3 + 1 - 2, 3 - 1 - 2, 3 + 1 + 2, 0]
    run.term_means[:] = [0.5, 0.5, 0] * 2 + [0.25] * 4 + [0]
    found = panels(effects_section(run.facts()))
    assert list(found) == ["Importance", "shop", "shop × plan", "plan"]
    assert texts(found["Importance"]) == [["shop", "3"], ["shop × plan", "2"], ["plan", "1"]]
    assert texts(found["shop"]) == [["b", "3", "50%"], ["a", "−3", "50%"]]
    plot = found["shop × plan"]
    pixels = tf.io.decode_png(base64.b64decode(plot.backdrop.split(",")[1])).numpy()
    assert (list(plot.y.ticks.values()), list(plot.x.ticks.values())) == (["a", "b"], ["x", "y"])
    assert (pixels[..., 2] > pixels[..., 0]).tolist() == [[False, True], [True, False]]  # Blue, from the top.


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("model", ["linear", "gamma", "softmax"])
def test_odd_columns_and_their_crosses_draw(tmp_path, model):
    columns = {
        "when": [None if row % 9 == 0 else f"2024-03-{1 + row % 2:02} {row % 24:02}:30:00" for row in range(400)],
        "skewed": np.exp(A * 2),
        "rare": 1.0 * (np.arange(400) % 150 == 0),
        "gaps": pa.array(B * 1e-9, mask=A > 7),
        "plan": customers(400)["plan"],
        "y": list("abcd") * 100 if model == "softmax" else np.exp(Y / 5),
    }
    crosses = [["skewed", "gaps"], ["rare", "plan"], ["when.hour", "plan"], ["rare", "plan", "when.weekday"]]
    page = MadeUpRun(tmp_path, columns, model, {"buckets": {"skewed": 200, "gaps": [5e-9]}, "crosses": crosses}).page()
    titles = {"when, trend", "when, hour", "skewed", "rare", "gaps", "plan", *map(" × ".join, crosses)}
    assert titles <= set(page.texts("h3"))
    assert "skewed, on a log scale" in page.text
    assert not re.search(r"[ M-]nan\b|[ M]-?inf[ M\"]", re.sub('"data:[^"]*"', "", page.source))


def test_a_column_that_was_shrunk_to_nothing_is_ranked_and_not_drawn(tmp_path):
    run = MadeUpRun(tmp_path, {"a": A, "b": B, "y": Y}, "linear")
    run.weights[:, 0] = [1, 1e-5]
    found = panels(section := effects_section(run.facts()))
    assert "a" in found and "b" not in found and len(found["Importance"].rows) == 2
    assert "1 of 2 are drawn" in section.lead


@pytest.fixture
def claims(tmp_path):
    """The rate is 0.5 * 2^size, times 3 in town."""
    random = np.random.default_rng(0)
    size, area, years = random.integers(0, 3, 5000), random.choice(["land", "town"], 5000), random.uniform(0.1, 1, 5000)
    count = random.poisson(years * 0.5 * 2.0**size * np.where(area == "town", 3, 1))
    columns = {"size": size, "area": area, "years": years, "claims": count}
    run = MadeUpRun(tmp_path, columns, "poisson", {"scale": "none"}, exposure="years")
    run.weights[:, 0], run.intercept[0], run.term_means[:] = np.log([2, 1, 3, 1]), np.log(0.5), [1, 0.5, 0.5, 0]
    [run.test] = [part.rows().to_pandas() for part in parts(run.ingested.files, "test")]
    run.evaluation = findings(candidate(run.facts().model, run.test.astype({"area": str})).sums)
    run.record.metrics = run.evaluation.metrics
    return run


def test_effects_under_a_log_link_are_factors(claims):
    found = panels(effects_section(claims.facts()))
    assert drawn(found["size"], style="line")[1] == pytest.approx([0.5, 1, 2], abs=0.01)
    assert texts(found["area"]) == [["town", "1.73", "50%"], ["land", "0.577", "50%"]]
    assert texts(found["Largest effects"])[0] == ["size", "2", "0.693"]


def test_observed_and_predicted_are_per_unit_of_exposure(claims):
    test, found = claims.test, panels(lift.section(claims.facts()))
    test["expected"] = test.years * 0.5 * 2 ** test["size"] * np.where(test.area == "town", 3, 1)
    sums = test.groupby("size")[["claims", "expected", "years"]].sum()
    assert drawn(found["By size"], "observed")[1] == pytest.approx(sums.claims / sums.years, abs=0.01)
    assert drawn(found["By size"], "predicted")[1] == pytest.approx(sums.expected / sums.years, abs=0.01)
    town = test[test.area == "town"][["years", "claims", "expected"]].sum()
    [row] = [row for row in texts(found["By area"]) if row[0] == "town"]
    assert list(map(float, row[1:4])) == pytest.approx([town.years, *town[1:] / town.years], rel=0.005)
    assert drawn(found["By decile"], "observed")[1].mean() == pytest.approx(sums.claims.sum() / sums.years.sum(), 0.01)
    x, y = drawn(found["Lorenz curve"], "model")
    assert 1 - 2 * np.trapezoid(y, x) == pytest.approx(claims.evaluation.metrics["gini"], abs=0.005)


def test_residuals_of_counts_are_those_of_the_deviance(claims):
    claims.evaluation.samples["test"] |= {"label": [0, 4], "scores": [[0], [np.log(2)]], "exposure": [0.5, 2]}
    [plot] = residuals.section(claims.facts()).panels
    assert drawn(plot)[1] == pytest.approx([-1, (2 * (8 * np.log(2) - 4)) ** 0.5], abs=0.01)


def test_a_page_of_counts_speaks_of_deviance_and_exposure(claims):
    text = claims.page().text
    assert re.search(r'predicts "claims" per unit of "years" from 2 columns. Deviance .* D² .* Gini .* Test rows', text)
    assert "R²" not in text


def test_the_fitted_line_pools_rows_so_that_a_tiny_exposure_does_not_flatten_it(tmp_path):
    run = MadeUpRun(tmp_path, {"a": A, "years": np.abs(B), "claims": np.arange(400) % 3}, "poisson", exposure="years")
    sample = {"x": [[row] for row in range(24)], "label": [1000, 1] * 12, "exposure": [0.001, 0.999] * 12}
    run.evaluation.samples, run.weights[0] = {"train": sample, "test": sample}, 0
    [plot] = geometry.section(run.facts()).panels
    assert drawn(plot, "test")[1] == pytest.approx([2] * 12, abs=0.01)
