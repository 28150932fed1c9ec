"""How the columns of some data were understood, and where its typed rows lie."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel

Split = Literal["train", "test"]


class Column(BaseModel):
    """In Arrow, a number is float64, an image a fixed-size list of uint8, and all else a string.

    A date is `YYYY-MM-DD` or `YYYY-MM-DD HH:MM:SS`. A missing value is null.
    """

    name: str
    type: Literal["number", "category", "date", "text", "image"]
    shape: list[int] = []  # Of an image, such as [28, 28].


class Layout(BaseModel):
    """What a model is built on. It is stored with the pushed model, and then holds for new data."""

    features: list[Column]
    label: Column  # A number for `linear`, else a category that holds only `classes`.
    classes: list[str] = []  # In the model's order. Of two, the positive one is last.
    weight: str | None = None
    carried: list[Column] = []  # Not features, but kept in the examples, for slices.
    ignored: dict[str, str] = {}  # Each unused column, with the reason.


class IngestedFile(BaseModel):
    name: str  # For messages.
    digest: str  # Of the content.
    shards: dict[Split, Path]  # Parquet examples. A side without rows has none.
    rows: dict[Split, int]
    unlabelled: int = 0


class Ingested(BaseModel):
    layout: Layout
    files: list[IngestedFile]  # In natural name order, given test files last.
    notices: list[str] = []
