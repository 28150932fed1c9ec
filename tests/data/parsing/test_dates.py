import numpy as np
import pyarrow as pa
import pytest

from tfx_linear.data.parsing.dates import days_since_1970, format_dates, parse_dates


@pytest.mark.parametrize("is_encoded", [False, True])
def test_dates_become_days_since_1970(is_encoded):
    texts = pa.array(["1970-01-02", None, "1969-12-31 18:00:00", "", "2024-02-29 00:00:01", "0001-01-01"])
    days = days_since_1970(texts.dictionary_encode() if is_encoded else texts)
    np.testing.assert_array_equal(days, [1, np.nan, -0.25, np.nan, 19_782 + 1 / 86_400, -719_162])


def test_a_column_of_missing_dates_is_all_nan():
    np.testing.assert_array_equal(days_since_1970(pa.nulls(2, pa.string())), [np.nan, np.nan])


@pytest.mark.parametrize(
    ("date_format", "text"),
    [
        ("%d %m %H:%M:%S %Z %Y", "03 02 10:20:30 CET 2024"),
        ("%d %m %H:%M:%S %z %Y", "03 02 10:20:30 +0200 2024"),
        ("%d/%m/%Y %H:%M:%S%Z", "03/02/2024 10:20:30UTC"),
        ("%d/%m/%Y %H:%M:%S.%fZ", "03/02/2024 10:20:30.250Z"),
        ("%d/%m/%Y %H:%M:%S.%f %z", "03/02/2024 10:20:30.250 -05:00"),
    ],
)
def test_a_zone_or_a_fraction_may_stand_anywhere_in_a_format(date_format, text):
    dates = parse_dates(pa.array([text, "a word"]), date_format)
    assert format_dates(dates.day_first).to_pylist() == ["2024-02-03 10:20:30", None]
