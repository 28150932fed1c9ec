"""How the columns of some data were understood, and where its typed rows lie."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from tfx_linear.data.parsing.dates import USUAL_FIRST_YEAR, DateStyle
from tfx_linear.data.parsing.durations import Clock
from tfx_linear.data.parsing.notations import Notation
from tfx_linear.data.parsing.respellings import Spelling
from tfx_linear.spec.keys import CsvSpec

Split = Literal["train", "test"]


class Column(BaseModel):
    """In Arrow, a number is float64, an image a fixed-size list of uint8, and all else a string.

    A date is `YYYY-MM-DD` or `YYYY-MM-DD HH:MM:SS`. A missing value is null.
    """

    name: str
    type: Literal["number", "category", "date", "text", "image"]
    shape: list[int] = []  # Of an image, such as [28, 28].


class Reading(Column):
    """How a column's cells become typed values."""

    # The fields of its DateStyle.
    day_first: bool | None = None
    dotted_day_first: bool | None = None
    first_year: int | None = None
    # Those of its Spelling.
    digits: int = 0
    truths: tuple[str, ...] = ()
    # Those of its Notation.
    unit: str = ""
    decimal: str = ""
    thousands: str = ""
    clock: Clock = ""
    comma_too: bool = False
    words_only: bool = False  # A category in which no cell was a number.
    missing: list[str] = []  # Its own missing values, beside those of all columns.

    @property
    def notation(self) -> Notation:
        return Notation(self.unit, self.decimal, self.thousands, self.clock, self.comma_too)

    @property
    def date_style(self) -> DateStyle:
        """Who writes the day first with slashes does so with dots. Who writes the month first seldom has dots."""
        dotted = (self.day_first or None) if self.dotted_day_first is None else self.dotted_day_first
        return DateStyle(self.day_first, dotted, self.first_year or USUAL_FIRST_YEAR)

    @property
    def spelling(self) -> Spelling:
        return Spelling(self.digits, self.truths)

    @property
    def alters_values(self) -> bool:
        """Whether a cell may get another value than it has by itself, from which a row's id is taken."""
        return bool(self.missing or self.digits or self.truths or self.first_year)

    @property
    def knows_points(self) -> bool:
        """Whether its marks settle what 1.234 is."""
        return bool(self.thousands) or self.decimal == ","

    @property
    def needs_spelling(self) -> bool:
        """Whether a cell that looks like a plain number may be something else, as 1.234 may."""
        return self.type != "number" or self.decimal == ","


class Choices(BaseModel):
    """The keys of a spec that shape a layout. A later run compares them, to tell what the user has changed."""

    label: str = ""
    weight: str | None = None
    exposure: str | None = None
    by: str | None = None
    use: list[str] | None = None
    ignore: list[str] = []
    types: dict[str, Literal["number", "category", "date", "text"]] = {}
    missing: dict[str, list[str]] = {}
    derived: list[str] = []  # The columns that buckets, crosses, curves, pairs and monotone name.
    positive: str | None = None
    classes: list[str] | None = None
    label_map: dict[str, str] = {}


class Origin(BaseModel):
    """What it takes to read later files and requests in the same way, and to keep each row on its side."""

    choices: Choices = Choices()
    csv: CsvSpec = CsvSpec()
    readings: dict[str, Reading] = {}
    split_by: str | None = None
    split_columns: list[Reading] = []  # Hashed for a row's id.
    labels_seen: list[str] = []  # As written, in lower case.
    screened: bool = False  # For personal identifiers. If a feature holds them later, that is bad data.


class Layout(BaseModel):
    """What a model is built on. It is stored with the pushed model, and then holds for new data."""

    features: list[Column]
    label: Column  # A number, or a category that holds only `classes`.
    classes: list[str] = []  # In the model's order. Of two, the positive one is last.
    weight: str | None = None
    exposure: str | None = None  # What the label is a total over. Never a feature.
    carried: list[Column] = []  # Not features, but kept in the examples, for slices and for the live model.
    ignored: dict[str, str] = {}  # Each unused column, with the reason.
    inputs: list[Column] = []  # As clients send them. Empty where they are just the features.
    origin: Origin = Origin()

    def served_inputs(self) -> list[Column]:
        return self.inputs or self.features

    def weight_columns(self) -> list[str]:
        """Those whose product is what a row counts for."""
        return list(filter(None, [self.weight, self.exposure]))

    def stored_columns(self) -> list[Column]:
        """Those of the examples, in their order."""
        weights = [Column(name=name, type="number") for name in self.weight_columns()]
        return list({one.name: one for one in (*self.features, self.label, *weights, *self.carried)}.values())

    def feature_readings(self) -> list[Reading]:
        return [self.origin.readings.get(one.name) or Reading(**one.model_dump()) for one in self.features]


class IngestedFile(BaseModel):
    name: str  # For messages.
    path: Path
    size: int  # In bytes.
    digest: str  # Of the content.
    shards: dict[Split, list[Path]]  # Parquet examples: one for each span of the file. A side without rows has none.
    rows: dict[Split, int]
    unlabelled: int = 0
    offsets: dict[Split, int] = {}  # Where its rows begin, in a shard of one row group that small files share.


class Ingested(BaseModel):
    layout: Layout
    files: list[IngestedFile]  # In natural name order, given test files last.
    class_sizes: dict[str, int] = {}  # The rows of each class, on both sides.
    notices: list[str] = []
