import numpy as np
import pandas as pd
import pytest
from databases import answer

from tfx_linear.features.backends.sql.dialects import DIALECTS
from tfx_linear.features.backends.sql.functions import ceil_of, exp_of, floor_of, log_of
from tfx_linear.features.backends.sql.values import table_column
from tfx_linear.serving.sql.query import Query

SIGNED = np.r_[np.linspace(-700, 700, 3001), np.linspace(-2, 2, 401)]


@pytest.mark.parametrize(
    ("ours", "true", "values"),
    [
        (exp_of, np.exp, SIGNED),
        (log_of, np.log, np.exp(SIGNED / 10)),
        (floor_of, np.floor, SIGNED),
        (ceil_of, np.ceil, SIGNED),
    ],
)
def test_arithmetic_stands_in_for_sqlites_math_functions(ours, true, values):
    sql = Query({"y": ours(table_column("x")).named()}, DIALECTS["sqlite"]).over("data")
    found = answer("sqlite", sql, pd.DataFrame({"x": values})).y
    np.testing.assert_allclose(found, true(values), rtol=4e-15, atol=1e-15 * (ours is log_of))
