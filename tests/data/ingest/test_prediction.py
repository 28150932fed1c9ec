"""Files to be scored."""

import pytest

from tfx_linear.data.ingest.prediction import read_for_prediction
from tfx_linear.data.sources.files import BUNDLED
from tfx_linear.spec.errors import InputError
from tfx_linear.spec.keys import CsvSpec


@pytest.fixture
def read(desk):
    layout = desk.ingest(desk.table(colour=["01", "02"] * 30, day=["13/01/2024", "14/01/2024"] * 30)).layout

    def read(text, keep=(), **csv):
        pairs = list(read_for_prediction(desk.write(text, "new.csv"), layout, CsvSpec(**csv), keep))
        return [[row for pair in pairs for row in pair[side].to_pylist()] for side in (0, 1)]

    return read


def test_types_hold_and_kept_columns_are_as_written(read):
    features, kept = read("Day;id;colour;SIZE\n01/02/2024; 007;10.0;1.50\n;;;NA\n", keep=["size", "id"])
    assert features == [{"size": 1.5, "colour": "10", "day": "2024-02-01"}, {"size": None, "colour": None, "day": None}]
    assert kept == [{"size": "1.50", "id": " 007"}, {"size": "NA", "id": ""}]


def test_rows_keep_their_order_across_batches(read, small_blocks):
    features, _ = read("size,colour,day\n" + "".join(f"{n},01,\n" for n in range(300)))
    assert [row["size"] for row in features] == list(range(300))


@pytest.mark.parametrize("text", ["1.5,01,no,2024-01-01\n", "1.5,01,2024-01-01\n"])
def test_file_without_a_header_needs_no_label(read, text):
    assert read(text, columns=["size", "colour", "y", "day"])[0] == [{"size": 1.5, "colour": "01", "day": "2024-01-01"}]


@pytest.mark.parametrize(
    ("text", "keep", "words"),
    [
        ("size,day\n1,\n", [], 'new.csv has no column "colour", which the live model needs'),
        ("size,colour,day\n1,01,\ntall,01,\n", [], 'new.csv:3 column "size"'),
        ("size,colour,day\n1,01,01/31/2024\n", [], "Other dates have the day first"),
        ("size,colour,day\n1,01,\n", ["id"], 'no column "id" to keep'),
    ],
)
def test_unfit_file_is_refused(read, text, keep, words):
    with pytest.raises(InputError) as caught:
        read(text, keep)
    assert words in str(caught.value)


def test_mnist_is_bundled_and_its_images_can_be_scored(desk):
    result = desk.ingest(dataset="mnist", model="softmax", classes=[0, 1, 2])
    assert [file.rows for file in result.files] == [{"train": 18_623, "test": 0}, {"train": 0, "test": 3147}]
    pairs = list(read_for_prediction(BUNDLED / "mnist/t10k-images-idx3-ubyte.gz", result.layout, CsvSpec()))
    assert sum(len(features) for features, _ in pairs) == 10_000
    assert sum(pairs[0][0]["image"][0].as_py()) == 18_454
