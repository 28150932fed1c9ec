"""What a page is made of. All strings here are plain text, and the templates escape them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from tfx_linear.pipeline.report.drawing.plot import Plot


@dataclass(frozen=True)
class Bar:
    """From `start` to `end`, as shares of its cell's width."""

    start: float
    end: float
    is_negative: bool = False

    @classmethod
    def of(cls, value: float, largest: float) -> "Bar":
        return cls(0, min(max(value / largest, 0), 1) if largest else 0)

    @classmethod
    def signed(cls, value: float, largest: float) -> "Bar":
        tip = 0.5 + value / largest / 2
        return cls(min(tip, 0.5), max(tip, 0.5), value < 0)


@dataclass(frozen=True)
class Cell:
    text: str = ""
    detail: str = ""  # A second, quieter line.
    style: str = ""  # A class of the style sheet.
    bar: Bar | None = None
    shade: float = 0  # From 0 to 1, in a matrix.


@dataclass(frozen=True)
class DataTable:
    """Of many rows, all but the first `unfolded` lie behind a click."""

    kind: ClassVar[str] = "table"
    title: str
    note: str
    header: list[Cell]
    rows: list[list[Cell]]
    wide: bool = False
    style: str = ""
    unfolded: int = 25

    @staticmethod
    def folds(rows: int, unfolded: int) -> bool:
        """A click for just a few more rows is not worth it."""
        return rows > unfolded + 3


@dataclass(frozen=True)
class Gallery:
    kind: ClassVar[str] = "gallery"
    wide: ClassVar[bool] = True
    title: str
    note: str
    pictures: list[tuple[str, str]]  # The source and caption of each.


@dataclass(frozen=True)
class Listing:
    kind: ClassVar[str] = "listing"
    wide: ClassVar[bool] = True
    title: str
    lines: list[str]
    note: str = ""
    is_literal: bool = False  # Whether the lines begin with keys, which must keep their small letters.


@dataclass(frozen=True)
class ShellCommand:
    kind: ClassVar[str] = "command"
    wide: ClassVar[bool] = True
    title: str
    note: str
    text: str


type Panel = Plot | DataTable | Gallery | Listing | ShellCommand


@dataclass(frozen=True)
class PageSection:
    """A section without panels is left out."""

    title: str
    panels: Sequence[Panel] = ()
    lead: str = ""


def heads(first: str, *figures: str) -> list[Cell]:
    """The header of a table whose first column names the rows, and whose others hold figures."""
    return [Cell(first, style="words"), *map(Cell, figures)]
