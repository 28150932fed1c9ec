"""Files that parse cleanly, and would still be misread."""

from collections.abc import Iterable

from tfx_linear.data.formats.table import RawBatch, RawTable
from tfx_linear.data.names import Names, quoted
from tfx_linear.data.parsing.cells import is_numeric, matches
from tfx_linear.data.schema.layout import Reading
from tfx_linear.spec.errors import InputError
from tfx_linear.spec.keys import CsvSpec

DOTTED_CELL = r"(?:^|[^\d.,])[1-9]\d{0,2}\.\d{3}(?:$|[^\d.,])"


class DottedThousands:
    """Where semicolons separate the cells, 1.234 often means 1234. It is ambiguous unless some cell is like 1.5."""

    def __init__(self, table: RawTable, csv: CsvSpec, readings: Iterable[Reading]) -> None:
        """What a model knows of its columns' marks holds."""
        known = {one.name: one.decimal for one in readings if one.knows_points}
        pinned = Names(known).positions(table.header).values()
        self._watched = {at: name for at, name in enumerate(table.header) if at not in pinned}
        self._is_settled = table.delimiter != ";" or bool(csv.decimal or csv.thousands) or "." in known.values()
        self._example: tuple[int, str, str] | None = None

    def watch(self, rows: RawBatch) -> RawBatch:
        for at, name in self._watched.items():
            if self._is_settled or is_numeric(cells := rows.columns[at]):
                break
            dotted = matches(cells, r"^\s*[-+]?\d*\.\d+\s*$")
            if dotted.any():
                self._is_settled = not matches(cells.filter(dotted), DOTTED_CELL).all()
                row = int(dotted.argmax())
                self._example = self._example or (int(rows.lines[row]), name, cells[row].as_py())
        return rows

    def refuse_if_ambiguous(self, file: str) -> None:
        if self._example and not self._is_settled:
            raise InputError(dotted_refusal(file, *self._example))


def dotted_refusal(file: str, line: int, name: str, cell: str) -> str:
    return (
        f"{file}:{line} column {quoted(name)} has {quoted(cell)}, which is ambiguous in a file with semicolons."
        '\n  Set data.csv.decimal to "." if the point is a decimal mark, or else data.csv.thousands to ".".'
    )
