import numpy as np
import pandas as pd
import pytest
from encodings_for_tests import as_batch, encode, layout_of
from serving.random_models import FEATURES, applicants, explained, listed_effects, random_model

from tfx_linear.features.terms.factors.buckets import Buckets
from tfx_linear.features.terms.factors.category import Category
from tfx_linear.features.terms.slot import Slot

TABLE = applicants()
MODEL = random_model(TABLE, **FEATURES)


def of(column, model=MODEL):
    return listed_effects(model).query("column == @column").set_index("level")


def test_every_column_and_pair_is_listed_once_with_all_its_rows():
    listed = listed_effects(MODEL)
    assert list(listed) == ["class", "column", "level", "effect", "rows"] and set(listed["class"]) == {"Yes"}
    assert set(listed.column) == {*TABLE, "age:plan", "income:age", "plan:day.weekday:grade"}
    assert not listed.duplicated(["column", "level"]).any()
    rows = listed.groupby("column").rows.sum().drop(["day", "note"])
    np.testing.assert_allclose(rows, len(TABLE), rtol=0.03)


def test_levels_have_the_effects_that_explain_their_rows():
    rows = explained(MODEL, TABLE)
    for level, found in of("plan").iterrows():
        own = rows[f"plan={level}"].dropna()
        assert (own.to_numpy(), len(own)) == (pytest.approx(found.effect), found.rows)
    age = of("age").effect
    assert rows["age=(missing)"].dropna().to_numpy() == pytest.approx(age["(missing)"])
    by_value = rows.age.groupby(TABLE.age.map("{:.0f}".format)).mean()
    assert len(age) > 50 and age[:-1].to_dict() == pytest.approx(by_value[age.index[:-1]].to_dict())
    grade = of("grade")
    assert list(grade.index) == ["[-inf, 4)", "[4, 7)", "[7, inf)"]
    assert rows.grade.to_numpy() == pytest.approx(grade.effect.iloc[np.digitize(TABLE.grade, [4, 7])].to_numpy())
    assert rows["note=bad"].dropna().to_numpy() == pytest.approx(of("note").effect["bad"])
    cell = of("age:plan").rows.idxmax()
    assert rows["age={}:plan={}".format(*cell.split(":"))].max() == pytest.approx(of("age:plan").effect[cell])


def test_a_date_is_the_sum_of_its_parts():
    day = of("day").effect
    when = pd.Timestamp(day.index[5].removeprefix("trend="))
    whole = day[when.strftime("trend=%F month=%b weekday=%a").split()].sum()
    assert explained(MODEL, TABLE[:1].assign(day=f"{when:%F}")).day[0] == pytest.approx(whole)


def test_a_pair_holds_nothing_that_one_column_explains():
    cells = of("age:plan").reset_index()
    for side in (0, 1):
        sums = (cells.effect * cells.rows).groupby(cells.level.str.split(":").str[side]).sum()
        np.testing.assert_allclose(sums, 0, atol=1e-8)


def test_a_slope_and_steps_that_cancel_are_one_small_effect():
    table = pd.DataFrame({"grade": np.arange(600) % 3, "size": np.arange(600.0) % 7})
    model = random_model(table, buckets={"grade": 3}, scale="none")
    model.weights.coefficients[:, 0] = [100, 1, 0, -99.5, -199, 0]
    assert of("grade", model).effect.to_dict() == pytest.approx({"0": -0.5, "1": 0, "2": 0.5})
    assert list(model.by_column) == ["size", "grade"]


def test_a_line_beside_a_pair_lists_no_value_between_whole_numbers():
    table = pd.DataFrame({"rooms": [1] * 997 + [2] * 2 + [3], "plan": list("xy") * 500})
    encoding = encode(table, layout_of(table))
    rooms = Buckets(column="rooms", name="rooms", levels=list("123"), edges=[1.5, 2.5])
    encoding.more = {"pair": [Slot(factors=[rooms, encoding.categories[0]])]}
    model = random_model(table, encoding=encoding)
    assert of("rooms", model).rows.to_dict() == {"1": 997, "2": 2, "3": 1}
    assert explained(model, table)["rooms:plan"].notna().all()


def test_a_flag_that_no_percentile_shows_has_its_rows():
    model = random_model(pd.DataFrame({"pool": 1.0 * (np.arange(10_000) < 40)}))
    assert of("pool", model).rows.to_dict() == {"0": 9960, "1": 40}


def test_a_pair_of_the_commonest_values_gives_the_other_values_their_part():
    table = pd.DataFrame({"shop": list("aaabbcd") * 30, "plan": list("xy") * 105})
    encoding = encode(table, layout_of(table))
    commonest = Category(column="shop", name="shop.commonest", levels=["a", "b"])
    encoding.slots.append(Slot(factors=[commonest, encoding.categories[1]]))
    model = random_model(table, encoding=encoding)
    scores = model(as_batch(table)).raw_scores[:, 0]
    by_shop = pd.Series(scores - scores.mean()).groupby(table.shop).mean()
    assert of("shop", model).effect.to_dict() == pytest.approx(by_shop.to_dict())


def test_each_class_has_its_own_rows():
    model = random_model(TABLE[["plan"]], outputs=3)
    listed = listed_effects(model, "abc").query("level == 'Pro'")
    scores = model(as_batch(TABLE[["plan"]])).raw_scores
    assert list(listed["class"]) == list("abc")
    assert listed.effect.to_numpy() == pytest.approx(scores[TABLE.plan == "Pro"][0] - scores.mean(axis=0))
