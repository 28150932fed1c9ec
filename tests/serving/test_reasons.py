import pandas as pd
import pytest
from serving.random_models import answered, applicants, explained, random_model

from tfx_linear.serving.reasons import Reasons
from tfx_linear.spec import InputError

TABLE = applicants()


@pytest.mark.parametrize("count", [2, 9])
def test_reasons_are_the_columns_that_raise_the_score_with_half_of_their_pairs(count):
    model = random_model(TABLE, buckets={"age": 5}, crosses=[["age", "plan"]])
    totals = pd.DataFrame(0.0, TABLE.index, TABLE.columns)
    for name, values in explained(model, TABLE).fillna(0).items():
        columns = [part.split("=")[0] for part in name.replace("(absent words)", "note").split(":")]
        for column in columns:
            totals[column] += values / len(columns)
    found = answered(Reasons, model, TABLE, count)
    assert list(found) == [f"reason_{rank}" for rank in range(1, count + 1)]
    for (_, row), (_, reasons) in zip(totals.iterrows(), found.fillna("").iterrows(), strict=True):
        raising = list(row[row > 0].nlargest(count).index)
        assert list(reasons) == raising + [""] * (count - len(raising))


def test_a_kernel_has_no_reasons():
    with pytest.raises(InputError, match="kernel mixes the columns"):
        Reasons(random_model(TABLE, kernel={"size": 5}).effects)
