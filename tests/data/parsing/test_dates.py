import numpy as np
import pyarrow as pa
import pytest

from tfx_linear.data.parsing.dates import days_since_1970


@pytest.mark.parametrize("is_encoded", [False, True])
def test_dates_become_days_since_1970(is_encoded):
    texts = pa.array(["1970-01-02", None, "1969-12-31 18:00:00", "", "2024-02-29 00:00:01", "0001-01-01"])
    days = days_since_1970(texts.dictionary_encode() if is_encoded else texts)
    np.testing.assert_array_equal(days, [1, np.nan, -0.25, np.nan, 19_782 + 1 / 86_400, -719_162])


def test_a_column_of_missing_dates_is_all_nan():
    np.testing.assert_array_equal(days_since_1970(pa.nulls(2, pa.string())), [np.nan, np.nan])
