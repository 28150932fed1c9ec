"""A row keeps its side."""

from collections import Counter

import numpy as np
import pyarrow as pa
import pytest

from tfx_linear.data.hashing import hash_cells
from tfx_linear.data.split import Numberer, Sides, hash_rows, numbered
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
        return sorted(key for split in ("train", "test") for found in result.keys(split) for key in found.row.tolist())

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
    whole, numberer = numbered(hashes, Numberer().numbers(hashes)), Numberer()
    parts = [numbered(part, numberer.numbers(part)) for part in np.split(hashes, [0, 1, 700, 710, 800, 2000, 2100])]
    assert np.concatenate(parts).tolist() == whole.tolist()
    assert len(set(whole.tolist())) == 3000


def test_groups_stay_together(desk):
    result = desk.ingest(
        desk.table(600, shop=[f"s{n % 60}" for n in range(600)]), split={"by": "shop"}, slices=["shop"]
    )
    train, test = (set(result.values("shop", split)) for split in ("train", "test"))
    assert len(train | test) == 60 and not train & test
    assert len(set(result.keys("test")[0].group.tolist())) == len(test)
    assert len(set(result.keys("test")[0].row.tolist())) == len(result.rows("test"))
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


def test_classes_that_are_numbers_are_no_times(desk):
    assert "needs dates or numbers" in desk.refusal(desk.table(y=[1, 2] * 30), split={"time": "y"})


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
    hashes = hash_rows({"n": pa.array([1.5, 1.5, None]), "c": pa.array(["a", "a", "北京"])}, 3)
    keys = numbered(hashes, Numberer().numbers(hashes))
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


@pytest.mark.parametrize("identifier", [{}, {"id": [f"k{number}" for number in range(300)]}])
@pytest.mark.parametrize(
    "keys",
    [
        {"features": {"ignore": ["twice"]}},
        {"features": {"use": ["size"]}},
        {"features": {"types": {"twice": "category", "day": "category", "price": "number"}}},
        {"features": {"use": ["size", "place"]}},
        {"model": "softmax"},
        {"model": "linear"},
    ],
    ids=str,
)
def test_a_side_depends_on_neither_features_nor_model(desk, identifier, keys):
    days = [f"{1 + number % 28} Jan 2024" for number in range(300)]
    more = {"twice": [f"{number % 9}.50" for number in range(300)], "day": days, "place": range(300)}
    desk.write(
        desk.table(300, y=[0, 1, 1] * 100, price=[f"{number % 40}" for number in range(300)]) | more | identifier
    )
    expected = desk.ingest().values("size", "test")
    assert desk.ingest(**keys).values("size", "test") == expected


def test_an_identifier_decides_the_side_even_as_a_feature(desk):
    desk.write(desk.table(300, id=[f"k{number}" for number in range(300)]))
    assert desk.ingest(features={"use": ["size", "id"]}).values("size", "test") == desk.ingest().values("size", "test")


@pytest.mark.parametrize(
    "times",
    [
        lambda label: 2,
        lambda label: 7,
        lambda label: np.where(label == "yes", 10, 1),
        lambda label: 1 + np.arange(400) % 3,
    ],
    ids=["twice", "seven times", "oversampled", "some"],
)
@pytest.mark.parametrize("counter", ["n", "id"])
def test_copies_stay_on_one_side(desk, times, counter):
    table = desk.table(400, size=np.arange(400) / 8)
    order = np.random.default_rng(0).permutation(np.repeat(np.arange(400), times(np.array(table["y"]))))
    result = desk.ingest({name: np.array(cells)[order] for name, cells in table.items()} | {counter: range(len(order))})
    train, test = (set(result.values("size", split)) for split in ("train", "test"))
    assert not train & test and 55 < len(test) < 105


def test_a_table_of_few_values_that_was_written_twice_keeps_its_pairs(desk):
    random = np.random.default_rng(0)
    table = {"size": random.integers(0, 200, 600), "colour": ["red", "blue"] * 300, "y": random.integers(0, 2, 600)}
    result = desk.ingest({name: [*cells, *cells] for name, cells in table.items()})
    assert {count % 2 for count in held_out(result).values()} == {0}


def test_rows_that_are_identical_by_chance_are_split_one_by_one(desk):
    """Whole kinds on one side would leave a shop with only its yeses to train on."""
    random = np.random.default_rng(0)
    shop = random.integers(0, 100, 3000)
    result = desk.ingest({"size": shop / 8, "colour": shop % 7, "y": random.choice(["no", "yes"], 3000)})
    assert len({(row["size"], row["y"]) for row in result.rows("train")}) == 200


def test_every_combination_equally_often_still_splits(desk):
    size, colour = np.tile([0, 0, 1, 1], 100), np.tile([0, 1], 200)
    assert len(held_out(desk.ingest({"size": size, "colour": colour, "y": size | colour}))) == 4


@pytest.mark.parametrize("split", [{"time": "day"}, {}])
def test_new_events_of_known_customers_are_new_rows_and_no_snapshot(desk, split):
    for day in (1, 2):
        customers = [f"c{number % 150}" for number in range(150 if split else 600)]
        desk.write(
            desk.table(len(customers), seed=day, customer_id=customers, day=[day] * len(customers)), f"d/{day}.csv"
        )
    result = desk.ingest(path=desk.folder / "d", split=split)
    train, test = (np.concatenate([keys.row for keys in result.keys(side)]) for side in ("train", "test"))
    assert not np.isin(test, train).any() and "window" not in result.notices
