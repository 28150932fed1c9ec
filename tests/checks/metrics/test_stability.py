import numpy as np
import pytest
from made_up_models import batch_of, layout_of, stored

from tfx_linear.checks.metrics.stability import MOVED, MOVED_FAR, stability


def index(before, now):
    before, now = np.array(before), np.array(now)
    return (now - before) @ np.log(now / before)


def people(seed, rows=20_000, shift=0, empty=0.1, owners=0.3, plans=(0.6, 0.3, 0.1), churn=0.2):
    random = np.random.default_rng(seed)
    return {
        "age": random.normal(shift, 1, rows),
        "income": np.where(random.random(rows) < empty, np.nan, random.lognormal(size=rows)),
        "owner": 1.0 * (random.random(rows) < owners),
        "debt": np.maximum(random.normal(-1, 1, rows), 0),
        "visits": 1.0 * random.poisson(3, rows),
        "plan": random.choice(["basic", "plus", "gold"], rows, p=plans),
        "y": np.where(random.random(rows) < churn, "yes", "no"),
    }


@pytest.fixture(scope="module")
def against_training(tmp_path_factory):
    encoding = stored(tmp_path_factory.mktemp("model"), people(0), "logistic").encoding
    return lambda rows: stability(encoding, batch_of(rows), layout_of(rows))


def test_the_same_population_is_stable_in_every_kind_of_column(against_training):
    found = against_training(people(1))
    assert found.keys() == people(1).keys()
    assert max(one.index for one in found.values()) < 0.01


def test_the_index_is_the_textbooks(against_training):
    rows = people(1, shift=0.5, empty=0.4, owners=0.6, plans=(0.2, 0.3, 0.5), churn=0.4)
    tenths = np.searchsorted(np.quantile(people(0)["age"], np.arange(1, 10) / 10), rows["age"])
    expected = {
        "age": index([0.1] * 10, np.bincount(tenths) / len(tenths)),
        "income": index([0.1, 0.9], [0.4, 0.6]),
        "owner": index([0.3, 0.7], [0.6, 0.4]),
        "plan": index([0.6, 0.3, 0.1], [0.2, 0.3, 0.5]),
        "y": index([0.2, 0.8], [0.4, 0.6]),
    }
    found = against_training(rows)
    assert {name: found[name].index for name in expected} == pytest.approx(expected, rel=0.1)


def test_unseen_levels_and_a_mostly_zero_column_that_fills_have_moved_far(against_training):
    rows = people(1)
    found = against_training(
        rows | {"plan": np.where(rows["age"] > 0.5, "new", rows["plan"]), "debt": rows["debt"] + 1}
    )
    assert found["plan"].exceeds(MOVED_FAR) and found["debt"].exceeds(MOVED_FAR)


def test_few_rows_do_not_move_by_chance_and_fewer_have_no_index(against_training):
    found = [one for seed in range(1, 31) for one in against_training(people(seed, rows=60)).values()]
    assert sum(one.index > MOVED for one in found) > 30
    assert sum(one.exceeds(MOVED) for one in found) <= 2
    assert against_training(people(1, rows=49)) == {}


def test_a_column_that_has_changed_its_type_has_no_index(against_training):
    rows = people(1)
    assert "owner" not in against_training(rows | {"owner": rows["plan"]})
