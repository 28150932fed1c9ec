"""Totals and subtotals among the rows, which would be read as examples, and outweigh the others."""

import math
import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from tfx_linear.data.formats.table import RawBatch
from tfx_linear.data.ingest.row_checks.sums import SumFinder, Summands
from tfx_linear.data.names import fold, quoted
from tfx_linear.data.parsing.cells import is_true, matches, remembered, value_counts
from tfx_linear.data.parsing.numerals import parse_numbers
from tfx_linear.data.schema.notations import likely_notation
from tfx_linear.data.schema.profiles import Profile
from tfx_linear.spec.errors import InputError
from tfx_linear.spec.keys import CsvSpec

WORD = (
    "(?:(?:grand|sub|sous)[ -]?)?(?:totals?|totale|totaal|totalt|totaux)|(?:zwischen|gesamt)?summe|gesamt|ergebnis"
    "|sum|summa|suma|somme|razem|celkem|toplam|итого|всего|[合总總小][计計]|汇总|集計|합계|소계"
)
# What else a spreadsheet puts under a group. These are everyday values too, so they need more evidence.
STATISTIC = (
    "(?:grand |gesamt)?(?:average|avg|mean|median|max(?:imum)?|min(?:imum)?|count|stddev|mittelwert|durchschnitt|anzahl"
    "|moyenne|promedio|m[eé]dia|gemiddelde|среднее|平均值?)"
)
# The odds against chance that sums must reach: for any rows, for odd ones, and for those that are called totals.
ODDS, ODDS_IF_ODD, ODDS_IF_CALLED = 1e9, 1e7, 1e4
ODDS_IF_BETWEEN = 1e4  # For rows of one kind that nearly all add up the rows between them.
MOST_NUMBER_COLUMNS, MOST_TEXT_COLUMNS, MOST_KEYS, MOST_GROUPS = 24, 12, 6, 5000
FEWEST_ROWS = 4
CLOSING_ROWS = 5  # Such as the sum, the average, the least and the most.
STANDING_OUT = 1.5
_ENCODED_TEXT = pa.dictionary(pa.int32(), pa.string())  # Floats among infinities are encoded too.


@dataclass(frozen=True)
class _Texts:
    cells: pa.DictionaryArray

    @cached_property
    def codes(self) -> np.ndarray:
        return self.cells.indices.fill_null(len(self.cells.dictionary)).to_numpy().astype(np.intp)

    @cached_property
    def counts(self) -> np.ndarray:
        return np.bincount(self.codes, minlength=len(self.cells.dictionary) + 1)

    @cached_property
    def mentions(self) -> np.ndarray:
        return _mentions(self.cells.dictionary, WORD)

    def rows_where(self, chosen: np.ndarray) -> np.ndarray:
        """Those with the chosen values, if they are few enough to be totals."""
        return np.flatnonzero(chosen[self.codes]) if 0 < 2 * (self.counts @ chosen) <= len(self.codes) else np.arange(0)

    def named_totals(self) -> np.ndarray:
        """Rows such as "Total north" or "North Average", one for each of most other values."""
        if not len(rows := self._named(WORD)) and 4 * len(self.counts) < len(self.codes):
            return self._named(STATISTIC)
        return rows

    def _named(self, word: str) -> np.ndarray:
        mentions = _mentions(self.cells.dictionary, word)
        chosen = mentions & (self.counts == 1)
        if np.count_nonzero(chosen) < 2:
            return np.arange(0)
        texts = [fold(str(text)) for text in self.cells.dictionary.to_pylist()]
        others = {text for text, is_total in zip(texts, mentions, strict=False) if not is_total}
        for at in np.flatnonzero(chosen):
            chosen[at] = re.sub(rf"(?:{word})(?: (?:for|of)\b)?", "", texts[at], count=1).strip(" :-()*") in others
        return self.rows_where(chosen) if 2 * np.count_nonzero(chosen) > max(len(others), 2) else np.arange(0)


