import numpy as np
import pandas as pd
import pytest
from encodings_for_tests import as_batch, layout_of

from tfx_linear.features.summary import summarise


def test_summaries_add_up_to_that_of_the_whole():
    random = np.random.default_rng(0)
    table = pd.DataFrame({"a": 1e9 + random.normal(size=90), "c": random.choice(list("abc"), 90), "y": "No"})
    table.loc[:40, "a"] = None
    layout, keys = layout_of(table), np.arange(90, dtype=np.uint64)
    first, second, third = (summarise(as_batch(table[i : i + 30]), keys[i : i + 30], layout) for i in (0, 30, 60))
    total = first + second + third
    assert total.numbers.squares[0] / 49 == pytest.approx(table.a.var(ddof=0), rel=1e-6)
    assert (total.numbers.count[0], total.values["c"]) == (49, table.c.value_counts().to_dict())
