"""Files that parse cleanly, and would still be misread."""

from tfx_linear.data.formats.table import RawBatch, RawTable
from tfx_linear.data.names import quoted
from tfx_linear.data.parsing.cells import is_numeric, matches
from tfx_linear.spec.errors import InputError
from tfx_linear.spec.keys import CsvSpec


class DottedThousands:
    """Where semicolons separate the cells, 1.234 often means 1234. It is ambiguous unless some cell is like 1.5."""

    def __init__(self, table: RawTable, csv: CsvSpec) -> None:
        self._header = table.header
        self._is_settled = table.delimiter != ";" or bool(csv.decimal or csv.thousands)
        self._example: tuple[int, str, str] | None = None

    def watch(self, rows: RawBatch) -> RawBatch:
        for name, cells in zip(self._header, rows.columns, strict=True):
            if self._is_settled or is_numeric(cells):
                break
            dotted = matches(cells, r"^\s*[-+]?\d*\.\d+\s*$")
            if dotted.any():
                self._is_settled = not matches(cells.filter(dotted), r"^\s*[-+]?[1-9]\d{0,2}\.\d{3}\s*$").all()
                row = int(dotted.argmax())
                self._example = self._example or (int(rows.lines[row]), name, cells[row].as_py())
        return rows

    def refuse_if_ambiguous(self, file: str) -> None:
        if self._example and not self._is_settled:
            line, name, cell = self._example
            raise InputError(
                f"{file}:{line} column {quoted(name)} has {quoted(cell)}, which is ambiguous in a file with semicolons."
                '\n  Set data.csv.decimal to "." if the point is a decimal mark, or else data.csv.thousands to ".".'
            )