class TotalsCheck:
    """The first batch is searched, and each with far larger numbers. The last row is held against the whole file."""

    def __init__(self, file: str, header: list[str], csv: CsvSpec) -> None:
        self._file, self._header, self._csv = file, header, csv
        self._last: RawBatch | None = None
        self._largest = np.zeros(len(header))

    def watch(self, rows: RawBatch, profiles: list[Profile]) -> None:
        if self._csv.totals == "keep":
            return
        largest = np.array([max(one.most, -one.least, 0) for one in profiles])
        stands_out = self._last is None or (largest > STANDING_OUT * self._largest).any()
        self._last, self._largest = rows, np.maximum(largest, self._largest)
        if len(rows) < FEWEST_ROWS or not stands_out:
            return
        is_number = [2 * one.values > one.filled for one in profiles]
        words = (cells for cells, numeric in zip(rows.columns, is_number, strict=True) if not numeric)
        texts = [_Texts(one) for one in words if one.type == _ENCODED_TEXT and len(one.dictionary) <= MOST_GROUPS]
        texts = texts[:MOST_TEXT_COLUMNS]
        for named in filter(len, map(_Texts.named_totals, texts)):
            raise self._refusal(rows.lines[named])
        places = [at for at, profile in enumerate(profiles) if is_number[at] and profile.least < profile.most]
        places = sorted({*places[: MOST_NUMBER_COLUMNS // 2], *places[-MOST_NUMBER_COLUMNS // 2 :]})
        if places:
            self._refuse_sums(rows, texts, {at: profiles[at] for at in places})

    def pass_over(self, rows: RawBatch) -> None:
        """Rows that another process has watched."""
        self._last = None if self._csv.totals == "keep" else rows

    def finish(self, profiles: list[Profile]) -> None:
        """The last row is a total if it says so, or if its numbers are the sums of the rows above."""
        if self._last is None:
            return
        last = [cells.slice(len(cells) - 1) for cells in self._last.columns]
        numeric = [(cell, profile) for cell, profile in zip(last, profiles, strict=True) if profile.values > 3]
        values = [(self._numbers(cell, profile)[0], profile) for cell, profile in numeric]
        sums = sum(_is_sum(value, profile) for value, profile in values if value)
        by_sums = sums >= (1 if profiles[0].rows > 12 else 2) and 2 * sums >= sum(bool(value) for value, _ in values)
        is_odd = any(
            not cell[0].is_valid and one.blanks <= CLOSING_ROWS < one.filled
            for cell, one in zip(last, profiles, strict=True)
        )
        is_summary = is_odd or (len(values) > 1 and all(_is_statistic(*pair) for pair in values))
        if by_sums or _says(WORD, last, profiles) or (is_summary and _says(STATISTIC, last, profiles)):
            raise self._refusal(self._last.lines[-1:])

    def glance(self, rows: RawBatch) -> RawBatch:
        """For rows to be scored, which have no profile: the last is a total if it says so, and has new blanks."""
        last = [cells[-1].as_py() for cells in rows.columns] if len(rows) >= FEWEST_ROWS else []
        blanks = [cells for cells, cell in zip(rows.columns, last, strict=False) if cell in (None, "")]
        if self._csv.totals != "keep" and any(value_counts(cells)[""] == 1 for cells in blanks):
            for cells, cell in zip(rows.columns, last, strict=True):
                if isinstance(cell, str) and _is_word(WORD, cell) and value_counts(cells)[cell] == 1:
                    raise self._refusal(rows.lines[-1:])
        return rows

    def _refuse_sums(self, rows: RawBatch, texts: list[_Texts], profiles: dict[int, Profile]) -> None:
        columns = [Summands(self._header[at], self._numbers(rows.columns[at], one)) for at, one in profiles.items()]
        keys = [one.codes for one in texts if 2 < len(one.counts) < 0.7 * len(rows)]
        for column, profile in zip(columns, profiles.values(), strict=True):
            is_key = not profile.fractions and profile.most - profile.least < MOST_GROUPS
            if is_key and len(keys) < MOST_KEYS and 4 * profile.distinct < len(rows):
                keys.append(np.clip(column.values - profile.least + 1, 0, MOST_GROUPS).astype(np.intp))
        called = [one.rows_where(one.mentions) for one in texts]
        odd = [one.rows_where(one.counts == 1) for one in texts]
        with_blanks = [one for one in rows.columns if 0 < 2 * one.null_count <= len(rows)][:MOST_TEXT_COLUMNS]
        odd += [np.flatnonzero(is_true(cells.is_null())) for cells in with_blanks]
        # A word that we do not know may mark the totals. It then stands in the row with the most outstanding number.
        top = max(columns, key=lambda one: one.sizes.max() / (one.mean_size or 1)).sizes.argmax()
        alike = [one.rows_where(np.arange(len(one.counts)) == one.codes[top]) for one in texts]
        finder = SumFinder(columns, keys[:MOST_KEYS], _union([*called, *odd]))
        if found := (
            finder.totals_among(_union(called), ODDS_IF_CALLED)
            or finder.totals_among(_union(odd), ODDS_IF_ODD)
            or finder.totals_among(np.arange(len(rows)), ODDS)
            or next(filter(None, (finder.totals_between(one, ODDS_IF_BETWEEN) for one in (*called, *odd, *alike))), [])
        ):
            why = f": its {quoted(found[0].column)} adds up {len(found[0].parts):,} other rows"
            raise self._refusal(rows.lines[[match.row for match in found]], why)

    def _numbers(self, cells: pa.Array, profile: Profile) -> np.ndarray:
        numbers = parse_numbers(cells, self._csv, likely_notation(profile, self._csv))[0]
        return (numbers.fill_null(0) if numbers.null_count else numbers).to_numpy()

    def _refusal(self, lines: np.ndarray, why: str = "") -> InputError:
        first, *others = lines.tolist()
        listed = ", ".join(map(str, others[:10])) + " and more" * (len(others) > 10)
        more = f" So {'are the lines' if others[1:] else 'is line'} {listed}." if others else ""
        return InputError(
            f"{self._file}:{first} is a totals row{why}.{more}\n  Totals and subtotals would be read as examples."
            " Remove them all, or set data.csv.totals to keep if these are ordinary rows."
        )


def _union(rows: list[np.ndarray]) -> np.ndarray:
    return np.flatnonzero(np.bincount(np.concatenate([np.arange(0), *rows])))


@remembered
def _mentions(texts: pa.Array, word: str) -> np.ndarray:
    return np.r_[matches(texts, rf"(?i)(?:^|[^a-zа-я])(?:{word})(?:$|[^a-zа-я])"), False]


def _is_sum(value: float, profile: Profile) -> bool:
    # In a column of zeros with two ones, the last one is the sum of the others too.
    is_varied = profile.fractions > 2 or profile.distinct > 3 or (profile.distinct == 3 and value > 3)
    return is_varied and math.isclose(2 * value, profile.total, rel_tol=1e-5)


def _is_statistic(value: float, profile: Profile) -> bool:
    """An extreme, the mean, or one of a few fractions among whole numbers."""
    is_mean = math.isclose(value, profile.total / profile.values, rel_tol=1e-2)
    is_odd = value % 1 > 0 and profile.fractions <= CLOSING_ROWS < profile.values / 4
    return is_mean or is_odd or value in (profile.least, profile.most)


def _is_word(word: str, text: str) -> bool:
    return bool(re.fullmatch(word, text.strip(" :*()0123456789"), re.IGNORECASE))


def _says(word: str, last: list[pa.Array], profiles: list[Profile]) -> bool:
    """In its first cell, with a word that no other row has there."""
    cell, profile = next(((one, its) for one, its in zip(last, profiles, strict=True) if one[0].is_valid), (None, None))
    if cell is None or profile is None or not pa.types.is_dictionary(cell.type) or profile.rows < 3:
        return False
    text = str(cell[0].as_py())
    return _is_word(word, text) and profile.rows_with([text]) <= 1
