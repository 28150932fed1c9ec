"""Files that parse cleanly, and would still be misread."""

import math
import re

import pyarrow as pa

from tfx_linear.data.formats.table import RawBatch, RawTable
from tfx_linear.data.names import quoted
from tfx_linear.data.parsing.cells import is_numeric, matches
from tfx_linear.data.parsing.numerals import parse_numbers
from tfx_linear.data.schema.profiles import Profile
from tfx_linear.spec.errors import InputError
from tfx_linear.spec.keys import CsvSpec

TOTAL = re.compile(r"((grand|sub) ?)?totals?|sum|summe|gesamt|totale|totaal|итого|[合总總小][计計]", re.IGNORECASE)


def refuse_totals_row(file: str, last_batch: RawBatch, profiles: list[Profile], csv: CsvSpec) -> None:
    """The last row is a total if it says so, or if its numbers are the sums of the rows above."""
    last = [cells.slice(len(cells) - 1) for cells in last_batch.columns]
    numeric = [(cell, profile) for cell, profile in zip(last, profiles, strict=True) if profile.numbers > 3]
    values = [(parse_numbers(cell, csv)[0][0].as_py(), profile) for cell, profile in numeric]
    sums = sum(_is_sum(value, profile) for value, profile in values if value)
    by_sums = sums >= (1 if profiles[0].rows > 12 else 2) and 2 * sums >= sum(bool(value) for value, _ in values)
    if by_sums or _says_total(last_batch):
        raise InputError(
            f"{file}:{last_batch.lines[-1]} is a totals row, which would be read as one more example. Remove it."
        )


def _is_sum(value: float, profile: Profile) -> bool:
    # In a column of zeros with two ones, the last one is the sum of the others too.
    is_varied = profile.fractions > 2 or profile.distinct > 3 or (profile.distinct == 3 and value > 3)
    return is_varied and math.isclose(2 * value, profile.total, rel_tol=1e-5)


def _says_total(rows: RawBatch) -> bool:
    first = next((cells for cells in rows.columns if cells[-1].is_valid), None)
    if first is None or not pa.types.is_dictionary(first.type) or len(rows) < 3:
        return False
    is_only_one = first.indices.to_numpy(zero_copy_only=False)[:-1] != first.indices[-1].as_py()
    return bool(TOTAL.fullmatch(str(first[-1].as_py()).strip(" :*()0123456789")) and is_only_one.all())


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
