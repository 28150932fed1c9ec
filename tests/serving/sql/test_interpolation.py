"""The ends of a total's interval, against the distributions' own quantiles."""

import numpy as np
import pandas as pd
import pytest
from databases import answer

from tfx_linear.features.backends.sql.dialects import DIALECTS
from tfx_linear.features.backends.sql.matrix import row_of
from tfx_linear.features.backends.sql.values import table_column
from tfx_linear.models.intervals.totals import AmountTotals, CountTotals
from tfx_linear.serving.sql.interpolation import interpolate
from tfx_linear.serving.sql.query import Query

RULES = {
    "nearly Poisson": CountTotals(parameters=[-12, -30], tails=(0.05, 0.05)),
    "overdispersed": CountTotals(parameters=[1, -0.5], tails=(0.002, 0.01)),
    "many small events": AmountTotals(parameters=[1, 0.5, -3, -6, 0.1], tails=(0.05, 0.04), centre=1),
    "rare large events": AmountTotals(parameters=[-3, 0.2, 2, 0, -0.3], tails=(0.01, 0.1), centre=0),
}


@pytest.mark.parametrize("rule", RULES.values(), ids=RULES)
def test_interpolated_ends_are_the_quantiles(rule):
    random = np.random.default_rng(0)
    table = pd.DataFrame({"score": random.uniform(-8, 8, 5000), "log_exposure": random.uniform(-4, 4, 5000)})
    ends = rule.interpolated_bounds(*(row_of([table_column(name)]) for name in table), interpolate)
    sql = Query({name: end[0, 0] for name, end in ends.items()}, DIALECTS["duckdb"]).over("data")
    found = answer("duckdb", sql, table)
    for name, end in rule.bounds(table[["score"]].to_numpy(), np.exp(table.log_exposure.to_numpy())).items():
        assert len(np.unique(end)) > 100
        assert (abs(found[name] - end) <= 1e-9 * (end + np.exp(table.score + table.log_exposure))).all()
