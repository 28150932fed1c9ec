import numpy as np
import pyarrow as pa
import pytest
from models.cases import flat, random_case

from tfx_linear.models.design.blocks import even_pieces, make_block, take


def test_cutting_and_joining_keeps_rows_and_their_words():
    case = random_case("linear", words=12)
    chunks = [take(case.rows, slice(start, stop)) for start, stop in ((0, 3), (3, 3), (3, 9), (9, 200))]
    pieces = list(even_pieces(chunks, 1, 5000))
    (joined,) = even_pieces(pieces, 1, 10**9)
    assert len(pieces) > 5
    assert np.array_equal(case.with_rows(**vars(joined)).matrix, case.matrix)


def test_centred_rows_are_used_in_place_and_left_unchanged():
    case = random_case("logistic")
    in_place = case.with_rows(dense=case.rows.dense.copy())
    assert make_block(in_place.rows, np.zeros(5), 0, None, "int32").dense is in_place.rows.dense
    assert np.array_equal(flat(in_place.fit().weights), flat(case.fit().weights))
    assert np.array_equal(in_place.rows.dense, case.rows.dense)


def test_weights_may_be_a_read_only_view_of_arrows_memory():
    case = random_case("linear")
    weight = pa.array(list(np.full(len(case.rows), 2.0))).to_numpy()
    assert case.with_rows(weight=weight).fit(l2=0).objective == pytest.approx(
        case.with_rows(weight=None).fit(l2=0).objective
    )
