"""A row keeps its side."""

from collections import Counter

import numpy as np
import pyarrow as pa
import pytest

from tfx_linear.data.hashing import hash_cells
from tfx_linear.data.split import Numberer, Sides, hash_rows
from tfx_linear.spec.errors import InputError


def held_out(result):
    return Counter(tuple(row[name] for name in ("size", "colour", "y")) for row in result.rows("test"))


def test_reordered_rows_and_added_files_move_nothing(desk):
    table = desk.table(500)
    desk.write(table, "days/1.csv")
    before = held_out(desk.ingest(path=desk.folder / "days"))
    desk.write({name: cells[::-1] for name, cells in table.items()}, "days/1.csv")
    assert held_out(desk.ingest(path=desk.folder / "days")) == before
    desk.write(desk.table(500, seed=1), "days/2.csv")
    result = desk.ingest(path=desk.folder / "days")
    assert result.files[0].rows["test"] == before.total() and before <= held_out(result)


def test_seed_moves_the_sides_and_not_the_keys(desk):
    def keys(result):
        return sorted(key for split in ("train", "test") for found in result.keys(split) for key in found.key.tolist())

    first = desk.ingest(desk.table(500))
    sides, unseeded = held_out(first), keys(first)
    second = desk.ingest(seed=1)
    assert (held_out(second) & sides).total() < 50
    assert keys(second) == unseeded


def test_few_kinds_of_row_each_split_near_the_ratio(desk):
    bits = np.random.default_rng(0).choice(["no", "yes"], (3, 24_000))
    result = desk.ingest(dict(zip(("size", "colour", "y"), bits, strict=True)))
    sizes = Counter(zip(*bits.tolist(), strict=True))
    assert all(0.17 < held_out(result)[kind] / size < 0.23 for kind, size in sizes.items())


def test_identical_rows_are_numbered_alike_in_any_batches():
    hashes = np.random.default_rng(0).integers(50, size=3000).astype(np.uint64) << np.uint64(40)
    whole, numberer = Numberer().keys(hashes), Numberer()
    parts = [numberer.keys(part) for part in np.split(hashes, [0, 1, 700, 710, 800, 2000, 2100])]
    assert np.concatenate(parts).tolist() == whole.tolist()
    assert len(set(whole.tolist())) == 3000


def test_groups_stay_together(desk):
    result = desk.ingest(
        desk.table(600, shop=[f"s{n % 60}" for n in range(600)]), split={"by": "shop"}, slices=["shop"]
    )
    train, test = (set(result.values("shop", split)) for split in ("train", "test"))
    assert len(train | test) == 60 and not train & test
    assert len(set(result.keys("test")[0].key.tolist())) == len(test)
    assert "shop" not in result.types


@pytest.mark.parametrize("form", ["C-{}", "{}"])
def test_snapshots_keep_each_customer_on_one_side(desk, form):
    for day in range(3):
        customers = [form.format(3 * number) for number in range(day * 5, 200)]
        desk.write(desk.table(len(customers), seed=day, customer_id=customers), f"days/{day}.csv")
    result = desk.ingest(path=desk.folder / "days", slices=["customer_id"])
    assert not set(result.values("customer_id", "train")) & set(result.values("customer_id", "test"))
    assert "window: 1" in result.notices
    assert "window" not in desk.ingest(path=desk.folder / "days", window=1).notices


def test_rows_without_an_identifier_are_split_by_their_values(desk):
    result = desk.ingest(desk.table(900, id=[f"k{n}" if n % 3 else "" for n in range(900)]), slices=["id"])
    assert 35 < result.values("id", "test").count(None) < 85


@pytest.mark.parametrize(
    ("test", "first"), [(0.2, "2024-01-25"), ("7d", "2024-01-24"), ("1w", "2024-01-24"), ("24h", "2024-01-30")]
)
def test_time_split_tests_on_the_latest_rows(desk, test, first):
    days = [f"{1 + index * 7 % 30}/01/2024" for index in range(60)]
    result = desk.ingest(desk.table(day=days), split={"time": "day", "test": test})
    assert max(result.values("day", "train")) < first == min(result.values("day", "test"))
    seconds = np.array(result.values("day", "test"), "datetime64[s]").astype(float)
    assert result.keys("test")[0].time.tolist() == seconds.tolist()


@pytest.mark.parametrize(
    ("times", "split", "words"),
    [
        ([1, 2, ""], {}, 'table.csv:4 column "t" is missing'),
        (["p", "q"], {}, "needs dates or numbers"),
        ([5], {}, "none is later"),
        ([1, 2], {"test": "7d"}, "a length needs dates"),
        (["2024-01-01", "2024-01-02"], {"test": "7d"}, "no row to train on"),
    ],
)
def test_unfit_time_is_refused(desk, times, split, words):
    assert words in desk.refusal(desk.table(t=(times * 60)[:60]), split={"time": "t"} | split)


def test_side_without_rows_is_refused(desk):
    assert '"shop" has too few groups' in desk.refusal(desk.table(shop=["one"] * 60), split={"by": "shop"})


def test_value_hashes_alike_under_any_type_or_case():
    expected = hash_cells(pa.array([12.0, -0.0, None])).tolist()
    assert hash_cells(pa.array([12, 0, None])).tolist() == expected
    assert hash_cells(pa.array(["12", "0", "NA"]).dictionary_encode()).tolist() == expected
    upper, lower, swapped = hash_cells(pa.array(["ÉA", "éa", "aé"])).tolist()
    assert upper == lower != swapped


def test_hash_never_changes():
    """A live model's training rows would reach the test side of its successor."""
    keys = Numberer().keys(hash_rows({"n": pa.array([1.5, 1.5, None]), "c": pa.array(["a", "a", "北京"])}, 3))
    assert keys.tolist() == [3108805880948634129, 7780800323786744902, 9547009944847568306]
    assert np.flatnonzero(Sides("hash", 0.2, 0).is_test(np.arange(30, dtype=np.uint64), None)).tolist() == [
        4,
        7,
        8,
        10,
        14,
        17,
        27,
    ]


@pytest.mark.parametrize("form", ["C-{}", "{}"])
def test_a_customer_who_recurs_within_one_file_stays_on_one_side(desk, form):
    customers = [form.format(3 * (number % 150)) for number in range(900)]
    result = desk.ingest(desk.table(900, customerID=customers, shop_id=customers), slices=["customerID"])
    assert not set(result.values("customerID", "train")) & set(result.values("customerID", "test"))
    assert "customerID" not in result.types and "shop_id" in result.types


def test_snapshots_are_keyed_by_a_whole_number_that_is_named_after_a_person(desk):
    for day in range(2):
        desk.write(desk.table(200, seed=day, account=[7 * number for number in range(200)]), f"days/{day}.csv")
    result = desk.ingest(path=desk.folder / "days")
    assert result.layout.origin.split_by == "account" and "window: 1" in result.notices


def test_a_mistyped_year_that_would_be_the_whole_test_is_named(desk):
    days = [f"2011-03-{1 + number % 28:02}" for number in range(59)] + ["2111-03-25"]
    with pytest.raises(InputError, match="only 1 row dated 2111-03-25, .* end on 2011-03-28"):
        desk.ingest(desk.table(day=days), split={"time": "day", "test": "7d"})
