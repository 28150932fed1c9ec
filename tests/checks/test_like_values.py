import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from tfx_linear.checks.like_values import like_values


@pytest.mark.parametrize("encode", [lambda cells: cells, pa.Array.dictionary_encode], ids=["plain", "dictionary"])
def test_spellings_of_one_category_are_one_group(encode):
    codes = like_values(encode(pa.array(["Closed", "open", " CLOSED\u200b", None, "12.0", "12", None])), 10)
    assert pd.factorize(codes)[0].tolist() == [0, 1, 0, 2, 3, 3, 2]


def test_a_common_number_and_the_missing_ones_are_groups_of_their_own():
    values = np.r_[np.zeros(300), np.full(100, np.nan), np.linspace(-1, 1, 600)]
    codes = like_values(pa.array(values, from_pandas=True), 10)
    zeros, missing, rest = map(set, np.split(codes, [300, 400]))
    assert len(zeros) == len(missing) == 1 and not (zeros | missing) & rest and zeros != missing
    assert 6 <= len(rest) <= 10 and (np.diff(codes[400:]) >= 0).all()
