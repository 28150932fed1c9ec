import numpy as np
import pandas as pd
import pytest
from encodings_for_tests import as_batch
from serving.random_models import FEATURES, answered, applicants, explained, random_model

from tfx_linear.serving.explain import Explainer

TABLE = applicants()
STRANGE = TABLE[:50].assign(plan="Gold", income=np.nan, grade=99, note="never said")


@pytest.mark.parametrize("outputs", [1, 2, 3])
@pytest.mark.parametrize("rows", [pd.concat([TABLE] * 5), STRANGE], ids=["training", "strange"])
def test_contributions_add_up_to_the_score_less_the_average(outputs, rows):
    model = random_model(TABLE, outputs, kernel={"size": 5}, **FEATURES)
    answers, average = model(as_batch(rows)), model(as_batch(TABLE)).raw_scores.mean(axis=0)
    output = answers.prediction if outputs > 2 else -1
    expected = (answers.raw_scores - average)[np.arange(len(rows)), output]
    np.testing.assert_allclose(explained(model, rows).sum(axis=1), expected, atol=1e-5)


def test_a_column_is_one_entry():
    names = {name for name in explained(random_model(TABLE, **FEATURES), TABLE) if ":" not in name}
    assert {name for name in names if not name.startswith("note=")} == {
        *("age", "age=(missing)", "income", "grade", "day", "(absent words)"),
        *("plan=Basic", "plan=Pro", "plan=(missing)"),
    }


def test_a_columns_effect_does_not_depend_on_an_unseen_value_in_its_pair():
    model = random_model(TABLE, **FEATURES)
    known, unseen = explained(model, TABLE[:50]), explained(model, TABLE[:50].assign(plan="Gold"))
    pd.testing.assert_frame_equal(known[["age", "grade", "day"]], unseen[["age", "grade", "day"]])
    assert unseen["plan=(unseen)"].notna().all()


def test_a_few_are_the_first_of_many():
    model = random_model(TABLE, **FEATURES)
    few, many = (answered(Explainer, model, TABLE, count) for count in (3, 20))
    pd.testing.assert_frame_equal(few, many[few.columns])
