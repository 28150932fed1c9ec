"""Copies are told from their ids."""

import numpy as np
import pytest

from tfx_linear.data.copies import as_loaded_once
from tfx_linear.data.split import ALL_COPIES, Numberer, numbered


def ids(hashes, copies=1):
    return numbered(hashes, Numberer().numbers(hashes) // copies)


@pytest.mark.parametrize(("kinds", "copies"), [(2**63, ALL_COPIES), (7, 3)], ids=["distinct", "alike by chance"])
def test_a_table_that_was_loaded_three_times_has_the_ids_of_one_load(kinds, copies):
    once = np.random.default_rng(0).integers(kinds, size=500, dtype=np.uint64)
    thrice = np.tile(once, 3)
    found = as_loaded_once(ids(thrice), ids(thrice, copies), has_group_column=False)
    assert sorted(found) == sorted(np.tile(ids(once), 3))


def test_rows_of_a_group_that_are_alike_by_chance_stay_apart():
    hashes = np.random.default_rng(0).integers(200, size=1000, dtype=np.uint64)
    assert (as_loaded_once(ids(hashes), hashes % 5, has_group_column=True) == ids(hashes)).all()
