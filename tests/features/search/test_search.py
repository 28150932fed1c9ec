"""What the search finds, and what it must leave alone."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax
from searching import AUTO, found, loss, scores, search, train

from tfx_linear.data.sources.files import BUNDLED
from tfx_linear.models import fit
from tfx_linear.spec import InputError, ModelSpec, TrainSpec


def columns(rows, seed=0):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(random.uniform(-2, 2, (rows, 5)), columns=list("abcde"))
    return table.assign(shop=random.choice(list("pqrstu"), rows)), random


def truth(table):
    """A curve in a, a line in b, a pair of c and d, and nothing of e."""
    return np.sin(2 * table.a) + 0.5 * table.b + 0.4 * table.c * table.d + 0.5 * (table.shop == "p")


def labelled(kind, rows, seed=0):
    table, random = columns(rows, seed)
    score, years = truth(table).to_numpy(), random.uniform(0.2, 2, rows)
    if kind == "classes":
        chances = softmax(np.c_[score, -score, 0 * score], axis=1).cumsum(axis=1)
        return table.assign(y=np.array(list("klm"))[(random.random((rows, 1)) > chances[:, :2]).sum(axis=1)])
    if kind in ("poisson", "tweedie"):
        counts = random.poisson(years * np.exp(score))
        return table.assign(years=years, y=counts if kind == "poisson" else random.gamma(2 * counts, 500))
    draw = {
        "linear": lambda: 1e6 + 1e4 * (score + random.normal(0, 0.5, rows)),
        "gamma": lambda: random.gamma(3, 1e3 * np.exp(score)),
    }
    return table.assign(y=draw.get(kind, lambda: np.where(random.random(rows) < expit(2 * score), "Yes", "No"))())


CASES = {kind: (kind, {"type": kind}) for kind in ("linear", "logistic", "poisson", "gamma", "tweedie", "svm")} | {
    "softmax of two": ("logistic", {"type": "softmax"}),
    "softmax": ("classes", {"type": "softmax"}),
    "squared hinges": ("classes", {"type": "svm", "loss": "squared_hinge"}),
    "balanced, with l1": ("logistic", {"type": "logistic", "class_weight": "balanced", "l1": 1e-3}),
    "no l2": ("linear", {"type": "linear", "l2": 0}),
}


@pytest.mark.parametrize(("kind", "model"), CASES.values(), ids=CASES)
def test_every_family_finds_the_curve_and_the_pair(kind, model):
    table, later = labelled(kind, 4000), labelled(kind, 4000, seed=1)
    bent, straight = train(table, **model), train(table, {}, **model)
    assert "a" in found(bent.encoding, "curve")
    assert found(bent.encoding, "curve") <= ({"a", "b"} if model.get("loss") else {"a"})
    # Against the rest, the middle class follows the size of the score, which is no sum of the columns' effects.
    pairs = found(bent.encoding, "pair") - ({"a:b"} if model.get("loss") else set())
    assert pairs == {"c:d"}
    assert loss(bent, later) < 0.92 * loss(straight, later)


def test_a_curve_comes_close_to_the_truth_and_its_errors_cover_it():
    covered = []
    for seed in range(5):
        table, random = columns(3000, seed)
        table["b"] = table.a + random.normal(0, 0.2, 3000)  # The errors must allow for such a column.
        model = train(table.assign(y=np.sin(2 * table.a) + np.cos(2 * table.b) + random.normal(0, 0.5, 3000)))
        assert not found(model.encoding, "pair")
        curve, span = next(one for one in model.encoding.spans() if getattr(one[0], "name", "") == "a")
        miss = model.weights.coefficients[span][:-1, 0] - (
            np.sin(2 * np.array(curve.positions)) - np.sin(2 * table.a).mean()
        )
        assert np.sqrt(np.dot(curve.shares, miss**2)) < 0.12
        covered.append(np.dot(curve.shares, np.abs(miss) < 1.96 * np.array(curve.errors)))
        assert np.dot(curve.shares, curve.errors) < 0.12
    assert np.mean(covered) > 0.88


@pytest.mark.parametrize("kind", ["linear", "logistic", "poisson"])
def test_pure_noise_gets_no_curve_and_no_pair(kind):
    for seed in range(8):
        table, random = columns(1500, seed)
        noise = {"linear": random.standard_t(4, 1500), "poisson": random.poisson(0.1, 1500)}
        encoding, start, _ = search(table.assign(y=noise.get(kind, random.choice(["No", "Yes"], 1500))), type=kind)
        assert (encoding.more, start) == ({}, None)


@pytest.mark.parametrize("noise", [0, 1e-3, 1])
@pytest.mark.parametrize("rows", [12, 200, 20_000])
def test_a_plane_keeps_its_straight_lines(rows, noise):
    table, random = columns(rows)
    table["y"] = 3 + table.a - 2 * table.b + random.normal(0, 1, rows) * noise
    assert search(table)[0] == search(table, {})[0].model_copy(update={"was_searched": True})


def test_iris_is_no_worse():
    table = pd.read_csv(BUNDLED / "iris/iris.csv").rename(columns={"species": "y"})
    for fold in range(5):
        assert not search(table[table.index % 5 != fold], type="softmax")[0].more


@pytest.mark.parametrize("share", [0.001, 0.05])
def test_a_wild_value_or_a_code_costs_almost_nothing(share):
    (table, random), (later, _) = columns(1000), columns(4000, seed=1)
    table, later = (one.assign(y=one.a + one.b + random.normal(0, 0.5, len(one))) for one in (table, later))
    spoiled = table.assign(a=table.a.mask(table.index < share * 1000, -999))
    assert loss(train(spoiled), later) < 1.08 * loss(train(table), later)
    assert loss(train(spoiled, {}), later) > 3 * loss(train(table), later)


def test_beyond_its_range_a_curve_is_flat_and_a_new_missing_value_is_average():
    table = labelled("linear", 3000)
    model, row = train(table), table.iloc[[0] * 5]
    low, far_low, high, far_high, missing = scores(model, row.assign(a=[-2, -1e9, 2, 1e9, None]))[:, 0]
    assert (low, high) == (far_low, far_high)
    assert missing == pytest.approx(scores(model, table.iloc[[0] * 3000].assign(a=table.a.values)).mean(), abs=50)


def test_missing_values_get_a_level_of_their_own():
    table, random = columns(3000)
    table["y"] = np.where(table.index % 10, np.sin(2 * table.a), 5) + random.normal(0, 0.3, 3000)
    model = train(table.assign(a=table.a.where(table.index % 10 > 0)))
    assert "a=(missing)" in model.encoding.names()
    assert scores(model, table[:1].assign(a=np.nan))[0, 0] == pytest.approx(5, abs=0.1)


def test_a_trend_and_the_hours_of_a_day_are_curves():
    random = np.random.default_rng(0)
    days = random.uniform(0, 700, 5000)
    when = (pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D")).strftime("%Y-%m-%d %H:%M:%S")
    label = np.abs(days - 300) / 100 + np.sin(2 * np.pi * days) + random.normal(0, 0.3, 5000)
    model = train(table := pd.DataFrame({"when": when, "y": label}), types={"when": "date"})
    assert {"when.trend", "when.hour"} <= found(model.encoding, "curve")
    assert 2 * loss(model, table) == pytest.approx(0.3**2, rel=0.1)
    assert any(name.startswith("when.trend=[2020-03") for name in model.encoding.names())


def test_the_scale_of_the_row_weights_does_not_matter():
    table = labelled("logistic", 3000).assign(w=np.random.default_rng(0).uniform(0.5, 2, 3000))
    small, large = (train(table.assign(w=table.w * by), type="logistic") for by in (1e-3, 1e3))
    np.testing.assert_allclose(scores(small, table), scores(large, table), atol=1e-3)


def test_rows_without_weight_teach_nothing():
    table, random = columns(3000)
    is_silent = table.index % 2 == 0
    table["y"] = table.a + 5 * is_silent * np.sin(3 * table.b) + random.normal(0, 0.5, 3000)
    assert not search(table.assign(w=1.0 * ~is_silent))[0].more


def test_what_a_group_shares_is_not_learned_by_heart():
    def customers(seed):
        table, random = columns(150, seed)
        rows = table.assign(y=table.a + random.normal(0, 1, 150)).loc[np.repeat(table.index, 30)]
        return rows.assign(y=rows.y + random.normal(0, 0.3, len(rows)))

    table, later = customers(0), pd.concat(map(customers, range(1, 6)))
    straight = loss(train(table, {}, groups=table.index), later)
    assert loss(train(table, groups=table.index), later) < 1.02 * straight
    assert loss(train(table), later) > 1.1 * straight


@pytest.mark.parametrize(
    "keys", [{"groups": np.arange(6000) // 20}, {"time": np.arange(6000.0)}], ids=["groups", "time"]
)
def test_dependent_rows_still_get_what_holds_on_held_out_ones(keys):
    table = labelled("linear", 6000)
    table["y"] += 1e4 * np.random.default_rng(0).normal(0, 0.3, 300).repeat(20)
    encoding = search(table, **keys)[0]
    assert (found(encoding, "curve"), found(encoding, "pair")) == ({"a"}, {"c:d"})


def test_the_spec_limits_the_search():
    table = labelled("linear", 3000)
    table["y"] += 1e4 * (table.e**2 + table.b * (table.shop == "q"))

    def result(**features):
        encoding = search(table, features)[0]
        return found(encoding, "curve"), found(encoding, "pair")

    assert result(**AUTO) == ({"a", "e"}, {"c:d", "b:shop"})
    assert result(curves=["E"]) == ({"e"}, set())
    assert result(pairs=1) == (set(), {"c:d"})
    assert result(pairs=[["shop", "a"], ["A", "shop"]]) == (set(), {"shop:a"})
    assert result(**AUTO, buckets={"a": 4, "e": [0]})[0] == set()
    assert result(**AUTO, monotone={"c": "increasing"})[1] == {"b:shop"}
    with pytest.raises(InputError, match='"e" has one value'):
        search(table.assign(e=1), {"pairs": [["a", "e"]]})


def test_a_number_for_l2_holds_for_the_other_terms():
    table = labelled("linear", 3000)
    own, given = search(table)[0], search(table, l2=0.5)[0]
    assert not own.design().follows_l2
    assert len({number.l2 for number in own.lines}) == len(own.lines)
    assert [term.l2 for term in (*given.lines, *given.slots)] == [None] * 5
    model = train(table, l2=1.0)
    at = model.encoding.names().index("b")
    assert model.weights.coefficients[at, 0] == pytest.approx(0.5e4 * table.b.std() / 2, rel=0.1)


def test_a_rare_value_of_a_category_is_in_no_cell():
    table, random = columns(8000)
    table["shop"] = [f"s{code}" for code in random.zipf(1.3, 8000) % 300]
    table["y"] = table.a * np.where(table.shop == "s1", 1, -1) + random.normal(0, 0.5, 8000)
    model = train(table)
    [pair] = model.encoding.more["pair"]
    assert (pair.name, len(pair.factors[1].levels)) == ("a:shop", 64)
    assert abs(model.weights.coefficients[-1, 0]) < 1e-4


def test_a_pure_interaction_is_found_among_many_columns():
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(2000, 200))).add_prefix("x")
    table["y"] = table.x7 * table.x150 + 0.3 * (table.x7 + table.x150) + random.normal(0, 1, 2000)
    assert found(search(table)[0], "pair") == {"x7:x150"}


def test_a_retraining_keeps_the_knots_until_the_rows_move():
    table = labelled("linear", 8000)
    live = search(table[:7000])[0]

    def edges(encoding):
        return [factor.edges for kind in ("curve", "pair") for term in encoding.more[kind] for factor in term.factors]

    assert edges(search(table, live=live)[0]) == edges(live) != edges(search(table)[0])
    moved = search(table.assign(a=table.a + 1), live=live)[0]
    assert edges(moved)[0][-1] > 2.9
    assert edges(moved)[1:] == edges(live)[1:]


def test_a_live_pair_stays_on_less_evidence_than_a_new_one_needs_and_goes_without_any():
    table, random = columns(3000)
    noise, product = random.normal(0, 1, 3000), table.c * table.d
    live = search(table.assign(y=product + noise))[0]
    sizes = np.arange(0, 0.12, 0.01)
    stays, enters = (
        [bool(search(table.assign(y=by * product + noise), live=one)[0].more) for by in sizes] for one in (live, None)
    )
    assert 0 < sum(enters) < sum(stays) < len(sizes)


@pytest.mark.parametrize("solver", ["sgd", "adam"])
def test_stepping_solvers_come_near_the_optimum_despite_the_stiff_penalties(solver):
    encoding, _, rows = search(labelled("logistic", 3000), type="logistic")
    problem = [rows], encoding.design(), ["No", "Yes"], ModelSpec(type="logistic")
    stepped = fit(
        *problem,
        TrainSpec(solver=solver, batch_size="all", learning_rate={"sgd": 0.3, "adam": 0.03}[solver], steps=300),
    )
    assert stepped.objective == pytest.approx(fit(*problem, TrainSpec()).objective, rel=0.02)


def test_a_killed_fit_resumes_from_its_checkpoint(tmp_path):
    encoding, _, rows = search(labelled("logistic", 3000), AUTO | {"monotone": {"a": "increasing"}}, type="logistic")
    problem = [rows], encoding.design(), ["No", "Yes"], ModelSpec(type="logistic"), TrainSpec(checkpoint_every=1)

    def kill(progress):
        if progress.step == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fit(*problem, checkpoints=tmp_path, on_progress=kill)
    resumed = fit(*problem, checkpoints=tmp_path)
    assert (resumed.resumed_from, resumed.converged) == (1, True)
    assert resumed.objective == pytest.approx(fit(*problem).objective, rel=1e-5)


def test_a_kernel_still_reads_a_column_that_has_become_a_curve():
    table = labelled("linear", 2000)[["a", "y"]]
    bent, straight = (search(table, more | {"kernel": {"size": 8}}) for more in (AUTO, {}))
    assert not bent[0].lines
    np.testing.assert_array_equal(bent[2].dense, straight[2].dense[:, 1:])


def test_a_steady_trend_is_not_traded_for_a_curve_that_stops_at_the_last_day():
    random, days = np.random.default_rng(0), np.repeat(np.arange(300.0), 20)
    table = pd.DataFrame(
        {"day": days, "y": days / 20 + random.normal(0, 0.5, 300).repeat(20) + random.normal(size=6000)}
    )
    assert found(search(table)[0], "curve") == {"day"}
    assert not search(table, time=days)[0].more


def test_a_row_that_a_line_puts_far_on_the_wrong_side_does_not_derail_the_search():
    def visits(seed):
        table, random = columns(6000, seed)
        table["a"] = random.lognormal(0, 1.2, 6000)
        return table.assign(y=np.where(random.random(6000) < expit(np.minimum(table.a, 5) - 3), "Yes", "No"))

    table, later = visits(0), visits(1)
    table.loc[0, ["a", "y"]] = 150, "No"
    model = train(table, type="logistic")
    assert sum(model.encoding.more["curve"][0].variances) < 100
    assert loss(model, later) < 1.02 * loss(train(visits(0), type="logistic"), later)


def test_a_growing_series_keeps_its_trend_and_still_gets_the_curve_of_another_column():
    random, days = np.random.default_rng(0), np.arange(1500.0)
    table = pd.DataFrame({"day": days, "heat": random.normal(size=1500)})
    table["y"] = 0.1 * days + 8 * np.sin(days / 40) + 15 * table.heat**2 + random.normal(0, 4, 1500)
    assert found(search(table, time=days)[0], "curve") == {"heat"}


def test_a_trend_that_has_turned_gets_its_curve():
    random, days = np.random.default_rng(0), np.arange(1500.0)
    table = pd.DataFrame({"day": days, "y": np.minimum(days, 700) / 10 + random.normal(0, 4, 1500)})
    assert found(search(table, time=days)[0], "curve") == {"day"}


def test_noise_that_grows_along_a_long_tail_is_no_bend():
    for seed in range(6):
        table, random = columns(3000, seed)
        table["a"] = random.lognormal(0, 1, 3000)
        assert not search(table.assign(y=table.a * random.normal(10, 6, 3000) + 3 * table.b))[0].more
